"""The report of a tuning run."""

from datetime import UTC, datetime, timedelta
from typing import Any, cast

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.audit import gap
from guileless.audit.candidates import candidate_scores, penalty_curve, plain_settings
from guileless.audit.comparisons import Comparisons
from guileless.audit.findings import in_order, predictions, rows, search, splits
from guileless.audit.forecast import Outlook, look_ahead
from guileless.audit.outcomes import Judged, Outcomes, false_positives
from guileless.model.fitting import count_corpus
from guileless.model.inspection import telling_words
from guileless.model.model import Model
from guileless.schema import (
    Addition,
    ClassWords,
    CrossValidation,
    Data,
    Evaluation,
    Finding,
    ReportData,
    TellingWord,
    TimeBlock,
)
from guileless.tuning.additions import Additions
from guileless.tuning.metrics import score_predictions
from guileless.tuning.search import Ranking
from guileless.tuning.tuner import Tuned
from guileless.tuning.validation import Scheme

_TELLING_WORDS = 10


def describe_data(model: Model, class_rows: Ints, tuned_rows: int) -> Data:
    sizes = zip(model.classes.tolist(), class_rows.tolist(), strict=True)
    classes = {str(label): size for label, size in sizes}
    return Data(rows=int(class_rows.sum()), classes=classes, tuned_rows=tuned_rows)


def plain_report(model: Model, class_rows: Ints, metric: str, notices: list[str]) -> ReportData:
    """What can be said of any model."""
    return ReportData(
        data=describe_data(model, class_rows, int(class_rows.sum())),
        settings=plain_settings(model.settings),
        metric=metric,
        findings=[],
        notices=notices,
        changed_since_tuning=model.record.changed_since_tuning,
    )


def current_report(model: Model) -> ReportData:
    """The report from tuning with today's rows, or a plain one. Replace its parts to edit it."""
    class_rows = (model.baseline_counts or model.counts).class_rows
    if model.record.report is None:
        return plain_report(model, class_rows, "f1_macro", [])
    report = model.record.report.copy()
    report["changed_since_tuning"] = model.record.changed_since_tuning
    report["data"] = describe_data(model, class_rows, report["data"]["tuned_rows"])
    return report


def recounted_report(model: Model) -> ReportData:
    """For a model that was tuned on a sample, and has since counted every row."""
    report = current_report(model)
    labels, class_rows = model.classes.tolist(), np.array(list(report["data"]["classes"].values()))
    report["telling_words"] = class_words(model)
    kept = [each for each in report["findings"] if each["code"] not in ("imbalance", "rare-class")]
    sizes = [rows.imbalance(labels, class_rows), rows.rare_class(labels, class_rows)]
    report["findings"] = in_order([*kept, *sizes])
    return report


def add_search(
    report: ReportData,
    ranking: Ranking,
    scheme: Scheme,
    additions: Additions,
    outlook: Outlook | None,
) -> None:
    report["cv"] = CrossValidation(
        metric=ranking.metric,
        score=float(ranking.mean[ranking.winner]),
        folds=ranking.split_scores.shape[1],
        scheme=scheme,
    )
    report["candidates"] = candidate_scores(ranking, outlook.noise if outlook else None)
    report["additions"] = [cast(Addition, trial._asdict()) for trial in additions.trials]
    if outlook:
        report["forecast"] = outlook.forecast


def class_words(model: Model, per_class: int = _TELLING_WORDS) -> list[ClassWords]:
    return [
        ClassWords(label=label, words=[cast(TellingWord, word._asdict()) for word in words])
        for label, words in zip(
            model.classes.tolist(), telling_words(model, per_class), strict=True
        )
    ]


def model_findings(
    model: Model, class_rows: Ints, ranking: Ranking, outlook: Outlook, held: Evaluation
) -> list[Finding | None]:
    """Those that need no further pass over the rows."""
    labels = model.classes.tolist()
    return [
        rows.imbalance(labels, class_rows),
        rows.rare_class(labels, class_rows),
        rows.giveaway_word(model.counts, labels),
        search.tie(ranking, outlook.noise),
        search.grid_edge(ranking, outlook.noise),
        predictions.no_skill(outlook.forecast, held),
        predictions.sink_class(held, "held-out"),
        predictions.unknown_words(held, None),
    ]


