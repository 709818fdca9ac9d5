"""The linear members as a stack sees them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, repeat
from typing import Any, ClassVar, Self

import numpy as np

from guileless.arrays import Hashes, Ids
from guileless.features.rows import Rows
from guileless.features.shuffling import ShuffledRows
from guileless.features.tokenizer import Tokenizer
from guileless.features.vocabulary import Vocabulary
from guileless.lazy import lazy
from guileless.members.family import Member, Pass
from guileless.members.linear.descent import Lesson
from guileless.members.linear.lexicon import Room
from guileless.members.linear.panel import RECIPES, Panel, run_steps
from guileless.members.linear.targets import Balance, Memberships, Questions

_CELLS_OF_STREAM = 8_000_000  # what a stream may grow one member's sums to
_ROOM_OF_STREAM = Room(200_000, 1_000_000)


@dataclass(frozen=True, eq=False)
class LinearFamily:
    """The members on each column, which share their one-vs-rest problems and their costs."""

    kind: ClassVar[str] = "linear"

    questions: Questions
    balance: Balance
    panels: tuple[Panel, ...]
    tokenizer: Tokenizer  # of the joined text

    def __reduce__(self) -> tuple[Any, ...]:
        panels = tuple(panel.sorted() for panel in self.panels)
        return LinearFamily, (self.questions, self.balance, panels, self.tokenizer)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._places)

    @property
    def text_names(self) -> tuple[str, ...]:
        return tuple(name for name, (p, _) in self._places.items() if p.space.column is None)

    def member(self, name: str) -> Member:
        if name not in self._members:
            panel, recipe = self._places[name]
            ledger = panel.ledgers[recipe]
            term = RECIPES[recipe].term(panel.lexicon, ledger, self.questions)
            term = replace(term, holders=panel.lexicon.holders)
            bias = np.zeros(self.questions.classes + 1)
            bias[self.questions.asked] = ledger.bias
            self._members[name] = Member([term], bias[:-1])
        return self._members[name]

    def only(self, names: Collection[str]) -> Self:
        chosen = [(p, [r for r in p.ledgers if p.name_of(r) in names]) for p in self.panels]
        return replace(self, panels=tuple(p.only(recipes) for p, recipes in chosen if recipes))

    def relabelled(self, new_label: Ids, classes: int) -> Self:
        return replace(self, questions=self.questions.relabelled(new_label, classes))

    def learned(self, rows: Rows, threads: int) -> Self:
        rows = rows.with_weight()
        return self._taught(rows, _eagerness(len(rows)), None, threads) if len(rows) else self

    def forgotten(self, rows: Rows, remaining: Vocabulary, threads: int) -> Self:
        answers = self.questions.answers(rows)
        panels = [panel.forgotten(rows, answers, remaining, threads) for panel in self.panels]
        return replace(self, panels=tuple(panels))

    def refitted(self, parts: Sequence[Pass], threads: int) -> Iterator[Self]:
        """Learns a part in random blocks the size of the sample, each less eagerly than the last.

        In the file's own order, one that is sorted by label would leave only its last class.
        """
        rooms = [_room(panel, self.questions.targets) for panel in self.panels]
        block_rows, eagerness = self.panels[0].lexicon.rows, map(_stream_eagerness, count())
        empty = [Panel.empty(p.space, p.ledgers, self.questions) for p in self.panels]
        family = replace(self, panels=tuple(empty))
        for part in parts:
            with ShuffledRows(batch.with_weight() for batch in part()) as shuffled:
                for block in shuffled.blocks(block_rows):
                    family = family._taught(block, next(eagerness), rooms, threads)
            yield family

    def _taught(
        self, rows: Rows, eagerness: float, rooms: Sequence[Room] | None, threads: int
    ) -> Self:
        """A stream's blocks have `rooms`. Any other rows are late."""
        answers, is_late = self.questions.answers(rows), rooms is None
        shared = shared_keys(rows, answers, self.tokenizer, threads)

        def taught(panel: Panel, room: Room | None) -> Panel:
            keys = panel.keys_of(rows, shared, threads)
            lesson = Lesson(
                self.questions, answers, self.balance, keys, eagerness=eagerness, is_late=is_late
            )
            pending = panel.taught(*panel.tokenised(rows, threads), lesson, room, threads)
            list(run_steps(pending.fittings.values(), threads))
            return pending.finish()

        return replace(self, panels=tuple(map(taught, self.panels, rooms or repeat(None))))

    @lazy
    def _places(self) -> dict[str, tuple[Panel, str]]:
        return {p.name_of(recipe): (p, recipe) for p in self.panels for recipe in p.ledgers}

    @lazy
    def _members(self) -> dict[str, Member]:
        return {}


def shared_keys(rows: Rows, answers: Memberships, tokenizer: Tokenizer, threads: int) -> Hashes:
    return tokenizer.fingerprints(rows.texts, threads) ^ answers.hashes()


def _eagerness(rows: int) -> float:
    """A few rows are corrections, and have to stick. Many are just more data."""
    return 3 + 100 / rows**2


def _stream_eagerness(block: int) -> float:
    """On held-out training rows, a steady pace scored as well, and a faster fall 0.01 worse."""
    return (1 + block) ** -0.5


def _room(sample: Panel, targets: int) -> Room:
    features = min(_ROOM_OF_STREAM.features, _CELLS_OF_STREAM // targets)
    words = min(_ROOM_OF_STREAM.words, features // 2)
    return Room(max(words, sample.lexicon.words), max(features, len(sample.lexicon)))
