"""The log odds at which to give each label, for the best F1.

A label's best threshold on a few rows is mostly chance, so each is pulled towards the one that
suits all labels together, the more so the fewer rows it has.
"""

from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Mask, Singles
from guileless.stack.held_out import HeldOut
from guileless.tuning.metrics import Metric, Tallies

_STEP = 0.05
_TRIED = np.arange(-160, 61) * _STEP
# Each logit is blurred by this much, so that the F1 curve has a hill where it had a few spikes.
_BLUR = 0.4
_ROWS_TO_TRUST = 100  # a label with so many goes halfway to its own best
# F1 is best where a label is given from a probability of half that F1 (Lipton et al., 2014). This
# suits an F1 of 0.5, and counts for as much as so many labels do.
USUAL_THRESHOLD = float(np.log(0.25 / 0.75))
_LABELS_TO_TRUST = 30
_PASSES = (
    1 + np.tanh((np.append(_TRIED, _TRIED[-1] + _STEP)[:, None] - _STEP / 2 - _TRIED) / _BLUR)
) / 2


class Thresholds(NamedTuple):
    """A threshold for each label, and the labels that held-out rows get."""

    log_odds: Floats  # for each label
    given: Mask  # [row, label], under thresholds that the row's part had no say in


def fit_thresholds(held: HeldOut, logits: Singles, metric: Metric) -> Thresholds:
    parts = [_histograms(held, logits, part) for _, part in held.cross_fitting]
    firsts = [part[0] for _, part in held.cross_fitting]
    given = np.empty(logits.shape, bool)
    for others, part in held.cross_fitting:
        earlier = [parts[i] for i in np.flatnonzero(np.isin(firsts, others))]
        given[part] = logits[part] > _best(sum(earlier, 0 * parts[0]), metric)
    return Thresholds(_best(np.sum(parts, 0), metric), held.where_asked(given))


def _histograms(held: HeldOut, logits: Singles, rows: Ints) -> Floats:
    """[no or yes, label, the thresholds below the logit]. A logit of -inf counts nowhere."""
    logits, labels, bins = logits[rows], logits.shape[1], len(_TRIED) + 1
    below = np.ceil((logits - np.float32(_TRIED[0])) / np.float32(_STEP)).clip(0, bins - 1)
    cell = (held.truth[rows] * labels + np.arange(labels)) * bins + below.astype(np.int64)
    weights = np.isfinite(logits) * (1.0 if held.weights is None else held.weights[rows, None])
    weights = weights if held.is_asked is None else weights * held.is_asked[rows]
    sums = np.bincount(cell.ravel(), weights.ravel(), 2 * labels * bins)
    return sums.astype(float).reshape(2, labels, bins)


def _best(histograms: Floats, metric: Metric) -> Floats:
    rows = histograms[1].sum(1)
    if not rows.any():
        return np.zeros(len(rows))
    wrong, hits = (histograms @ _PASSES).transpose(0, 2, 1)  # [threshold, label]
    tallies = Tallies(hits, hits + wrong, rows)
    common = _TRIED[metric.of(tallies, Tallies(rows, rows, rows)).argmax()]
    common += (USUAL_THRESHOLD - common) * _LABELS_TO_TRUST / (rows.sum() + _LABELS_TO_TRUST)
    own = _TRIED[tallies.f1.argmax(0)]
    return common + (own - common) * rows / (rows + _ROWS_TO_TRUST)
