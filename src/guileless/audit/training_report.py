"""The report of a tuning run."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.audit import gap
from guileless.audit.balance import balance_scores
from guileless.audit.candidates import candidate_scores, penalty_curve, plain_settings
from guileless.audit.comparisons import Comparisons
from guileless.audit.findings import in_order
from guileless.audit.findings.training import training_findings
from guileless.audit.forecast import Outlook, look_ahead
from guileless.audit.outcomes import Judged, Outcomes, false_positives
from guileless.audit.routing import out_of_reach, routing_figures
from guileless.features.rows import Rows
from guileless.model.model import Model, rows_by_label
from guileless.model.staleness import LAPSED_PROMISE
from guileless.model.telling_words import telling_words
from guileless.schema import (
    ClassWords,
    CrossValidation,
    Data,
    Evaluation,
    ReportData,
    TimeBlock,
)
from guileless.tuning.tuned import Tuned

_TELLING_WORDS = 10
_ABOUT_THE_FORECAST = (
    *("forecast", "gap", "out_of_fold", "learning_curve", "gain_from_doubling"),
    *("balance", "time_blocks"),
)


def describe_data(model: Model, class_rows: Ints, tuned_rows: int) -> Data:
    classes = rows_by_label(model.classes, class_rows[: len(model.classes)])
    data = Data(rows=int(class_rows.sum()), classes=classes, tuned_rows=tuned_rows)
    if model.gives_several:
        data["rows"], data["labels_per_row"] = model.rows, sum(classes.values()) / model.rows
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
    report["data"] = describe_data(model, model.class_rows, report["data"]["tuned_rows"])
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


def training_report(tuned: Tuned, notices: list[str]) -> ReportData:
    ranking = tuned.search.ranking
    report = plain_report(tuned.model, tuned.class_rows, ranking.metric.name, notices)
    report["data"]["tuned_rows"] = tuned.rows
    report["cv"] = CrossValidation(
        metric=ranking.metric.name,
        score=float(ranking.mean[ranking.winner]),
        folds=ranking.split_scores.shape[1],
        scheme=tuned.held.scheme,
        own_grid=tuned.plan.grid != "default" or bool(tuned.plan.overrides),
    )
    compared = Comparisons(tuned, *tuned.refits) if tuned.refits else None
    outlook = look_ahead(tuned, compared) if tuned.plan.audit else None
    report["candidates"] = candidate_scores(ranking, outlook.noise if outlook else None)
    report["additions"] = tuned.additions.trials
    if members := tuned.shipped.additions.members or tuned.additions.members:
        report["members"] = members
    if tuned.encoder:
        report["encoder"] = tuned.encoder
    if ranking.best_searcher is not None and tuned.penalty_counts is not None:
        report["penalty_curve"] = penalty_curve(
            ranking, ranking.best_searcher, tuned.penalty_counts
        )
    if outlook:
        _add_audit(report, tuned, compared, outlook)
    if routing := tuned.model.facts.routing:
        report["routing"] = routing_figures(tuned, routing)
        report["findings"] = in_order([*report["findings"], out_of_reach(report["routing"])])
    return report


def _add_audit(
    report: ReportData, tuned: Tuned, compared: Comparisons | None, outlook: Outlook
) -> None:
    """Without `compared`, it leaves out what needs refits or row numbers."""
    report["forecast"] = outlook.forecast
    held = report["out_of_fold"] = _out_of_fold(tuned, compared)
    report["gap"] = gap.ladder(tuned.aim.metric, gap.steps_to_forecast(tuned, compared, outlook))
    report["telling_words"] = class_words(tuned.model)
    report["findings"] = training_findings(tuned, compared, outlook, held)
    if compared:
        data = compared.data
        if len(compared.learning_curve) > 1:
            report["learning_curve"] = compared.learning_curve
            report["gain_from_doubling"] = outlook.gain_from_doubling
        if compared.is_uneven and (balance := balance_scores(tuned.search, data, compared.folds)):
            report["balance"] = balance
        if tuned.held.scheme == "time" and data.rows.times is not None:
            report["time_blocks"] = _time_blocks(compared, data.rows.times)


def _out_of_fold(tuned: Tuned, compared: Comparisons | None) -> Evaluation:
    (scored, additions, rows), model = tuned.shipped, tuned.model
    confidence = np.exp(additions.log_p[np.arange(len(rows)), additions.choice])
    judged = Judged(scored.truth, additions.answers, confidence, scored.known_words, scored.words)
    outcomes = Outcomes()
    outcomes.add(judged, compared.data.rows if compared else None, rows)
    labels, untuned = model.classes.tolist(), compared.untuned if compared else None
    held = outcomes.evaluation(tuned.aim.metric, model, labels, tuned.class_rows, untuned)
    if limit := tuned.aim.limit:
        held["false_positives"] = false_positives(held, labels[limit.positive], limit.rate)
    return held


def shown_time(rows: Rows, time: float) -> Any:
    if not rows.times_are_dates:
        return float(time)
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(time))
    return moment.replace(tzinfo=None).isoformat(timespec="seconds").removesuffix("T00:00:00")


def _time_blocks(compared: Comparisons, times: Floats) -> list[TimeBlock]:
    tuned, rows, blocks = compared.tuned, compared.data.rows, []
    for number, fold in enumerate(compared.folds):
        block = np.flatnonzero(tuned.search.fold == number)
        blocks.append(
            TimeBlock(
                start=shown_time(rows, times[fold.test].min()),
                end=shown_time(rows, times[fold.test].max()),
                rows=len(block),
                score=tuned.search.judge.take(block).score(tuned.additions.answers.take(block)),
            )
        )
    return blocks
