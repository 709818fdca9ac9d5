"""Predictions against the truth, gathered batch by batch in memory that doesn't grow with them."""

from collections import Counter
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.audit.confusion import confused_pairs, per_class
from guileless.features.rows import Inputs, Rows
from guileless.model.model import Model
from guileless.predict.predictor import Predictor
from guileless.schema import (
    Answering,
    Baselines,
    Confusion,
    Evaluation,
    FalsePositives,
    Interval,
    Mistake,
    ReliabilityBin,
)
from guileless.tuning.bootstrap import interval_of_answers, interval_of_confusion
from guileless.tuning.decision import CONFIDENCE
from guileless.tuning.metrics import LEAST_LOG_PROBABILITY, Answers, Judge, Metric, Tallies, share

_BINS = 300
_RELIABILITY_BINS = 15
_THRESHOLDS = (*range(0, 95, 5), 95, 97, 99)  # per cent
_MISTAKES = 20
_DECIDING_WORDS = 6


class Judged(NamedTuple):
    """A batch of predictions. Classes are numbers."""

    truth: Ints
    answers: Answers
    confidence: Floats
    known_words: Floats
    words: Floats


class _Error(NamedTuple):
    confidence: float
    row: int
    truth: int
    choice: int
    inputs: Inputs


def answers_of(
    model: Model,
    inputs: Inputs,
    truth: Ints,
    metric: Metric,
    threads: int,
    choice: Ints | None = None,
) -> Answers:
    """`choice` is the model's, if that is known already."""
    if not metric.needs_probabilities:
        return Answers(Predictor.of(model).choose(inputs, threads) if choice is None else choice)
    logits = Predictor.of(model).logits(inputs, threads)
    return Answers(model.decide(logits), metric.values(logits, truth))


class Marks:
    """What a score needs of the rows so far, though their classes aren't known until the end."""

    def __init__(self) -> None:
        self._pairs: Counter[int] = Counter()
        # Only under a metric of probabilities, which needs every row's.
        self._truth: list[Ints] = []
        self._answers: list[Answers] = []

    def add(self, truth: Ints, answers: Answers) -> None:
        pairs, counts = np.unique(truth.astype(np.int64) << 32 | answers.choice, return_counts=True)
        self._pairs.update(dict(zip(pairs.tolist(), counts.tolist(), strict=True)))
        if answers.value is not None:
            self._truth.append(truth)
            self._answers.append(answers)

    def confusion(self, classes: int) -> Ints:
        confusion = np.zeros((classes, classes), np.int64)
        for pair, count in self._pairs.items():
            confusion[divmod(pair, 1 << 32)] = count
        return confusion

    def score(self, metric: Metric, classes: int) -> float:
        if metric.needs_probabilities:
            return self._judge(metric, classes).score(Answers.joined(self._answers))
        return float(metric.of(Tallies.of_confusion(self.confusion(classes))))

    def score_if_any(self, metric: Metric, classes: int) -> float | None:
        return self.score(metric, classes) if self._pairs else None

    def interval(self, metric: Metric, classes: int) -> Interval:
        if metric.needs_probabilities:
            judge, answers = self._judge(metric, classes), Answers.joined(self._answers)
            low, high = interval_of_answers(judge, answers)
        else:
            low, high = interval_of_confusion(metric, self.confusion(classes))
        return Interval(score=self.score(metric, classes), low=low, high=high)

    def _judge(self, metric: Metric, classes: int) -> Judge:
        return Judge(metric, np.concatenate(self._truth), classes)


