"""Naive Bayes as a member of the stack: its counts, and the blend of settings that reads them.

    score(c) = the sum over the blend's candidates of weight x evidence(c) / known_words ** power
    evidence(c) = the sum of x_w log P(w | c) over the text's words

With several labels a row, the evidence is that of the label against the rest. Counts add up, so
this is the one member that learns and forgets exactly.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from guileless.arrays import Floats, Ids, Ints
from guileless.errors import InputError
from guileless.features.encoded import NgramRange
from guileless.features.rows import Rows
from guileless.features.spaces import WordSpace
from guileless.features.vocabulary import Vocabulary
from guileless.features.weighting import WEIGHTINGS
from guileless.members.against_rest import against_rest_term
from guileless.members.corpus import count_batches, count_rows
from guileless.members.counts import Counts
from guileless.members.family import NAIVE_BAYES, Member, Pass
from guileless.members.parts import Part
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.members.smoothing import log_probabilities
from guileless.members.table import Cells, KnownFeatures, Table, no_features_message
from guileless.members.terms import CellWeights, KnownWords, Length, Term


class WeightedCandidate(NamedTuple):
    """One candidate's part in a blend."""

    settings: Settings
    weight: float = 1
    power: float = 0


Blend = tuple[WeightedCandidate, ...]  # With one candidate, it is a calibration.


def length_discount(known_words: Floats, power: float) -> Floats:
    """Words aren't independent, so a long text's evidence is worth less than its sum."""
    return np.maximum(known_words, 1) ** -power


@dataclass(frozen=True, eq=False)
class NaiveBayes:
    """The `Family` that every model has. Its one member is the blend."""

    kind: ClassVar[str] = "naive bayes"

    settings: Settings  # that won the search, or that were given
    blend: Blend
    counts: Counts
    seen: SeenRows  # the rows that were counted, so that only those can be subtracted
    against_rest: bool = False  # The counts then have one more class, which is every row.
    # Every row's counts, for the untuned baseline, where `counts` holds an undersample.
    baseline_counts: Counts | None = None
    described: Ints | None = None  # by class: the rows among the counts that only describe it

    @classmethod
    def of(cls, settings: Settings, counts: Counts, seen: SeenRows) -> "NaiveBayes":
        """These settings alone, uncalibrated."""
        return cls(settings, (WeightedCandidate(settings),), counts, seen)

    def __getstate__(self) -> dict[str, Any]:
        """In order of first occurrence, the features would spell out the training text."""
        baseline = self.baseline_counts and self.baseline_counts.tidied(sort=True)
        return vars(self) | {"counts": self.counts.tidied(sort=True), "baseline_counts": baseline}

    @property
    def names(self) -> tuple[str, ...]:
        return (NAIVE_BAYES,)

    @property
    def text_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def classes(self) -> int:
        return self.counts.classes - self.against_rest

    @property
    def rows(self) -> int:
        """The labelled ones."""
        class_rows = self.counts.class_rows
        counted = class_rows[-1] if self.against_rest else class_rows.sum()
        return max(0, int(counted - (0 if self.described is None else self.described.sum())))

    @property
    def class_rows(self) -> Ints:
        """The labelled ones, before any undersampling."""
        counted = (self.baseline_counts or self.counts).class_rows[: self.classes]
        return counted if self.described is None else (counted - self.described).clip(0)

    @property
    def views(self) -> set[View]:
        """Every way in which it counts words."""
        return {self.settings.view, *self.counts.sums, *(each.settings.view for each in self.blend)}

    def member(self, name: str) -> Member:
        if self.against_rest:
            ((settings, weight, power),) = self.blend
            term, known = against_rest_term(self.counts, settings)
            terms = [replace(term, weight=weight, power=power)]
        else:
            terms, known = naive_bayes_terms(self.counts, self.blend)
        return Member(terms, np.zeros(self.classes), known=known)

    def only(self, names: Collection[str]) -> Self:
        return self

    def with_settings(self, change: Callable[[Settings], Settings]) -> Self:
        """With this change made to its own settings, and to those in its blend."""
        blend = tuple(each._replace(settings=change(each.settings)) for each in self.blend)
        return replace(self, settings=change(self.settings), blend=blend)

    def relabelled(self, new_label: Ids, classes: int) -> Self:
        """Classes that meet add up their counts."""
        if self.described is not None:
            described = self.described @ (new_label[:, None] == np.arange(classes))
            moved = replace(self, described=None).relabelled(new_label, classes)
            return replace(moved, described=described)
        if self.against_rest:
            counts = self.counts.relabelled(np.append(new_label, np.int32(classes)), classes + 1)
            return replace(self, counts=counts, seen=self.seen.recoded(new_label, classes))
        return replace(
            self,
            counts=self.counts.relabelled(new_label, classes),
            seen=self.seen.relabelled(new_label, classes),
            baseline_counts=self.baseline_counts
            and self.baseline_counts.relabelled(new_label, classes),
        )

    def learned(self, read: Pass, threads: int) -> Self:
        counts, seen = self._count(read(), threads)
        return replace(self, counts=self.counts.plus(counts), seen=self.seen.plus(seen))

    def forgotten(self, read: Pass, remaining: Vocabulary | None, threads: int) -> Self:
        """It is what finds the `remaining` words for the others. It leaves `seen` as it is."""
        counts = self.counts.plus(self._count(read(), threads)[0], -1)
        alive = counts.per_feature(counts.documents, len(counts.vocabulary)) > 0
        if not counts.is_possible() or (counts.vocabulary.with_parts_among(alive) != alive).any():
            raise InputError(
                "The model doesn't hold all the counts of these rows, as when rare words were "
                "pruned. Nothing was forgotten."
            )
        return replace(self, counts=counts.tidied())

    def refitted(self, parts: Sequence[Part], threads: int) -> Iterator[Self]:
        """Settings whose counts don't add up need all the rows in memory at once."""
        for stop, part in enumerate(parts, 1):
            baseline, untuned = None, self.settings.untuned()
            if self.settings.why_not_additive():
                rows = Rows.joined([batch for each in parts[:stop] for batch in each.batches()])
                counts, seen = self._count(iter([rows]), threads)
                if self.baseline_counts is not None:
                    baseline = count_rows(untuned, {untuned.view}, rows, threads)[0]
            else:
                counts, seen = part.counted(self.settings.tokens, self.views)
            yield replace(self, counts=counts, seen=seen, baseline_counts=baseline)

    def _count(self, batches: Iterator[Rows], threads: int) -> tuple[Counts, SeenRows]:
        count = partial(count_rows, self.settings, self.views, class_codes=self.seen.class_codes)
        seen = SeenRows.none()

        def remember(_: Rows, later: SeenRows) -> None:
            nonlocal seen
            seen = seen.plus(later)

        counts = count_batches(count, batches, threads, remember)
        return counts, seen


