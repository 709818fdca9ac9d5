"""The out-of-fold scores that calibration, the blend and the decision rule are fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints, Mask
from guileless.members.family import Fold
from guileless.members.settings import STRENGTH_OF, Settings
from guileless.tuning.grids import Candidate
from guileless.tuning.sweep import Scored
from guileless.tuning.training_set import TrainingSet
from guileless.tuning.validation import Scheme, Validation, cross_fitting, resampling_units

# (smoothing, complement, strength). The candidates are fixed, so cross-fitting sees all that is
# chosen. Weights of either sign on a light and a heavy smoothing cover those between as well.
_BLENDED = {
    ("additive", False, 0.1),
    ("additive", True, 0.1),
    ("additive", True, 3.0),
    ("interpolated", False, 0.3),
    ("interpolated", False, 0.9),
}
_SCORES_IN_DOUBLE = 16_000_000  # rows x classes; more take half the memory each
_SCORES_TO_KEEP_WHOLE = 2_000_000  # candidates x rows x classes
MAX_BLEND_SCORES = 150_000_000  # candidates x rows x classes, at 4 bytes each


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows that were scored by a fold that didn't train on them."""

    scheme: Scheme
    truth: Ints
    fold: Ints
    units: Ints  # rows with one number aren't independent
    cross_fitting: list[Fold]  # among these rows: those to fit on, for each part
    weights: Floats | None
    words: Floats
    known_words: Floats
    winner: Settings
    winner_evidence: Floats  # [row, class]
    winner_bias: Floats  # [fold, class]
    class_weight: Floats  # [fold, class]: the rows each fold counted
    blend: list[Settings]
    blend_evidence: NDArray[np.float32]  # [candidate, row, class]

    def without_evidence(self) -> "HeldOut":
        """Once the stack is fitted, so that its largest tables can be freed."""
        winner, blend = self.winner_evidence[:0].copy(), self.blend_evidence[:, :0].copy()
        return replace(self, winner_evidence=winner, blend_evidence=blend)

    @cached_property
    def usable(self) -> Mask:
        """A row whose class its fold never saw is always wrong, and can't inform a probability."""
        return self.class_weight[self.fold, self.truth] > 0

    @property
    def can_cross_fit(self) -> bool:
        """Whether there are two parts to fit on, and two classes to tell apart."""
        parts = sum(bool(self.usable[part].any()) for _, part in self.cross_fitting)
        classes = len(np.unique(self.truth[self.usable]))
        return parts > 1 and classes > 1 and bool((self.usable & self.is_fair).any())

    @cached_property
    def is_fair(self) -> Mask:
        """All rows but those of the first period, which has only later ones to be fitted on."""
        fair = np.ones(len(self.truth), bool)
        if self.scheme == "time" and len(self.cross_fitting) > 1:
            fair[self.cross_fitting[0].test] = False
        return fair


def blend_candidates(winner: Settings, tried: Sequence[Settings], scores: int) -> list[Settings]:
    """The candidates to blend, each with this many scores; none if they wouldn't fit in memory."""

    def counting(s: Settings) -> tuple[Any, ...]:
        return s.tokens, s.undersample_seed, s.min_df, s.ngram_range[0], s.view.adds_up

    blend: dict[tuple[Any, ...], Settings] = {}
    for each in tried:
        kind = each.smoothing, each.complement, getattr(each, STRENGTH_OF[each.smoothing])
        is_wanted = (
            kind in _BLENDED and each.weighting != "count" and counting(each) == counting(winner)
        )
        if is_wanted and ((each.view, kind) not in blend or each.balance == "reweight"):
            blend[each.view, kind] = each.without_prior
    return list(blend.values()) if 2 <= len(blend) <= MAX_BLEND_SCORES // scores else []


def centred(scored: Scored) -> Floats:
    """Evidence less its row's mean, which no probability depends on; 0 for a class with no rows."""
    present = scored.class_weight > 0
    evidence = (
        scored.evidence - np.einsum("rc,c->r", scored.evidence, present / present.sum())[:, None]
    )
    evidence[:, ~present] = 0
    return evidence


class KeptScores:
    """Keeps the blend's evidence as sweeps pass by, and every candidate's if they are few."""

    def __init__(
        self, blend: list[Settings], folds: Sequence[Fold], classes: int, candidates: int = 0
    ) -> None:
        self.blend = blend
        self.edges = np.cumsum([0, *(len(fold.test) for fold in folds)])
        self.evidence = np.empty((len(blend), self.edges[-1], classes), np.float32)
        self.whole: dict[Settings, list[tuple[int, slice, Scored]]] = {}
        self._keeps_whole = 0 < candidates * self.edges[-1] * classes <= _SCORES_TO_KEEP_WHOLE
        self._filled: set[tuple[int, int, int]] = set()
        self._place = {each: place for place, each in enumerate(blend)}

    def offer(self, fold: int, run: slice, settings: Settings, scored: Scored) -> None:
        if self._keeps_whole and scored.unseen is None:
            self.whole.setdefault(settings, []).append((fold, run, scored))
        place = self._place.get(settings.without_prior)
        # Its twins under other priors have the same evidence.
        if place is not None and (place, fold, run.start) not in self._filled:
            self._filled.add((place, fold, run.start))
            self.evidence[place, self.edges[fold] : self.edges[fold + 1]][run] = centred(scored)


def collect_held_out(
    data: TrainingSet,
    validation: Validation,
    winner: Settings,
    blend: list[Settings],
    kept: KeptScores,
) -> HeldOut:
    """Score the folds again for the winner and the blend, unless the search kept them."""
    folds, times = validation.folds, data.rows.times
    classes, missing = len(data.classes), [] if kept.blend == blend else blend
    of_winner = kept.whole.get(winner, [])
    if kept.blend != blend:
        kept = KeptScores(blend, folds, classes)
    edges = kept.edges
    tested = np.concatenate([fold.test for fold in folds])
    fold_of = np.repeat(np.arange(len(folds)), np.diff(edges))
    units = resampling_units(
        validation.scheme,
        data.fingerprints[tested],
        None if data.groups is None else data.groups[tested],
        None if times is None else times[tested],
    )
    held = HeldOut(
        scheme=validation.scheme,
        truth=data.labels[tested],
        fold=fold_of,
        units=units,
        cross_fitting=cross_fitting(validation.scheme, tested, fold_of, units),
        weights=None if data.rows.weights is None else data.rows.weights[tested],
        words=data.corpus(winner).encoded.words(winner.ngram_range[0], tested),
        known_words=np.empty(edges[-1]),
        winner=winner,
        winner_evidence=np.empty(
            (edges[-1], classes), float if edges[-1] * classes <= _SCORES_IN_DOUBLE else np.float32
        ),
        winner_bias=np.empty((len(folds), classes)),
        class_weight=np.empty((len(folds), classes)),
        blend=blend,
        blend_evidence=kept.evidence,
    )

    def store(fold: int, run: slice, candidate: int, scored: Scored) -> None:
        if candidate < len(missing):
            return kept.offer(fold, run, missing[candidate], scored)
        rows = slice(edges[fold], edges[fold + 1])
        held.winner_evidence[rows][run] = centred(scored)
        held.known_words[rows][run] = scored.known_words
        held.winner_bias[fold], held.class_weight[fold] = scored.bias, scored.class_weight

    for fold, run, scored in of_winner:
        store(fold, run, len(missing), scored)
    if unscored := missing if of_winner else [*missing, winner]:
        data.sweep_folds("Scoring the winner", folds, [Candidate({}, s) for s in unscored], store)
    return held
