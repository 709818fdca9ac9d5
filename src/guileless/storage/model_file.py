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
from guileless.features.label_sets import LARGEST_KEY
from guileless.features.labels import classes_from_json, classes_to_json
from guileless.model.fitting import usable
from guileless.model.model import Model
from guileless.model.record import HeldOutSummary, Record, SearchRecord
from guileless.predict.familiarity import check_familiarity
from guileless.predict.frozen import is_frozen
from guileless.predict.routing import check_routing
from guileless.storage.arrays import CheckedArrays, counts_to_arrays, seen_to_arrays
from guileless.storage.container import Arrays, read_arrays, write_arrays
from guileless.storage.description import (
    Description,
    convert_search,
    params_from_json,
    params_to_json,
    settings_from_json,
)
from guileless.storage.several import check_several
from guileless.storage.stacks import (
    others_from_arrays,
    others_to_arrays,
    stack_from_arrays,
    stack_to_arrays,
)
from guileless.tuning.metrics import METRICS

_BASELINE = "baseline_"


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    calibration, arrays = stack_to_arrays(model.naive_bayes, model.settings, "class_")
    described = _describe(model) | {"calibration": calibration}
    arrays |= counts_to_arrays(model.counts, "") | seen_to_arrays(model.seen)
    if model.baseline_counts is not None:
        arrays |= counts_to_arrays(model.baseline_counts, _BASELINE)
    if model.others is not None:
        described["others"], of_others = others_to_arrays(model.others, model.settings)
        arrays |= of_others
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
        "search": record.search and convert_search(record.search, params_to_json),
        "report": record.report,
        "columns": record.columns,
        "changed_since_tuning": record.changed_since_tuning,
        "summary": record.summary,
        "lost_others": record.lost_others,
        "label_form": record.label_form,
    }


def _rebuild(raw: Arrays) -> Model:
    arrays = CheckedArrays(raw)
    text = arrays.whole("description", None, 0, 127, np.uint8).tobytes()
    parsed = json.loads(text, parse_constant=lambda name: require(False, f"it holds {name}"))
    stored = msgspec.convert(parsed, Description)
    require(1 <= stored["tokenizer_rules"] <= RULES_VERSION, "it names unknown tokenizer rules")
    for part in (stored["search"], stored["report"]):
        require(part is None or part["metric"] in METRICS, "it names an unknown metric")
    classes = classes_from_json(stored["classes"], stored["class_type"])
    settings = replace(settings_from_json(stored["settings"]), rules=stored["tokenizer_rules"])
    views = [settings_from_json(view).view for view in stored["views"]]
    baseline = None
    if _BASELINE + "class_rows" in arrays:
        baseline = CheckedArrays(raw, _BASELINE).counts([settings.untuned().view], len(classes))
    others = None
    if "others" in stored:
        theirs = classes_from_json(stored["others"]["classes"], stored["class_type"])
        others = others_from_arrays(stored["others"], raw, settings, theirs)
    is_several = "head" in (stored["calibration"] or {})
    model = Model(
        settings,
        classes,
        arrays.counts(views, len(classes) + is_several),
        arrays.seen(LARGEST_KEY + 1 if is_several else len(classes)),
        stack_from_arrays(
            stored["calibration"], CheckedArrays(raw, "class_"), settings, len(classes)
        ),
        others,
        baseline,
        Record(
            _search(stored),
            stored["report"],
            stored["columns"],
            stored["changed_since_tuning"],
            _summary(stored),
            stored.get("lost_others", False),
            stored.get("label_form"),
        ),
    )
    require(all(map(model.counts.covers, model.views)), "counts that it needs are missing")
    check_several(model)
    return model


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
