"""What a routing rule answers, and how often it is right, class by class."""

from math import floor

import numpy as np

from guileless.arrays import Floats, Labels
from guileless.audit.run import TrainingRun
from guileless.model.routing import Routing, class_thresholds, is_answered
from guileless.schema import Finding, RoutedClass, RoutedRows, RoutingFigures
from guileless.stack.summary import Given, given_on_held_out, ranked_answers


class RoutingTally:
    """Counts, for each class, the predictions made, those answered and those right."""

    def __init__(self, routing: Routing, classes: Labels) -> None:
        self._labels, self._thresholds = classes.tolist(), class_thresholds(routing, classes)
        self._counts = np.zeros((3, len(classes)), np.int64)  # predicted, answered, right

    def add(self, given: Given, known_words: Floats) -> None:
        row, label, confidence, is_right = given
        answered = is_answered(self._thresholds, label, confidence, known_words[row])
        parts = label, label[answered], label[answered & is_right]
        self._counts += [np.bincount(part, minlength=len(self._labels)) for part in parts]

    def figures(self, rows: int) -> RoutedRows:
        predictions, answered, right = self._counts.sum(1).tolist()
        classes = zip(self._labels, self._thresholds.tolist(), *self._counts.tolist(), strict=True)
        return RoutedRows(
            rows=rows,
            answered=answered / max(1, predictions),
            precision=right / answered if answered else None,
            per_class=[
                RoutedClass(
                    label=label,
                    threshold=None if threshold == np.inf else threshold,
                    predicted=predicted,
                    answered=given / predicted if predicted else 0.0,
                    precision=hits / given if given else None,
                )
                for label, threshold, predicted, given, hits in classes
            ],
        )


def routing_figures(run: TrainingRun, routing: Routing) -> RoutingFigures:
    head, shipped = run.head, run.shipped
    tally = RoutingTally(routing, run.model.classes)
    tally.add(given_on_held_out(head, shipped), shipped.held.known_words)
    return RoutingFigures(
        target=routing["precision"],
        threshold=routing["threshold"],
        raised=[label for label, _ in routing["raised"]],
        best_target=floor(1000 * ranked_answers(head, shipped).best_precision()) / 1000,
        out_of_fold=tally.figures(len(shipped.held.rows)),
    )


def out_of_reach(figures: RoutingFigures) -> Finding | None:
    if figures["out_of_fold"]["answered"]:
        return None
    return Finding(
        code="precision-out-of-reach",
        message=f"No threshold can promise to be right {figures['target'] * 100:g}% of the time, "
        "so this model withholds every prediction.",
        advice=f"Ask for a precision of {figures['best_target']:g} or less, or label more rows.",
        evidence={"target": figures["target"], "best_target": figures["best_target"]},
    )
