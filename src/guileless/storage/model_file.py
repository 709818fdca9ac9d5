"""Save and load a model."""

import json
import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from guileless.arrays import Labels
from guileless.errors import InputError
from guileless.features.characters import RULES_VERSION
from guileless.features.labels import sorted_classes
from guileless.members.settings import Settings
from guileless.model.calibration import Calibration, Member
from guileless.model.fitting import usable
from guileless.model.model import Model
from guileless.storage.arrays import CheckedArrays, counts_to_arrays, require, seen_to_arrays
from guileless.storage.container import Arrays, damaged, read_arrays, write_arrays
from guileless.storage.description import (
    Description,
    StoredCalibration,
    convert_search,
    params_from_json,
    params_to_json,
    settings_from_json,
)
from guileless.tuning.metrics import METRICS

_LABEL_TYPES = (str, int, float, bool)
_BASELINE = "baseline_"


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    description = json.dumps(_describe(model), allow_nan=False, separators=(",", ":"))
    arrays = counts_to_arrays(model.counts, "") | seen_to_arrays(model.seen)
    arrays["description"] = np.frombuffer(description.encode("ascii"), np.uint8)
    if model.baseline_counts is not None:
        arrays |= counts_to_arrays(model.baseline_counts, _BASELINE)
    if model.calibration is not None:
        arrays["class_offset"] = model.calibration.offsets
    if model.log_factors is not None:
        arrays["class_log_factor"] = model.log_factors
    write_arrays(Path(path), arrays)


def load_model(path: str | os.PathLike[str]) -> Model:
    path = Path(path)
    arrays = read_arrays(path)
    try:
        return usable(_rebuild(arrays))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(path, str(error).rstrip(".")) from error


def locked(path: str | os.PathLike[str]) -> AbstractContextManager[Any]:
    """Hold this from loading a model to saving it, so that two changes at once both land."""
    from filelock import FileLock

    target = Path(os.path.realpath(path))
    if not target.is_file():
        raise InputError(f"Can't read the model {path}: there is no such file.")
    return FileLock(target.with_name(f".{target.name}.lock"))


def _describe(model: Model) -> dict[str, Any]:
    labels = model.classes.tolist()
    kind = model.classes.dtype.kind
    # NumPy lists the finest times as integers, so look at those before they are converted.
    if odd := [
        c for c in (model.classes if kind in "mM" else labels) if not isinstance(c, _LABEL_TYPES)
    ]:
        raise InputError(
            f"A model file can hold labels that are strings, numbers or booleans, not {odd[0]!r}."
        )
    settings = params_to_json(model.settings.to_params())
    calibration = None
    if model.calibration is not None:
        members = []
        for member in model.calibration.members:
            own = params_to_json(member.settings.to_params())
            differences = {name: value for name, value in own.items() if value != settings[name]}
            weight, power = float(member.weight), float(member.power)
            members.append({"settings": differences, "weight": weight, "power": power})
        calibration = {"members": members, "prior": model.calibration.prior.prior}
    return {
        "tokenizer_rules": RULES_VERSION,
        "classes": labels,
        "class_type": kind if kind in "UT" else model.classes.dtype.str[1:],
        "settings": settings,
        "views": [view._asdict() for view in sorted(model.counts.sums)],
        "calibration": calibration,
        "search": model.search and convert_search(model.search, params_to_json),
        "report": model.report,
        "columns": model.columns,
        "changed_since_tuning": model.changed_since_tuning,
    }


def _rebuild(raw: Arrays) -> Model:
    arrays = CheckedArrays(raw)
    text = arrays.whole("description", None, 0, 127, np.uint8).tobytes()
    parsed = json.loads(text, parse_constant=lambda name: require(False, f"it holds {name}"))
    stored = msgspec.convert(parsed, Description)
    require(stored["tokenizer_rules"] == RULES_VERSION, "it names unknown tokenizer rules")
    for part in (stored["search"], stored["report"]):
        require(part is None or part["metric"] in METRICS, "it names an unknown metric")
    classes = _classes(stored)
    settings = settings_from_json(stored["settings"])
    views = [settings_from_json(view).view for view in stored["views"]]
    baseline = None
    if _BASELINE + "class_rows" in arrays:
        baseline = CheckedArrays(raw, _BASELINE).counts([settings.untuned().view], len(classes))
    factors = "class_log_factor"
    model = Model(
        settings,
        classes,
        arrays.counts(views, len(classes)),
        arrays.seen(len(classes)),
        stored["calibration"] and _calibration(stored["calibration"], stored, arrays),
        arrays.real(factors, len(classes), -1e150) if factors in arrays else None,
        baseline,
        _search(stored),
        cast(Any, stored["report"]),
        cast(Any, stored["columns"]),
        stored["changed_since_tuning"],
    )
    require(all(map(model.counts.covers, model.views)), "counts that it needs are missing")
    return model


def _classes(stored: Description) -> Labels:
    labels, kind = stored["classes"], stored["class_type"]
    require(re.fullmatch(r"U|T|O|b1|[iuf][1248]", kind), "its labels have an unknown type")
    require(labels and all(type(label) in _LABEL_TYPES for label in labels), "a label is odd")
    classes = sorted_classes(set(labels), None if kind == "U" else np.dtype(kind))
    require(classes.tolist() == labels, "its labels are out of order")
    return classes


def _calibration(
    stored: StoredCalibration, whole: Description, arrays: CheckedArrays
) -> Calibration:
    members = [
        Member(settings_from_json(whole["settings"] | m["settings"]), m["weight"], m["power"])
        for m in stored["members"]
    ]
    prior: Settings = settings_from_json({"prior": stored["prior"]})
    offsets = arrays.real("class_offset", len(whole["classes"]), -1e150)
    return Calibration(tuple(members), offsets, prior)


def _search(stored: Description) -> dict[str, Any] | None:
    search = stored["search"]
    if search is None:
        return None
    scores, candidates = np.array(search["split_scores"], float), len(search["params"])
    is_whole = scores.ndim == 2 and len(scores) == len(search["rank"]) == candidates
    require(
        is_whole and scores.size and 0 <= search["winner"] < candidates, "its search is incomplete"
    )
    return convert_search(dict(search), params_from_json)
