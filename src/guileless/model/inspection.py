"""A model's own tables, in forms that people read."""

from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.errors import InputError
from guileless.members.naive_bayes import naive_bayes_terms
from guileless.members.smoothing import class_bias, log_probabilities, penalty_constant
from guileless.members.table import KnownFeatures, Table
from guileless.members.terms import Formula
from guileless.model.model import Model


def _table(model: Model) -> Table:
    view = model.settings.view
    known = KnownFeatures(model.counts, view.ngram_range, view.min_df)
    return known.table(view, known.all_cells())


def penalty_k(model: Model) -> float | None:
    settings = model.settings
    is_penalty = settings.smoothing == "penalty"
    return penalty_constant(_table(model), settings.penalty_ratio) if is_penalty else None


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
