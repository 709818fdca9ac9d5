"""Everything in a model that isn't a large array, as JSON, with the types that check it."""

from dataclasses import replace
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import msgspec

from guileless.arrays import Arrays
from guileless.errors import InputError
from guileless.members.arrays import CheckedArrays
from guileless.members.family import Family
from guileless.members.learners import learner_of
from guileless.members.naive_bayes import Blend, WeightedCandidate
from guileless.members.settings import Settings, check_parameter
from guileless.model.record import (
    ColumnRecord,
    Finite,
    HeldOutSummary,
    LabelForm,
    Params,
    SearchRecord,
)
from guileless.model.stack import Stack
from guileless.schema import ReportData


class StoredCandidate(TypedDict):
    """One of Naive Bayes' blend."""

    settings: Params  # where they differ from the model's
    weight: Finite
    power: Annotated[float, msgspec.Meta(ge=0, le=1)]


class StoredStack(TypedDict):
    """A `Stack`, but for its arrays."""

    prior: Any
    weights: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e15)]]  # by member
    head: NotRequired[Literal["sigmoid"]]


class StoredFamily(TypedDict):
    """A family of members: its learner's name, and what that learner wrote."""

    kind: str
    description: dict[str, Any]


class Description(TypedDict):
    """The JSON in a model file."""

    tokenizer_rules: int
    classes: list[Any]
    class_type: str  # a NumPy type string
    settings: Params
    views: list[Params]  # those with an array of sums
    blend: Annotated[list[StoredCandidate], msgspec.Meta(min_length=1)]
    stack: StoredStack | None  # None: Naive Bayes, uncalibrated
    text_stack: NotRequired[StoredStack | None]
    families: list[StoredFamily]
    search: SearchRecord | None
    report: ReportData | None
    columns: ColumnRecord | None
    summary: HeldOutSummary | None
    text_summary: HeldOutSummary | None
    label_form: LabelForm | None
    changed_rows: Annotated[int, msgspec.Meta(ge=0, le=2**53)]
    rows_checksum: str | None
    former_names: NotRequired[dict[str, str]]


def params_to_json(params: Params) -> Params:
    """A prior becomes a list of pairs, since JSON's keys would lose the labels' type."""
    if callable(params.get("tokenizer")):
        raise InputError(
            "A model with a callable tokenizer can't be saved, since a model file holds no code. "
            "Use pickle, or a built-in tokenizer."
        )
    return {name: _plain(name, value) for name, value in params.items()}


def _plain(name: str, value: Any) -> Any:
    """The value in JSON's types, and otherwise as the user gave it."""
    checked = value if _is_auto(value) else check_parameter(name, value)
    if name == "stop_words" and isinstance(value, list):
        return value
    return float(value) if isinstance(checked, float) else checked


def params_from_json(stored: Params) -> Params:
    params = dict(stored)
    if isinstance(params.get("prior"), list | tuple):
        params["prior"] = dict(params["prior"])
    if isinstance(params.get("ngram_range"), list):
        params["ngram_range"] = tuple(params["ngram_range"])
    params_to_json(params)
    return params


def settings_from_json(stored: Params) -> Settings:
    return Settings.from_params(params_from_json(stored))


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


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
