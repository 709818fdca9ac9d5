"""Predictions against the truth, gathered batch by batch in memory that doesn't grow with them."""

from math import ceil, log
from typing import Any, NamedTuple, cast

import numpy as np

from guileless.arrays import Floats, Ints, Targets
from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.model.model import Model
from guileless.predict.predictor import Predictor
from guileless.schema import Answering, Evaluation, FalsePositives, Mistake, ReliabilityBin
from guileless.stack.head import Head
from guileless.stack.softmax.decision import CONFIDENCE
from guileless.stack.summary import Given
from guileless.tuning.metrics import Answers, Metric, safe_divide

_BINS = 300
_RELIABILITY_BINS = 15
_THRESHOLDS = (*range(0, 95, 5), 95, 97, 99)  # per cent
_MISTAKES = 20
_DECIDING_WORDS = 6


class Predicted(NamedTuple):
    """A batch of predictions beside the truth. Classes are numbers."""

    truth: Targets
    answers: Answers
    given: Given
    known_words: Floats
    words: Floats


class _Error(NamedTuple):
    """A wrong answer, kept until it is known to be among the surest."""

    confidence: float
    row: int
    truth: Targets  # of that row alone
    label: int
    inputs: Inputs


def answers_of(
    model: Model,
    inputs: Inputs,
    truth: Targets,
    metric: Metric,
    threads: int,
    choice: Targets | None = None,
) -> Answers:
    """`choice` is the model's, if that is known already."""
    if not metric.needs_probabilities:
        return Answers(Predictor.of(model).choose(inputs, threads) if choice is None else choice)
    logits = Predictor.of(model).logits(inputs, threads)
    return Answers(model.stack.best_class(logits), metric.values(logits, truth))


class Outcomes:
    """Takes batches of predictions, and gives their `Evaluation`."""

    def __init__(self, head: Head) -> None:
        self._head, self.tally = head, head.tally()
        self._by_confidence = np.zeros((3, _BINS))  # labels given, their confidence, their hits
        self._errors: list[_Error] = []
        self._words = self._known_words = self._blank_rows = 0.0

    def add(self, batch: Predicted, rows: Rows | None, among: Ints) -> None:
        """The batch is of `rows` at the positions `among`. Without them, no error is listed."""
        self.tally.add(batch.truth, batch.answers)
        row, label, confidence, is_right = batch.given
        place = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
        self._by_confidence += [np.bincount(place, w, _BINS) for w in (None, confidence, is_right)]
        self._words += batch.words.sum()
        self._known_words += batch.known_words.sum()
        self._blank_rows += np.count_nonzero(batch.known_words == 0)
        if rows is None:
            return
        surest = np.flatnonzero(~is_right)[np.argsort(-confidence[~is_right], kind="stable")]
        positions = rows.positions[among[row]]
        firsts = np.sort(np.unique(positions[surest], return_index=True)[1])
        for i in surest[firsts[:_MISTAKES]].tolist():
            truth, inputs = batch.truth[row[i]].copy(), rows.inputs.take(among[row[i : i + 1]])
            error = _Error(float(confidence[i]), int(positions[i]), truth, int(label[i]), inputs)
            self._errors.append(error)
        self._errors = sorted(self._errors, key=lambda e: (-e.confidence, e.row))[:_MISTAKES]

    def evaluation(
        self,
        metric: Metric,
        model: Model,
        labels: list[Any],
        class_rows: Ints,
        untuned: float | None,
    ) -> Evaluation:
        """`labels` are the model's classes, then any it lacks. It trained on `class_rows`."""
        tally, classes = self.tally, len(labels)
        given, confidence, hits = self._by_confidence.reshape(3, _RELIABILITY_BINS, -1).sum(2)
        reliability = [
            ReliabilityBin(confidence=float(c / n), accuracy=float(h / n), rows=int(n))
            for n, c, h in zip(given, confidence, hits, strict=True)
            if n
        ]
        found: dict[str, Any] = {
            "rows": tally.rows,
            "score": tally.score(metric, classes),
            **{name: tally.score(Metric(name), classes) for name in tally.metrics},
            "averaged_labels": [
                labels[c] for c in np.flatnonzero(tally.tallies(classes).occurring)
            ],
            **tally.breakdown(metric, model, labels, class_rows),
            "calibration_error": float(safe_divide(np.abs(confidence - hits).sum(), given.sum())),
            # These two are read as shares of the rows, which they are only with one label a row.
            "reliability": reliability if self._head.is_exclusive else [],
            "answering": self._answering() if self._head.is_exclusive else [],
            "confident_errors": [self._mistake(model, labels, error) for error in self._errors],
            "unknown_word_share": float(safe_divide(self._words - self._known_words, self._words)),
            "rows_without_known_words": int(self._blank_rows),
        }
        found["baselines"]["untuned"] = untuned
        return cast(Evaluation, found)

    def _answering(self) -> list[Answering]:
        rows, _, hits = self._by_confidence[:, ::-1].cumsum(1)[:, ::-1]
        return [
            Answering(
                min_confidence=threshold / 100,
                answered=float(rows[place] / rows[0]),
                accuracy=float(hits[place] / rows[place]),
            )
            for threshold in _THRESHOLDS
            if rows[place := threshold * _BINS // 100]
        ]

    def _mistake(self, model: Model, labels: list[Any], error: _Error) -> Mistake:
        """Its words speak for the wrong label and, with one label a row, against the right one."""
        between: tuple[int, int | None] | None = error.label, None
        if self._head.is_exclusive:
            truth = labels[int(error.truth)]
            between = (error.label, int(error.truth)) if error.truth < len(model.classes) else None
        else:
            truth = [labels[c] for c in np.flatnonzero(error.truth)]
        pushes = Predictor.of(model).explain_row(error.inputs, between).words
        words = list(dict.fromkeys(each.word for each in pushes if each.push > 0))
        return Mistake(
            row=error.row + 1,
            label=truth,
            prediction=labels[error.label],
            confidence=error.confidence,
            words=words[:_DECIDING_WORDS],
        )


def false_positives(evaluation: Evaluation, positive: Any, limit: float) -> FalsePositives:
    scores = next(each for each in evaluation["per_class"] if each["label"] == positive)
    negatives = evaluation["rows"] - scores["rows"]
    return FalsePositives(
        positive=positive,
        limit=limit,
        rate=float(safe_divide(round(scores["predicted"] * (1 - scores["precision"])), negatives)),
        missed=1 - scores["recall"] if scores["rows"] else 0.0,
        negatives=negatives,
        # With fewer rows, even no false positive at all would not show the limit to hold.
        negatives_needed=ceil(log(1 - CONFIDENCE) / log(1 - limit)),
    )
