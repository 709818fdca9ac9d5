"""The report of a run with several labels a row.

forecast = the cross-fitted score + the gain from training on every row

A few smoothings of Naive Bayes are all that is picked outside the cross-fitting, and the stack
rests little on that pick, so no luck is taken off.
"""

import numpy as np

from guileless.audit.candidates import candidate_scores
from guileless.audit.forecast import SPEAKS_FOR, growth_to
from guileless.audit.several.comparisons import learning_curve, untuned_score, winner_apart
from guileless.audit.several.findings import several_findings, untested_labels
from guileless.audit.several.outcomes import JudgedSets, SetMarks, SetOutcomes
from guileless.audit.training_report import class_words, plain_report, shown_time
from guileless.schema import (
    CrossValidation,
    Evaluation,
    Forecast,
    LearningPoint,
    ReportData,
    TimeBlock,
)
from guileless.tuning.several.stacker import Stacks
from guileless.tuning.several.tuned import TunedSets


def several_report(tuned: TunedSets, notices: list[str]) -> ReportData:
    ranking, model = tuned.ranking, tuned.model
    report = plain_report(model, model.counts.class_rows, ranking.metric.name, notices)
    report["data"]["tuned_rows"] = len(tuned.data.rows)
    report["cv"] = CrossValidation(
        metric=ranking.metric.name,
        score=float(ranking.mean[ranking.winner]),
        folds=len(tuned.folds),
        scheme=tuned.held.scheme,
        own_grid=False,
    )
    report["candidates"] = candidate_scores(ranking, None)
    report["additions"] = tuned.stacks.trials
    if tuned.stacks.members:
        report["members"] = tuned.stacks.members
    if tuned.plan.audit:
        _add_audit(report, tuned)
    return report


def _add_audit(report: ReportData, tuned: TunedSets) -> None:
    held, metric, curve = tuned.held, tuned.ranking.metric, learning_curve(tuned)
    growth, doubled = (_growth(tuned, curve, n * tuned.model.rows) for n in (1, 2))
    gain = doubled - growth
    if tuned.final is not tuned.stacks:  # so there is no need to extrapolate
        growth = 0
    expected = metric.clipped(tuned.final.shipped.score + growth)
    # The growth is itself an extrapolation, good to about half its size.
    margin = float(np.hypot(_marks(tuned.final).margin(metric.name, tuned.plan.seed), growth / 2))
    # A label that no fold could test might score anything.
    class_rows = tuned.model.counts.class_rows[:-1]
    counts_for = np.sign(class_rows) if metric.name == "f1_macro" else class_rows
    unknown = float(counts_for @ untested_labels(held) / counts_for.sum())
    low, high = metric.clipped(expected - margin), metric.clipped(expected + margin)
    forecast = report["forecast"] = Forecast(
        score=expected,
        low=low * (1 - unknown),
        high=high + unknown * (1 - high),
        speaks_for=SPEAKS_FOR[held.scheme],
    )
    apart = winner_apart(tuned)
    if held.scheme == "time" and apart is not None:
        forecast["speaks_for"] += ", from known and new groups alike"
    if len(curve) > 1:
        report["learning_curve"], report["gain_from_doubling"] = curve, min(gain, 1 - expected)
    evaluation = report["out_of_fold"] = _out_of_fold(tuned)
    report["telling_words"] = class_words(tuned.model)
    noise = _marks(tuned.stacks).standard_error(metric.name)
    report["findings"] = several_findings(tuned, forecast, evaluation, apart, noise)
    if held.scheme == "time":
        report["time_blocks"] = _time_blocks(tuned)


def _marks(stacks: Stacks) -> SetMarks:
    marks, held, fair = SetMarks(), stacks.held, stacks.held.fair
    weights = None if held.weights is None else held.weights[fair]
    marks.add(held.truth[fair], stacks.shipped.given[fair], held.units[fair], weights)
    return marks


def _growth(tuned: TunedSets, curve: list[LearningPoint], rows: int) -> float:
    """The curve is Naive Bayes'. A stack that already does better has less left to gain."""
    errors, own_errors = 1 - tuned.stacks.shipped.score, 1 - tuned.stacks.alone.score
    return growth_to(curve, rows, 0) * (errors / own_errors if errors < own_errors else 1)


def _out_of_fold(tuned: TunedSets) -> Evaluation:
    held, shipped, model = tuned.held, tuned.stacks.shipped, tuned.model
    words = tuned.data.corpus(model.settings).encoded.words(1, held.rows)
    judged = JudgedSets(held.truth, shipped.given, shipped.logits, tuned.known_words, words)
    outcomes = SetOutcomes()
    outcomes.add(judged, tuned.data.rows, held.rows)
    labels = model.classes.tolist()
    return outcomes.evaluation(tuned.ranking.metric, model, labels, untuned_score(tuned))


def _time_blocks(tuned: TunedSets) -> list[TimeBlock]:
    held, rows, given = tuned.held, tuned.data.rows, tuned.stacks.shipped.given
    assert rows.times is not None
    return [
        TimeBlock(
            start=shown_time(rows, rows.times[fold.test].min()),
            end=shown_time(rows, rows.times[fold.test].max()),
            rows=len(fold.test),
            score=held.score(tuned.ranking.metric, given, np.flatnonzero(held.fold == number)),
        )
        for number, fold in enumerate(tuned.folds)
    ]