def naive_bayes_terms(
    counts: Counts, blend: Blend, *, whole: bool = False
) -> tuple[list[Term], KnownWords]:
    """Candidates with one view and power add into one term.

    Only with `whole` do the terms keep the part of log P(w | c) that every class has alike.
    """
    first = blend[0][0]
    space = WordSpace(None, first.tokens, counts.vocabulary)
    uses_penalty = all(settings.smoothing == "penalty" for settings, _, _ in blend)
    teams: dict[tuple[View, float], list[tuple[Settings, float]]] = defaultdict(list)
    for settings, weight, power in blend:
        teams[settings.view, power].append((settings, weight))

    vocabularies: dict[tuple[NgramRange, float], tuple[KnownFeatures, Cells]] = {}
    terms = []
    for (view, power), team in teams.items():
        key = view.ngram_range, view.min_df
        if key not in vocabularies:
            known = KnownFeatures(counts, *key)
            vocabularies[key] = known, known.all_cells()
        known, cells = vocabularies[key]
        if known.size:
            term = _term(space, view, known.table(view, cells), team, whole)
            terms.append(
                replace(
                    term,
                    power=power,
                    uses_penalty=uses_penalty,
                    document_frequency=known.document_frequency,
                )
            )
    if not terms:
        raise InputError(no_features_message(first))
    # The candidates agree on their shortest n-grams and min_df, so any of them can count words.
    mask = vocabularies[first.ngram_range, first.min_df][0].mask
    return terms, KnownWords(space, first.ngram_range[0], mask)


def _term(
    space: WordSpace, view: View, table: Table, team: list[tuple[Settings, float]], whole: bool
) -> Term:
    per_class, per_cell = np.zeros(len(table.class_total)), np.zeros(len(table.count))
    per_feature = None
    for settings, weight in team:
        log_p = log_probabilities(table, settings)
        per_class += weight * log_p.per_class
        per_cell += np.multiply(log_p.per_cell, weight, out=log_p.per_cell)
        if whole and log_p.per_feature is not None:
            per_feature = weight * log_p.per_feature() + (0 if per_feature is None else per_feature)
    weighting, length = WEIGHTINGS[view.weighting], None
    if weighting.unit_length == "all":
        length = Length(None, 1)
    elif weighting.unit_length == "known":
        length = Length(None if table.factor is None else table.factor**2, 0)
    cells = CellWeights(table.cells.start, table.cells.label, per_cell)
    return Term(
        space,
        view.ngram_range,
        weighting.value,
        cells,
        table.factor,
        per_class,
        per_feature,
        length,
    )
