"""Resample held-out rows, to measure noise and the selection bias of picking a winner.

Each sample picks its own winner on the rows it drew and scores it on those it left out
(Tsamardinos, Greasidou and Borboudakis, 2018). No model is refitted.
"""

from collections.abc import Sequence

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints
from guileless.tuning.distributions import Z_90, t_90
from guileless.tuning.metrics import Answers, Metric, Scorer, Tallies, area_under_curve, safe_divide

_SAMPLES = 400
# Independent rows can be drawn in random bundles, which is much cheaper and has the same variance.
BUNDLES = 200
_RANKS = 500  # enough to resample a ROC curve by


def draw_bundles(bundles: int, seed: int, samples: int = _SAMPLES) -> Ints:
    """[sample, bundle]: how often each resample draws each bundle of rows."""
    return np.random.default_rng(seed).multinomial(bundles, np.full(bundles, 1 / bundles), samples)


class Bootstrap:
    """One set of resamples, on which any number of answers can be scored alike."""

    def __init__(self, scorer: Scorer, units: Ints, seed: int, samples: int = _SAMPLES) -> None:
        """Rows with one number in `units` are drawn together."""
        self._scorer = scorer
        distinct, self._bundle = np.unique(units % BUNDLES, return_inverse=True)
        self._bundles = len(distinct)
        draws = draw_bundles(self._bundles, seed, samples)
        if self._bundles > 1:
            draws = draws[(draws == 0).any(1)]
        # [bundle, sample]: the rows drawn, then the rows left out.
        self._draws = np.concatenate([draws, draws == 0]).T.astype(float, order="C")
        self._actual = self._resampled(scorer.truth, scorer.classes)

    def scores(self, answers: Answers) -> tuple[Floats, Floats]:
        """In each sample, and outside it. Every sample averages over the same labels."""
        scorer, (choice, value) = self._scorer, answers
        if value is None:
            # Only the mistakes are resampled, since they are the fewer.
            wrong = np.flatnonzero(choice != scorer.truth)
            hits = self._actual - self._resampled(scorer.truth, scorer.classes, wrong)
            predicted = hits + self._resampled(choice, scorer.classes, wrong)
            scores = scorer.metric.of(
                Tallies(hits, predicted, self._actual), scorer.tallies(choice)
            )
        elif scorer.metric.name == "roc_auc":
            rank = np.searchsorted(np.sort(value), value) * _RANKS // len(value)
            is_positive = scorer.truth == scorer.metric.positive
            sides = (self._resampled(rank, _RANKS, side) for side in (is_positive, ~is_positive))
            scores = area_under_curve(*sides)
        else:
            scores = safe_divide(
                self._resampled(0 * choice, 1, amount=value)[:, 0], self._actual.sum(1)
            )
        inside, outside = np.split(scores, 2)
        return inside, outside

    def margin(self, answers: Answers) -> float:
        """Half the width of a 90% interval for the true score.

        It uses the spread outside the samples, a third more than that of the rows alone. The
        folds share training rows, so their errors are related, and the rows alone are too sure.
        """
        t = t_90(max(1, self._bundles - 1))
        spread = float(self.scores(answers)[1].std()) if self._bundles > 1 else 1
        return max(t * spread, least_margin(len(self._bundle)))

    def _resampled(
        self,
        cell: Ints,
        cells: int,
        rows: np.ndarray | slice = slice(None),
        amount: Floats | None = None,
    ) -> Floats:
        """[sample, cell]: the total amount, or number, of these rows in each cell."""
        weights = self._scorer.weights
        if amount is not None:
            weights = amount if weights is None else amount * weights
        places = self._bundle[rows] * cells + cell[rows]
        totals = np.bincount(
            places, None if weights is None else weights[rows], self._bundles * cells
        )
        return _core.resample(totals.reshape(self._bundles, cells).astype(float), self._draws).T


def standard_error_of_mean(values: Floats, units: Ints) -> float:
    """Rows of one unit may err together, so the units are what is counted."""
    totals = np.bincount(units, values - values.mean())[np.bincount(units) > 0]
    if len(totals) < 2:
        return float(np.abs(values).max(initial=0))
    return float(np.sqrt(totals.var(ddof=1) * len(totals)) / len(values))


def least_margin(rows: int) -> float:
    """No error in n rows still allows a rate of 2.3 / n, at 90%."""
    return 2.3 / rows


def selection_bias(
    contenders: Sequence[tuple[Floats, Floats]], winner: tuple[Floats, Floats]
) -> float:
    """How much better the winner looks outside the samples than the samples' own picks do."""
    inside, outside = (np.array(side) for side in zip(*contenders, strict=True))
    picked = outside[inside.argmax(0), np.arange(inside.shape[1])]
    return max(0.0, float((winner[1] - picked).mean()))


def interval_of_confusion(metric: Metric, confusion: Ints, seed: int = 0) -> tuple[float, float]:
    """A 90% interval for a test score, taking its rows to be independent."""
    truth, prediction = np.nonzero(confusion)
    rows, pooled = int(confusion.sum()), Tallies.of_confusion(confusion)
    draws = np.random.default_rng(seed).multinomial(
        rows, confusion[truth, prediction] / rows, _SAMPLES
    )
    scores = [metric.of(Tallies.of(truth, prediction, len(confusion), d), pooled) for d in draws]
    return _interval(metric, float(metric.of(pooled)), np.array(scores), rows)


def interval_of_answers(scorer: Scorer, answers: Answers, seed: int = 0) -> tuple[float, float]:
    """The same for a metric of probabilities."""
    rows = len(scorer.truth)
    scores = Bootstrap(scorer, np.random.default_rng(seed).permutation(rows), seed).scores(answers)
    return _interval(scorer.metric, scorer.score(answers), scores[0], rows)


def _interval(metric: Metric, score: float, resampled: Floats, rows: int) -> tuple[float, float]:
    margin = max(float(Z_90 * resampled.std()), least_margin(rows))
    return metric.clipped(score - margin), metric.clipped(score + margin)
