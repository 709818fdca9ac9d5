"""`Head`: all that training and the audit do differently for one label a row and for several.

| | Softmax (`stack/softmax/`) | Sigmoid (`stack/sigmoid/`) |
|---|---|---|
| `Targets` | A class number a row | A [row, class] mask |
| Naive Bayes | The exact sweep over a grid | Each label against the rest |
| Loss | Cross-entropy of a row | Log loss of a (row, label) pair |
| Decision rule | The highest probability x factor | A threshold for each label |
| `Tally` | A confusion matrix | Hits and misses of each label |
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ids, Ints, Mask, Targets
from guileless.features.rows import Rows
from guileless.features.sparse import Sparse
from guileless.members.counts import Counts
from guileless.members.family import NAIVE_BAYES, NEED_THE_ENCODER, Fold
from guileless.members.naive_bayes import Blend
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.model import Model
from guileless.model.stack import Stack
from guileless.schema import Addition, MemberScore
from guileless.stack.held_out import HeldOut
from guileless.stack.tally import Tally
from guileless.tuning.bootstrap import standard_error_of_mean
from guileless.tuning.folds import Validation
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Answers, Metric
from guileless.tuning.plan import Objective, Plan
from guileless.tuning.search import Search
from guileless.tuning.training_set import TrainingSet

Step = Literal["winner", "calibration", "blend", "stack", "decision rule"]
_NATS_BY_CHANCE = 10


@dataclass(frozen=True, eq=False)
class Stacking:
    """A stack that was fitted to held-out scores, and how it does on those rows.

    `logits`, `answers` and `score` are cross-fitted: no row had a say in its own weights or rule.
    """

    held: HeldOut  # without its scores
    blend: Blend  # of Naive Bayes' candidates, which is fitted first
    naive_bayes: Stack  # of that member alone
    stack: Stack | None  # with the other members, if any of them helps
    logits: NDArray[np.floating[Any]]  # [row, class]; under a softmax, the log probabilities
    answers: Answers
    score: float  # with no look-ahead in time
    naive_bayes_score: float
    trials: list[Addition]  # how the model did after each step
    members: list[MemberScore]

    @property
    def shipped(self) -> Stack:
        return self.stack or self.naive_bayes

    @property
    def choice(self) -> Targets:
        return self.answers.choice

    @property
    def winner_share(self) -> float:
        """How much rests on the search's winner. A blend's candidates are fixed, not chosen."""
        if len(self.blend) > 1:
            return 0
        return self.members[0]["weight"] if self.stack else 1


class SearchNoise(NamedTuple):
    """How far the score of the search's winner can be trusted."""

    winner_score: float  # on all held-out rows together
    selection_bias: float  # what it owes to being the best of many
    standard_error: float
    # For the candidates near the winner, the standard error of their difference from it.
    # None if the head doesn't measure that.
    differences: dict[int, float] | None


class Doubts(NamedTuple):
    """Rows whose labels look wrong, worst first."""

    rows: Ints
    suggested: Targets
    doubt: Floats  # from 0 to 1


class Head(Protocol):
    """It has no state. `stack/heads.py` picks one."""

    is_exclusive: bool  # Each row has exactly one label.

    def targets(self, labels: Sparse) -> Targets:
        """From a [row, class] matrix of ones."""

    def probabilities(self, logits: NDArray[Any]) -> Floats:
        """The link function."""

    def decide(self, stack: Stack, p: Floats) -> tuple[Targets, Floats]:
        """Each row's answer under the stack's decision rule, and the chance that it is right."""

    def doubts(self, stack: Stack, p: Floats, truth: Targets) -> Doubts:
        """The rows whose labels these held-out probabilities speak against."""

    def label_keys(self, labels: Sparse, seen: SeenRows) -> Ids:
        """Each row's labels as `seen` would hold them. They may include classes that it lacks."""

    def check(self, plan: Plan, class_rows: Ints | None = None) -> None:
        """Refuse a plan, or classes of these sizes, that it can't train on."""

    def candidates(self, plan: Plan) -> list[Candidate]:
        """The settings of Naive Bayes to try."""

    def cross_validate(
        self, data: TrainingSet, validation: Validation, plan: Plan
    ) -> tuple[Search, HeldOut]:
        """Score every candidate on every fold, and keep the winner's evidence."""

    def count(
        self, data: TrainingSet, settings: Settings, views: Sequence[View]
    ) -> tuple[Counts, SeenRows]:
        """Naive Bayes' counts of all these rows."""

    def scored_by(self, model: Model, rows: Rows, held: HeldOut, threads: int) -> HeldOut:
        """`held`, which is of these rows, with the evidence of the model's own counts."""

    def fit(
        self, held: HeldOut, text_names: Collection[str], objective: Objective, threads: int
    ) -> tuple[Stacking, Stacking | None]:
        """The stack for whole rows and, if that needs more than the joined text, for bare texts.

        `text_names` are the members that read only the joined text.
        """

    def search_noise(self, search: Search, stacking: Stacking, seed: int) -> SearchNoise: ...

    def margin(self, stacking: Stacking, metric: Metric, seed: int) -> float:
        """Half the width of a 90% interval around the stack's score."""

    def untested_share(
        self, stacking: Stacking, metric: Metric, class_rows: Ints
    ) -> tuple[float, float]:
        """The parts of the score that were measured, and that rest on classes no fold tested."""

    def best_score(
        self, data: TrainingSet, validation: Validation, ranked: Sequence[Settings], metric: Metric
    ) -> float | None:
        """Naive Bayes' on other folds, with the best of these settings. None if none fits."""

    def untuned_score(
        self, data: TrainingSet, folds: list[Fold], held: HeldOut, metric: Metric
    ) -> float | None:
        """That of plain Naive Bayes, on the folds that gave `held`."""

    def tally(self) -> Tally:
        """An empty one."""


def least_standard_errors(others: Iterable[str]) -> Floats:
    """How far above 0 a weight must be to stay: that of Naive Bayes, then each other member's.

    The encoder slows prediction a thousandfold, so chance must not keep it.
    """
    return np.array([1.0, *(2 if name in NEED_THE_ENCODER else 1 for name in others)])


def is_clearly_worse(gains: Floats, units: Ints) -> bool:
    """From each row's gain in log loss. A stack nearly always helps, so it takes many rows."""
    if len(gains) == 0:
        return False
    noise = standard_error_of_mean(gains, units)
    return bool(gains.mean() < -2 * noise - _NATS_BY_CHANCE / len(gains))


def weights_by_name(own: float, others: Iterable[str], weights: list[float]) -> dict[str, float]:
    """Naive Bayes' own weight, and that of each other member that has one."""
    kept = {name: weight for name, weight in zip(others, weights, strict=True) if weight}
    return {NAIVE_BAYES: own, **kept}


def stack_without(member: int, shares: Floats, others: Iterable[str]) -> Mask:
    """The members of the stack that one is compared with, to say what it earned.

    Without the encoder, or a member that stands alone, those that it pushed out would be back.
    The members that need the encoder go together, since only that would save its cost.
    """
    needs_encoder = np.isin([NAIVE_BAYES, *others], NEED_THE_ENCODER)
    if needs_encoder[member]:
        return ~needs_encoder
    return ((shares > 0) | (shares[member] == 1)) & (np.arange(len(shares)) != member)