def training_report(tuned: Tuned, notices: list[str]) -> ReportData:
    compared, ranking, model = Comparisons(tuned), tuned.search.ranking, tuned.model
    scheme = tuned.validation.scheme
    report = plain_report(model, compared.class_rows, ranking.metric, notices)
    outlook = None
    if tuned.plan.audit:
        outlook = look_ahead(
            tuned.search, tuned.additions, tuned.units, scheme, len(model.classes), tuned.plan.seed
        )
    add_search(report, ranking, scheme, tuned.additions, outlook)
    if (searcher := ranking.best_searcher) is not None:
        settings = ranking.candidates[searcher].settings
        counts = count_corpus(tuned.data.corpus(settings), settings, [settings.view])
        report["penalty_curve"] = penalty_curve(ranking, searcher, counts)
    if outlook:
        _add_audit(report, compared, outlook)
    return report


def _add_audit(report: ReportData, compared: Comparisons, outlook: Outlook) -> None:
    tuned = compared.tuned
    data = tuned.data
    positions = np.arange(len(data.labels)) if data.rows.positions is None else data.rows.positions
    outlook.forecast["high"] = min(1.0, outlook.forecast["high"] + compared.growth)
    held = report["out_of_fold"] = _out_of_fold(compared, positions)
    report["gap"] = gap.ladder(report["metric"], gap.steps_to_forecast(compared, outlook))
    report["telling_words"] = class_words(tuned.model)
    if compared.balances:
        report["balance"] = compared.balances
    if tuned.validation.scheme == "time" and data.rows.times is not None:
        report["time_blocks"] = _time_blocks(tuned, data.rows.times)
        if compared.groups_apart is not None:
            outlook.forecast["unseen_groups"] = compared.groups_apart
            outlook.forecast["speaks_for"] += ", from known and new groups alike"
    report["findings"] = in_order(
        [
            *model_findings(tuned.model, compared.class_rows, tuned.search.ranking, outlook, held),
            rows.duplicates(compared.copies, len(data.labels)) if compared.has_copies else None,
            rows.conflicting_labels(data.fingerprints, data.labels, positions),
            splits.drift(compared, outlook),
            splits.group_leak(compared, outlook),
            splits.row_order(compared, outlook),
        ]
    )


def _out_of_fold(compared: Comparisons, positions: Ints) -> Evaluation:
    tuned = compared.tuned
    found, choice, model = tuned.search, tuned.additions.choice, tuned.model
    encoded = tuned.data.corpus(model.settings).encoded
    outcomes = Outcomes()
    outcomes.add(
        Judged(
            positions[found.rows],
            found.truth,
            choice,
            np.exp(tuned.additions.log_p[np.arange(len(choice)), choice]),
            tuned.held.known_words,
            encoded.words(model.settings.ngram_range[0], found.rows),
            lambda i: tuned.data.rows.texts.at(int(found.rows[i])),
        )
    )
    labels = model.classes.tolist()
    held = outcomes.evaluation(
        tuned.plan.metric, model, labels, compared.class_rows, compared.untuned
    )
    if limit := tuned.aim.limit:
        held["false_positives"] = false_positives(held, labels[limit.positive], limit.rate)
    return held


def _time_blocks(tuned: Tuned, times: Floats) -> list[TimeBlock]:
    def shown(time: float) -> Any:
        if not tuned.data.rows.times_are_dates:
            return float(time)
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(time))
        return moment.replace(tzinfo=None).isoformat(timespec="seconds").removesuffix("T00:00:00")

    found, classes = tuned.search, len(tuned.data.classes)
    blocks = []
    for number, fold in enumerate(tuned.validation.folds):
        truth, choice = (
            each[found.fold == number] for each in (found.truth, tuned.additions.choice)
        )
        blocks.append(
            TimeBlock(
                start=shown(times[fold.test].min()),
                end=shown(times[fold.test].max()),
                rows=len(truth),
                score=score_predictions(tuned.plan.metric, truth, choice, classes),
            )
        )
    return blocks
