"""Counts and settings compiled into tables of weights, for prediction."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Labels
from guileless.errors import InputError
from guileless.model.calibration import Calibration, Member, length_discount
from guileless.model.counts import Counts
from guileless.model.documents import Documents, NgramRange
from guileless.model.scores import WeightedRows, WordWeights
from guileless.model.settings import Settings, View
from guileless.model.smoothing import class_bias, log_probabilities
from guileless.model.table import Cells, KnownFeatures, no_features_message
from guileless.model.weighting import WEIGHTINGS


@dataclass(frozen=True, eq=False)
class Term:
    """The members that share a view, added into one table."""

    view: View
    power: float
    cells: Cells
    factor: Floats
    weights: WordWeights
    shared: Floats | None  # per feature; the part of log P(w | c) that is alike for all classes

    def row_scale(self, entries: _core.Rows, max_count: int, threads: int) -> Floats | None:
        return WEIGHTINGS[self.view.weighting].row_scale(entries, max_count, self.factor, threads)

    def weigh(
        self, entries: _core.Rows, max_count: int, scale: Floats | None, threads: int
    ) -> WeightedRows:
        by_count = WEIGHTINGS[self.view.weighting].by_count(max_count)
        return WeightedRows(entries, by_count, scale, self.factor, threads)


class Scores(NamedTuple):
    logits: Floats  # [row, class]
    known_words: Floats


class Scorer:
    def __init__(
        self, counts: Counts, classes: Labels, settings: Settings, calibration: Calibration | None
    ) -> None:
        if calibration is None:
            members: tuple[Member, ...] = (Member(settings, 1, 0),)
            self.bias = class_bias(counts, classes, settings)
        else:
            members = calibration.members
            self.bias = class_bias(counts, classes, calibration.prior) + calibration.offsets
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

    def score(self, documents: Documents, threads: int, *, whole: bool = False) -> Scores:
        """With `whole`, the term that all classes share is included too."""
        known_words = self.known.count_in(documents, None, threads)
        logits = self.bias
        entries: dict[NgramRange, _core.Rows] = {}
        for term in self.terms:
            lengths = term.view.ngram_range
            if lengths not in entries:
                entries[lengths] = documents.entries(lengths)
            scale = term.row_scale(entries[lengths], documents.max_count, threads)
            rows = term.weigh(entries[lengths], documents.max_count, scale, threads)
            evidence = rows.evidence(term.cells, [term.weights])[0]
            if whole and term.shared is not None:
                evidence += rows.total(term.shared * term.factor)[:, None]
            if term.power:
                evidence *= length_discount(known_words, term.power)
            evidence += logits
            logits = evidence
        return Scores(logits, known_words)


def _compile(
    known: KnownFeatures, cells: Cells, view: View, power: float, team: list[Member]
) -> Term:
    table = known.table(view, cells)
    per_class, per_cell = np.zeros(len(table.class_total)), np.zeros(len(table.count))
    for member in team:
        log_p = log_probabilities(table, member.settings)
        weights = WordWeights.of(table, log_p)
        per_class += member.weight * weights.per_class
        per_cell += member.weight * weights.per_cell
    shared = log_p.per_feature if len(team) == 1 else None
    return Term(view, power, cells, table.factor, WordWeights(per_class, per_cell), shared)
