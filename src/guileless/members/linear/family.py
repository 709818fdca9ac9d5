"""The linear members as a stack sees them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, repeat
from typing import Any, Self

import numpy as np

from guileless.arrays import Hashes, Ids, Singles
from guileless.features.encoded import Encoded
from guileless.features.rows import Rows
from guileless.features.shuffling import ShuffledRows
from guileless.features.spaces import FeatureSpace, ValueSpace, WordSpace
from guileless.features.tokenizer import Tokenizer
from guileless.features.values import bin_edges
from guileless.features.vocabulary import Vocabulary
from guileless.lazy import lazy
from guileless.members.family import Fold, Member, Pass, Validated
from guileless.members.linear.descent import Lesson
from guileless.members.linear.lexicon import Room
from guileless.members.linear.odds import FieldOdds
from guileless.members.linear.panel import RECIPES, Panel, run_steps
from guileless.members.linear.recipes import CharacterSvm, NbSvm, WordSvm
from guileless.members.linear.targets import Balance, Memberships, Questions
from guileless.progress import Progress

_STAGE = "Fitting linear members"
# Limits on memory, in numbers of 4 or 8 bytes.
_MOST_HELD_OUT_SCORES = 100_000_000  # members x rows x classes
_MOST_CELLS = 50_000_000  # of one member's sums
_MOST_DENSE_CELLS = 10_000_000  # words or values x targets, where each has a weight for all
_DUALS_OF_ROW = 12  # about how many targets a row matters to, when there are many
_CELLS_OF_STREAM = 8_000_000  # what a stream may grow one member's sums to
_ROOM_OF_STREAM = Room(200_000, 1_000_000)


@dataclass(frozen=True, eq=False)
class LinearFamily:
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
        shared = _shared_keys(rows, answers, self.tokenizer, threads)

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


def validate_linear(
    rows: Rows,
    words: WordSpace,
    encoded: Encoded,
    folds: Sequence[Fold],
    seed: int,
    threads: int,
    progress: Progress,
) -> Validated | None:
    """Fit every member that memory allows to each fold and to all the rows. None if none fits.

    `encoded` is the joined text in `words`. A member for each other column, weighed by the stack,
    scored better than one member on all of them side by side.
    """
    questions = Questions.of(rows)
    spaces = _spaces(rows, words)
    scores = max(len(rows), sum(len(fold.test) for fold in folds)) * questions.classes
    if scores * sum(len(recipes) for _, recipes in spaces) > _MOST_HELD_OUT_SCORES:
        spaces = spaces[:1]
        if scores * len(spaces[0][1]) > _MOST_HELD_OUT_SCORES:
            return None
    answers = questions.answers(rows)
    balance = answers.balance(questions)
    shared = _shared_keys(rows, answers, words.tokenizer, threads)
    panels = []
    held_out: dict[str, Singles] = {}
    for done, (space, recipes) in enumerate(spaces):
        progress(_STAGE, done, len(spaces))
        panel = Panel.empty(space, recipes, questions)
        vocabulary, tokens = (
            (words.vocabulary, encoded) if space is words else panel.tokenised(rows, threads)
        )
        fitting = [name for name in recipes if _fits(name, vocabulary, tokens, questions.targets)]
        if not fitting:
            continue
        panel = panel.only(fitting)
        lesson = Lesson(
            questions, answers, balance, panel.keys_of(rows, shared, threads), folds, seed
        )
        pending = panel.taught(vocabulary, tokens, lesson, None, threads)
        steps = sum(each.steps for each in pending.fittings.values())
        for step, _ in enumerate(run_steps(pending.fittings.values(), threads), 1):
            progress(_STAGE, done + step / steps, len(spaces))
        panels.append(pending.finish())
        held_out |= {panel.name_of(name): each.held_out for name, each in pending.fittings.items()}
    family = LinearFamily(questions, balance, tuple(panels), words.tokenizer)
    return Validated(family, held_out) if panels else None


def _spaces(rows: Rows, words: WordSpace) -> list[tuple[FeatureSpace, list[str]]]:
    spaces: list[tuple[FeatureSpace, list[str]]] = [
        (words, [WordSvm.name, CharacterSvm.name, NbSvm.name])
    ]
    for name in rows.inputs.columns:
        spaces.append((WordSpace(name, words.tokenizer, Vocabulary.empty(2)), [WordSvm.name]))
    for name, cells in rows.inputs.fields.items():
        spaces.append((ValueSpace(name, bin_edges(cells), Vocabulary.empty(1)), [FieldOdds.name]))
    return spaces


def _fits(recipe: str, vocabulary: Vocabulary, encoded: Encoded, targets: int) -> bool:
    if not RECIPES[recipe].reads_bigrams:
        return vocabulary.bounds[1] * targets <= _MOST_DENSE_CELLS
    if len(vocabulary) * targets <= _MOST_CELLS:
        return True
    holders = np.bincount(encoded.feature)
    return bool(np.minimum(holders * _DUALS_OF_ROW, targets).sum() <= _MOST_CELLS)


def _shared_keys(rows: Rows, answers: Memberships, tokenizer: Tokenizer, threads: int) -> Hashes:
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
