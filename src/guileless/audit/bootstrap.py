"""Resample the out-of-fold rows, to measure noise and the luck of picking a winner.

Each sample picks its own winner on the rows it drew and scores it on those it left out
(Tsamardinos, Greasidou and Borboudakis, 2018). No model is refitted.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.tuning.metrics import Tallies, score

_SAMPLES = 400
# Independent rows can be drawn in random bundles, which is much cheaper and has the same variance.
_BUNDLES = 200
_Z_90 = NormalDist().inv_cdf(0.95)


class Bootstrap:
    def __init__(self, metric: str, truth: Ints, units: Ints, classes: int, seed: int) -> None:
        """Rows with one number in `units` are drawn together."""
        self._metric, self._truth, self._classes = metric, truth, classes
        distinct, unit = np.unique(units % _BUNDLES, return_inverse=True)
        self._bundles = len(distinct)
        self._first_cell = unit * classes
        draws = np.random.default_rng(seed).multinomial(
            self._bundles, np.full(self._bundles, 1 / self._bundles), _SAMPLES
        )
        if self._bundles > 1:
            draws = draws[(draws == 0).any(1)]
        # Rows drawn, then rows left out. Sums of whole numbers are exact in any order.
        self._weights = np.concatenate([draws, draws == 0]).astype(float)
        self._actual = self._resampled(self._first_cell + truth)

    def scores(self, prediction: Ints) -> tuple[Floats, Floats]:
        """In each sample, and outside it. Every sample averages over the same labels."""
        cell = self._first_cell + prediction
        right = cell[prediction == self._truth]
        tallies = Tallies(self._resampled(right), self._resampled(cell), self._actual)
        pooled = Tallies.of(self._truth, prediction, self._classes)
        inside, outside = np.split(score(self._metric, tallies, pooled), 2)
        return inside, outside

    def margin(self, prediction: Ints) -> float:
        """Half the width of a 90% interval for the true score.

        It uses the spread outside the samples, a third more than that of the rows alone. The
        folds share training rows, so their errors are related, and the rows alone are too sure.
        """
        freedom = max(1, self._bundles - 1)
        # Student's t, to second order: few groups make the spread itself unsure.
        z = _Z_90
        t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        spread = float(self.scores(prediction)[1].std()) if self._bundles > 1 else 1
        return max(t * spread, least_margin(len(self._truth)))

    def _resampled(self, cells: Ints) -> Floats:
        counts = np.bincount(cells, minlength=self._bundles * self._classes)
        return self._weights @ counts.reshape(self._bundles, self._classes).astype(float)


def least_margin(rows: int) -> float:
    """No error in n rows still allows a rate of 2.3 / n, at 90%."""
    return 2.3 / rows


def winners_luck(
    contenders: Sequence[tuple[Floats, Floats]], winner: tuple[Floats, Floats]
) -> float:
    """How much better the winner looks outside the samples than the samples' own picks do."""
    inside, outside = (np.array(side) for side in zip(*contenders, strict=True))
    picked = outside[inside.argmax(0), np.arange(inside.shape[1])]
    return max(0.0, float((winner[1] - picked).mean()))


def interval_of_confusion(metric: str, confusion: Ints, seed: int = 0) -> tuple[float, float]:
    """A 90% interval for a test score, taking its rows to be independent."""
    truth, prediction = np.nonzero(confusion)
    rows, pooled = int(confusion.sum()), Tallies.of_confusion(confusion)
    draws = np.random.default_rng(seed).multinomial(
        rows, confusion[truth, prediction] / rows, _SAMPLES
    )
    scores = [
        score(metric, Tallies.of(truth, prediction, len(confusion), d), pooled) for d in draws
    ]
    margin = max(_Z_90 * float(np.std(scores)), least_margin(rows))
    return bounded(metric, float(score(metric, pooled)), margin)


def bounded(metric: str, middle: float, margin: float) -> tuple[float, float]:
    lowest = -1.0 if metric == "matthews_corrcoef" else 0.0
    return max(lowest, middle - margin), min(1.0, middle + margin)
