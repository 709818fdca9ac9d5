"""Checks on classes that the folds couldn't score."""

from typing import Any

import numpy as np

from guileless.arrays import Ints, Mask
from guileless.features.label_sets import row_of_each
from guileless.phrases import listing
from guileless.schema import Finding
from guileless.stack.held_out import HeldOut
from guileless.tuning.folds import group_keys
from guileless.tuning.training_set import TrainingSet


def one_group_class(data: TrainingSet, labels: list[Any]) -> Finding | None:
    if data.groups is None:
        return None
    group = np.unique(group_keys(data.groups, data.fingerprints), return_inverse=True)[1]
    targets = data.rows.targets
    pairs = np.unique(group[row_of_each(targets)] * len(labels) + targets.index)
    groups, rows = np.bincount(pairs % len(labels), minlength=len(labels)), data.rows.class_rows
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
    is_untested = ~held.is_tested & (class_rows > 1)
    found = [c for c in _largest_first(is_untested, class_rows, labels) if c not in explained]
    if not found:
        return None
    cause, advice = (
        (
            "its rows are all early or all late",
            "Add such rows from the whole period or, if the order isn't real, drop the time.",
        )
        if held.scheme == "time"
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
