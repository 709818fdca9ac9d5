"""Save and load a model."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from guileless.errors import InputError, damaged, require
from guileless.features.characters import RULES_VERSION
from guileless.features.labels import classes_from_json, classes_to_json
from guileless.model.fitting import usable
from guileless.model.model import Model
from guileless.model.record import HeldOutSummary, Record, SearchRecord
from guileless.model.stack import Share, Stack
from guileless.predict.familiarity import check_familiarity
from guileless.predict.frozen import is_frozen
from guileless.predict.routing import check_routing
from guileless.storage.arrays import CheckedArrays, counts_to_arrays, seen_to_arrays
from guileless.storage.container import Arrays, read_arrays, write_arrays
from guileless.storage.description import (
    Description,
    StoredCalibration,
    StoredShare,
    convert_search,
    params_from_json,
    params_to_json,
    settings_from_json,
)
from guileless.tuning.metrics import METRICS

_BASELINE = "baseline_"


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    description = json.dumps(_describe(model), allow_nan=False, separators=(",", ":"))
    arrays = counts_to_arrays(model.counts, "") | seen_to_arrays(model.seen)
    arrays["description"] = np.frombuffer(description.encode("ascii"), np.uint8)
    if model.baseline_counts is not None:
        arrays |= counts_to_arrays(model.baseline_counts, _BASELINE)
    arrays |= _stack_to_arrays(model.naive_bayes, "class_")
    write_arrays(Path(path), arrays)


def load_model(path: str | os.PathLike[str]) -> Model:
    path = Path(path)
    if is_frozen(path):
        raise InputError(
            f"{path} is a frozen model, which only predicts and explains a text (in Python, with "
            "Predictor.load). This needs the full model that it was made from."
        )
    arrays = read_arrays(path)
    try:
        return usable(_rebuild(arrays))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(path, str(error).rstrip(".")) from error


def _describe(model: Model) -> dict[str, Any]:
    settings = params_to_json(model.settings.to_params())
    record = model.record
    return {
        "tokenizer_rules": model.settings.rules,
        **classes_to_json(model.classes),
        "settings": settings,
        "views": [view._asdict() for view in sorted(model.counts.sums)],
        "calibration": _describe_calibration(model.naive_bayes, settings),
        "search": record.search and convert_search(record.search, params_to_json),
        "report": record.report,
        "columns": record.columns,
        "changed_since_tuning": record.changed_since_tuning,
        "summary": record.summary,
    }


def _describe_calibration(stack: Stack, settings: dict[str, Any]) -> StoredCalibration | None:
    if stack.offsets is None:
        return None
    shares = []
    for share in stack.shares:
        own = params_to_json(share.settings.to_params())
        differences = {name: value for name, value in own.items() if value != settings[name]}
        weight, power = float(share.weight), float(share.power)
        shares.append(StoredShare(settings=differences, weight=weight, power=power))
    return StoredCalibration(members=shares, prior=stack.prior.prior)


def _stack_to_arrays(stack: Stack, prefix: str) -> Arrays:
    arrays = {"offset": stack.offsets, "log_factor": stack.log_factors}
    return {prefix + name: values for name, values in arrays.items() if values is not None}


def _rebuild(raw: Arrays) -> Model:
    arrays = CheckedArrays(raw)
    text = arrays.whole("description", None, 0, 127, np.uint8).tobytes()
    parsed = json.loads(text, parse_constant=lambda name: require(False, f"it holds {name}"))
    stored = msgspec.convert(parsed, Description)
    require(1 <= stored["tokenizer_rules"] <= RULES_VERSION, "it names unknown tokenizer rules")
    for part in (stored["search"], stored["report"]):
        require(part is None or part["metric"] in METRICS, "it names an unknown metric")
    classes = classes_from_json(stored["classes"], stored["class_type"])
    settings = settings_from_json(stored["settings"])
    views = [settings_from_json(view).view for view in stored["views"]]
    baseline = None
    if _BASELINE + "class_rows" in arrays:
        baseline = CheckedArrays(raw, _BASELINE).counts([settings.untuned().view], len(classes))
    model = Model(
        settings,
        classes,
        arrays.counts(views, len(classes)),
        arrays.seen(len(classes)),
        _stack(stored["calibration"], stored, CheckedArrays(raw, "class_")),
        baseline_counts=baseline,
        record=Record(
            _search(stored),
            stored["report"],
            stored["columns"],
            stored["changed_since_tuning"],
            _summary(stored),
        ),
    )
    require(all(map(model.counts.covers, model.views)), "counts that it needs are missing")
    return model.under_rules(stored["tokenizer_rules"])


def _stack(stored: StoredCalibration | None, whole: Description, arrays: CheckedArrays) -> Stack:
    classes = len(whole["classes"])
    stack = Stack.uncalibrated(settings_from_json(whole["settings"]))
    if stored is not None:
        shares = [
            Share(settings_from_json(whole["settings"] | m["settings"]), m["weight"], m["power"])
            for m in stored["members"]
        ]
        prior = settings_from_json({"prior": stored["prior"]})
        stack = Stack(tuple(shares), prior, arrays.real("offset", classes, -1e150))
    if "log_factor" in arrays:
        return replace(stack, log_factors=arrays.real("log_factor", classes, -1e150))
    return stack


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


def _summary(stored: Description) -> HeldOutSummary | None:
    summary = stored.get("summary")
    if summary and (shares := summary["shares"]):
        sizes = len(set(shares["labels"])), len(shares["mix"]), len(shares["error"])
        require(set(sizes) == {len(shares["labels"])}, "its class shares are incomplete")
    if summary and summary["familiarity"]:
        check_familiarity(summary["familiarity"])
    if summary and summary["routing"]:
        check_routing(summary["routing"])
    return summary
