"""What a stack asks of the members beside Naive Bayes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ids, Ints
from guileless.features.rows import Rows
from guileless.features.vocabulary import Vocabulary
from guileless.members.terms import DenseTerm, Term
from guileless.schema import EncoderUse

ENCODER = "encoder"  # that member's name
Pass = Callable[[], Iterator[Rows]]  # each call reads the same rows of a file


class Fold(NamedTuple):
    train: Ints
    test: Ints


class Member(NamedTuple):
    """A fitted learner. A row's score for a class is its bias plus its terms."""

    terms: Sequence[Term]
    bias: Floats
    dense: DenseTerm | None = None


class Family(Protocol):
    """Members that are fitted together, since they share work. It never changes."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def text_names(self) -> tuple[str, ...]:
        """The members that read only the joined text."""

    def member(self, name: str) -> Member: ...

    def only(self, names: Collection[str]) -> Self:
        """Without the other members, and all that only they need."""

    def relabelled(self, new_label: Ids, classes: int) -> Self:
        """Class c becomes new_label[c], or goes at -1. Any other class scores 0."""

    def learned(self, rows: Rows, threads: int) -> Self:
        """After a few damped steps towards these rows, which have the family's classes."""

    def forgotten(self, rows: Rows, remaining: Vocabulary, threads: int) -> Self:
        """Without the features that only these rows had. `remaining` are the other rows'."""

    def refitted(self, parts: Sequence[Pass], threads: int) -> Iterator[Self]:
        """Fitted anew to a file that it has seen a sample of: after each part, to all so far."""


class Validated(NamedTuple):
    family: Family  # fitted to every row
    # By member, [row, class]: each fold's test rows end to end, scored by a fit to its others.
    held_out: dict[str, NDArray[np.float32]]
    encoder: EncoderUse | None = None
