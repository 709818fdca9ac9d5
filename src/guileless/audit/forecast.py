"""The score to expect on new data, and which candidates can't be told from the winner.

forecast = the cross-fitted score - the winner's luck + the gain from training on every row
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats
from guileless.audit.comparisons import Comparisons
from guileless.audit.outcomes import answers_of
from guileless.schema import Forecast, LearningPoint
from guileless.tuning.bootstrap import Bootstrap, winners_luck
from guileless.tuning.metrics import Answers, Judge
from guileless.tuning.penalty import LOWEST_RATIO, Crossings
from guileless.tuning.training_set import TrainingSet
from guileless.tuning.tuned import Tuned

_RATIO_GRID = np.geomspace(LOWEST_RATIO, 1, 25)
# A candidate this many standard errors behind the winner never wins a sample.
_HOPELESS = 4
# Each doubling of the rows gains a share of what the one before it did. The curve gives that share,
# but from noisy points, so it is kept within these bounds, and not trusted far.
_GAIN_RATIOS = (0.6, 1.4)
_MOST_DOUBLINGS = 2

SPEAKS_FOR = {
    "shuffled": "new rows from the same source and period",
    "groups": "rows from new groups",
    "time": "rows from the period that comes next",
    "given": "rows like those that your folds held out",
}


class Outlook(NamedTuple):
    forecast: Forecast
    winner_score: float  # pooled over the folds
    luck: float
    growth: float  # from the final model's extra rows
    gain_from_doubling: float  # those rows again
    standard_error: float  # of the winner's score
    # For the candidates near the winner: the standard error of their difference from it.
    noise: dict[int, float]


def look_ahead(tuned: Tuned, compared: Comparisons | None) -> Outlook:
    search, additions, metric = tuned.search, tuned.additions, tuned.aim.metric
    bootstrap = Bootstrap(search.judge, tuned.held.units, tuned.plan.seed)
    winner_score = search.pooled(search.ranking.winner)
    luck, standard_error, noise = _luck(tuned, bootstrap)

    held_out = additions.score - luck * additions.winner_share
    curve = compared.learning_curve if compared else []
    total, best = float(tuned.class_rows.sum()), metric.clipped(np.inf)
    # The curve is the winner's. A model that errs less has less to gain.
    room = min(1.0, (best - metric.clipped(held_out)) / max(best - winner_score, 1e-9))
    growth, doubled = (
        metric.clipped(held_out + room * growth_to(curve, rows, luck)) - metric.clipped(held_out)
        for rows in (total, 2 * total)
    )
    doubled -= growth
    # The growth is itself an extrapolation, good to about half its size.
    margin = float(np.hypot(bootstrap.margin(additions.answers), growth / 2))
    held, shipped, _ = tuned.shipped
    if shipped is not additions:  # so there is no need to extrapolate
        growth = shipped.score - metric.clipped(held_out)
        judge = Judge(metric, held.truth, search.judge.classes, held.weights)
        margin = Bootstrap(judge, held.units, tuned.plan.seed).margin(shipped.answers)
    expected = metric.clipped(held_out) + growth
    low, high = _allowing_for_untested(tuned, expected - margin, expected + margin)

    forecast = Forecast(
        score=expected, low=low, high=high, speaks_for=SPEAKS_FOR[tuned.held.scheme]
    )
    if tuned.held.scheme == "time" and tuned.groups_apart is not None:
        forecast["unseen_groups"] = tuned.groups_apart
        forecast["speaks_for"] += ", from known and new groups alike"
    if compared and tuned.held.scheme == "shuffled" and compared.has_copies:
        forecast["with_repeats"] = metric.clipped(
            expected + _gain_from_repeats(tuned, compared.data)
        )
    return Outlook(forecast, winner_score, luck, growth, doubled, standard_error, noise)


def _luck(tuned: Tuned, bootstrap: Bootstrap) -> tuple[float, float, dict[int, float]]:
    search, winner = tuned.search, tuned.search.ranking.winner
    winner_samples = bootstrap.scores(search.answers[winner])
    standard_error = float(winner_samples[0].std())
    hopeless = search.pooled(winner) - _HOPELESS * standard_error
    contenders: list[tuple[Floats, Floats]] = []
    noise = {}
    for i in search.ranking.order:
        if search.pooled(i) < hopeless:
            continue
        samples = bootstrap.scores(search.answers[i])
        noise[i] = float((winner_samples[0] - samples[0]).std())
        # A searched ratio was picked on these same rows, so each sample picks its own.
        searched = search.crossings.get(i)
        at_ratios = _at_each_ratio(searched) if searched else ()
        hopeful = [each for each in at_ratios if search.judge.score(each) >= hopeless]
        contenders += list(map(bootstrap.scores, hopeful)) or [samples]
    return winners_luck(contenders, winner_samples), standard_error, noise


def _at_each_ratio(crossings: Crossings) -> Iterator[Answers]:
    previous = None
    for ratio in _RATIO_GRID:
        prediction = crossings.predictions(float(ratio))
        if previous is None or (prediction != previous).any():
            yield Answers(prediction)
        previous = prediction


def growth_to(curve: list[LearningPoint], rows: float, luck: float) -> float:
    """The learning curve, carried on from the folds' size to this many rows."""
    if len(curve) < 2:
        return 0
    # The last point is the winner's own. The others share about half of its luck.
    scores = [point["score"] for point in curve]
    scores[-1] -= luck / 2
    gains = np.diff(scores)
    ratio = float(np.clip(gains[-1] / max(gains[0], 1e-9), *_GAIN_RATIOS))

    def reached(size: float) -> float:
        doublings = min(float(np.log2(size / curve[-1]["rows"])), _MOST_DOUBLINGS)
        return doublings if ratio == 1 else (ratio**doublings - 1) / (ratio - 1)

    return max(0.0, float(gains.sum())) * max(0.0, reached(rows)) / -reached(curve[0]["rows"])


def _allowing_for_untested(tuned: Tuned, low: float, high: float) -> tuple[float, float]:
    """A class that no fold validated could score anything."""
    metric, rows = tuned.aim.metric, tuned.class_rows
    tallies = tuned.search.judge.tallies(tuned.additions.choice)
    untested = tallies.actual == 0
    if metric.name in ("f1_macro", "balanced_accuracy"):
        # One that was predicted is in the macro-F1 already, as a 0.
        averaged = tallies.occurring if metric.name == "f1_macro" else ~untested
        known, unknown = averaged.mean(), untested.mean()
    elif metric.name == "neg_log_loss":
        known, unknown = 1, 0
    else:
        unknown = (
            untested.any() if metric.name in ("f1", "roc_auc") else untested @ rows / rows.sum()
        )
        known = 1 - float(unknown)
    return metric.clipped(min(low, low * known)), metric.clipped(max(high, high * known + unknown))


def _gain_from_repeats(tuned: Tuned, data: TrainingSet) -> float:
    """A held-out row with a copy stands for a new row whose text the model has learned."""
    found, judge, answers = tuned.search, tuned.search.judge, tuned.additions.answers
    _, text, copies = np.unique(data.fingerprints, return_inverse=True, return_counts=True)
    is_repeat = copies[text[found.rows]] > 1
    repeats, others = np.flatnonzero(is_repeat), np.flatnonzero(~is_repeat)
    inputs = data.rows.inputs.take(found.rows[repeats])
    learned = answers_of(tuned.model, inputs, judge.truth[repeats], judge.metric, data.threads)
    mixed = Answers.joined([learned, answers.take(others)])
    return judge.take(np.append(repeats, others)).score(mixed) - judge.score(answers)
