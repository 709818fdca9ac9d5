"""What a stack asks of its members.

A `Learner` scores the held-out rows and fits a `Family`, which holds one `Member` or several.
`members/learners.py` lists the learners.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Arrays, Floats, Ids, Ints
from guileless.features.encoded import Encoded
from guileless.features.rows import Rows
from guileless.features.spaces import WordSpace
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.features.vocabulary import Vocabulary
from guileless.members.arrays import CheckedArrays
from guileless.members.terms import DenseTerm, Formula, KnownWords, Term
from guileless.schema import EncoderUse
from guileless.work import Work

if TYPE_CHECKING:
    from guileless.features.embedding.embedder import Embedder
    from guileless.members.parts import Part

# The names of members that other modules speak of.
NAIVE_BAYES, ENCODER = "Naive Bayes", "encoder"
WORD_PROTOTYPES, ENCODER_PROTOTYPES = "word prototypes", "encoder prototypes"
NEED_THE_ENCODER = (ENCODER, ENCODER_PROTOTYPES)
Pass = Callable[[], Iterator[Rows]]  # each call reads the same rows of a file


class Fold(NamedTuple):
    """The numbers of the rows to fit on, and of those to score."""

    train: Ints
    test: Ints


class Member(NamedTuple):
    """A fitted learner. A row's score for a class is its bias plus its terms."""

    terms: Sequence[Term]
    bias: Floats
    dense: DenseTerm | None = None  # All members of a stack that have one share its encoder.
    known: KnownWords | None = None  # the model's known words, which are usually Naive Bayes'

    def formula(self) -> Formula:
        """Of its scores alone."""
        known = self.known or KnownWords(WordSpace(None, Tokenizer(), Vocabulary.empty(1)))
        return Formula(self.terms, self.bias, known, dense=self.dense)


class Family(Protocol):
    """Members that are fitted together, since they share work. It never changes."""

    kind: ClassVar[str]  # its learner's name in `LEARNERS`, and in a model file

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

    def learned(self, read: Pass, threads: int) -> Self:
        """After an update with these rows, which have the family's classes."""

    def forgotten(self, read: Pass, remaining: Vocabulary, threads: int) -> Self:
        """Without the features that only these rows had. `remaining` are the other rows'."""

    def refitted(self, parts: Sequence["Part"], threads: int) -> Iterator[Self]:
        """Fitted anew to a file that it has seen a sample of: after each part, to all so far."""


class FoldedRows(NamedTuple):
    """What a learner is given."""

    # `targets` has their labels, and `label_sets` is None if each has exactly one. Rows whose
    # positions are below 0 are the classes' names and descriptions, which every fold trains on.
    rows: Rows
    folds: Sequence[Fold]
    words: WordSpace  # the joined text's words and bigrams, which Naive Bayes has found already
    encoded: Encoded  # the rows in those
    seed: int
    embedder: "Embedder | None"  # if the user gave an encoder
    pool: Texts | None = None  # the unlabelled rows, if names are to count; it may be empty


class Validated(NamedTuple):
    """What a learner gives back."""

    family: Family  # fitted to every row
    # By member, [row, class]: each fold's test rows end to end, scored by a fit to its others.
    held_out: dict[str, NDArray[np.float32]]
    encoder: EncoderUse | None = None
    # By member: its say in the stack until held-out rows show otherwise. It is 1 if not listed.
    prior_shares: Mapping[str, float] = {}


class Learner(NamedTuple):
    """How one kind of family is trained, saved and opened."""

    # Fits to each fold's training rows and to all the rows. None if it doesn't apply to them.
    validate: Callable[[FoldedRows, Work], Validated | None]
    # Gives a description in JSON's types, and arrays whose names start with the prefix.
    to_arrays: Callable[[Any, str], tuple[dict[str, Any], Arrays]]
    # Takes those back, with the number of classes. It raises ValueError if they are damaged.
    from_arrays: Callable[[Any, CheckedArrays, int], Family]
