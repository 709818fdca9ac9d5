"""Naive Bayes on the same rows, validated or trained in other ways."""

import numpy as np

from guileless.arrays import Hashes
from guileless.audit.comparisons import FOLDS
from guileless.features.sampling import scramble
from guileless.members.against_rest import prior_log_odds
from guileless.members.family import Fold
from guileless.schema import LearningPoint
from guileless.tuning.folds import folds_of_parts, group_keys, neighbour_folds, stratified_parts
from guileless.tuning.several.tuned import TunedSets

_CURVE_SHARES = (0.25, 0.5)


def learning_curve(tuned: TunedSets) -> list[LearningPoint]:
    """On the same held-out rows, from ever more of each fold's training rows."""
    data, keys = tuned.data, tuned.data.fingerprints
    if tuned.held.scheme == "groups" and data.groups is not None:
        keys = group_keys(data.groups, keys)
    luck, scores = scramble(keys, tuned.plan.seed + 1) / 2.0**64, {}
    for share in (*_CURVE_SHARES, 1):
        folds = [Fold(train[luck[train] <= share], test) for train, test in tuned.folds]
        score = tuned.stacks.alone.score if share == 1 else tuned.winner_on(folds)
        if score is not None:
            scores[round(sum(len(train) for train, _ in folds) / len(folds))] = score
    return [LearningPoint(rows=rows, score=score) for rows, score in scores.items()]


def untuned_score(tuned: TunedSets) -> float:
    """Plain Naive Bayes for each label, which gives it where it is likelier than not."""
    settings, given = tuned.model.settings.untuned(), []
    for fold, is_taught in zip(tuned.folds, tuned.held.is_taught, strict=True):
        counts = tuned.matrix.count([settings.view], fold.train)
        evidence, _ = tuned.matrix.evidence(counts, settings, fold.test)
        given.append((evidence + prior_log_odds(counts) > 0) & is_taught)
    every_row = np.arange(len(tuned.held.rows))
    return tuned.held.score(tuned.ranking.metric, np.concatenate(given), every_row)


def winner_apart(tuned: TunedSets) -> float | None:
    """On unseen groups; None without groups."""
    if tuned.data.groups is None:
        return None
    if tuned.held.scheme == "groups":
        return tuned.stacks.alone.score
    return _keeping_together(tuned, group_keys(tuned.data.groups, tuned.data.fingerprints))


def winner_shuffled(tuned: TunedSets) -> float | None:
    return _keeping_together(tuned, tuned.data.fingerprints)


def winner_without_drift(tuned: TunedSets) -> float | None:
    """On folds of the forward ones' sizes, with the rows shuffled."""
    order = np.argsort(scramble(tuned.data.fingerprints, tuned.plan.seed), kind="stable")
    sizes = [(len(train), len(test)) for train, test in tuned.folds]
    return tuned.winner_on([Fold(order[:past], order[past : past + new]) for past, new in sizes])


def winner_on_neighbours(tuned: TunedSets) -> float | None:
    return tuned.winner_on(neighbour_folds(tuned.data.labels, FOLDS))


def _keeping_together(tuned: TunedSets, keys: Hashes) -> float | None:
    parts = stratified_parts(tuned.data.labels, keys, FOLDS, tuned.plan.seed)
    return tuned.winner_on(folds_of_parts(parts))
