"""The report of a model that gives several labels a row, with a test set in it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from guileless.arrays import Mask
from guileless.audit.findings import in_order, predictions
from guileless.audit.findings.rows import listing
from guileless.audit.several.outcomes import JudgedSets, SetMarks, SetOutcomes
from guileless.audit.training_report import current_report
from guileless.errors import InputError
from guileless.features.label_sets import as_mask, recoded_sets, set_keys
from guileless.features.rows import Inputs, Rows
from guileless.model.model import Model
from guileless.schema import Overlap, ReportData, Test
from guileless.tuning.metrics import Metric

_WITH_INTERVALS = ("accuracy", "balanced_accuracy", "f1_macro", "f1_micro")


class SetExamination:
    """Takes the test rows batch by batch."""

    def __init__(self, model: Model, threads: int) -> None:
        self._model, self._untuned, self._threads = model, model.untuned(), threads
        self._outcomes, self._untuned_marks, self._unseen_marks = (
            SetOutcomes(),
            SetMarks(),
            SetMarks(),
        )
        self._number_of = {label: c for c, label in enumerate(model.classes.tolist())}
        self._strangers: dict[int, int] = {}  # the test set's own code for a label the model lacks
        self._seen = self._seen_otherwise = 0

    def add(self, rows: Rows) -> None:
        """Each batch may have more classes than the one before."""
        assert rows.label_sets is not None
        numbers = np.array(
            [self._number(*each) for each in enumerate(rows.classes.tolist())], np.int32
        )
        sets = recoded_sets(rows.label_sets, numbers, len(self._number_of) + len(self._strangers))
        stop = 0
        for part in self._model.predictor.parts_of(rows.inputs):
            start, stop = stop, stop + len(part)
            own = sets.part(start, stop)
            truth, hashes = (
                as_mask(own),
                self._model.tokenizer.fingerprints(part.texts, self._threads),
            )
            judged = self._judged(part, truth)
            self._outcomes.add(judged, rows, np.arange(start, stop))
            if self._untuned is not None:
                untuned = self._untuned.choose(Inputs(part.texts), self._threads)
                self._untuned_marks.add(truth, untuned.astype(bool))
            seen = self._model.seen.has_text(hashes)
            self._unseen_marks.add(truth[~seen], judged.given[~seen])
            is_other = self._model.seen.times_learned(hashes, set_keys(own)) == 0
            self._seen += int(seen.sum())
            self._seen_otherwise += int((seen & is_other).sum())

    def report(self, classes: Sequence[Any], notify: Callable[[str], None]) -> ReportData:
        report = current_report(self._model)
        strangers = [classes[code] for code in self._strangers]
        self._refuse_unscorable(strangers)
        metric, marks = Metric(report["metric"]), self._outcomes.marks
        untuned, without = (
            each.score(metric.name) if each.rows else None
            for each in (self._untuned_marks, self._unseen_marks)
        )
        intervals = {name: marks.interval(name) for name in (*_WITH_INTERVALS, metric.name)}
        test = report["test"] = Test(
            **self._outcomes.evaluation(
                metric, self._model, [*self._number_of, *strangers], untuned
            ),
            low=intervals[metric.name]["low"],
            high=intervals[metric.name]["high"],
            intervals=intervals,
            overlap=Overlap(
                rows=self._seen, other_label=self._seen_otherwise, score_without=without
            ),
        )
        if missed := [
            each["label"] for each in test["per_class"][len(self._number_of) :] if each["rows"]
        ]:
            notice = (
                f"The model doesn't know the test labels {listing(missed)}; they count as missed."
            )
            report["notices"] = [*report["notices"], notice]
            notify(notice)
        held = report.get("out_of_fold")
        report["findings"] = in_order(
            [
                *report["findings"],
                predictions.overlap_with_training(test),
                predictions.unknown_words(test, held["unknown_word_share"] if held else None),
            ]
        )
        return report

    def _number(self, code: int, label: Any) -> int:
        if label in self._number_of:
            return self._number_of[label]
        return self._strangers.setdefault(code, len(self._number_of) + len(self._strangers))

    def _judged(self, inputs: Inputs, truth: Mask) -> JudgedSets:
        found = self._model.predictor.scorer_for(inputs).answer(inputs, self._threads, False, True)
        assert found.logits is not None
        given = found.choice.astype(bool)
        return JudgedSets(truth, given, found.logits, found.known_words, found.words)

    def _refuse_unscorable(self, strangers: list[Any]) -> None:
        marks = self._outcomes.marks
        if not marks.rows:
            raise InputError("There are no test rows.")
        if not marks.tallies.actual.any():
            raise InputError("No test row has a label, and F1 needs some. Use predict on them.")
        if not marks.tallies.actual[: len(self._number_of)].any():
            raise InputError(
                f"None of the test labels ({listing(strangers)}) is among the model's "
                f"({listing(list(self._number_of))}). Check the label column and its type."
            )
