"""A model on test rows. The model alone is enough for this, without its training rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from guileless.arrays import Ints
from guileless.audit import gap
from guileless.audit.findings import in_order, predictions
from guileless.audit.outcomes import Outcomes, Predicted, answers_of, false_positives
from guileless.audit.overlap import LearnedRows
from guileless.audit.routing import RoutingTally
from guileless.audit.run import TrainingRun
from guileless.audit.training_report import current_report
from guileless.errors import InputError
from guileless.features.inputs import Inputs
from guileless.features.label_sets import has_labels, recoded_sets
from guileless.features.rows import Rows
from guileless.features.sparse import Sparse
from guileless.model.learning import fit
from guileless.model.model import Model
from guileless.phrases import listing
from guileless.predict.predictor import Predictor
from guileless.schema import BalanceScores, Overlap, ReportData, Test
from guileless.stack.heads import head_for
from guileless.stack.summary import Given
from guileless.stack.tally import Tally
from guileless.tuning.metrics import Answers, Metric, Scorer
from guileless.work import Notify


def evaluate_model(learned: LearnedRows, batches: Iterable[Rows], notify: Notify) -> ReportData:
    """The model's report with these rows in it. A batch may have more classes than the last."""
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        raise InputError("There are no test rows.")
    evaluator = _Evaluator(model_for(learned.model, first.inputs), learned)
    for rows in chain([first], batches):
        evaluator.add(rows)
    return evaluator.report(rows.classes.tolist(), notify)


def frozen_scores(
    predictor: Predictor, batches: Iterable[Rows], threads: int, notify: Notify
) -> dict[str, Any]:
    """The `rows` and `intervals` of a report's `test`, which need no more than a frozen model."""
    head, truth = head_for(predictor.is_multilabel), _TestLabels(predictor)
    tally, classes = head.tally(), []
    for rows in batches:
        classes = rows.classes.tolist()
        for inputs, labels, among in truth.in_parts(rows):
            choice = rows.where_asked(predictor.choose(inputs, threads), predictor.classes, among)
            tally.add(head.targets(labels), Answers(choice))
    size = len(truth.checked(classes, tally, notify))
    intervals = {name: tally.interval(Metric(name), size) for name in tally.metrics}
    return {"rows": tally.rows, "intervals": intervals}


def balanced_on_test_rows(
    run: TrainingRun, batches: Callable[[], Iterable[Rows]], threads: int
) -> list[BalanceScores]:
    """Each way of balancing, fitted to the tuning rows at the settings that the folds chose."""
    tested = []
    for best in run.balanced:
        assert run.refits is not None
        predictor = Predictor.of(fit(best.settings, run.refits.data.rows, threads))
        intervals = frozen_scores(predictor, batches(), threads, lambda notice: None)["intervals"]
        accuracy, f1_macro = (intervals[name]["score"] for name in ("accuracy", "f1_macro"))
        tested.append(BalanceScores(balance=best.balance, accuracy=accuracy, f1_macro=f1_macro))
    return tested


def score_model(model: Model, rows: Rows, metric: Metric, threads: int) -> float:
    """One score, under the rows' weights. A label that it lacks or withholds counts as missed."""
    if len(rows) == 0:
        raise InputError("There are no rows to score.")
    head, test_labels = head_for(model.is_multilabel), _TestLabels(Predictor.of(model))
    truth = head.targets(labels := test_labels.numbered(rows))
    scorer = Scorer(metric, truth, labels.columns, rows.weights)
    if metric.needs_probabilities:
        return scorer.score(answers_of(model, rows.inputs, truth, metric, threads))
    predicted, withheld, _ = Predictor.of(model).route(rows.inputs, threads)
    choice = rows.where_asked(predicted.choice, model.classes, slice(None))
    # With one label a row, any fold that scikit-learn deals must get a score, even of one class.
    if not head.is_exclusive:
        tally = head.tally()
        tally.add(truth, Answers(choice))
        test_labels.checked(rows.classes.tolist(), tally, lambda notice: None)
    answered = np.flatnonzero(~withheld)
    tallies = scorer.take(answered).tallies(choice[answered])
    return float(metric.of(tallies._replace(actual=scorer.tallies(choice).actual)))


def model_for(model: Model, inputs: Inputs) -> Model:
    """The model that answers for these inputs, and so the one to judge them by."""
    predictor = Predictor.of(model)
    return model if predictor.for_inputs(inputs) is predictor else model.for_bare_texts()


def require_two_classes(model: Model) -> None:
    if len(known := np.flatnonzero(model.counts.class_rows)) < 2:
        only = model.classes.tolist()[known[0]]
        raise InputError(f"A score needs two classes, but the model knows only {only!r}.")


class _TestLabels:
    """Numbers the test rows' labels as the model does, and those that it lacks after them."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._number_of = {label: c for c, label in enumerate(predictor.classes.tolist())}
        self._unknown: dict[int, int] = {}  # by the test set's own code

    def numbered(self, rows: Rows) -> Sparse:
        """The rows' labels as a [row, class] matrix of ones."""
        classes, targets = rows.classes.tolist(), rows.targets
        numbers = np.zeros(len(classes), np.int32)
        for code in np.unique(targets.index).tolist():
            if classes[code] in self._number_of:
                numbers[code] = self._number_of[classes[code]]
            else:
                numbers[code] = self._unknown.setdefault(code, self._size)
        return recoded_sets(targets, numbers, self._size)

    def in_parts(self, rows: Rows) -> Iterator[tuple[Inputs, Sparse, Ints]]:
        """Runs of the rows, with their labels and their places among them."""
        labels, stop = self.numbered(rows), 0
        for part in self._predictor.parts_of(rows.inputs):
            start, stop = stop, stop + len(part)
            yield part, labels.part(start, stop), np.arange(start, stop)

    def checked(self, classes: Sequence[Any], tally: Tally, notify: Notify) -> list[Any]:
        """Every label, if the rows can be scored. `classes` are the test set's own, at its end."""
        known, unknown = list(self._number_of), [classes[code] for code in self._unknown]
        if not tally.rows:
            raise InputError("There are no test rows.")
        if unknown and not tally.tallies(self._size).actual[: len(known)].any():
            raise InputError(
                f"None of the test labels ({listing(unknown)}) is among the model's classes "
                f"({listing(known)}). Check the label column and its type."
            )
        tally.check(known + unknown)
        if unknown:
            notify(
                f"The model doesn't know the test labels {listing(unknown)}; "
                "their rows count as errors."
            )
        return known + unknown

    @property
    def _size(self) -> int:
        return len(self._number_of) + len(self._unknown)


