"""The columns that are added to a user's rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from guileless.arrays import Floats, Labels, Mask, Targets, with_nulls
from guileless.errors import InputError
from guileless.features.inputs import Inputs
from guileless.features.label_sets import LabelLists
from guileless.predict.predictor import Predictions, Predictor, Routed
from guileless.work import thread_count


@dataclass(frozen=True)
class Asked:
    """The flags that say what to answer."""

    min_confidence: float = 0
    min_familiarity: float | None = None
    top: int = 0
    probabilities: bool = False
    label_separator: str | None = None

    def __post_init__(self) -> None:
        limits = {"confidence": self.min_confidence, "familiarity": self.min_familiarity or 0}
        for name, limit in limits.items():
            if not 0 <= limit <= 1:
                raise InputError(f"--min-{name} must be from 0 to 1, got {limit:g}.")

    def route(self, predictor: Predictor, inputs: Inputs) -> Routed:
        return predictor.route(
            inputs,
            thread_count(-1),
            min_confidence=self.min_confidence,
            min_familiarity=self.min_familiarity,
            probabilities=self.probabilities or self.top > 0,
        )

    def columns(self, classes: Labels, routed: Routed) -> dict[str, Any]:
        predicted, p = routed.predicted, routed.predicted.probabilities
        shown = predicted if self.probabilities else predicted._replace(probabilities=np.empty(0))
        columns = prediction_columns(classes, shown, routed.withheld, self.label_separator)
        if routed.familiarity is not None:
            columns["familiarity"] = routed.familiarity
        if self.top:
            likeliest = np.argsort(-p, axis=1, kind="stable")[:, : self.top]
            for place, choice in enumerate(likeliest.T, 1):
                columns[f"suggestion_{place}"] = label_cells(classes[choice])
                columns[f"suggestion_{place}_confidence"] = p[np.arange(len(p)), choice]
        return columns


def prediction_columns(
    classes: Labels, predicted: Predictions, withheld: Mask, separator: str | None = None
) -> dict[str, Any]:
    labels = target_cells(classes, predicted.choice, withheld, separator)
    columns = {"prediction": labels, "confidence": _cells(predicted.confidence)}
    if predicted.known_words.size:
        columns["known_words"] = predicted.known_words.astype(np.int64)
    if predicted.probabilities.size:
        for label, p in zip(classes.tolist(), predicted.probabilities.T, strict=True):
            columns[f"p_{label}"] = _cells(p)
    return columns


def target_cells(
    classes: Labels, targets: Targets, withheld: Mask | None, separator: str | None
) -> Any:
    """A column with each row's label or, with several a row, its list of them."""
    if targets.ndim == 2:
        return LabelLists.of(targets > 0, classes, withheld, separator)
    return label_cells(classes[targets], withheld)


def label_cells(labels: Labels, withheld: Mask | None = None) -> Any:
    if labels.dtype.kind not in "biuf":
        labels = labels.astype(object)
        if withheld is not None:
            labels[withheld] = None
        return labels.tolist()
    # A mask keeps the column's type even if every row is withheld.
    return (
        np.ma.masked_array(labels, withheld) if withheld is not None and withheld.any() else labels
    )


def _cells(numbers: Floats) -> Any:
    return with_nulls(numbers) if np.isnan(numbers).any() else numbers
