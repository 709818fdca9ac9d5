"""`Part`: rows that are too many to hold, as the families that are fitted to them see them.

A part may be a file on one machine or a DataFrame on a cluster. Either way it can count its rows,
and hand them to descent in random blocks.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Generic, Protocol, Self, TypeVar

from guileless.arrays import Mask
from guileless.features.rows import Rows
from guileless.features.tokenizer import Tokenizer
from guileless.members.corpus import count_column
from guileless.members.counts import Counts
from guileless.members.family import Pass
from guileless.members.seen import SeenRows
from guileless.members.settings import View

Counted = tuple[Counts, SeenRows]
CountBatch = Callable[[Rows, int], Counted]  # It takes a batch, and how many threads to use.
State = TypeVar("State")


class BlockFit(Protocol, Generic[State]):
    """A fit that goes on from a state, block by block. On a cluster both are pickled."""

    def continued(self, state: State, blocks: Pass, shards: int, threads: int) -> State:
        """After these blocks. They are one of so many shards, whose states will be averaged."""

    def added(self, first: State, second: State) -> State: ...

    def divided(self, total: State, shards: int) -> State: ...


class Part(ABC):
    """It follows the part `before` it, if there is one, and its counts include that one's."""

    def __init__(self) -> None:
        self.before: Self | None = None
        self._counted: dict[tuple[Tokenizer, str | None], Counted] = {}

    def counted(
        self, tokenizer: Tokenizer, views: Collection[View], column: str | None = None
    ) -> Counted:
        """Each column is counted once, so the linear members usually get Naive Bayes' counts."""
        found = self._counted.get((tokenizer, column))
        if found is None or not all(map(found[0].covers, views)):
            earlier = None
            if self.before is not None:
                counts, seen = self.before.counted(tokenizer, views, column)
                earlier = counts.for_views(views), seen
            found = self._count(partial(count_column, tokenizer, views, column), column, earlier)
            self._counted[tokenizer, column] = found
        return found

    def split(self, is_aside: Callable[[Rows], Mask]) -> tuple[Self, Self]:
        """The other rows, and then those that are set aside."""
        rest, aside = self._split(is_aside)
        aside.before, aside._counted = rest, self._counted
        return rest, aside

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def batches(self) -> Iterator[Rows]: ...

    @abstractmethod
    def fitted(self, fit: BlockFit[State], state: State) -> State:
        """After all of its own rows, in an order that their own has no say in."""

    @abstractmethod
    def _count(self, count: CountBatch, column: str | None, earlier: Counted | None) -> Counted: ...

    @abstractmethod
    def _split(self, is_aside: Callable[[Rows], Mask]) -> tuple[Self, Self]: ...
