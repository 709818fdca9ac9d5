"""The fitted prototypes, as members of the stack."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from guileless.arrays import Ids, Mask
from guileless.features.embedding.embedder import Embedder
from guileless.features.rows import Rows
from guileless.features.vocabulary import Vocabulary
from guileless.members.family import Member, Pass
from guileless.members.linear.lexicon import Lexicon
from guileless.members.parts import Part
from guileless.members.prototypes.em import Prototypes
from guileless.members.prototypes.views import VectorMeans, View, WordView, as_scipy
from guileless.members.terms import KnownWords


@dataclass(frozen=True, eq=False)
class PrototypeFamily:
    """One member on words and, with an encoder, one on its vectors. Both read the joined text."""

    kind: ClassVar[str] = "prototypes"

    members: Mapping[str, Prototypes]
    unit_weight: float  # the sample weight of a usual row
    answers_alone: bool = False  # Naive Bayes has no say, so the model's known words are its own.

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.members)

    @property
    def text_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def views(self) -> list[View]:
        return [view for each in self.members.values() for view in each.views]

    @property
    def lexicon(self) -> Lexicon | None:
        return next((view.lexicon for view in self.views if isinstance(view, WordView)), None)

    @property
    def embedder(self) -> Embedder | None:
        return next((view.embedder for view in self.views if isinstance(view, VectorMeans)), None)

    def member(self, name: str) -> Member:
        views, offsets = self.members[name]
        parts = [view.member() for view in views]
        terms = [term for part in parts for term in part.terms]
        known = KnownWords(terms[0].space) if self.answers_alone and terms else None
        return Member(terms, sum((part.bias for part in parts), offsets), parts[0].dense, known)

    def only(self, names: Collection[str]) -> Self:
        return replace(self, members={n: each for n, each in self.members.items() if n in names})

    def relabelled(self, new_label: Ids, classes: int) -> Self:
        moves = (new_label[:, None] == np.arange(classes)).astype(np.float32)
        moved = self._with_views(
            lambda view: replace(view, sums=view.sums @ csr_array(moves), mass=view.mass @ moves)
        )
        members = {n: Prototypes(views, own @ moves) for n, (views, own) in moved.members.items()}
        return replace(moved, members=members)

    def learned(self, read: Pass, threads: int) -> Self:
        """The rows add to the sums. Their new words are left to the other members."""
        return self._plus(read, 1, threads)

    def forgotten(self, read: Pass, remaining: Vocabulary, threads: int) -> Self:
        less = self._plus(read, -1, threads)
        if (lexicon := less.lexicon) is None:
            return less
        return less.with_features(lexicon.document_frequency > 0)

    def refitted(self, parts: Sequence[Part], threads: int) -> Iterator[Self]:
        """To these rows alone. A file so large has no need of the pool."""
        family = self._with_views(
            lambda view: replace(view, sums=0 * view.sums, mass=0 * view.mass)
        )
        for part in parts:
            yield (family := family.learned(part.batches, threads))

    def with_features(self, keep: Mask) -> Self:
        """In alphabetical order, since any other would retrace the texts."""
        assert self.lexicon is not None
        whole = self.lexicon.space.vocabulary.with_parts_among(keep)
        lexicon, former = self.lexicon.selected(whole, sort=True)
        return self._with_word_views(lambda view: view.with_features(lexicon, former))

    def _plus(self, read: Pass, sign: int, threads: int) -> Self:
        family = self
        for rows in filter(len, (batch.with_weight() for batch in read())):
            family = family._plus_batch(rows, sign, threads)
        return family

    def _plus_batch(self, rows: Rows, sign: int, threads: int) -> Self:
        targets = sign * weighted_targets(rows, self.unit_weight)
        family = self._with_views(
            lambda view: view.plus(view.vectorised(rows.texts, threads), targets)
        )
        if (lexicon := self.lexicon) is None:
            return family
        found = lexicon.space.encode(rows.texts, threads).feature
        change = np.bincount(found[found >= 0], minlength=len(lexicon))
        frequency = (lexicon.document_frequency + sign * change).clip(0).astype(np.int32)
        size = max(lexicon.rows + sign * len(rows), int(frequency.max(initial=1)))
        counted = replace(lexicon, rows=size, document_frequency=frequency)
        return family._with_word_views(lambda view: replace(view, lexicon=counted))

    def _with_views(self, change: Callable[[View], View]) -> Self:
        members = self.members.items()
        changed = {n: each._replace(views=tuple(map(change, each.views))) for n, each in members}
        return replace(self, members=changed)

    def _with_word_views(self, change: Callable[[WordView], View]) -> Self:
        return self._with_views(lambda view: change(view) if isinstance(view, WordView) else view)


def weighted_targets(rows: Rows, unit_weight: float) -> csr_array:
    """[row, class]. An empty text says nothing of its class, as a name that is a number doesn't."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights / unit_weight
    weights = np.where(rows.positions < 0, 1, weights)  # A description is one text at any weight.
    return as_scipy(rows.targets.scaled(weights * (rows.texts.lengths() > 0)))
