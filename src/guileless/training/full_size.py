"""Score held-out rows with members that have seen the rest of a large file.

Weights and thresholds that suit a sample's scores don't suit those of fifty times the rows: more
words are known, and the evidence is surer.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guileless.arrays import Ints, Singles, in_runs
from guileless.features.rows import Inputs, Rows
from guileless.model.model import Model
from guileless.model.stack import Share, Stack
from guileless.predict.predictor import Predictor
from guileless.tuning.grids import Candidate
from guileless.tuning.held_out import HeldOut, centred
from guileless.tuning.sweep import sweep
from guileless.tuning.validation import cross_fitting


class Apart(NamedTuple):
    model: Model  # of the whole file but these rows, and those that go with them
    rows: Rows
    among: Ints  # their places among those that tuning held out


def rescore(apart: Apart, first: HeldOut, threads: int) -> HeldOut:
    """Those of the held-out rows that are apart, with Naive Bayes' evidence at full size."""
    model, rows, among = apart
    shares = model.stack.shares
    blend = [share.settings for share in shares] if len(shares) > 1 else []
    size, classes = len(rows), len(model.classes)
    fold, units = np.unique(first.fold[among], return_inverse=True)[1], first.units[among]
    units = np.unique(units, return_inverse=True)[1]
    held = replace(
        first,
        truth=rows.labels,
        fold=fold,
        units=units,
        cross_fitting=cross_fitting(first.scheme, among, fold, units),
        weights=rows.weights,
        words=first.words[among],
        known_words=np.empty(size),
        winner_evidence=np.empty((size, classes), first.winner_evidence.dtype),
        winner_bias=np.empty((fold.max() + 1, classes)),
        class_weight=np.tile(model.counts.class_weight, (fold.max() + 1, 1)),
        blend=blend,
        blend_evidence=np.empty((len(blend), size, classes), np.float32),
    )
    _fill_evidence(held, model, rows, threads)
    return held


def _fill_evidence(held: HeldOut, model: Model, rows: Rows, threads: int) -> None:
    counts = model.counts
    encoded = model.tokenizer.encode(rows.texts, counts.vocabulary, threads)
    candidates = [Candidate({}, settings) for settings in [*held.blend, held.winner]]
    for run in in_runs(len(rows), counts.classes):
        for scored in sweep(counts, model.classes, encoded, np.arange(len(rows))[run], candidates):
            if scored.candidate < len(held.blend):
                held.blend_evidence[scored.candidate, run] = centred(scored)
            else:
                held.winner_evidence[run], held.winner_bias[:] = centred(scored), scored.bias
                held.known_words[run] = scored.known_words


def member_scores(apart: Apart, threads: int) -> dict[str, Singles]:
    """Of each member beside Naive Bayes."""
    model = apart.model
    # A stack needs a share of Naive Bayes. Words alone are the cheapest to pack.
    words = replace(model.settings, ngram_range=(1, 1), min_df=1, weighting="binary")
    even, none = replace(words, prior="uniform"), np.zeros(len(model.classes))
    silent = Stack((Share(words, 0, 0),), even, none, head=model.stack.head)
    alone = {
        name: replace(model, stack=replace(silent, weights={name: 1}), text_stack=None)
        for family in model.families
        for name in family.names
    }
    return {name: finite_logits(each, apart.rows.inputs, threads) for name, each in alone.items()}


def finite_logits(model: Model, inputs: Inputs, threads: int) -> Singles:
    logits = Predictor.of(model).logits(inputs, threads)
    return np.where(np.isfinite(logits), logits, 0).astype(np.float32)
