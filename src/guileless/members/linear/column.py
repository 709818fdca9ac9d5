"""The linear members that read one column, and so share its vocabulary and counts."""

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
from guileless.members.counts import Counts
from guileless.members.linear.algorithm import Algorithm, Coefficients
from guileless.members.linear.descent import BIAS_GAIN, Batch, Fitting
from guileless.members.linear.lexicon import Lexicon, MaxFeatures
from guileless.members.linear.odds import FieldOdds, field_sums
from guileless.members.linear.one_vs_rest import Indicators, OneVsRest
from guileless.members.linear.svm import CharacterSvm, NbSvm, WordSvm
from guileless.work import map_on_threads

ALGORITHMS: Mapping[str, Algorithm] = {
    algorithm.name: algorithm for algorithm in (WordSvm(), CharacterSvm(), NbSvm(), FieldOdds())
}
_BYTES_FOR_STEPS = 1 << 29  # what the threads may use at once


class PendingFit(NamedTuple):
    """A fit under way. `finish` gives the fitted members, once all the steps have run."""

    fittings: dict[str, Fitting]
    finish: Callable[[], "ColumnMembers"]


@dataclass(frozen=True, eq=False)
class ColumnMembers:
    """A column's lexicon, and the coefficients of each member that reads it."""

    lexicon: Lexicon
    coefficients: Mapping[str, Coefficients]  # by the name of their algorithm

    @classmethod
    def empty(
        cls, space: FeatureSpace, algorithms: Collection[str], problems: OneVsRest
    ) -> "ColumnMembers":
        counts_labels = any(ALGORITHMS[name].counts_labels for name in algorithms)
        lexicon = Lexicon.empty(space, problems.targets if counts_labels else None)
        coefficients = {}
        for name in algorithms:
            none = Sparse.empty(*ALGORITHMS[name].shape(lexicon, problems))
            coefficients[name] = Coefficients(none, np.zeros(problems.targets))
        return cls(lexicon, coefficients)

    @property
    def space(self) -> FeatureSpace:
        return self.lexicon.space

    def name_of(self, algorithm: str) -> str:
        if self.space.column is None:
            return algorithm
        return f"{algorithm}{'' if algorithm == FieldOdds.name else ' on'} {self.space.column}"

    def keys_of(self, rows: Rows, shared: Hashes, threads: int) -> Hashes:
        """What descent shuffles the rows by. `shared` stands for their joined text and labels."""
        if self.space.column is None and self.space.tokenizer.is_usual:
            return shared
        texts = rows.inputs.column(self.space.column)
        return scramble(shared, 1) + self.space.tokenizer.token_hashes(texts, threads)

    def only(self, algorithms: Collection[str]) -> "ColumnMembers":
        lexicon = self.lexicon
        if not any(ALGORITHMS[name].counts_labels for name in algorithms):
            lexicon = (
                lexicon if lexicon.yes_frequency is None else replace(lexicon, yes_frequency=None)
            )
        if not any(ALGORITHMS[name].reads_bigrams for name in algorithms):
            lexicon = lexicon.only_words()
        return replace(
            self, lexicon=lexicon, coefficients={n: self.coefficients[n] for n in algorithms}
        )

    def tokenised(self, rows: Rows, threads: int) -> tuple[Vocabulary, Encoded]:
        texts, longest = rows.inputs.column(self.space.column), self.space.vocabulary.longest
        return self.space.tokenizer.learn(texts, longest, threads)[:2]

    def fit(
        self,
        vocabulary: Vocabulary,
        encoded: Encoded,
        batch: Batch,
        threads: int,
    ) -> PendingFit:
        """Sets up descent on the new rows alone, and leaves the earlier rows' duals as they are.

        `vocabulary` and `encoded` are the new rows' own.
        """
        is_first, weights = self.lexicon.rows == 0, batch.indicators.weights
        lexicon, former, vectorised = self.lexicon.widened(vocabulary, encoded, weights)
        by_feature = vectorised.by_feature
        lexicon = lexicon.counted(by_feature, batch.indicators, 1, threads)
        coefficients = self._moved(former, lexicon)

        def set_up(name: str) -> Fitting:
            earlier = None if is_first else coefficients[name]
            return ALGORITHMS[name].fitting(lexicon, vectorised, batch, earlier, threads)

        fittings = dict(
            zip(coefficients, map_on_threads(set_up, list(coefficients), threads), strict=True)
        )

        def with_duals(name: str) -> Coefficients:
            old, duals, scale = coefficients[name], fittings[name].duals(), fittings[name].scale
            sets_bias = is_first and ALGORITHMS[name].has_bias
            return Coefficients(
                _added(old.sums, name, by_feature, duals.scaled(scale), threads),
                BIAS_GAIN * duals.column_sums()[: len(old.bias)] if sets_bias else old.bias,
                old.inherited,
            )

        return PendingFit(
            fittings,
            lambda: ColumnMembers(lexicon, {name: with_duals(name) for name in coefficients}),
        )

    def forgotten(
        self, rows: Rows, indicators: Indicators, remaining: Vocabulary, threads: int
    ) -> "ColumnMembers":
        """Without the features that only these rows had. The other features' sums stay."""
        encoded = self.space.encode(rows.inputs.column(self.space.column), threads)
        lexicon = self.lexicon.without(encoded, indicators, threads)
        keep, vocabulary = lexicon.document_frequency > 0, self.space.vocabulary
        if isinstance(self.space, WordSpace) and self.space.column is not None:
            # The text may have been split among the columns in another way when it was learned.
            keep &= ~vocabulary.missing_from(remaining)
        keep = vocabulary.with_parts_among(keep)
        coefficients = {
            name: ALGORITHMS[name].before_dropping(self.lexicon, coef, keep, threads)
            for name, coef in self.coefficients.items()
        }
        return ColumnMembers(lexicon, coefficients).selected(keep)

    def recounted(
        self, counts: Counts, problems: OneVsRest, unit: float, max_features: MaxFeatures
    ) -> "ColumnMembers":
        """With the lexicon of these counts. The SVMs keep their sums, and a field takes its own."""
        lexicon, counted = self.lexicon.of_counts(counts, problems, max_features)
        if FieldOdds.name in self.coefficients:
            sums = field_sums(counts, problems, unit).take(counted)
            return ColumnMembers(
                lexicon, {FieldOdds.name: Coefficients(sums, np.zeros(problems.targets))}
            )
        united, ours, theirs = lexicon.space.vocabulary.union(self.space.vocabulary)
        former = np.full(len(united), -1)
        former[theirs] = np.arange(len(theirs))
        return ColumnMembers(lexicon, self._moved(former[ours], lexicon))

    def sorted(self) -> "ColumnMembers":
        """In order of first occurrence, its features would spell out the training text."""
        return self.selected(np.ones(len(self.lexicon), bool), sort=True)

    def selected(self, features: Mask, *, sort: bool = False) -> "ColumnMembers":
        lexicon, former = self.lexicon.selected(features, sort=sort)
        return replace(self, lexicon=lexicon, coefficients=self._moved(former, lexicon))

    def _moved(self, former: Ints, lexicon: Lexicon) -> dict[str, Coefficients]:
        def moved(name: str, sums: Sparse) -> Sparse:
            return sums.take(former if ALGORITHMS[name].reads_bigrams else former[: lexicon.words])

        return {n: old._replace(sums=moved(n, old.sums)) for n, old in self.coefficients.items()}


def run_steps(fittings: Collection[Fitting], threads: int) -> Iterator[None]:
    """Yields as each step ends."""
    # The largest go first, so that the threads finish together.
    largest_first = sorted(fittings, key=lambda fitting: -fitting.bytes_of_step)
    steps = [(fitting, step) for fitting in largest_first for step in range(fitting.steps)]
    threads = min(threads, max(2, _BYTES_FOR_STEPS // max(1, largest_first[0].bytes_of_step)))
    return map_on_threads(lambda each: each[0].run(each[1]), steps, threads)


def _added(sums: Sparse, algorithm: str, by_feature: Sparse, duals: Sparse, threads: int) -> Sparse:
    values = ALGORITHMS[algorithm].values(by_feature.part(0, len(sums)))
    return sums.plus(values.times(duals, threads), threads)
