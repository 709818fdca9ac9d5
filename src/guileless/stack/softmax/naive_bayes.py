"""Naive Bayes' evidence on held-out rows, for the winner of the search and for the blend."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from guileless.arrays import Floats, in_runs
from guileless.features.rows import Rows
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.model.model import Model
from guileless.stack.held_out import HeldOut
from guileless.tuning.folds import Validation
from guileless.tuning.grids import Candidate
from guileless.tuning.sweep import Scored, sweep
from guileless.tuning.training_set import TrainingSet

_SCORES_IN_DOUBLE = 4_000_000  # rows x classes; more take half the memory each
_SCORES_TO_KEEP_WHOLE = 2_000_000  # candidates x rows x classes


def centred(scored: Scored) -> Floats:
    """Evidence less its row's mean, which no probability depends on; 0 for a class with no rows."""
    present = scored.class_weight > 0
    evidence = (
        scored.evidence - np.einsum("rc,c->r", scored.evidence, present / present.sum())[:, None]
    )
    evidence[:, ~present] = 0
    return evidence


class KeptScores:
    """Keeps the blend's evidence as sweeps pass by, and every candidate's if they are few."""

    def __init__(
        self, blend: list[Settings], folds: Sequence[Fold], classes: int, candidates: int = 0
    ) -> None:
        self.blend = blend
        self.edges = np.cumsum([0, *(len(fold.test) for fold in folds)])
        self.evidence = np.empty((len(blend), self.edges[-1], classes), np.float32)
        self.whole: dict[Settings, list[tuple[int, slice, Scored]]] = {}
        self._keeps_whole = 0 < candidates * self.edges[-1] * classes <= _SCORES_TO_KEEP_WHOLE
        self._filled: set[tuple[int, int, int]] = set()
        self._place = {each: place for place, each in enumerate(blend)}

    def offer(self, fold: int, run: slice, settings: Settings, scored: Scored) -> None:
        if self._keeps_whole and scored.unseen is None:
            self.whole.setdefault(settings, []).append((fold, run, scored))
        place = self._place.get(settings.without_prior)
        # Its twins under other priors have the same evidence.
        if place is not None and (place, fold, run.start) not in self._filled:
            self._filled.add((place, fold, run.start))
            self.evidence[place, self.edges[fold] : self.edges[fold + 1]][run] = centred(scored)


def collect_held_out(
    data: TrainingSet,
    validation: Validation,
    winner: Settings,
    blend: list[Settings],
    kept: KeptScores,
) -> HeldOut:
    """Score the folds again for the winner and the blend, unless the search kept them."""
    folds, classes = validation.folds, len(data.classes)
    missing, of_winner = [] if kept.blend == blend else blend, kept.whole.get(winner, [])
    if kept.blend != blend:
        kept = KeptScores(blend, folds, classes)
    edges = kept.edges
    precision = float if edges[-1] * classes <= _SCORES_IN_DOUBLE else np.float32
    held = HeldOut.unscored(data, validation, data.labels, winner, precision)
    held = replace(held, blend=blend, blend_evidence=kept.evidence)

    def store(fold: int, run: slice, candidate: int, scored: Scored) -> None:
        if candidate < len(missing):
            return kept.offer(fold, run, missing[candidate], scored)
        rows = slice(edges[fold], edges[fold + 1])
        held.winner_evidence[rows][run] = centred(scored)
        held.known_words[rows][run] = scored.known_words
        held.winner_bias[fold], held.class_weight[fold] = scored.bias, scored.class_weight

    for fold, run, scored in of_winner:
        store(fold, run, len(missing), scored)
    if unscored := missing if of_winner else [*missing, winner]:
        data.sweep_folds("Scoring the winner", folds, [Candidate({}, s) for s in unscored], store)
    return held


def scored_by(model: Model, rows: Rows, held: HeldOut, threads: int) -> HeldOut:
    """`held`, which is of these rows, with the evidence of the model's own counts."""
    counts, blended = model.counts, model.naive_bayes.blend
    blend = [each.settings for each in blended] if len(blended) > 1 else []
    evidence = np.empty((len(blend), len(rows), counts.classes), np.float32)
    held = replace(held, blend=blend, blend_evidence=evidence)
    encoded = model.tokenizer.encode(rows.texts, counts.vocabulary, threads)
    candidates = [Candidate({}, settings) for settings in [*blend, held.winner]]
    for run in in_runs(len(rows), counts.classes):
        for scored in sweep(counts, model.classes, encoded, np.arange(len(rows))[run], candidates):
            if scored.candidate < len(blend):
                held.blend_evidence[scored.candidate, run] = centred(scored)
            else:
                held.winner_evidence[run], held.winner_bias[:] = centred(scored), scored.bias
                held.known_words[run] = scored.known_words
    return held
