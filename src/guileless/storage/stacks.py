"""Stacks and the families of their members, as JSON and arrays."""

from dataclasses import replace

from guileless.arrays import Arrays
from guileless.members.arrays import CheckedArrays
from guileless.members.family import Family
from guileless.members.learners import learner_of
from guileless.members.naive_bayes import Blend, WeightedCandidate
from guileless.members.settings import Settings
from guileless.model.stack import Stack
from guileless.storage.description import (
    StoredCandidate,
    StoredFamily,
    StoredStack,
    params_to_json,
    settings_from_json,
)


def blend_to_json(blend: Blend, settings: Settings) -> list[StoredCandidate]:
    usual, stored = params_to_json(settings.to_params()), []
    for candidate in blend:
        own = params_to_json(candidate.settings.to_params())
        differences = {name: value for name, value in own.items() if value != usual[name]}
        weight, power = float(candidate.weight), float(candidate.power)
        stored.append(StoredCandidate(settings=differences, weight=weight, power=power))
    return stored


def blend_from_json(stored: list[StoredCandidate], settings: Settings) -> Blend:
    usual = params_to_json(settings.to_params())
    return tuple(
        WeightedCandidate(
            replace(settings_from_json(usual | each["settings"]), rules=settings.rules),
            each["weight"],
            each["power"],
        )
        for each in stored
    )


def stack_to_arrays(stack: Stack, prefix: str) -> tuple[StoredStack | None, Arrays]:
    per_class = {"offset": stack.offsets, "log_factor": stack.log_factors}
    arrays = {prefix + name: values for name, values in per_class.items() if values is not None}
    if stack.offsets is None:
        return None, arrays
    stored = StoredStack(prior=stack.prior.prior, weights=dict(stack.weights))
    if stack.head == "sigmoid":
        stored["head"] = stack.head
    return stored, arrays


def stack_from_arrays(
    stored: StoredStack | None, arrays: CheckedArrays, settings: Settings, classes: int
) -> Stack:
    stack = Stack(settings)
    if stored is not None:
        prior = settings_from_json({"prior": stored["prior"]})
        offsets = arrays.real("offset", classes, -1e150)
        stack = Stack(prior, offsets, stored["weights"], head=stored.get("head", "softmax"))
    if "log_factor" in arrays:
        return replace(stack, log_factors=arrays.real("log_factor", classes, -1e150))
    return stack


def family_to_arrays(family: Family, prefix: str) -> tuple[StoredFamily, Arrays]:
    description, arrays = learner_of(family.kind).to_arrays(family, prefix)
    return StoredFamily(kind=family.kind, description=description), arrays


def family_from_arrays(stored: StoredFamily, arrays: CheckedArrays, classes: int) -> Family:
    return learner_of(stored["kind"]).from_arrays(stored["description"], arrays, classes)
