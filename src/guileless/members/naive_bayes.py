"""Counts and weighted settings as terms of the formula."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from guileless.errors import InputError
from guileless.features.encoded import NgramRange
from guileless.features.spaces import WordSpace
from guileless.features.weighting import WEIGHTINGS
from guileless.members.counts import Counts
from guileless.members.settings import Settings, View
from guileless.members.smoothing import log_probabilities
from guileless.members.table import Cells, KnownFeatures, Table, no_features_message
from guileless.members.terms import CellWeights, KnownWords, Length, Term


def naive_bayes_terms(
    counts: Counts, shares: Sequence[tuple[Settings, float, float]], *, whole: bool = False
) -> tuple[list[Term], KnownWords]:
    """A share is (settings, weight, power). Those with one view and power add into one term.

    Only with `whole` do the terms keep the part of log P(w | c) that every class has alike.
    """
    first = shares[0][0]
    space = WordSpace(None, first.tokens, counts.vocabulary)
    uses_penalty = all(settings.smoothing == "penalty" for settings, _, _ in shares)
    teams: dict[tuple[View, float], list[tuple[Settings, float]]] = defaultdict(list)
    for settings, weight, power in shares:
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
    # The shares agree on their shortest n-grams and min_df, so any of them can count words.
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
