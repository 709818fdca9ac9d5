"""Counts and settings compiled into tables of weights, for prediction."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Labels
from guileless.errors import InputError
from guileless.features.encoded import Encoded, NgramRange
from guileless.features.weighting import WEIGHTINGS
from guileless.members.counts import Counts
from guileless.members.settings import Settings, View
from guileless.members.smoothing import class_bias, log_probabilities
from guileless.members.table import Cells, KnownFeatures, no_features_message
from guileless.model.stack import Share, Stack, length_discount


@dataclass(frozen=True, eq=False)
class Term:
    """The members that share a view, added into one table."""

    view: View
    power: float
    cells: Cells
    factor: Floats | None
    layout: _core.Layout
    weights: _core.Weights

    def row_scale(
        self, entries: _core.Entries, max_count: int, known_words: Floats | None, threads: int
    ) -> Floats | None:
        scale = WEIGHTINGS[self.view.weighting].row_scale(entries, max_count, self.factor, threads)
        if not self.power or known_words is None:
            return scale
        discount = length_discount(known_words, self.power)
        return discount if scale is None else scale * discount

    def add_to(
        self,
        logits: Floats,
        entries: _core.Entries,
        max_count: int,
        scale: Floats | None,
        threads: int,
    ) -> None:
        by_count = WEIGHTINGS[self.view.weighting].by_count(max_count)
        entries.add_scores(by_count, scale, self.layout, self.weights, logits, threads)


class Scorer:
    def __init__(self, counts: Counts, classes: Labels, settings: Settings, stack: Stack) -> None:
        members = stack.shares
        self.bias = class_bias(counts, classes, stack.prior)
        if stack.offsets is not None:
            self.bias += stack.offsets
        teams = defaultdict(list)
        for member in members:
            teams[member.settings.view, member.power].append(member)

        vocabularies: dict[tuple[NgramRange, float], tuple[KnownFeatures, Cells]] = {}
        self.terms = []
        for (view, power), team in teams.items():
            key = view.ngram_range, view.min_df
            if key not in vocabularies:
                known = KnownFeatures(counts, *key)
                vocabularies[key] = known, known.all_cells()
            if vocabularies[key][0].size:
                self.terms.append(_compile(*vocabularies[key], view, power, team))
        if not self.terms:
            raise InputError(no_features_message(settings))
        # The members agree on their shortest n-grams and min_df, so any of them can count words.
        self.known = next(iter(vocabularies.values()))[0]
        self.vocabulary = counts.vocabulary.up_to(max(t.view.ngram_range[1] for t in self.terms))

        self._discounts_length = any(term.power for term in self.terms)

    def logits(self, encoded: Encoded, threads: int) -> Floats:
        """[row, class], less a term that is the same for every class."""
        known_words = (
            self.known.count_in(encoded, None, threads) if self._discounts_length else None
        )
        logits = self.bias[None].repeat(encoded.size, 0)
        entries: dict[NgramRange, _core.Entries] = {}
        for term in self.terms:
            lengths = term.view.ngram_range
            if lengths not in entries:
                entries[lengths] = encoded.entries(lengths)
            scale = term.row_scale(entries[lengths], encoded.max_count, known_words, threads)
            term.add_to(logits, entries[lengths], encoded.max_count, scale, threads)
        return logits


def _compile(
    known: KnownFeatures, cells: Cells, view: View, power: float, team: list[Share]
) -> Term:
    table = known.table(view, cells)
    per_class, per_cell = np.zeros(len(table.class_total)), np.zeros(len(table.count))
    for member in team:
        log_p = log_probabilities(table, member.settings)
        per_class += member.weight * log_p.per_class
        per_cell += np.multiply(log_p.per_cell, member.weight, out=log_p.per_cell)
    # Without the cells' cached arrays, which prediction doesn't need.
    return Term(
        view, power, replace(cells), table.factor, table.layout, _core.Weights(per_class, per_cell)
    )
