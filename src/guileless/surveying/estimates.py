"""The share of each class among the rows of a file, with a 90% interval."""

from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Mask
from guileless.model.record import ShareRecord
from guileless.tuning.distributions import Z_90
from guileless.tuning.shares import corrected, strength_for

LEAST_LABELLED = 20  # fewer would add more noise than they take away
_MOST_MAGNIFIED = 10


class Sampled(NamedTuple):
    """Rows that stand for `weights` rows each: 1 unless the file was too large to hold."""

    p: Floats  # [row, class]
    truth: Mask  # [row, class]; all False in a row that isn't labelled
    is_labelled: Mask
    is_fair: Mask  # labelled, and one of a random sample. Any other label counts for its row alone.
    weights: Floats
    is_exclusive: bool = True  # Each row has exactly one label, so the shares add up to 1.
    trusts_p: bool = (
        True  # False if the model has learned that sample, and so can't be judged on it
    )

    def take(self, rows: np.ndarray) -> "Sampled":
        return Sampled._make([*(column[rows] for column in self[:5]), *self[5:]])

    def mean(self, values: Floats) -> Floats:
        return self.weights @ values / self.weights.sum()

    @property
    def worth(self) -> float:
        """So many rows of equal weight would be as precise."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))


class ShareEstimate(NamedTuple):
    """Each class's share, with the low and high ends of its interval if one is known."""

    share: Floats
    bounds: tuple[Floats, Floats] | None
    from_labels: bool


def estimate_shares(rows: Sampled, record: ShareRecord | None) -> ShareEstimate:
    if np.count_nonzero(rows.is_fair) >= LEAST_LABELLED or rows.is_labelled.all():
        is_counted = rows.is_labelled & ~rows.is_fair & ~rows.is_labelled.all()
        rest = rows.take(~is_counted)
        share, bounds, from_labels = _with_labels(rest, rest.take(rest.is_labelled))
    else:
        is_counted, rest, from_labels = rows.is_labelled, rows.take(~rows.is_labelled), False
        share, bounds = _without_labels(rest, record)
    total = rows.weights.sum()
    known = rows.weights[is_counted] @ rows.truth[is_counted] / total

    def of_all(of_rest: Floats) -> Floats:
        return known + of_rest * rest.weights.sum() / total

    return ShareEstimate(
        of_all(share), bounds and (of_all(bounds[0]), of_all(bounds[1])), from_labels
    )


def _with_labels(rows: Sampled, labelled: Sampled) -> ShareEstimate:
    """Prediction-powered inference (Angelopoulos et al., 2023).

    The model's mean over all rows, plus its mean error on the labelled ones. The model is
    trusted as far as it follows those labels, so a useless one does no harm.
    """
    truth = labelled.truth
    apart = labelled.p - labelled.mean(labelled.p)
    spread = labelled.mean(apart * apart).sum()
    can_trust = rows.trusts_p and spread > 1e-12
    trust = np.clip(labelled.mean(apart * truth).sum() / spread, 0, 1) if can_trust else 0
    errors = truth - trust * labelled.p
    share = trust * rows.mean(rows.p) + labelled.mean(errors)

    # A rare class may show no error at all in the sample, so count one more than was seen.
    size, total = labelled.worth, rows.weights.sum()
    variance = labelled.mean((errors - labelled.mean(errors)) ** 2) + 1 / size
    unsampled = _sampling_variance(rows) * trust**2
    reach = Z_90 * np.sqrt(variance * max(0, 1 / size - 1 / total) + unsampled)
    low, high = share - reach, share + reach
    share = share.clip(0) / share.clip(0).sum() if rows.is_exclusive else share.clip(0, 1)
    return ShareEstimate(share, (low.clip(0, share), high.clip(share, 1)), True)


def _without_labels(
    rows: Sampled, record: ShareRecord | None
) -> tuple[Floats, tuple[Floats, Floats] | None]:
    mean = rows.mean(rows.p)
    if record is None:
        return mean, None
    classes = len(record["mix"])  # any after these were only ever given as labels
    p, mix = rows.p[:, :classes], np.array(record["mix"])

    def padded(values: Floats) -> Floats:
        return np.pad(values, (0, len(mean) - classes))

    strength = strength_for(record, mean[:classes], rows.worth)
    share, furthest = (
        padded(corrected(p, rows.weights, mix, each, rows.is_exclusive))
        for each in (strength, record["strength"])
    )
    # Each row's label is a draw from its probabilities, here and where they were calibrated.
    label_variance = rows.mean(rows.p * (1 - rows.p))
    variance = label_variance * (1 / rows.weights.sum() + 1 / record["rows"]) + _sampling_variance(
        rows
    )
    variance += padded(np.array(record["error"])) ** 2
    # The correction magnifies an error by as much as the texts leave the class open.
    undecided = label_variance / np.maximum(mean * (1 - mean), 1e-12)
    reach = Z_90 * np.sqrt(variance) / np.maximum(1 - strength * undecided, 1 / _MOST_MAGNIFIED)
    # What was put down to chance may be a real shift, so the interval reaches that far too.
    low, high = np.minimum(share, furthest) - reach, np.maximum(share, furthest) + reach
    return share, (low.clip(0, 1), high.clip(0, 1))


def _sampling_variance(rows: Sampled) -> Floats:
    """Of the mean probability, for having held only some of the rows."""
    squared = (rows.p - rows.mean(rows.p)) ** 2
    return (rows.weights * (rows.weights - 1)) @ squared / rows.weights.sum() ** 2
