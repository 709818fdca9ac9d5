"""The out-of-fold scores that calibration, the blend and the decision rule are fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints
from guileless.members.family import Fold
from guileless.members.settings import STRENGTH_OF, Settings
from guileless.tuning.dataset import TrainingSet
from guileless.tuning.grids import Candidate
from guileless.tuning.sweep import Scored

# (smoothing, complement, strength). The members are fixed, so cross-fitting sees all that is
# chosen. Weights of either sign on a light and a heavy smoothing cover those between as well.
_BLENDED = {
    ("additive", False, 0.1),
    ("additive", True, 0.1),
    ("additive", True, 3.0),
    ("interpolated", False, 0.3),
    ("interpolated", False, 0.9),
}
MAX_BLEND_SCORES = 150_000_000  # members x rows x classes, at 4 bytes each


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows that were scored by a fold that didn't train on them."""

    truth: Ints
    fold: Ints
    known_words: Floats
    winner: Settings
    winner_evidence: Floats  # [row, class]
    winner_bias: Floats  # [fold, class]
    class_weight: Floats  # [fold, class]: the rows each fold counted
    members: list[Settings]
    member_evidence: NDArray[np.float32]  # [member, row, class]

    @property
    def winner_scores(self) -> Floats:
        return self.winner_evidence + self.winner_bias[self.fold]


def blend_members(winner: Settings, tried: Sequence[Settings], scores: int) -> list[Settings]:
    """The candidates to blend, each with this many scores; none if they wouldn't fit in memory."""

    def counting(s: Settings) -> tuple[Any, ...]:
        return s.tokens, s.undersample_seed, s.min_df, s.ngram_range[0], s.view.adds_up

    members: dict[tuple[Any, ...], Settings] = {}
    for each in tried:
        kind = each.smoothing, each.complement, getattr(each, STRENGTH_OF[each.smoothing])
        is_wanted = (
            kind in _BLENDED and each.weighting != "count" and counting(each) == counting(winner)
        )
        if is_wanted and ((each.view, kind) not in members or each.balance == "reweight"):
            members[each.view, kind] = replace(each, prior="empirical")
    return list(members.values()) if 2 <= len(members) <= MAX_BLEND_SCORES // scores else []


def centred(scored: Scored) -> Floats:
    """Evidence less its row's mean, which no probability depends on; 0 for a class with no rows."""
    present = scored.class_weight > 0
    return (scored.evidence - scored.evidence[:, present].mean(1, keepdims=True)) * present


class MemberScores:
    """Keeps the members' evidence as sweeps pass by. Every candidate's would take too much room."""

    def __init__(self, members: list[Settings], folds: Sequence[Fold], classes: int) -> None:
        self.members = members
        self.edges = np.cumsum([0, *(len(fold.test) for fold in folds)])
        self.evidence = np.empty((len(members), self.edges[-1], classes), np.float32)
        self._place = {member: place for place, member in enumerate(members)}

    def offer(self, fold: int, settings: Settings, scored: Scored) -> None:
        place = self._place.get(replace(settings, prior="empirical"))
        if place is not None:
            self.evidence[place, self.edges[fold] : self.edges[fold + 1]] = centred(scored)


def collect_held_out(
    data: TrainingSet,
    folds: Sequence[Fold],
    winner: Settings,
    members: list[Settings],
    kept: MemberScores,
) -> HeldOut:
    """Score the folds again for the winner, and for the members unless the search kept them."""
    classes, missing = len(data.classes), [] if kept.members == members else members
    if kept.members != members:
        kept = MemberScores(members, folds, classes)
    edges = kept.edges
    held = HeldOut(
        truth=data.labels[np.concatenate([fold.test for fold in folds])],
        fold=np.repeat(np.arange(len(folds)), np.diff(edges)),
        known_words=np.empty(edges[-1]),
        winner=winner,
        winner_evidence=np.empty((edges[-1], classes)),
        winner_bias=np.empty((len(folds), classes)),
        class_weight=np.empty((len(folds), classes)),
        members=members,
        member_evidence=kept.evidence,
    )

    def store(fold: int, candidate: int, scored: Scored) -> None:
        if candidate < len(missing):
            return kept.offer(fold, missing[candidate], scored)
        rows = slice(edges[fold], edges[fold + 1])
        held.winner_evidence[rows], held.known_words[rows] = centred(scored), scored.known_words
        held.winner_bias[fold], held.class_weight[fold] = scored.bias, scored.class_weight

    candidates = [Candidate({}, settings) for settings in [*missing, winner]]
    data.sweep_folds("Scoring the winner", folds, candidates, store)
    return held
