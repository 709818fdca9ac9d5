"""The whole of tuning: search, add what helps, and refit on every row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.errors import InputError
from guileless.members.settings import Settings, View
from guileless.model.fitting import count_corpus, usable
from guileless.model.model import Model
from guileless.model.record import Record
from guileless.tuning.additions import Additions, Aim, fit_additions
from guileless.tuning.dataset import LabelledRows, Progress, TrainingSet
from guileless.tuning.held_out import HeldOut, MemberScores, collect_held_out
from guileless.tuning.plan import Plan
from guileless.tuning.search import Search, search
from guileless.tuning.validation import (
    Validation,
    cross_fitting_parts,
    plan_validation,
    resampling_units,
)


@dataclass(frozen=True, eq=False)
class Tuned:
    plan: Plan
    aim: Aim
    data: TrainingSet
    validation: Validation
    search: Search
    units: Ints  # of the held-out rows, for resampling
    held: HeldOut
    additions: Additions
    model: Model

    def held_out_probabilities(self) -> Floats:
        """For every row: the mean over the folds that held it out, or NaN if none did."""
        rows, p = self.search.rows, np.exp(self.additions.log_p)
        times_held = np.bincount(rows, minlength=len(self.data.labels))[:, None]
        total = np.zeros((len(times_held), p.shape[1]))
        if times_held.max() > 1:
            np.add.at(total, rows, p / times_held[rows])
        else:
            total[rows] = p
        total[times_held[:, 0] == 0] = np.nan
        return total


def tune(
    rows: LabelledRows, plan: Plan, threads: int, progress: Progress, notify: Callable[[str], None]
) -> Tuned:
    aim = plan.aim(rows.classes)
    if len(rows.labels) >= 20 and len(rows.classes) > 0.9 * len(rows.labels):
        raise InputError(
            f"There are {len(rows.classes):,} different labels in {len(rows.labels):,} rows. "
            "Are the texts and the labels swapped?"
        )
    data = TrainingSet(rows, [each.settings for each in plan.candidates], threads, progress)
    validation = plan_validation(
        plan.cv, rows.labels, data.fingerprints, rows.groups, rows.times, plan.seed, notify
    )
    scores = sum(len(fold.test) for fold in validation.folds) * len(rows.classes)
    kept = MemberScores(plan.likely_members(scores), validation.folds, len(rows.classes))
    found = search(data, validation.folds, plan.candidates, plan.metric, watch=kept.offer)
    for notice in found.ranking.skipped():
        notify(notice)

    winner = found.ranking.winning_settings
    held = collect_held_out(
        data, validation.folds, winner, plan.members(found.ranking, scores), kept
    )
    groups = None if rows.groups is None else rows.groups[found.rows]
    times = None if rows.times is None else rows.times[found.rows]
    units = resampling_units(validation.scheme, data.fingerprints[found.rows], groups, times)
    progress("Calibrating", 0, 1)
    additions = fit_additions(held, cross_fitting_parts(found.rows, found.fold, units), aim)

    corpus, untuned = data.corpus(winner), winner.untuned().view
    keeps_baseline = plan.audit and winner.undersample_seed is None
    views = views_to_keep(winner, additions) + [untuned] * keeps_baseline
    model = Model(
        winner,
        rows.classes,
        count_corpus(corpus, winner, views),
        corpus.seen(),
        additions.stack,
        baseline_counts=corpus.count_all([untuned]) if plan.audit and not keeps_baseline else None,
        record=Record(plan.record(found.ranking)),
    )
    return Tuned(plan, aim, data, validation, found, units, held, additions, usable(model))


def views_to_keep(winner: Settings, additions: Additions) -> list[View]:
    return [winner.view, *additions.stack.views]
