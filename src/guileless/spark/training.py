"""The passes in order, from a DataFrame to a model with its report."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
from pyspark.sql import DataFrame

from guileless.errors import InputError
from guileless.model.classifier import Model
from guileless.model.fitting import usable
from guileless.model.settings import Settings
from guileless.spark import passes
from guileless.spark.counting import Budget, count
from guileless.spark.folds import dealt_folds, no_folds, plan_folds
from guileless.spark.reporting import sample_report
from guileless.spark.rows import Rows, survey
from guileless.spark.sample import collect_sample, sample_size
from guileless.spark.scoring import rank, score_folds
from guileless.spark.sweeping import FoldModels
from guileless.tuning.additions import fit_additions
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Tallies, score
from guileless.tuning.plan import Plan
from guileless.tuning.tuner import views_to_keep
from guileless.tuning.validation import cross_fitting_parts

Notify = Callable[[str], None]


def fit_fixed(frame: DataFrame, settings: Settings, budget: Budget, notify: Notify) -> Model:
    rows = survey(frame, 1, settings.random_state, notify)
    tables, seen = count(rows, no_folds(), [settings], budget)
    return usable(Model(settings, rows.classes, tables[settings.tokens].whole(), seen))


def tune(frame: DataFrame, plan: Plan, budget: Budget, notices: list[str]) -> Model:
    rows = survey(frame, len(plan.candidates), plan.seed, notices.append)
    aim = plan.aim(rows.classes)
    folds = plan_folds(rows, plan.cv, plan.seed, notices.append)
    settings = [candidate.settings for candidate in plan.candidates]
    # The untuned baseline of `evaluate` needs every word, so a pruned model goes without.
    keeps_baseline = budget.min_df == 1
    baselines = [each.untuned() for each in settings] * keeps_baseline
    tables, seen = count(rows, folds, settings + baselines, budget)

    with passes.shared(frame, FoldModels(folds, tables)) as models:
        results = score_folds(rows, models, plan.candidates)
        ranking = rank(results, plan.candidates, plan.metric)
        members = plan.members(ranking, max(1, sample_size(results)) * len(rows.classes))
        sample = collect_sample(rows, models, results, ranking, members)
    notices += ranking.skipped()
    found, winner = sample.search, ranking.winning_settings
    if rows.is_sampled:
        notices.append(
            f"Calibration, the forecast and the out-of-fold figures rest on a sample of "
            f"{len(found.rows):,} held-out rows. The candidates' scores rest on all of them."
        )
    parts = cross_fitting_parts(found.rows, found.fold, sample.units)
    additions = fit_additions(sample.held, parts, aim)

    views = views_to_keep(winner, additions) + [winner.untuned().view] * keeps_baseline
    counts = tables[winner.tokens].whole().for_views(views)
    model = Model(winner, rows.classes, counts, seen, additions.calibration, additions.log_factors)
    model = usable(replace(model, search=plan.record(ranking)))
    report = sample_report(model, tables, sample, additions, folds.scheme, plan.seed, notices)
    if folds.scheme == "time" and "group" in frame.columns:
        unseen = _score_with_groups_apart(rows, winner, plan, budget)
        if unseen is not None:
            report["forecast"]["unseen_groups"] = unseen
            report["forecast"]["speaks_for"] += ", from known and new groups alike"
    return replace(model, report=cast(dict[str, Any], report))


def _score_with_groups_apart(
    rows: Rows, winner: Settings, plan: Plan, budget: Budget
) -> float | None:
    try:
        folds = dealt_folds(rows, plan.cv, plan.seed, lambda notice: None)
    except InputError:  # there is only one group
        return None
    tables, _ = count(rows, folds, [winner], budget)
    with passes.shared(rows.frame, FoldModels(folds, tables)) as models:
        tallies = [each.tallies[0] for each in score_folds(rows, models, [Candidate({}, winner)])]
    if not all(each.any() for each in tallies):
        return None
    return float(score(plan.metric, Tallies(*np.sum(tallies, 0))))
