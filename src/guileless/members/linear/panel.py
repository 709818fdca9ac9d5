"""The members that read one space, and what each remembered row added to them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Hashes, Ids, Ints, Mask, Singles
from guileless.errors import InputError
from guileless.features.encoded import Encoded
from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.features.spaces import FeatureSpace
from guileless.features.sparse import Sparse
from guileless.features.vocabulary import Vocabulary
from guileless.members.linear.descent import BIAS_GAIN, Fitting, Lesson
from guileless.members.linear.lexicon import Lexicon, Room
from guileless.members.linear.odds import FieldOdds
from guileless.members.linear.recipes import CharacterSvm, NbSvm, Recipe, WordSvm
from guileless.members.linear.targets import Memberships, Questions
from guileless.members.seen import SeenRows
from guileless.threads import map_on_threads

RECIPES: Mapping[str, Recipe] = {
    recipe.name: recipe for recipe in (WordSvm(), CharacterSvm(), NbSvm(), FieldOdds())
}
_BYTES_FOR_STEPS = 1 << 29  # what the threads may use at once


class Ledger(NamedTuple):
    """One member's sums, and each remembered row's part in them."""

    sums: Sparse
    bias: Floats  # from the first lesson's duals
    duals: Sparse  # [row, column of the sums]
    scale: Singles  # 1 / the row's length when it was learned


class Pending(NamedTuple):
    """A lesson under way. `finish` gives the new panel, once all the steps have run."""

    fittings: dict[str, Fitting]
    finish: Callable[[], "Panel"]


@dataclass(frozen=True, eq=False)
class Panel:
    lexicon: Lexicon
    ledgers: Mapping[str, Ledger]  # by recipe
    keys: Hashes  # of the remembered rows, oldest first
    lessons: Ids  # in which each came
    next_lesson: int

    @classmethod
    def empty(cls, space: FeatureSpace, recipes: Collection[str], questions: Questions) -> "Panel":
        counts_labels = any(RECIPES[name].counts_labels for name in recipes)
        lexicon = Lexicon.empty(space, questions.targets if counts_labels else None)
        ledgers = {}
        for name in recipes:
            none = Sparse.empty(*RECIPES[name].shape(lexicon, questions))
            ledgers[name] = Ledger(none, np.zeros(questions.targets), none, np.empty(0, np.float32))
        return cls(lexicon, ledgers, np.empty(0, np.uint64), np.empty(0, np.int32), 0)

    @property
    def space(self) -> FeatureSpace:
        return self.lexicon.space

    def name_of(self, recipe: str) -> str:
        if self.space.column is None:
            return recipe
        return f"{recipe}{'' if recipe == FieldOdds.name else ' on'} {self.space.column}"

    def keys_of(self, rows: Rows, shared: Hashes, threads: int) -> Hashes:
        """`shared` stands for each row's joined text and labels."""
        if self.space.column is None and self.space.tokenizer.is_usual:
            return shared
        texts = rows.inputs.column(self.space.column)
        return scramble(shared, 1) + self.space.tokenizer.token_hashes(texts, threads)

    def only(self, recipes: Collection[str]) -> "Panel":
        lexicon = self.lexicon
        if not any(RECIPES[name].counts_labels for name in recipes):
            lexicon = lexicon if lexicon.yes_holders is None else replace(lexicon, yes_holders=None)
        if not any(RECIPES[name].reads_bigrams for name in recipes):
            lexicon = lexicon.only_words()
        return replace(self, lexicon=lexicon, ledgers={n: self.ledgers[n] for n in recipes})

    def tokenised(self, rows: Rows, threads: int) -> tuple[Vocabulary, Encoded]:
        texts, longest = rows.inputs.column(self.space.column), self.space.vocabulary.longest
        return self.space.tokenizer.learn(texts, longest, threads)[:2]

    def taught(
        self,
        vocabulary: Vocabulary,
        encoded: Encoded,
        lesson: Lesson,
        room: Room | None,
        threads: int,
    ) -> Pending:
        """Sets up descent on the new rows alone. The earlier rows' duals stay as they are."""
        number, weights = self.next_lesson, lesson.answers.weights
        lexicon, former, batch = self.lexicon.widened(vocabulary, encoded, weights, number, room)
        by_feature = batch.by_feature
        lexicon = lexicon.counted(by_feature, lesson.answers, 1, threads)
        ledgers = self._moved(former, lexicon)

        def set_up(name: str) -> Fitting:
            earlier = (ledgers[name].sums, ledgers[name].bias) if number else None
            return RECIPES[name].fitting(lexicon, batch, lesson, earlier, threads)

        fittings = dict(zip(ledgers, map_on_threads(set_up, list(ledgers), threads), strict=True))
        kept = np.flatnonzero(weights)

        def entered(name: str) -> Ledger:
            old, duals, scale = ledgers[name], fittings[name].duals(), fittings[name].scale
            sets_bias = number == 0 and RECIPES[name].has_bias
            return Ledger(
                _added(old.sums, name, by_feature, duals.scaled(scale), threads),
                BIAS_GAIN * duals.column_sums()[: len(old.bias)] if sets_bias else old.bias,
                Sparse.stacked([old.duals, duals.take(kept)]),
                np.append(old.scale, scale[kept]),
            )

        def finish() -> Panel:
            return Panel(
                lexicon,
                {name: entered(name) for name in ledgers},
                np.append(self.keys, lesson.keys[kept]),
                np.append(self.lessons, np.full(len(kept), number, np.int32)),
                number + 1,
            )

        return Pending(fittings, finish)

    def forgotten(self, rows: Rows, keys: Hashes, answers: Memberships, threads: int) -> "Panel":
        no_labels = np.zeros(max(len(keys), len(self.keys)), np.int32)
        seen = SeenRows(self.keys, no_labels[: len(self.keys)])
        found = seen.match(keys, no_labels[: len(keys)])
        if (found < 0).any():
            row = int(rows.positions[(found < 0).argmax()])
            value = "" if self.space.column is None else f" with this {self.space.column!r}"
            raise InputError(
                f"Row {row + 1:,} was never learned{value}, or is older than the "
                f"{len(self.keys):,} rows that the model remembers. Nothing was forgotten."
            )
        encoded = self.space.encode(rows.inputs.column(self.space.column), threads)
        by_feature = self.lexicon.as_taught(encoded, self.lessons[found]).transposed()

        # The duals balance each other, so taking some away would wreck the weights. They stay.
        panel = replace(self, lexicon=self.lexicon.counted(by_feature, answers, -1, threads))
        panel = panel.remembering(np.delete(np.arange(len(self.keys)), found))
        return panel.selected(panel.lexicon.holders > 0)

    def selected(self, features: Mask, *, sort: bool = False) -> "Panel":
        lexicon, former = self.lexicon.selected(features, sort=sort)
        return replace(self, lexicon=lexicon, ledgers=self._moved(former, lexicon))

    def remembering(self, rows: Ints) -> "Panel":
        """Only these rows, in this order. The others still count, but can't be forgotten."""
        ledgers = {
            name: old._replace(duals=old.duals.take(rows), scale=old.scale[rows])
            for name, old in self.ledgers.items()
        }
        return replace(self, ledgers=ledgers, keys=self.keys[rows], lessons=self.lessons[rows])

    def _moved(self, former: Ints, lexicon: Lexicon) -> dict[str, Ledger]:
        def moved(name: str, sums: Sparse) -> Sparse:
            return sums.take(former if RECIPES[name].reads_bigrams else former[: lexicon.words])

        return {n: old._replace(sums=moved(n, old.sums)) for n, old in self.ledgers.items()}


def run_steps(fittings: Collection[Fitting], threads: int) -> Iterator[None]:
    """Yields as each step ends."""
    # The largest go first, so that the threads finish together.
    largest_first = sorted(fittings, key=lambda fitting: -fitting.bytes_of_step)
    steps = [(fitting, step) for fitting in largest_first for step in range(fitting.steps)]
    threads = min(threads, max(2, _BYTES_FOR_STEPS // max(1, largest_first[0].bytes_of_step)))
    return map_on_threads(lambda each: each[0].run(each[1]), steps, threads)


def _added(sums: Sparse, recipe: str, by_feature: Sparse, duals: Sparse, threads: int) -> Sparse:
    values = RECIPES[recipe].values(by_feature.part(0, len(sums)))
    return sums.plus(values.times(duals, threads), threads)
