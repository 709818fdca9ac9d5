"""The linear members as a stack sees them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from guileless.arrays import Hashes, Ids
from guileless.features.rows import Rows
from guileless.features.tokenizer import Tokenizer
from guileless.features.vocabulary import Vocabulary
from guileless.lazy import lazy
from guileless.limits import MAX_STREAM_CELLS, MAX_STREAM_FEATURES
from guileless.members.family import Member, Pass
from guileless.members.linear.blocks import BlockDescent, Fitted, svms_of
from guileless.members.linear.column import ALGORITHMS, ColumnMembers, run_steps
from guileless.members.linear.descent import Batch
from guileless.members.linear.lexicon import MaxFeatures
from guileless.members.linear.one_vs_rest import ClassCosts, Indicators, OneVsRest
from guileless.members.parts import Part
from guileless.members.settings import View


@dataclass(frozen=True, eq=False)
class LinearFamily:
    """The members on each column, which share their one-vs-rest problems and their costs."""

    kind: ClassVar[str] = "linear"

    problems: OneVsRest
    class_costs: ClassCosts
    columns: tuple[ColumnMembers, ...]
    tokenizer: Tokenizer  # of the joined text

    def __reduce__(self) -> tuple[Any, ...]:
        columns = tuple(members.sorted() for members in self.columns)
        return LinearFamily, (self.problems, self.class_costs, columns, self.tokenizer)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._places)

    @property
    def text_names(self) -> tuple[str, ...]:
        return tuple(
            name for name, (members, _) in self._places.items() if members.space.column is None
        )

    def member(self, name: str) -> Member:
        if name not in self._members:
            members, algorithm = self._places[name]
            coef = members.coefficients[algorithm]
            term = ALGORITHMS[algorithm].term(members.lexicon, coef, self.problems)
            term = replace(term, document_frequency=members.lexicon.document_frequency)
            bias = np.zeros(self.problems.classes + 1)
            bias[self.problems.target_classes] = coef.bias
            self._members[name] = Member([term], bias[:-1])
        return self._members[name]

    def only(self, names: Collection[str]) -> Self:
        chosen = [
            (members, [each for each in members.coefficients if members.name_of(each) in names])
            for members in self.columns
        ]
        return replace(
            self,
            columns=tuple(members.only(algorithms) for members, algorithms in chosen if algorithms),
        )

    def relabelled(self, new_label: Ids, classes: int) -> Self:
        return replace(self, problems=self.problems.relabelled(new_label, classes))

    def learned(self, read: Pass, threads: int) -> Self:
        family = self
        for rows in filter(len, (batch.with_weight() for batch in read())):
            family = family._updated(rows, threads)
        return family

    def forgotten(self, read: Pass, remaining: Vocabulary, threads: int) -> Self:
        columns = self.columns
        for rows in read():
            indicators = self.problems.indicators(rows)
            columns = tuple(
                each.forgotten(rows, indicators, remaining, threads) for each in columns
            )
        return replace(self, columns=columns)

    def refitted(self, parts: Sequence[Part], threads: int) -> Iterator[Self]:
        """The vocabulary, the idf and the ratios come from the counts, and then descent runs."""
        problems, costs, blocks_done = self.problems, self.class_costs, 0
        columns = [ColumnMembers.empty(c.space, c.coefficients, problems) for c in self.columns]
        for part in parts:
            for place, sample in enumerate(self.columns):
                space, cap = sample.space, _max_features(sample, problems.targets)
                view = View("binary", (1, space.vocabulary.longest), 1)
                counts, _ = part.counted(space.tokenizer, [view], space.column)
                columns[place] = columns[place].recounted(counts, problems, costs.unit, cap)
            fit = BlockDescent([each.lexicon for each in columns], problems, costs)
            svms, blocks_done = part.fitted(fit, Fitted(svms_of(columns), blocks_done))
            for (place, name), coef in svms.items():
                own = columns[place]
                columns[place] = replace(own, coefficients={**own.coefficients, name: coef})
            yield replace(self, columns=tuple(columns))

    def _updated(self, rows: Rows, threads: int) -> Self:
        indicators, c_scale = self.problems.indicators(rows), _update_c_scale(len(rows))
        shared = shared_keys(rows, indicators, self.tokenizer, threads)

        def fit(members: ColumnMembers) -> ColumnMembers:
            keys = members.keys_of(rows, shared, threads)
            batch = Batch(
                self.problems, indicators, self.class_costs, keys, c_scale=c_scale, is_update=True
            )
            pending = members.fit(*members.tokenised(rows, threads), batch, threads)
            list(run_steps(pending.fittings.values(), threads))
            return pending.finish()

        return replace(self, columns=tuple(map(fit, self.columns)))

    @lazy
    def _places(self) -> dict[str, tuple[ColumnMembers, str]]:
        return {
            members.name_of(algorithm): (members, algorithm)
            for members in self.columns
            for algorithm in members.coefficients
        }

    @lazy
    def _members(self) -> dict[str, Member]:
        return {}


def shared_keys(rows: Rows, indicators: Indicators, tokenizer: Tokenizer, threads: int) -> Hashes:
    return tokenizer.fingerprints(rows.texts, threads) ^ indicators.hashes()


def _update_c_scale(rows: int) -> float:
    """A few rows are corrections, and have to stick. Many are just more data."""
    return 3 + 100 / rows**2


def _max_features(sample: ColumnMembers, targets: int) -> MaxFeatures:
    most_words, most_features = MAX_STREAM_FEATURES
    features = min(most_features, MAX_STREAM_CELLS // targets)
    words = min(most_words, features // 2)
    return MaxFeatures(max(words, sample.lexicon.words), max(features, len(sample.lexicon)))
