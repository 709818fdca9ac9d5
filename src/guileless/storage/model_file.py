"""Save and load a model."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from guileless.arrays import Arrays
from guileless.errors import InputError, damaged, require
from guileless.features.characters import RULES_VERSION
from guileless.features.labels import classes_from_json, classes_to_json
from guileless.limits import MAX_CLASSES
from guileless.members.against_rest import is_possible_against_rest
from guileless.members.arrays import CheckedArrays, counts_to_arrays, narrowed, seen_to_arrays
from guileless.members.family import NAIVE_BAYES
from guileless.members.naive_bayes import NaiveBayes
from guileless.model.familiarity import check_familiarity
from guileless.model.learning import usable
from guileless.model.model import Model
from guileless.model.record import HeldOutSummary, Record, SearchRecord, convert_search
from guileless.model.routing import check_routing
from guileless.model.stack import Stack
from guileless.own_files import is_frozen
from guileless.storage.container import FORMAT_VERSION, read_arrays, write_arrays
from guileless.storage.description import (
    Description,
    blend_from_json,
    blend_to_json,
    family_from_arrays,
    family_to_arrays,
    params_from_json,
    params_to_json,
    settings_from_json,
    stack_from_arrays,
    stack_to_arrays,
)
from guileless.storage.old_formats import upgraded
from guileless.tuning.metrics import METRICS

_BASELINE = "baseline_"
_STACKS = ("stack", "text_stack")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """The model alone. `editing/files.py` saves it with its rows."""
    described = _describe(model)
    arrays = counts_to_arrays(model.counts, "") | seen_to_arrays(model.seen)
    if (baseline := model.naive_bayes.baseline_counts) is not None:
        arrays |= counts_to_arrays(baseline, _BASELINE)
    if (described_rows := model.naive_bayes.described) is not None:
        arrays["described_rows"] = narrowed(described_rows)
    for name, stack in zip(_STACKS, model.stacks, strict=False):
        described[name], own = stack_to_arrays(stack, f"{name}_")
        arrays |= own
    for number, family in enumerate(model.others):
        stored, own = family_to_arrays(family, f"family{number}_")
        described["families"].append(stored)
        arrays |= own
    description = json.dumps(described, allow_nan=False, separators=(",", ":"))
    arrays["description"] = np.frombuffer(description.encode("ascii"), np.uint8)
    write_arrays(Path(path), arrays)


def load_model(path: str | os.PathLike[str]) -> Model:
    path = Path(path)
    if is_frozen(path):
        raise InputError(
            f"{path} is a frozen model, which only predicts and explains a text (in Python, with "
            "Predictor.load). This needs the full model that it was made from."
        )
    arrays, version = read_arrays(path)
    try:
        return usable(_rebuild(*_described(arrays, version)))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(path, str(error).rstrip(".")) from error


def _describe(model: Model) -> dict[str, Any]:
    record = model.record
    return {
        "tokenizer_rules": model.settings.rules,
        **classes_to_json(model.classes),
        "settings": params_to_json(model.settings.to_params()),
        "views": [view._asdict() for view in sorted(model.counts.sums)],
        "blend": blend_to_json(model.naive_bayes.blend, model.settings),
        "families": [],
        **vars(record),
        "search": record.search and convert_search(record.search, params_to_json),
    }


def _described(arrays: Arrays, version: int) -> tuple[Description, Arrays]:
    text = CheckedArrays(arrays).whole("description", None, 0, 127, np.uint8).tobytes()
    parsed = json.loads(text, parse_constant=lambda name: require(False, f"it holds {name}"))
    if version < FORMAT_VERSION:
        try:
            parsed, arrays = upgraded(parsed, arrays)
        except (LookupError, AttributeError, ZeroDivisionError) as error:
            raise ValueError("its description can't be read") from error
    return msgspec.convert(parsed, Description), arrays


def _rebuild(stored: Description, raw: Arrays) -> Model:
    arrays = CheckedArrays(raw)
    require(1 <= stored["tokenizer_rules"] <= RULES_VERSION, "it names unknown tokenizer rules")
    for part in (stored["search"], stored["report"]):
        require(part is None or part["metric"] in METRICS, "it names an unknown metric")
    classes = classes_from_json(stored["classes"], stored["class_type"])
    settings = replace(settings_from_json(stored["settings"]), rules=stored["tokenizer_rules"])
    views = [settings_from_json(view).view for view in stored["views"]]
    baseline = None
    if _BASELINE + "class_rows" in arrays:
        baseline = arrays.within(_BASELINE).counts([settings.untuned().view], len(classes))

    described = None
    if "described_rows" in arrays:
        described = arrays.whole("described_rows", len(classes), 0, MAX_CLASSES, np.int64)

    def stack(name: Literal["stack", "text_stack"]) -> Stack:
        return stack_from_arrays(stored[name], arrays.within(f"{name}_"), settings, len(classes))

    is_multilabel = "head" in (stored["stack"] or {})
    naive_bayes = NaiveBayes(
        settings,
        blend_from_json(stored["blend"], settings),
        arrays.counts(views, len(classes) + is_multilabel),
        arrays.seen(len(classes), is_multilabel),
        is_multilabel,
        baseline,
        described,
    )
    model = Model(
        classes,
        naive_bayes,
        stack("stack"),
        tuple(
            family_from_arrays(each, arrays.within(f"family{number}_"), len(classes))
            for number, each in enumerate(stored["families"])
        ),
        stack("text_stack") if "text_stack" in stored else None,
        Record(
            _search(stored),
            stored["report"],
            stored["columns"],
            _summary(stored["summary"]),
            _summary(stored["text_summary"]),
            stored["label_form"],
            stored["changed_rows"],
            stored["rows_checksum"],
            stored.get("former_names", {}),
        ),
    )
    require(all(map(model.counts.covers, naive_bayes.views)), "counts that it needs are missing")
    _check_members(model)
    check_multilabel(model)
    return model


def _check_members(model: Model) -> None:
    names = sorted(name for family in model.families for name in family.names)
    weighed = {name for stack in model.stacks for name in stack.weights}
    has_naive_bayes = all(NAIVE_BAYES in stack.weights for stack in model.stacks)
    require(
        names == sorted(weighed) and has_naive_bayes, "its members and their weights don't match"
    )
    of_text = {name for family in model.families for name in family.text_names}
    require(set(model.stacks[-1].weights) <= of_text, "it has no stack for bare texts")


def _search(stored: Description) -> SearchRecord | None:
    search = stored["search"]
    if search is None:
        return None
    scores, candidates = np.array(search["split_scores"], float), len(search["params"])
    is_whole = scores.ndim == 2 and len(scores) == len(search["rank"]) == candidates
    require(
        is_whole and scores.size and 0 <= search["winner"] < candidates, "its search is incomplete"
    )
    return convert_search(search, params_from_json)


def _summary(summary: HeldOutSummary | None) -> HeldOutSummary | None:
    if summary and (shares := summary["shares"]):
        sizes = len(set(shares["labels"])), len(shares["mix"]), len(shares["error"])
        require(set(sizes) == {len(shares["labels"])}, "its class shares are incomplete")
    if summary and summary["familiarity"]:
        check_familiarity(summary["familiarity"])
    if summary and summary["routing"]:
        check_routing(summary["routing"])
    return summary


def check_multilabel(model: Model) -> None:
    stacks, record = model.stacks, model.record
    require(len({stack.head for stack in stacks}) == 1, "its stacks have different heads")
    if not model.is_multilabel:
        require(record.label_form is None, "it names a form for labels that it can't give")
        return
    require(all(stack.log_factors is not None for stack in stacks), "its thresholds are missing")
    blended = [each.settings for each in model.naive_bayes.blend]
    require(blended == [model.settings], "its stack has other settings")
    settings = model.settings
    is_known = settings.view in [("binary", (1, longest), 1) for longest in (1, 2)]
    require(is_known and settings.tokens.is_usual, "its settings are unknown")
    require(settings.smoothing != "penalty" and settings.balance == "none", "its settings are odd")
    require(is_possible_against_rest(model.counts), "its counts contradict each other")
    require(set(model.counts.sums) <= {model.settings.untuned().view}, "it has unknown counts")
    require(model.naive_bayes.baseline_counts is None, "it has parts to spare")
    require(record.search is not None, "its search is missing")
    if form := record.label_form:
        require(sorted(form["order"]) == list(range(len(model.classes))), "a label is missing")
