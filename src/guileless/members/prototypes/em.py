"""Let the unlabelled rows shape the prototypes, by EM (after Nigam et al., 2000).

Each step gives every unlabelled row to its likeliest class, and adds it to that class's sums.
Plain EM drifts to whatever clusters the texts have, so three things hold it back:

- A row weighs less the less sure its class is.
- A class's unlabelled rows together weigh only as much as a few labelled ones.
- An offset for each class keeps its share of the pool near its share of the labels.

The constants were set on training rows of six corpora, held apart from those that were labelled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax

from guileless.arrays import Floats, Ints, Mask, Singles
from guileless.features.hints import rows_to_assume
from guileless.members.prototypes.views import Matrix, View

_STEPS = 4
_SPREAD = 2.0  # of a row's scores over the classes, in nats
_SURENESS = 4  # A row weighs its class's probability to this power.
_POOL_WEIGHT = 8  # in labelled rows, for each class
_ROWS_OF_PRIOR = 5  # that each class is taken to have already, when its share is estimated
_BALANCING_STEPS = 5
_FEW_ROWS = 5  # With no more in the pool, its spread and its shares count for half.


class Prototypes(NamedTuple):
    """One member: the sum of its views' scores, each times its gain, plus the offsets."""

    views: tuple[View, ...]
    offsets: Floats

    def scores(self, rows: Mapping[str, Matrix]) -> Singles:
        """[row, class]. `rows` has the same rows in each view, by its name."""
        parts = (np.float32(view.gain) * view.scores(rows[view.name]) for view in self.views)
        return sum(parts, self.offsets.astype(np.float32))


class Problem(NamedTuple):
    """What every fit to one pool shares."""

    pool: Mapping[str, Matrix]  # by the view's name
    shares: Mapping[str, float]  # each view's part of the evidence. They add up to 1.
    is_exclusive: bool  # Each row has exactly one label.


def fit_prototypes(
    members: Mapping[str, Sequence[View]], prior: Floats, problem: Problem
) -> dict[str, Prototypes]:
    """The views hold the labelled rows. All of them vote on the pool, and all learn the result."""
    labelled = views = [view for own in members.values() for view in own]
    is_seeded = labelled[0].mass > 0
    pool, size = problem.pool, problem.pool[views[0].name].shape[0]
    for _ in range(_STEPS if size and is_seeded.any() else 0):
        scores = np.sum([_scaled(view, problem)[1] for view in views], 0)
        p = _link(scores + _offsets(scores, prior, problem), problem)
        targets = _pseudo_labels(p, is_seeded)
        views = [view.plus(pool[view.name], targets) for view in labelled]

    scaled, fitted = {view.name: _scaled(view, problem) for view in views}, {}
    for name, own in members.items():
        parts, tables = zip(*(scaled[view.name] for view in own), strict=True)
        # Offsets suit scores at full strength, and the stack adds the prior itself.
        share = sum(problem.shares[view.name] for view in own)
        offsets = _offsets(np.sum(tables, 0) / share, prior, problem) - _log_odds(prior, problem)
        fitted[name] = Prototypes(parts, share * offsets * is_seeded)
    return fitted


def smoothed_prior(yes: Ints, asked: Ints, is_exclusive: bool) -> Floats:
    """Each class's share, from the rows that have it and those that were asked about it."""
    even = 1 / len(yes) if is_exclusive else 2 / (2 + len(yes))  # up to two labels a row
    assumed = rows_to_assume(yes)
    added = np.sum(assumed - yes) if is_exclusive else assumed - yes
    return (assumed + _ROWS_OF_PRIOR) / (asked + added + _ROWS_OF_PRIOR / even)


def _scaled(view: View, problem: Problem) -> tuple[View, Singles]:
    """The view with the gain that gives it its share of the evidence, and the pool's scores."""
    scores = view.scores(problem.pool[view.name])
    spreads = scores.std(1) if problem.is_exclusive else np.full(len(scores), _spread_of(scores))
    spread = (spreads.sum() + _FEW_ROWS * view.usual_spread) / (len(scores) + _FEW_ROWS)
    gain = float(_SPREAD * problem.shares[view.name] / spread)
    return replace(view, gain=gain), np.float32(gain) * scores


def _spread_of(scores: Singles) -> float:
    return float(np.sqrt(np.square(scores).sum() / max(1, scores.size)))


def _link(logits: Singles, problem: Problem) -> Singles:
    return softmax(logits, 1) if problem.is_exclusive else expit(logits)


def _log_odds(share: Floats, problem: Problem) -> Floats:
    return np.log(share) if problem.is_exclusive else logit(share)


def _offsets(scores: Singles, prior: Floats, problem: Problem) -> Singles:
    """With these added, the mean probabilities are near the prior. It is Sinkhorn's iteration."""
    offsets = wanted = _log_odds(prior, problem).astype(np.float32)
    doubt = _FEW_ROWS * len(prior)
    for _ in range(_BALANCING_STEPS if len(scores) else 0):
        found = (_link(scores + offsets, problem).sum(0) + doubt * prior) / (len(scores) + doubt)
        offsets = offsets + wanted - _log_odds(found, problem).astype(np.float32)
    return offsets


def _pseudo_labels(p: Singles, is_seeded: Mask) -> csr_array:
    """[row, class]. A class with no words and no rows would only adopt some chance cluster."""
    best = np.where(is_seeded, p, -1).argmax(1)
    weights = p[np.arange(len(p)), best].astype(float) ** _SURENESS
    totals, rows = (np.bincount(best, each, p.shape[1]) for each in (weights, None))
    # No unlabelled row should weigh more than a labelled one does.
    weights *= (np.minimum(_POOL_WEIGHT, rows) / np.maximum(totals, 1e-300))[best]
    return csr_array((weights.clip(max=1).astype(np.float32), best, np.arange(len(p) + 1)), p.shape)
