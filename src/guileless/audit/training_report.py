"""The report of a tuning run."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from operator import call
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.audit import gap
from guileless.audit.candidates import candidate_scores, penalty_curve, plain_settings
from guileless.audit.comparisons import Comparisons
from guileless.audit.findings import in_order
from guileless.audit.findings.training import training_findings
from guileless.audit.forecast import estimate_score, labels_needed
from guileless.audit.outcomes import Outcomes, Predicted, false_positives
from guileless.audit.routing import out_of_reach, routing_figures
from guileless.audit.run import TrainingRun
from guileless.features.rows import Rows
from guileless.model.inspection import telling_words
from guileless.model.model import Model, rows_by_label
from guileless.model.staleness import LAPSED_PROMISE
from guileless.predict.predictor import Predictor
from guileless.schema import (
    ClassWords,
    CrossValidation,
    Data,
    Evaluation,
    ReportData,
    TimeBlock,
)
from guileless.stack.head import SearchNoise
from guileless.stack.summary import given_on_held_out
from guileless.work import map_on_threads, share_threads

_TELLING_WORDS = 10
# With fewer, a quarter of a fold lacks many classes, and the learning curve is mostly noise.
_ROWS_A_CLASS_FOR_A_CURVE = 10
_ABOUT_THE_FORECAST = (
    *("forecast", "gap", "out_of_fold", "learning_curve", "gain_from_doubling"),
    *("balance", "time_blocks", "labels_needed"),
)


def describe_data(model: Model, class_rows: Ints, tuned_rows: int) -> Data:
    classes = rows_by_label(model.classes, class_rows)
    data = Data(rows=int(class_rows.sum()), classes=classes, tuned_rows=tuned_rows)
    if model.is_multilabel:
        data["rows"], data["labels_per_row"] = (
            model.rows,
            sum(classes.values()) / max(1, model.rows),
        )
    return data


def plain_report(model: Model, class_rows: Ints, metric: str, notices: list[str]) -> ReportData:
    """What can be said of any model."""
    return ReportData(
        data=describe_data(model, class_rows, int(class_rows.sum())),
        settings=plain_settings(model.settings),
        metric=metric,
        findings=[],
        notices=notices,
        changed_since_tuning=model.record.changed_rows > 0,
    )


def current_report(model: Model) -> ReportData:
    """What still applies of the report from training, or a plain one. Replace its parts to edit."""
    if model.record.report is None:
        metric = model.record.search["metric"] if model.record.search else "f1_macro"
        return plain_report(model, model.class_rows, metric, [])
    report: Any = model.record.report.copy()
    report["changed_since_tuning"] = model.record.changed_rows > 0
    report["data"] = report["data"] | describe_data(
        model, model.class_rows, report["data"]["tuned_rows"]
    )
    if not model.forecast_applies:
        report = {key: part for key, part in report.items() if key not in _ABOUT_THE_FORECAST}
        report["findings"] = []
    if not model.promise_applies:
        report.pop("routing", None)
        if held := report.get("out_of_fold"):
            report["out_of_fold"] = {k: v for k, v in held.items() if k != "false_positives"}
        report["notices"] = [*report["notices"], LAPSED_PROMISE]
    return report


def class_words(model: Model, per_class: int = _TELLING_WORDS) -> list[ClassWords]:
    return [
        ClassWords(label=label, words=words)
        for label, words in zip(
            model.classes.tolist(), telling_words(model, per_class), strict=True
        )
    ]


def training_report(run: TrainingRun, notices: list[str]) -> ReportData:
    ranking = run.search.ranking
    report = plain_report(run.model, run.class_rows, ranking.metric.name, notices)
    report["data"]["tuned_rows"] = run.rows
    if run.refits and run.held.scheme != "given" and not run.refits.data.measures.all():
        report["data"]["picked_rows"] = int(np.count_nonzero(~run.refits.data.measures))
    if run.unlabelled_rows is not None:
        report["data"]["unlabelled_rows"] = run.unlabelled_rows
    report["cv"] = CrossValidation(
        metric=ranking.metric.name,
        score=float(ranking.mean[ranking.winner]),
        folds=ranking.split_scores.shape[1],
        scheme=run.held.scheme,
        own_grid=run.plan.grid != "default" or bool(run.plan.overrides),
    )
    noise = None
    if run.plan.audit:
        noise = run.head.search_noise(run.search, run.stacking, run.plan.seed)
    report["candidates"] = candidate_scores(ranking, noise.differences if noise else None)
    report["additions"] = run.stacking.trials
    if members := run.shipped.members or run.stacking.members:
        report["members"] = members
    if run.encoder:
        report["encoder"] = run.encoder
    if ranking.best_searcher is not None and run.penalty_counts is not None:
        report["penalty_curve"] = penalty_curve(ranking, ranking.best_searcher, run.penalty_counts)
    if noise:
        _add_audit(report, run, noise)
    if routing := run.model.facts.routing:
        report["routing"] = routing_figures(run, routing)
        report["findings"] = in_order([*report["findings"], out_of_reach(report["routing"])])
    return report


def _add_audit(report: ReportData, run: TrainingRun, noise: SearchNoise) -> None:
    """Without the rows in memory, it leaves out what needs refits or row numbers."""
    telling = cache(partial(class_words, run.model))
    compared = _compared(run, noise, telling) if run.refits else None
    estimate = estimate_score(run, compared, noise)
    report["forecast"] = estimate.forecast
    if needed := labels_needed(run, estimate):
        report["labels_needed"] = needed
    held = report["out_of_fold"] = _out_of_fold(run, compared)
    if run.head.is_exclusive:
        steps = gap.steps_to_own_folds(run, compared, noise.winner_score)
        steps += gap.steps_to_forecast(estimate, run.stacking)
        report["gap"] = gap.ladder(run.objective.metric, steps)
    report["telling_words"] = telling()
    report["findings"] = training_findings(run, compared, estimate, held)
    if compared:
        data = compared.data
        if len(compared.learning_curve) > 1:
            report["learning_curve"] = compared.learning_curve
            if run.all_rows >= _ROWS_A_CLASS_FOR_A_CURVE * len(run.class_rows):
                report["gain_from_doubling"] = estimate.gain_from_doubling
        if run.balanced:
            report["balance"] = [each.plain() for each in run.balanced]
        if run.held.scheme == "time" and data.ties.times is not None:
            report["time_blocks"] = _time_blocks(compared, data.ties.times)


def _compared(run: TrainingRun, noise: SearchNoise, telling: Callable[[], object]) -> Comparisons:
    """With the audit's slow parts done side by side, since each alone leaves threads idle.

    Each of them is remembered, so the code that needs one just asks for it.
    """
    assert run.refits is not None
    data, folds = run.refits
    workers, each = share_threads(data.threads)
    compared = Comparisons(run, data.for_worker(each), folds, noise.winner_score)
    slowest_first: list[Callable[[], object]] = [
        lambda: run.head.is_exclusive and gap.steps_to_own_folds(run, compared, noise.winner_score),
        lambda: Predictor.of(run.model),
        lambda: compared.learning_curve,
        lambda: compared.neighbours,
        telling,
        lambda: compared.untuned,
    ]
    done = map_on_threads(call, slowest_first, workers)
    for number, _ in enumerate(done, 1):
        data.progress("Auditing", number, len(slowest_first))
    return compared


def _out_of_fold(run: TrainingRun, compared: Comparisons | None) -> Evaluation:
    scored, model = run.shipped.held, run.model
    given, outcomes = given_on_held_out(run.head, run.shipped), Outcomes(run.head)
    predicted = Predicted(
        scored.truth, run.shipped.answers, given, scored.known_words, scored.words
    )
    outcomes.add(predicted, compared.data.rows if compared else None, scored.rows)
    labels, untuned = model.classes.tolist(), compared.untuned if compared else None
    held = outcomes.evaluation(run.objective.metric, model, labels, run.class_rows, untuned)
    if limit := run.objective.limit:
        held["false_positives"] = false_positives(held, labels[limit.positive], limit.rate)
    return held


def shown_time(rows: Rows, time: float) -> Any:
    if not rows.times_are_dates:
        return float(time)
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(time))
    return moment.replace(tzinfo=None).isoformat(timespec="seconds").removesuffix("T00:00:00")


def _time_blocks(compared: Comparisons, times: Floats) -> list[TimeBlock]:
    run, rows, blocks = compared.run, compared.data.rows, []
    for number, fold in enumerate(compared.folds):
        block = np.flatnonzero(run.search.fold == number)
        blocks.append(
            TimeBlock(
                start=shown_time(rows, times[fold.test].min()),
                end=shown_time(rows, times[fold.test].max()),
                rows=len(block),
                score=run.search.scorer.take(block).score(run.stacking.answers.take(block)),
            )
        )
    return blocks