class Outcomes:
    def __init__(self) -> None:
        self.marks = Marks()
        self._by_confidence = np.zeros((3, _BINS))  # rows, their confidence, their hits
        self._errors: list[_Error] = []
        self._words = self._known_words = self._blank_rows = 0.0

    def add(self, batch: Judged, rows: Rows | None, among: Ints) -> None:
        """The batch is of `rows` at the positions `among`. Without them, no error is listed."""
        self.marks.add(batch.truth, batch.answers)
        right = batch.truth == batch.answers.choice
        place = np.minimum((batch.confidence * _BINS).astype(int), _BINS - 1)
        self._by_confidence += [
            np.bincount(place, w, _BINS) for w in (None, batch.confidence, right)
        ]
        self._words += batch.words.sum()
        self._known_words += batch.known_words.sum()
        self._blank_rows += np.count_nonzero(batch.known_words == 0)

        if rows is None:
            return
        wrong, positions = np.flatnonzero(~right), rows.positions[among]
        for i in wrong[np.argsort(-batch.confidence[wrong], kind="stable")[:_MISTAKES]].tolist():
            row, truth, choice = (
                int(each[i]) for each in (positions, batch.truth, batch.answers.choice)
            )
            inputs = rows.inputs.take(among[i : i + 1])
            self._errors.append(_Error(float(batch.confidence[i]), row, truth, choice, inputs))
        by_row = {error.row: error for error in self._errors}
        self._errors = sorted(by_row.values(), key=lambda e: (-e.confidence, e.row))[:_MISTAKES]

    def evaluation(
        self,
        metric: Metric,
        model: Model,
        labels: list[Any],
        class_rows: Ints,
        untuned: float | None,
    ) -> Evaluation:
        """`labels` are the model's classes, then any it lacks. It trained on `class_rows`."""
        confusion = self.marks.confusion(len(labels))
        tallies = Tallies.of_confusion(confusion)
        rows, confidence, hits = self._by_confidence.reshape(3, _RELIABILITY_BINS, -1).sum(2)
        return Evaluation(
            rows=int(confusion.sum()),
            score=self.marks.score(metric, len(labels)),
            accuracy=float(Metric("accuracy").of(tallies)),
            balanced_accuracy=float(Metric("balanced_accuracy").of(tallies)),
            f1_macro=float(Metric("f1_macro").of(tallies)),
            averaged_labels=[labels[c] for c in np.flatnonzero(tallies.occurring)],
            baselines=baselines(metric, tallies.actual, class_rows, untuned),
            per_class=per_class(confusion, labels),
            confusion=Confusion(labels=labels, counts=confusion.tolist()),
            confused_pairs=confused_pairs(confusion, labels),
            calibration_error=float(np.abs(confidence - hits).sum() / rows.sum()),
            reliability=[
                ReliabilityBin(confidence=float(c / n), accuracy=float(h / n), rows=int(n))
                for n, c, h in zip(rows, confidence, hits, strict=True)
                if n
            ],
            answering=self._answering(),
            confident_errors=[_mistake(model, labels, error) for error in self._errors],
            unknown_word_share=float(share(self._words - self._known_words, self._words)),
            rows_without_known_words=int(self._blank_rows),
        )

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


def _mistake(model: Model, labels: list[Any], error: _Error) -> Mistake:
    between = (error.choice, error.truth) if error.truth < len(model.classes) else None
    pushes = Predictor.of(model).explain_row(error.inputs, between).words
    words = list(dict.fromkeys(each.word for each in pushes if each.push > 0))[:_DECIDING_WORDS]
    return Mistake(
        row=error.row + 1,
        label=labels[error.truth],
        prediction=labels[error.choice],
        confidence=error.confidence,
        words=words,
    )


def baselines(metric: Metric, actual: Ints, class_rows: Ints, untuned: float | None) -> Baselines:
    """What guessing scores, from the tallies to expect of it."""
    trained = np.pad(class_rows, (0, len(actual) - len(class_rows))).astype(float)

    def guessing(odds: Floats) -> float:
        chance = odds / odds.sum()
        if metric.name == "roc_auc":
            return 0.5
        if metric.name == "neg_log_loss":
            log_p = np.log(np.maximum(chance, np.exp(LEAST_LOG_PROBABILITY)))
            return float(actual @ log_p / actual.sum())
        value = float(metric.of(Tallies(actual * chance, actual.sum() * chance, actual)))
        return round(value, 12) + 0.0  # an exact 0 for Matthews' coefficient

    return Baselines(
        largest_class=guessing((np.arange(len(trained)) == trained.argmax()).astype(float)),
        class_share=guessing(trained),
        uniform=guessing(np.sign(trained)),
        untuned=untuned,
    )


def false_positives(evaluation: Evaluation, positive: Any, limit: float) -> FalsePositives:
    scores = next(each for each in evaluation["per_class"] if each["label"] == positive)
    negatives = evaluation["rows"] - scores["rows"]
    return FalsePositives(
        positive=positive,
        limit=limit,
        rate=float(share(round(scores["predicted"] * (1 - scores["precision"])), negatives)),
        missed=1 - scores["recall"] if scores["rows"] else 0.0,
        negatives=negatives,
        # With fewer rows, even no false positive at all would not show the limit to hold.
        negatives_needed=ceil(log(1 - CONFIDENCE) / log(1 - limit)),
    )
