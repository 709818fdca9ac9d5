"""A model's report with a test set in it. The model alone is enough for this."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from guileless.arrays import Ids, Ints
from guileless.audit import gap
from guileless.audit.findings import in_order, predictions
from guileless.audit.findings.rows import listing
from guileless.audit.outcomes import Judged, Marks, Outcomes, answers_of, false_positives
from guileless.audit.routing import RoutingTally
from guileless.audit.training_report import current_report
from guileless.errors import InputError
from guileless.features.rows import Inputs, Rows
from guileless.model.model import Model
from guileless.predict.predictor import Predictor
from guileless.schema import Overlap, ReportData, Test
from guileless.tuning.metrics import Metric

WITH_INTERVALS = ("accuracy", "balanced_accuracy", "f1_macro")


def require_two_classes(model: Model) -> None:
    known = model.classes[model.counts.class_rows > 0].tolist()
    if len(known) < 2:
        raise InputError(f"A score needs two classes, but the model knows only {known[0]!r}.")


def metric_of(model: Model) -> Metric:
    """The one that it was tuned for."""
    if (search := model.record.search) is None:
        return Metric("f1_macro")
    return Metric.for_classes(search["metric"], model.classes, search["arguments"]["positive"])


class Examination:
    """Takes the test rows batch by batch."""

    def __init__(self, model: Model, threads: int) -> None:
        require_two_classes(model)
        self._model, self._untuned, self._threads = model, model.untuned(), threads
        self._outcomes, self._untuned_marks, self._unseen_marks = (
            Outcomes(),
            Marks(),
            Marks(),
        )
        self._metric = metric_of(model)
        self._number_of = {label: c for c, label in enumerate(model.classes.tolist())}
        self._strangers: dict[int, int] = {}  # the test set's own code for a label the model lacks
        self._seen = self._seen_otherwise = 0
        routing = model.facts.routing
        self._routed = None if routing is None else RoutingTally(routing, model.classes)

    def add(self, rows: Rows) -> None:
        """Each batch may have more classes than the one before."""
        model, texts = self._model, rows.texts
        truth = self._numbers(rows.classes.tolist(), rows.labels)
        predicted = Predictor.of(model).answer(rows.inputs, self._threads)
        answers = answers_of(
            model, rows.inputs, truth, self._metric, self._threads, predicted.choice
        )
        judged = Judged(
            truth, answers, predicted.confidence, predicted.known_words, predicted.words
        )
        self._outcomes.add(judged, rows, np.arange(len(rows)))
        if self._routed is not None:
            self._routed.add(truth, predicted.choice, predicted.confidence, predicted.known_words)
        if self._untuned is not None:
            self._untuned_marks.add(
                truth, answers_of(self._untuned, Inputs(texts), truth, self._metric, self._threads)
            )
        hashes = model.tokenizer.fingerprints(texts, self._threads)
        seen = model.seen.has_text(hashes)
        self._unseen_marks.add(truth[~seen], answers.take(np.flatnonzero(~seen)))
        self._seen += int(seen.sum())
        self._seen_otherwise += int((seen & (model.seen.times_learned(hashes, truth) == 0)).sum())

    def report(self, classes: Sequence[Any], notify: Callable[[str], None]) -> ReportData:
        report = current_report(self._model)
        strangers = [classes[code] for code in self._strangers]
        test = report["test"] = self._test(report, [*self._number_of, *strangers])
        if strangers:
            notice = strangers_notice(strangers)
            report["notices"] = [*report["notices"], notice]
            notify(notice)
        if self._routed is not None and "routing" in report:
            report["routing"] = {**report["routing"], "test": self._routed.figures()}
        held = report.get("out_of_fold")
        if held and "forecast" in report:
            steps = [(rung["step"], rung["score"]) for rung in report.get("gap", [])]
            closing = gap.steps_to_test(self._metric, report["forecast"]["score"], held, test)
            report["gap"] = gap.ladder(self._metric, [*steps, *closing])
        limit = held.get("false_positives") if held else None
        if limit and limit["positive"] in self._number_of:
            test["false_positives"] = false_positives(test, limit["positive"], limit["limit"])
        report["findings"] = in_order(
            [
                *report["findings"],
                predictions.overlap_with_training(test),
                predictions.class_mix_shift(report["data"], test),
                predictions.unknown_words(test, held["unknown_word_share"] if held else None),
                predictions.sink_class(test, "test"),
            ]
        )
        return report

    def _numbers(self, classes: Sequence[Any], labels: Ids) -> Ids:
        numbers = np.zeros(len(classes), np.int32)
        for code in np.unique(labels).tolist():
            if classes[code] in self._number_of:
                numbers[code] = self._number_of[classes[code]]
            else:
                fresh = len(self._number_of) + len(self._strangers)
                numbers[code] = self._strangers.setdefault(code, fresh)
        return numbers[labels]

    def _test(self, report: ReportData, labels: list[Any]) -> Test:
        metric, marks, classes = self._metric, self._outcomes.marks, len(labels)
        refuse_unscorable(marks.confusion(classes).sum(1), labels, len(self._number_of))
        class_rows = np.array(list(report["data"]["classes"].values()))
        untuned = self._untuned_marks.score_if_any(metric, classes)
        evaluation = self._outcomes.evaluation(metric, self._model, labels, class_rows, untuned)
        wanted = {name: Metric(name) for name in WITH_INTERVALS} | {metric.name: metric}
        intervals = {name: marks.interval(each, classes) for name, each in wanted.items()}
        return Test(
            **evaluation,
            low=intervals[metric.name]["low"],
            high=intervals[metric.name]["high"],
            intervals=intervals,
            overlap=Overlap(
                rows=self._seen,
                other_label=self._seen_otherwise,
                score_without=self._unseen_marks.score_if_any(metric, classes),
            ),
        )


def strangers_notice(labels: list[Any]) -> str:
    return f"The model doesn't know the test labels {listing(labels)}; their rows count as errors."


def refuse_unscorable(actual: Ints, labels: list[Any], known: int) -> None:
    """The first `known` labels are the model's."""
    present = [labels[c] for c in np.flatnonzero(actual)]
    if not present:
        raise InputError("There are no test rows.")
    if not actual[:known].any():
        raise InputError(
            f"None of the test labels ({listing(present)}) is among the model's classes "
            f"({listing(labels[:known])}). Check the label column and its type."
        )
    if len(present) == 1:
        raise InputError(
            f"Every test row has the label {present[0]!r}, and a score needs two classes. "
            "Use predict to see how these rows are classed."
        )
