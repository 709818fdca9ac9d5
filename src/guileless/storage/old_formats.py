"""Model files of formats 1 and 2, turned into format 3 before they are checked.

Format 2 held two stacks. `calibration` was Naive Bayes alone, and `others` the stack with the
other members, which answered only while its classes were the model's. To undo a row, the linear
members kept its duals and the encoder kept its vector; both are dropped here. Format 1 is format 2
without `others`, `summary` and `label_form`.
"""

from typing import Any

import numpy as np

from guileless.arrays import Arrays
from guileless.members.arrays import CheckedArrays
from guileless.members.family import NAIVE_BAYES
from guileless.model.facts import with_labels_joined

_UNCALIBRATED = {"settings": {}, "weight": 1.0, "power": 0.0}


def upgraded(old: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The description and the arrays. Damage may raise any error of a failed look-up."""
    others = old.get("others")
    answers_alone = old.get("lost_others") or (others and others["classes"] != old["classes"])
    new: dict[str, Any] = {
        "summary": None,
        "text_summary": None,
        "label_form": None,
        "rows_checksum": None,
    } | old
    new["changed_rows"] = _changed_rows(old, arrays, bool(answers_alone))
    new["columns"] = old["columns"] and with_labels_joined(old["columns"])
    calibration = old["calibration"]
    new["blend"] = calibration["members"] if calibration else [_UNCALIBRATED]
    naive_bayes = calibration and calibration | {"weights": {NAIVE_BAYES: 1.0}}
    if answers_alone and old["report"]:
        new["report"] = _of_naive_bayes(old["report"])
    if answers_alone or not others:
        return new | {"stack": naive_bayes, "families": []}, _moved(arrays, "stack_")

    own = _weight_of_blend(new["blend"], others["stack"]["members"])
    new["stack"] = others["stack"] | {"weights": {NAIVE_BAYES: own, **others["weights"]}}
    new["families"] = [
        _family(each, CheckedArrays(arrays, f"family{number}_"), len(old["classes"]))
        for number, each in enumerate(others["families"])
    ]
    panels = [p for each in new["families"] for p in each["description"].get("panels", [])]
    if any(panel["column"] is not None for panel in panels):
        new["text_stack"] = naive_bayes
    return new, _moved(arrays, "text_stack_")


def _weight_of_blend(blend: list[dict[str, Any]], scaled: list[dict[str, Any]]) -> float:
    """The stack held a copy of the blend, with every weight multiplied by this."""
    pairs = ((alone["weight"], own["weight"]) for alone, own in zip(blend, scaled, strict=True))
    largest, its_copy = max(pairs, key=lambda pair: abs(pair[0]))
    return its_copy / largest


def _moved(arrays: Arrays, prefix: str) -> Arrays:
    """With Naive Bayes' offsets and decision rule in place of those under this prefix."""
    kept = {name: values for name, values in arrays.items() if not name.startswith(prefix)}
    names = [name for name in ("offset", "log_factor") if f"class_{name}" in arrays]
    return kept | {prefix + name: arrays[f"class_{name}"] for name in names}


def _family(old: dict[str, Any], arrays: CheckedArrays, classes: int) -> dict[str, Any]:
    description = old["description"]
    if old["kind"] == "encoder":
        added: dict[str, Any] = {"stiffness": _stiffness(description, arrays, classes)}
    else:
        panels = [{k: v for k, v in p.items() if k != "next_lesson"} for p in description["panels"]]
        first = {0: 0, 1: 1}[description["unasked"]]
        added = {"target_classes": list(range(first, classes)), "panels": panels}
    return old | {"description": description | added}


def _stiffness(description: dict[str, Any], arrays: CheckedArrays, classes: int) -> float:
    """From the kept vectors, as a fit to them would give it."""
    from guileless.members.logistic import Examples, curvature_of

    width = len(arrays.checked("centre", None, -np.inf, np.inf, "f"))
    vectors = arrays.checked("row_vector", None, -1e5, 1e5, "f").reshape(-1, width)
    bits = arrays.whole("row_targets", None, 0, 255, np.uint8)
    targets = np.unpackbits(bits, count=len(vectors) * classes).view(bool).reshape(-1, classes)
    weights = arrays.real("row_weight", len(vectors), 1e-150)
    rows = Examples(vectors, targets, weights, np.ones_like(targets))
    curvature = curvature_of(rows, description["exclusive"])
    return curvature.stiffness(description["prior_variance"])


def _changed_rows(old: dict[str, Any], arrays: Arrays, answers_alone: bool) -> int:
    """An old file says only whether it changed, so this errs towards a model that changed much."""
    if not old["report"] or not (old["changed_since_tuning"] or answers_alone):
        return int(old["changed_since_tuning"])
    trained, class_rows = old["report"]["data"]["rows"], arrays["class_rows"]
    rows = int(class_rows[-1] if len(class_rows) > len(old["classes"]) else class_rows.sum())
    # Forgetting a training row harmed the linear members, which held such rows as lesson 0.
    lessons = arrays.get("family0_0_row_lesson")
    is_harmed = lessons is not None and np.count_nonzero(lessons == 0) < trained
    return max(2, trained) if answers_alone or is_harmed else max(1, abs(rows - trained))


def _of_naive_bayes(report: dict[str, Any]) -> dict[str, Any]:
    """Without what describes a stack that no longer answers."""
    steps = [each["step"] for each in report.get("additions", [])]
    own = {key: part for key, part in report.items() if key not in ("members", "encoder")}
    if "stack" in steps:
        own["additions"] = report["additions"][: steps.index("stack")]
    return own
