"""The score to expect on new data.

forecast = the cross-fitted score - the selection bias + the gain from training on every row
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guileless.audit.comparisons import FOLDS, Comparisons
from guileless.audit.outcomes import answers_of
from guileless.audit.run import TrainingRun
from guileless.schema import Forecast, LearningPoint
from guileless.stack.head import SearchNoise
from guileless.tuning.metrics import Answers, small_sample_gap
from guileless.tuning.training_set import TrainingSet

# Each doubling of the rows gains a share of what the one before it did. The curve gives that share,
# but from noisy points, so it is kept within these bounds, and not trusted far.
_GAIN_RATIOS = (0.6, 1.4)
_MOST_DOUBLINGS = 2
_BY_CHANCE = 1.25  # A variance that is measured on 30 blocks is good to about a quarter.
_LEFT_OUT_VARIANCE = np.e - 1  # of the rows outside a resample, in units of that of those inside

GOOD_MARGIN = 0.05

SPEAKS_FOR = {
    "shuffled": "new rows from the same source and period",
    "groups": "rows from new groups",
    "time": "rows from the period that comes next",
    "given": "rows like those that your folds held out",
}


class Estimate(NamedTuple):
    """The forecast, and the parts that it was made of."""

    forecast: Forecast
    noise: SearchNoise
    growth: float  # from the final model's extra rows
    gain_from_doubling: float  # those rows again
    small_sample_gap: float
    margin: float  # half the interval's width, apart from any classes that went untested


def estimate_score(run: TrainingRun, compared: Comparisons | None, noise: SearchNoise) -> Estimate:
    head, stacking, metric = run.head, run.stacking, run.objective.metric
    held_out = stacking.score - noise.selection_bias * stacking.winner_share
    curve = compared.learning_curve if compared else []
    total, best = float(run.all_rows), metric.clipped(np.inf)
    # The curve is the winner's. A model that errs less has less to gain.
    room = min(1.0, (best - metric.clipped(held_out)) / max(best - noise.winner_score, 1e-9))
    growth, doubled = (
        metric.clipped(held_out + room * _growth_to(curve, rows, noise.selection_bias))
        - metric.clipped(held_out)
        for rows in (total, 2 * total)
    )
    doubled -= growth
    margin = head.margin(run.shipped, metric, run.plan.seed)
    if run.held.scheme == "time":
        margin = _with_next_period(margin, run)
    if run.shipped is stacking:
        # The growth is itself an extrapolation, good to about half its size.
        margin = float(np.hypot(margin, growth / 2))
    else:  # It was measured at full size, so there is no need to extrapolate.
        growth = run.shipped.score - metric.clipped(held_out)
    few_rows = 0.0
    if run.unlabelled_rows is not None and metric.name == "f1_macro" and head.is_exclusive:
        # Descriptions let a class be tested on a row or two, where this bias is large.
        few_rows = small_sample_gap(run.shipped.held.scorer(metric).tallies(run.shipped.choice))
    expected = metric.clipped(metric.clipped(held_out) + growth + few_rows)
    # A class that no fold validated could score anything.
    known, unknown = head.untested_share(stacking, metric, run.class_rows)
    # Picked rows fill in what the held-out rows left open, so they help those least of all.
    picked = 1 - compared.data.measures.mean() if compared and run.held.scheme != "given" else 0
    low, high = expected - margin, expected + margin * (1 + float(picked))
    forecast = Forecast(
        score=expected,
        low=metric.clipped(min(low, low * known)),
        high=metric.clipped(max(high, high * known + unknown)),
        speaks_for=SPEAKS_FOR[run.held.scheme],
    )
    if run.held.scheme == "time" and run.groups_apart is not None:
        forecast["unseen_groups"] = run.groups_apart
        forecast["speaks_for"] += ", from known and new groups alike"
    if run.refits and compared and compared.has_copies and run.held.scheme != "given":
        gain = _gain_from_repeats(run, run.refits.data)
        forecast["with_repeats"] = metric.clipped(expected + gain)
    return Estimate(forecast, noise, growth, doubled, few_rows, margin)


def labels_needed(run: TrainingRun, estimate: Estimate) -> int:
    """How many more random rows would make the forecast good to `GOOD_MARGIN`, roughly.

    It is 0 for groups or times, where the margin hangs on how many of those there are.
    """
    if run.held.scheme != "shuffled" or run.objective.metric.name == "neg_log_loss":
        return 0
    more = len(run.held.rows) * ((estimate.margin / GOOD_MARGIN) ** 2 - 1)
    step = 10 ** max(1, len(str(int(max(more, 1)))) - 2)
    return max(0, round(more / step) * step) if run.rows == run.all_rows else 0


def _with_next_period(margin: float, run: TrainingRun) -> float:
    """The bootstrap's margin is for the mean of the periods, and the next has a level of its own.

    Blocks of time vary more than single rows explain. That excess is what periods add to the
    variance of the mean, so one period alone, a fifth of the held-out rows, has five times as much.
    """
    held = run.shipped.held
    by_row = replace(run.shipped, held=replace(held, units=np.arange(len(held.rows))))
    of_rows = run.head.margin(by_row, run.objective.metric, run.plan.seed)
    excess = max(0.0, margin**2 - _BY_CHANCE * of_rows**2) / _LEFT_OUT_VARIANCE
    periods = FOLDS * len(held.rows) / len(run.held.rows)
    return float(np.sqrt(margin**2 + periods * excess))


def _growth_to(curve: list[LearningPoint], rows: float, selection_bias: float) -> float:
    """The learning curve, carried on from the folds' size to this many rows."""
    if len(curve) < 2:
        return 0
    # The last point is the winner's own. The others share about half of its selection bias.
    scores = [point["score"] for point in curve]
    scores[-1] -= selection_bias / 2
    gains = np.diff(scores)
    ratio = float(np.clip(gains[-1] / max(gains[0], 1e-9), *_GAIN_RATIOS))

    def reached(size: float) -> float:
        doublings = min(float(np.log2(size / curve[-1]["rows"])), _MOST_DOUBLINGS)
        return doublings if ratio == 1 else (ratio**doublings - 1) / (ratio - 1)

    return max(0.0, float(gains.sum())) * max(0.0, reached(rows)) / -reached(curve[0]["rows"])


def _gain_from_repeats(run: TrainingRun, data: TrainingSet) -> float:
    """A held-out row with a near-copy stands for a new row that the model has as good as seen."""
    found, scorer, answers = run.search, run.search.scorer, run.stacking.answers
    _, family, sizes = np.unique(data.ties.families, return_inverse=True, return_counts=True)
    is_repeat = sizes[family[found.rows]] > 1
    if not is_repeat.any():
        return 0
    repeats, others = np.flatnonzero(is_repeat), np.flatnonzero(~is_repeat)
    inputs = data.rows.inputs.take(found.rows[repeats])
    learned = answers_of(run.model, inputs, scorer.truth[repeats], scorer.metric, data.threads)
    mixed = Answers.joined([learned, answers.take(others)])
    return scorer.take(np.append(repeats, others)).score(mixed) - scorer.score(answers)
