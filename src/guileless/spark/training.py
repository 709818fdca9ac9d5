"""The passes in order, from a DataFrame to a model with its report."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from guileless.audit import comparisons
from guileless.errors import InputError
from guileless.members.settings import Settings
from guileless.model.fitting import usable
from guileless.model.model import Model
from guileless.spark import passes
from guileless.spark.counting import Budget, count
from guileless.spark.folds import dealt_folds, no_folds, plan_folds
from guileless.spark.reporting import sample_report
from guileless.spark.rows import Rows, survey
from guileless.spark.sample import collect_sample, sample_size
from guileless.spark.scoring import FoldResult, rank, score_folds
from guileless.spark.sweeping import FoldModels
from guileless.tuning.additions import fit_additions
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Tallies, score
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking
from guileless.tuning.tuner import views_to_keep
from guileless.tuning.validation import cross_fitting_parts

Notify = Callable[[str], None]
_LISTED_RATIOS = (1e-12, 1e-9, 1e-6, 1e-3, 0.01, 0.1, 0.3, 1.0)


def fit_fixed(frame: DataFrame, settings: Settings, budget: Budget, notify: Notify) -> Model:
    rows = survey(frame, 1, settings.random_state, notify)
    tables, seen = count(rows, no_folds(), [settings], budget)
    return usable(Model.of_counts(settings, rows.classes, tables[settings.tokens].whole(), seen))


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
        results, ranking = _search(rows, models, plan, notices.append)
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
    model = Model(winner, rows.classes, counts, seen, additions.stack)
    model = usable(model.noting(search=plan.record(ranking)))
    report = sample_report(model, tables, sample, additions, folds.scheme, plan.seed, notices)
    if folds.scheme == "time" and "group" in frame.columns:
        unseen = _score_with_groups_apart(rows, ranking, plan.seed, budget, notices.append)
        if unseen is not None:
            report["forecast"]["unseen_groups"] = unseen
            report["forecast"]["speaks_for"] += ", from known and new groups alike"
    return model.noting(report=report)


def _search(
    rows: Rows, models: Any, plan: Plan, notify: Notify
) -> tuple[list[FoldResult], Ranking]:
    candidates = plan.candidates
    try:
        results = score_folds(rows, models, candidates)
    except passes.OverLimit:
        # The default must work at any size. A user who wrote "auto" gets that or an error.
        if plan.grid != "default":
            raise
        notify(
            "There are too many rows to search every penalty ratio, so the default grid tried "
            f"{', '.join(f'{ratio:g}' for ratio in _LISTED_RATIOS)}."
        )
        listed = [c.at_ratio(r) for c in candidates if c.searches_ratio for r in _LISTED_RATIOS]
        candidates = [each for each in candidates if not each.searches_ratio] + listed
        results = score_folds(rows, models, candidates)
    return results, rank(results, candidates, plan.metric)


def _score_with_groups_apart(
    rows: Rows, ranking: Ranking, seed: int, budget: Budget, notify: Notify
) -> float | None:
    settings = comparisons.shortlist(ranking)
    candidates = [Candidate({}, each) for each in settings]
    try:
        folds = dealt_folds(rows, comparisons.FOLDS, seed, lambda notice: None)
        tables, _ = count(rows, folds, settings, budget)
        with passes.shared(rows.frame, FoldModels(folds, tables)) as models:
            results = score_folds(rows, models, candidates)
        winner = rank(results, candidates, ranking.metric).winner
    except InputError as error:  # such as a single group: no reason to lose the model
        notify(f"There is no score on unseen groups. {error}")
        return None
    pooled = np.sum([result.tallies[winner] for result in results], 0)
    return float(score(ranking.metric, Tallies(*pooled)))
