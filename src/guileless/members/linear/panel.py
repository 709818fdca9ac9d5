"""The members that read one space."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from guileless.arrays import Hashes, Ints, Mask
from guileless.features.encoded import Encoded
from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.features.spaces import FeatureSpace, WordSpace
from guileless.features.sparse import Sparse
from guileless.features.vocabulary import Vocabulary
from guileless.members.linear.descent import BIAS_GAIN, Fitting, Lesson
from guileless.members.linear.lexicon import Lexicon, Room
from guileless.members.linear.odds import FieldOdds
from guileless.members.linear.recipes import CharacterSvm, Ledger, NbSvm, Recipe, WordSvm
from guileless.members.linear.targets import Memberships, Questions
from guileless.threads import map_on_threads

RECIPES: Mapping[str, Recipe] = {
    recipe.name: recipe for recipe in (WordSvm(), CharacterSvm(), NbSvm(), FieldOdds())
}
_BYTES_FOR_STEPS = 1 << 29  # what the threads may use at once


class Pending(NamedTuple):
    """A lesson under way. `finish` gives the new panel, once all the steps have run."""

    fittings: dict[str, Fitting]
    finish: Callable[[], "Panel"]


@dataclass(frozen=True, eq=False)
class Panel:
    lexicon: Lexicon
    ledgers: Mapping[str, Ledger]  # by recipe

    @classmethod
    def empty(cls, space: FeatureSpace, recipes: Collection[str], questions: Questions) -> "Panel":
        counts_labels = any(RECIPES[name].counts_labels for name in recipes)
        lexicon = Lexicon.empty(space, questions.targets if counts_labels else None)
        ledgers = {}
        for name in recipes:
            none = Sparse.empty(*RECIPES[name].shape(lexicon, questions))
            ledgers[name] = Ledger(none, np.zeros(questions.targets))
        return cls(lexicon, ledgers)

    @property
    def space(self) -> FeatureSpace:
        return self.lexicon.space

    def name_of(self, recipe: str) -> str:
        if self.space.column is None:
            return recipe
        return f"{recipe}{'' if recipe == FieldOdds.name else ' on'} {self.space.column}"

    def keys_of(self, rows: Rows, shared: Hashes, threads: int) -> Hashes:
        """What descent shuffles the rows by. `shared` stands for their joined text and labels."""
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
        is_first, weights = self.lexicon.rows == 0, lesson.answers.weights
        lexicon, former, batch = self.lexicon.widened(vocabulary, encoded, weights, room)
        by_feature = batch.by_feature
        lexicon = lexicon.counted(by_feature, lesson.answers, 1, threads)
        ledgers = self._moved(former, lexicon)

        def set_up(name: str) -> Fitting:
            earlier = None if is_first else ledgers[name]
            return RECIPES[name].fitting(lexicon, batch, lesson, earlier, threads)

        fittings = dict(zip(ledgers, map_on_threads(set_up, list(ledgers), threads), strict=True))

        def entered(name: str) -> Ledger:
            old, duals, scale = ledgers[name], fittings[name].duals(), fittings[name].scale
            sets_bias = is_first and RECIPES[name].has_bias
            return Ledger(
                _added(old.sums, name, by_feature, duals.scaled(scale), threads),
                BIAS_GAIN * duals.column_sums()[: len(old.bias)] if sets_bias else old.bias,
                old.inherited,
            )

        return Pending(fittings, lambda: Panel(lexicon, {name: entered(name) for name in ledgers}))

    def forgotten(
        self, rows: Rows, answers: Memberships, remaining: Vocabulary, threads: int
    ) -> "Panel":
        """Without the features that only these rows had. The other features' sums stay."""
        encoded = self.space.encode(rows.inputs.column(self.space.column), threads)
        lexicon = self.lexicon.without(encoded, answers, threads)
        keep, vocabulary = lexicon.holders > 0, self.space.vocabulary
        if isinstance(self.space, WordSpace) and self.space.column is not None:
            # The text may have been split among the columns in another way when it was learned.
            keep &= ~vocabulary.missing_from(remaining)
        keep = vocabulary.with_parts_among(keep)
        ledgers = {
            name: RECIPES[name].before_dropping(self.lexicon, ledger, keep, threads)
            for name, ledger in self.ledgers.items()
        }
        return Panel(lexicon, ledgers).selected(keep)

    def sorted(self) -> "Panel":
        """In order of first occurrence, its features would spell out the training text."""
        return self.selected(np.ones(len(self.lexicon), bool), sort=True)

    def selected(self, features: Mask, *, sort: bool = False) -> "Panel":
        lexicon, former = self.lexicon.selected(features, sort=sort)
        return replace(self, lexicon=lexicon, ledgers=self._moved(former, lexicon))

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
