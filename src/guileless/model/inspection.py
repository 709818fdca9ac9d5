"""A model's own tables in forms that people read, and each class's telling words.

The words are ranked by the z-score of their log odds ratio under an informative Dirichlet prior
(Monroe, Colaresi and Quinn, 2008, section 3.5.1), counting a word once in each row. A word needs
both a large ratio and many rows to lead.
"""

import unicodedata
from collections.abc import Iterator
from itertools import islice, pairwise
from string import ascii_letters
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.errors import InputError
from guileless.members.naive_bayes import naive_bayes_terms
from guileless.members.smoothing import class_bias, log_probabilities, penalty_constant
from guileless.members.table import KnownFeatures, Table
from guileless.members.terms import Formula
from guileless.model.model import Model
from guileless.schema import TellingWord

_PRIOR_SHARE = 0.1  # the prior is the whole corpus, at this weight
_LEAST_LIFT = 2  # below it, a word ranks high only for being everywhere
_SHORTLIST = 10  # for each word wanted, since many repeat another or aren't words


def _table(model: Model) -> Table:
    view = model.settings.view
    known = KnownFeatures(model.counts, view.ngram_range, view.min_df)
    return known.table(view, known.all_cells())


def penalty_k(model: Model) -> float | None:
    settings = model.settings
    is_penalty = settings.smoothing == "penalty"
    return penalty_constant(_table(model), settings) if is_penalty else None


def sorted_features(model: Model) -> tuple[list[str], Ints]:
    """The known features' names in alphabetical order, and their ids."""
    view = model.settings.view
    features = np.flatnonzero(KnownFeatures(model.counts, view.ngram_range, view.min_df).mask)
    names = model.counts.vocabulary.names(features)
    order = sorted(range(len(names)), key=names.__getitem__)
    return [names[i] for i in order], features[order]


def dense_log_probabilities(model: Model) -> Floats:
    """log P(w | c) as [class, feature], in the order of `sorted_features`."""
    table = _table(model)
    log_p = log_probabilities(table, model.settings)
    dense = np.zeros((len(model.classes), table.cells.size))
    dense[table.cells.label, table.cells.feature] = log_p.per_cell
    dense += log_p.per_class[:, None]
    if log_p.per_feature is not None:
        dense += log_p.per_feature()
    return dense[:, sorted_features(model)[1]]


def joint_formula(model: Model) -> Formula:
    """An uncalibrated model's, with the term that predictions leave out."""
    terms, known = naive_bayes_terms(model.counts, model.naive_bayes.blend, whole=True)
    return Formula(terms, class_bias(model.counts, model.classes, model.settings), known)


def ratio_table(model: Model) -> dict[str, Any]:
    """N_cw and N_cw / N_c for every pair that occurs, by word and then by class."""
    if model.is_multilabel:
        raise InputError(
            "The ratio table is for classes that exclude each other, and this model gives several "
            "labels a row. explain with no text lists each label's telling words."
        )
    table = _table(model).balanced(model.settings.balance)
    names, features = sorted_features(model)
    # Arrow and files can't hold a lone surrogate.
    names = [name.encode("utf-8", "backslashreplace").decode() for name in names]
    place = np.zeros(table.cells.size, np.int64)
    place[features] = np.arange(len(features))
    cell_place = place[table.cells.feature]
    order = np.argsort(cell_place, kind="stable")
    documents = model.counts.documents[table.cells.source]
    return {
        "word": [names[i] for i in cell_place[order].tolist()],
        "label": model.classes[table.cells.label[order]].tolist(),
        "documents": documents[order].astype(np.int64),
        "count": table.count[order],
        "ratio": table.ratio[order],
    }


def log_odds_z(own: Floats, others: Floats, own_total: Floats, others_total: Floats) -> Floats:
    prior = _PRIOR_SHARE * (own + others)
    prior_total = _PRIOR_SHARE * (own_total + others_total)

    def log_odds(count: Floats, total: Floats) -> Floats:
        # The floor is for a vocabulary of one word.
        return np.log((count + prior) / np.maximum(total + prior_total - count - prior, 1e-9))

    difference = log_odds(own, own_total) - log_odds(others, others_total)
    return difference / np.sqrt(1 / (own + prior) + 1 / (others + prior))


def telling_words(model: Model, per_class: int) -> list[list[TellingWord]]:
    counts, view = model.counts, model.settings.view
    known = KnownFeatures(counts, (view.ngram_range[0], counts.vocabulary.longest), view.min_df)
    cells = known.all_cells()
    own = counts.documents[cells.source].astype(float)
    # With several labels a row, the last class is every row, and the others overlap.
    apart = own * (cells.label == counts.classes - 1) if model.is_multilabel else own
    others = np.bincount(cells.feature, apart)[cells.feature] - own
    # Comparing shares of a class's words, not of its rows, allows for longer texts in some classes.
    own_total = np.bincount(cells.label, own)[cells.label]
    others_total = np.maximum(apart.sum() - own_total, 1)
    lift = own / (others + 1) * others_total / own_total

    is_common = own >= min(2, own.max(initial=0))
    eligible = np.flatnonzero(is_common & (own * others_total > others * own_total))
    z = np.zeros(len(own))
    z[eligible] = log_odds_z(
        *(np.asarray(each[eligible], float) for each in (own, others, own_total, others_total))
    )
    ranked = eligible[np.lexsort((-z[eligible], cells.label[eligible]))]
    edges = np.searchsorted(cells.label[ranked], np.arange(len(model.classes) + 1))
    # Names settle ties, since ids depend on the order of the rows and change in a saved file.
    shortlists = [
        its[z[its] >= z[its[: _SHORTLIST * per_class]].min(initial=np.inf)]
        for its in (ranked[start:stop] for start, stop in pairwise(edges))
    ]
    names = iter(counts.vocabulary.names(cells.feature[np.concatenate(shortlists)]))

    def in_order(its: Ints) -> Iterator[tuple[int, str]]:
        """Dull words come last. Few are ever looked at, which takes time."""
        named = zip((-z[its]).tolist(), its.tolist(), names, strict=False)
        dull = []
        for _, cell, name in sorted(named, key=lambda each: (each[0], each[2].count(" "), each[2])):
            if lift[cell] >= _LEAST_LIFT and _is_readable(name):
                yield cell, name
            else:
                dull.append((cell, name))
        yield from dull

    return [
        [
            TellingWord(
                word=name, rows=int(own[cell]), other_rows=int(others[cell]), lift=float(lift[cell])
            )
            for cell, name in islice(_without_repeats(in_order(its)), per_class)
        ]
        for its in shortlists
    ]


def _is_readable(name: str) -> bool:
    """Not punctuation, a number, a code or the t of "don't". Currency signs and emoji will do."""
    if any(len(token) == 1 and token in ascii_letters for token in name.split(" ")):
        return False
    kinds = set(map(unicodedata.category, name.replace(" ", "")))
    return all(kind[0] in "LM" or kind in ("Sc", "So") for kind in kinds)


def _without_repeats(named: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    used: set[str] = set()
    for cell, name in named:
        if used.isdisjoint(name.split(" ")):
            used.update(name.split(" "))
            yield cell, name
