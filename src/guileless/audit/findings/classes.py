"""Checks on classes that the folds couldn't score."""

from typing import Any

import numpy as np

from guileless.arrays import Ints, Mask
from guileless.audit.findings.rows import listing
from guileless.schema import Finding
from guileless.tuning.folds import group_keys
from guileless.tuning.held_out import HeldOut
from guileless.tuning.training_set import TrainingSet


def one_group_class(data: TrainingSet, labels: list[Any]) -> Finding | None:
    if data.groups is None:
        return None
    group = np.unique(group_keys(data.groups, data.fingerprints), return_inverse=True)[1]
    pairs = np.unique(group * len(labels) + data.labels)
    groups, rows = (
        np.bincount(c, minlength=len(labels)) for c in (pairs % len(labels), data.labels)
    )
    lone = _largest_first((groups == 1) & (rows > 1), rows, labels)
    if not lone:
        return None
    return Finding(
        code="one-group-class",
        message=f"{'Each of these classes' if len(lone) > 1 else 'This class'} comes from a single "
        f"group, so it can't be tested on a new one: {listing(lone)}.",
        advice="The model may know the group and not the class. Add rows from other groups.",
        evidence={"labels": lone},
    )


def untested_class(
    held: HeldOut, labels: list[Any], class_rows: Ints, explained: list[Any]
) -> Finding | None:
    """No fold both trained on it and held a row of it out. `explained` are named elsewhere."""
    tested = held.truth[held.class_weight[held.fold, held.truth] > 0]
    is_untested = (np.bincount(tested, minlength=len(labels)) == 0) & (class_rows > 1)
    return untested_finding(is_untested, held.scheme, labels, class_rows, explained)


def untested_finding(
    is_untested: Mask, scheme: str, labels: list[Any], class_rows: Ints, explained: list[Any]
) -> Finding | None:
    found = [c for c in _largest_first(is_untested, class_rows, labels) if c not in explained]
    if not found:
        return None
    cause, advice = (
        (
            "its rows are all early or all late",
            "Add such rows from the whole period or, if the order isn't real, drop the time.",
        )
        if scheme == "time"
        else ("no split had its rows on both sides", "Label more, and more varied, rows of it.")
    )
    return Finding(
        code="untested-class",
        message=f"The forecast couldn't test {'each of ' * (len(found) > 1)}{listing(found)}: "
        f"{cause}.",
        advice=advice,
        evidence={"labels": found, "rows": int(sum(class_rows[labels.index(c)] for c in found))},
    )


def _largest_first(wanted: Mask, rows: Ints, labels: list[Any]) -> list[Any]:
    return [labels[c] for c in np.argsort(-rows, kind="stable") if wanted[c]]
