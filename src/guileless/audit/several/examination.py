"""Test rows against a model that gives several labels a row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from guileless.arrays import Ints
from guileless.audit.findings import in_order, predictions
from guileless.audit.findings.rows import listing
from guileless.audit.several.outcomes import JudgedSets, SetMarks, SetOutcomes
from guileless.audit.training_report import current_report
from guileless.errors import InputError
from guileless.features.label_sets import as_mask, recoded_sets, set_keys
from guileless.features.rows import Inputs, Rows
from guileless.features.sparse import Sparse
from guileless.model.model import Model
from guileless.predict.predictor import Predictor
from guileless.schema import Overlap, ReportData, Test
from guileless.tuning.metrics import Metric

_WITH_INTERVALS = ("accuracy", "balanced_accuracy", "f1_macro", "f1_micro")


class TrueLabels:
    """Numbers the test rows' labels as the model does, and those that it lacks after them."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._number_of = {label: c for c, label in enumerate(predictor.classes.tolist())}
        self._strangers: dict[int, int] = {}  # by the test set's own code

    def in_parts(self, rows: Rows) -> Iterator[tuple[Inputs, Sparse, Ints]]:
        """Runs of rows, with their labels and places. A later batch may have more classes."""
        assert rows.label_sets is not None
        numbers = [self._number(code, label) for code, label in enumerate(rows.classes.tolist())]
        labels = len(self._number_of) + len(self._strangers)
        sets, stop = recoded_sets(rows.label_sets, np.array(numbers, np.int32), labels), 0
        for part in self._predictor.parts_of(rows.inputs):
            start, stop = stop, stop + len(part)
            yield part, sets.part(start, stop), np.arange(start, stop)

    def checked(
        self, classes: Sequence[Any], marks: SetMarks, notify: Callable[[str], None]
    ) -> list[Any]:
        """Every label, if the rows can be scored. `classes` are the test set's own, at its end."""
        known, strangers = list(self._number_of), [classes[code] for code in self._strangers]
        has_rows = marks.tallies.actual > 0
        if not marks.rows:
            raise InputError("There are no test rows.")
        if not has_rows.any():
            raise InputError("No test row has a label, and F1 needs some. Use predict on them.")
        if not has_rows[: len(known)].any():
            raise InputError(
                f"None of the test labels ({listing(strangers)}) is among the model's "
                f"({listing(known)}). Check the label column and its type."
            )
        if missed := [strangers[c] for c in np.flatnonzero(has_rows[len(known) :])]:
            notify(
                f"The model doesn't know the test labels {listing(missed)}; they count as missed."
            )
        return known + strangers

    def _number(self, code: int, label: Any) -> int:
        if label in self._number_of:
            return self._number_of[label]
        return self._strangers.setdefault(code, len(self._number_of) + len(self._strangers))


def set_marks(
    predictor: Predictor, batches: Iterable[Rows], threads: int, notify: Callable[[str], None]
) -> SetMarks:
    """Scores alone, for which a frozen model is enough."""
    truth, marks = TrueLabels(predictor), SetMarks()
    classes: list[Any] = []
    for rows in batches:
        classes = rows.classes.tolist()
        for inputs, sets, among in truth.in_parts(rows):
            weights = None if rows.weights is None else rows.weights[among]
            marks.add(as_mask(sets), predictor.choose(inputs, threads) > 0, weights=weights)
    truth.checked(classes, marks, notify)
    return marks


def intervals_of(marks: SetMarks) -> dict[str, Any]:
    return {name: marks.interval(name) for name in _WITH_INTERVALS}


class SetExamination:
    """Takes the test rows batch by batch, and gives the model's report with them in it."""

    def __init__(self, model: Model, threads: int) -> None:
        self._model, self._untuned, self._threads = model, model.untuned(), threads
        self._truth, self._outcomes = TrueLabels(Predictor.of(model)), SetOutcomes()
        self._untuned_marks, self._unseen_marks = SetMarks(), SetMarks()
        self._seen = self._seen_otherwise = 0

    def add(self, rows: Rows) -> None:
        model, threads = self._model, self._threads
        for inputs, sets, among in self._truth.in_parts(rows):
            found = Predictor.of(model).answer(inputs, threads, logits=True)
            truth, given, logits = as_mask(sets), found.choice > 0, np.asarray(found.logits)
            judged = JudgedSets(truth, given, logits, found.known_words, found.words)
            self._outcomes.add(judged, rows, among)
            if self._untuned is not None:
                untuned = Predictor.of(self._untuned).choose(Inputs(inputs.texts), threads)
                self._untuned_marks.add(truth, untuned > 0)
            hashes = model.tokenizer.fingerprints(inputs.texts, threads)
            seen = model.seen.has_text(hashes)
            self._unseen_marks.add(truth[~seen], given[~seen])
            codes = model.seen.class_codes
            if codes is not None:  # The test rows may have labels that the model lacks.
                codes = np.append(codes, -1 - np.arange(sets.columns)).astype(np.int32)
            is_other = model.seen.times_learned(hashes, set_keys(sets, codes)) == 0
            self._seen += int(seen.sum())
            self._seen_otherwise += int((seen & is_other).sum())

    def report(self, classes: Sequence[Any], notify: Callable[[str], None]) -> ReportData:
        report, marks = current_report(self._model), self._outcomes.marks
        notices: list[str] = []
        labels = self._truth.checked(classes, marks, notices.append)
        for notice in notices:
            notify(notice)
        report["notices"] = [*report["notices"], *notices]
        test = report["test"] = self._test(Metric(report["metric"]), labels)
        held = report.get("out_of_fold")
        report["findings"] = in_order(
            [
                *report["findings"],
                predictions.overlap_with_training(test),
                predictions.unknown_words(test, held["unknown_word_share"] if held else None),
            ]
        )
        return report

    def _test(self, metric: Metric, labels: list[Any]) -> Test:
        untuned, without = (
            each.score(metric.name) if each.rows else None
            for each in (self._untuned_marks, self._unseen_marks)
        )
        own = self._outcomes.marks.interval(metric.name)
        overlap = Overlap(rows=self._seen, other_label=self._seen_otherwise, score_without=without)
        return Test(
            **self._outcomes.evaluation(metric, self._model, labels, untuned),
            low=own["low"],
            high=own["high"],
            intervals=intervals_of(self._outcomes.marks) | {metric.name: own},
            overlap=overlap,
        )
