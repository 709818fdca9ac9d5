"""Naive Bayes' evidence for each label against the rest, on held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from guileless.arrays import Floats, Mask, Singles
from guileless.features.label_sets import as_mask
from guileless.features.rows import Rows
from guileless.members.against_rest import prior_log_odds
from guileless.members.family import NAIVE_BAYES, Fold
from guileless.members.naive_bayes import length_discount
from guileless.members.settings import Settings
from guileless.model.model import Model
from guileless.predict.predictor import Predictor
from guileless.stack.held_out import HeldOut
from guileless.tuning.folds import Validation
from guileless.tuning.grids import Candidate
from guileless.tuning.training_set import TrainingSet
from guileless.work import map_on_threads

LENGTH_POWER = 0.5
# A label is tiny beside the rest, so additive smoothing takes every rare word as a sign of it.
_GRID = [
    {"weighting": "binary", "ngram_range": (1, longest), "smoothing": "interpolated", "mix": mix}
    for longest in (1, 2)
    for mix in (0.9, 0.97)
]
CANDIDATES = [Candidate(params, Settings.from_params(params)) for params in _GRID]


def held_out_under(
    data: TrainingSet, validation: Validation, tried: Sequence[Settings]
) -> list[HeldOut]:
    """The held-out rows once for each of these settings, with it as the winner.

    The evidence is already discounted for length, and the bias is each label's prior log odds.
    """
    matrix = data.against_rest

    def of_fold(fold: Fold) -> tuple[list[Singles], Floats, Floats]:
        train = data.to_train_on(fold.train)
        counts, tables = matrix.count([each.view for each in tried], train), []
        for settings in tried:
            evidence, known_words = matrix.evidence(counts, settings, fold.test)
            evidence *= length_discount(known_words, LENGTH_POWER)[:, None]
            tables.append(evidence.astype(np.float32))
        return tables, known_words, counts.class_weight[:-1]

    scored = map_on_threads(of_fold, validation.folds, data.threads)
    tables, known_words, class_weight = zip(*scored, strict=True)
    held = HeldOut.unscored(data, validation, as_mask(data.rows.targets), tried[0], np.float32)
    held.known_words[:], held.class_weight[:] = np.concatenate(known_words), class_weight
    held.winner_bias[:] = matrix.prior
    return [
        replace(held, winner=settings, winner_evidence=np.concatenate(of_folds))
        for settings, *of_folds in zip(tried, *tables, strict=True)
    ]


def scored_by(model: Model, rows: Rows, held: HeldOut, threads: int) -> HeldOut:
    """`held`, which is of these rows, with the evidence of the model's own counts."""
    alone = Predictor.of_member(model.classes, model.naive_bayes.member(NAIVE_BAYES))
    found = alone.answer(rows.inputs, threads, logits=True)
    held.winner_evidence[:] = np.asarray(found.logits) * (model.class_rows > 0)
    held.known_words[:] = found.known_words
    held.winner_bias[:] = prior_log_odds(model.counts, rows.is_asked.mean(0))
    return held


def untuned_answers(data: TrainingSet, folds: Sequence[Fold], held: HeldOut) -> Mask:
    """Plain Naive Bayes gives a label where it is likelier than not."""
    settings, given = held.winner.untuned(), []
    for fold, is_known in zip(folds, held.is_known, strict=True):
        counts = data.against_rest.count([settings.view], data.to_train_on(fold.train))
        evidence, _ = data.against_rest.evidence(counts, settings, fold.test)
        given.append((evidence + prior_log_odds(counts) > 0) & is_known)
    return np.concatenate(given)
