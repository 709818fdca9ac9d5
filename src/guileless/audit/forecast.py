"""The score to expect on new data.

forecast = the cross-fitted score - the selection bias + the gain from training on every row
"""

from typing import NamedTuple

import numpy as np

from guileless.audit.comparisons import Comparisons
from guileless.audit.outcomes import answers_of
from guileless.audit.run import TrainingRun
from guileless.schema import Forecast, LearningPoint
from guileless.stack.head import SearchNoise
from guileless.tuning.metrics import Answers
from guileless.tuning.training_set import TrainingSet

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


class Estimate(NamedTuple):
    """The forecast, and the parts that it was made of."""

    forecast: Forecast
    noise: SearchNoise
    growth: float  # from the final model's extra rows
    gain_from_doubling: float  # those rows again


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
    if run.shipped is stacking:
        # The growth is itself an extrapolation, good to about half its size.
        margin = float(np.hypot(margin, growth / 2))
    else:  # It was measured at full size, so there is no need to extrapolate.
        growth = run.shipped.score - metric.clipped(held_out)
    expected = metric.clipped(held_out) + growth
    # A class that no fold validated could score anything.
    known, unknown = head.untested_share(stacking, metric, run.class_rows)
    low, high = expected - margin, expected + margin
    forecast = Forecast(
        score=expected,
        low=metric.clipped(min(low, low * known)),
        high=metric.clipped(max(high, high * known + unknown)),
        speaks_for=SPEAKS_FOR[run.held.scheme],
    )
    if run.held.scheme == "time" and run.groups_apart is not None:
        forecast["unseen_groups"] = run.groups_apart
        forecast["speaks_for"] += ", from known and new groups alike"
    if compared and run.held.scheme == "shuffled" and compared.has_copies:
        forecast["with_repeats"] = metric.clipped(expected + _gain_from_repeats(run, compared.data))
    return Estimate(forecast, noise, growth, doubled)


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
    """A held-out row with a copy stands for a new row whose text the model has learned."""
    found, scorer, answers = run.search, run.search.scorer, run.stacking.answers
    _, text, copies = np.unique(data.fingerprints, return_inverse=True, return_counts=True)
    is_repeat = copies[text[found.rows]] > 1
    repeats, others = np.flatnonzero(is_repeat), np.flatnonzero(~is_repeat)
    inputs = data.rows.inputs.take(found.rows[repeats])
    learned = answers_of(run.model, inputs, scorer.truth[repeats], scorer.metric, data.threads)
    mixed = Answers.joined([learned, answers.take(others)])
    return scorer.take(np.append(repeats, others)).score(mixed) - scorer.score(answers)
