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
from guileless.tuning.grids import Candidate
from guileless.tuning.held_out import HeldOut, centred
from guileless.tuning.sweep import sweep
from guileless.tuning.validation import cross_fitting


class Apart(NamedTuple):
    model: Model  # of the whole file but these rows, and those that go with them
    rows: Rows
    among: Ints  # their places among those that tuning held out


class Rescored(NamedTuple):
    held: HeldOut
    others: dict[str, Singles]
    among: Ints  # its rows' places among those that tuning held out


def rescore(model: Model, rows: Rows, first: HeldOut, among: Ints, threads: int) -> Rescored:
    """`model` lacks `rows`, which are the held-out rows of `first` at the places `among`."""
    shares = model.naive_bayes.shares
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
    names = model.stack.weights if model.stack else ()
    return Rescored(held, {n: member_scores(n, model, rows.inputs, threads) for n in names}, among)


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


def member_scores(member: str, model: Model, inputs: Inputs, threads: int) -> Singles:
    assert model.others is not None
    silent, even = Share(model.settings, 0, 0), replace(model.settings, prior="uniform")
    none = np.zeros(len(model.classes))
    stack = Stack((silent,), even, none, {member: 1}, head=model.naive_bayes.head)
    alone = replace(model.others, stack=stack)
    logits = replace(model, others=alone).logits(inputs, threads)
    return np.where(np.isfinite(logits), logits, 0).astype(np.float32)
