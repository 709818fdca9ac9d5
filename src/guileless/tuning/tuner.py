"""The whole of tuning: search, add what helps, and refit on every row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints, Labels
from guileless.errors import InputError
from guileless.model.classifier import Model
from guileless.model.fitting import count_corpus, usable
from guileless.model.seen import SeenRows
from guileless.model.settings import Settings, View
from guileless.model.smoothing import given_prior
from guileless.tuning.additions import Additions, Aim, fit_additions
from guileless.tuning.dataset import LabelledRows, Progress, TrainingSet
from guileless.tuning.decision import FalsePositiveLimit
from guileless.tuning.grids import Candidate
from guileless.tuning.held_out import HeldOut, blend_members, collect_held_out
from guileless.tuning.metrics import check_metric
from guileless.tuning.search import Ranking, Search, search
from guileless.tuning.validation import (
    Validation,
    cross_fitting_parts,
    plan_validation,
    resampling_units,
)


@dataclass(frozen=True)
class Plan:
    """What the user asked for."""

    candidates: list[Candidate]
    cv: Any = 5  # a number of folds, or (train, test) index pairs
    metric: str = "f1_macro"
    calibrate: bool = True
    blend: bool = False
    audit: bool = True
    positive: Any = None
    max_false_positives: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_metric(self.metric)
        rate = self.max_false_positives
        if (self.positive is None) != (rate is None):
            raise InputError(
                "A false-positive limit needs both the positive label and the rate "
                "(positive and max_false_positives, or --positive and --max-false-positives)."
            )
        if rate is not None and not (isinstance(rate, Real) and 0 < rate < 1):
            raise InputError(f"The false-positive limit is a share between 0 and 1, got {rate!r}.")

    def aim(self, classes: Labels) -> Aim:
        """Also refuses classes that the plan doesn't fit."""
        labels = classes.tolist()
        if len(labels) < 2:
            found = f"every row has the label {labels[0]!r}" if labels else "there are no rows"
            raise InputError(f"Tuning needs at least two classes, but {found}.")
        settings = [candidate.settings for candidate in self.candidates]
        for each in settings:
            if not isinstance(each.prior, str):
                given_prior(each, classes)
        limit = None
        if self.max_false_positives is not None:
            if self.positive not in labels:
                listed = ", ".join(map(repr, labels[:20]))
                raise InputError(f"The positive label {self.positive!r} isn't one of {listed}.")
            limit = FalsePositiveLimit(labels.index(self.positive), self.max_false_positives)
        priors = {each.prior for each in settings}
        is_given = "empirical" not in priors or not all(isinstance(p, str) for p in priors)
        return Aim(self.metric, self.calibrate, is_given, limit)

    def members(self, ranking: Ranking, scores: int) -> list[Settings]:
        if not (self.blend and self.calibrate):
            return []
        usable = [ranking.candidates[i].settings for i in sorted(ranking.order)]
        return blend_members(ranking.winning_settings, usable, scores)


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
    data = TrainingSet(rows, [each.settings for each in plan.candidates], threads, progress)
    validation = plan_validation(
        plan.cv, rows.labels, data.fingerprints, rows.groups, rows.times, plan.seed, notify
    )
    found = search(data, validation.folds, plan.candidates, plan.metric)
    for notice in found.ranking.skipped():
        notify(notice)

    winner = found.ranking.winning_settings
    members = plan.members(found.ranking, len(found.rows) * len(rows.classes))
    held = collect_held_out(data, validation.folds, winner, members)
    groups, times = (
        None if each is None else each[found.rows] for each in (rows.groups, rows.times)
    )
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
        SeenRows.latest(data.fingerprints, rows.labels),
        additions.calibration,
        additions.log_factors,
        baseline_counts=corpus.count_all([untuned]) if plan.audit and not keeps_baseline else None,
        search=found.ranking.to_data(),
    )
    return Tuned(plan, aim, data, validation, found, units, held, additions, usable(model))


def views_to_keep(winner: Settings, additions: Additions) -> list[View]:
    members: Sequence[Any] = additions.calibration.members if additions.calibration else ()
    return [winner.view, *(member.settings.view for member in members)]