class _Evaluator:
    """Takes the test rows batch by batch."""

    def __init__(self, model: Model, learned: LearnedRows) -> None:
        require_two_classes(model)
        self._model, self._untuned, self._threads = model, model.untuned(), learned.threads
        self._head, self._metric = head_for(model.is_multilabel), _metric_of(model)
        self._truth, self._outcomes = _TestLabels(Predictor.of(model)), Outcomes(self._head)
        self._of_untuned, self._of_unseen = self._head.tally(), self._head.tally()
        self._learned, self._seen, self._nearly_seen, self._seen_otherwise = learned, 0, 0, 0
        routing = model.facts.routing
        self._routed = None if routing is None else RoutingTally(routing, model.classes)

    def add(self, rows: Rows) -> None:
        model, metric, threads = self._model, self._metric, self._threads
        for inputs, labels, among in self._truth.in_parts(rows):
            truth = self._head.targets(labels)
            found = Predictor.of(model).answer(inputs, threads)
            found = found._replace(choice=rows.where_asked(found.choice, model.classes, among))
            answers = answers_of(model, inputs, truth, metric, threads, found.choice)
            row, label, confidence = found.given()
            given = Given(row, label, confidence, has_labels(truth, row, label))
            predicted = Predicted(truth, answers, given, found.known_words, found.words)
            self._outcomes.add(predicted, rows, among)
            if self._routed is not None:
                self._routed.add(given, found.known_words)
            if self._untuned is not None:
                untuned = answers_of(self._untuned, Inputs(inputs.texts), truth, metric, threads)
                self._of_untuned.add(truth, untuned)
            hashes = model.tokenizer.fingerprints(inputs.texts, threads)
            is_exact, seen = self._learned.copies_among(inputs.texts)
            times = model.seen.times_learned(hashes, self._head.label_keys(labels, model.seen))
            self._of_unseen.add(truth[~seen], answers.take(np.flatnonzero(~seen)))
            self._seen += int(seen.sum())
            self._nearly_seen += int((seen & ~is_exact).sum())
            self._seen_otherwise += int((is_exact & (times == 0)).sum())

    def report(self, classes: Sequence[Any], notify: Notify) -> ReportData:
        report = current_report(self._model)
        notices: list[str] = []
        labels = self._truth.checked(classes, self._outcomes.tally, notices.append)
        for notice in notices:
            notify(notice)
        report["notices"] = [*report["notices"], *notices]
        test = report["test"] = self._test(report, labels)
        if self._routed is not None and "routing" in report:
            report["routing"] = {**report["routing"], "test": self._routed.figures(test["rows"])}
        held = report.get("out_of_fold")
        limit = held.get("false_positives") if held else None
        if limit and limit["positive"] in self._model.classes.tolist():
            test["false_positives"] = false_positives(test, limit["positive"], limit["limit"])
        findings = [
            predictions.overlap_with_training(test),
        ]
        if not (held and report["data"].get("unlabelled_rows")):  # as in `training_findings`
            usual_share = held["unknown_word_share"] if held else None
            findings.append(predictions.unknown_words(test, usual_share))
        if self._head.is_exclusive:  # These read a confusion matrix, or shares that add up to 1.
            findings += [
                predictions.class_mix_shift(report["data"], test),
                predictions.sink_class(test, "test"),
            ]
            if held and "forecast" in report and report.get("gap"):
                steps = [(rung["step"], rung["score"]) for rung in report["gap"]]
                closing = gap.steps_to_test(self._metric, report["forecast"]["score"], held, test)
                report["gap"] = gap.ladder(self._metric, [*steps, *closing])
        report["findings"] = in_order([*report["findings"], *findings])
        return report

    def _test(self, report: ReportData, labels: list[Any]) -> Test:
        metric, tally, classes = self._metric, self._outcomes.tally, len(labels)
        untuned, without_seen = (
            each.score(metric, classes) if each.rows else None
            for each in (self._of_untuned, self._of_unseen)
        )
        class_rows = np.array(list(report["data"]["classes"].values()))
        class_rows += not class_rows.any()  # With no labels, a guess takes the classes to be even.
        wanted = {name: Metric(name) for name in tally.metrics} | {metric.name: metric}
        intervals = {name: tally.interval(each, classes) for name, each in wanted.items()}
        return Test(
            **self._outcomes.evaluation(metric, self._model, labels, class_rows, untuned),
            low=intervals[metric.name]["low"],
            high=intervals[metric.name]["high"],
            intervals=intervals,
            overlap=Overlap(
                rows=self._seen,
                near_copies=self._nearly_seen,
                other_label=self._seen_otherwise,
                score_without=without_seen,
            ),
        )


def _metric_of(model: Model) -> Metric:
    """The one that it was tuned for."""
    if (search := model.record.search) is None:
        return Metric("f1_macro")
    return Metric.for_classes(search["metric"], model.classes, search["arguments"]["positive"])
