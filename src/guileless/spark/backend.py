"""The pipeline's backend for a DataFrame: each of its questions is a pass on the cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from guileless.audit import comparisons
from guileless.errors import InputError
from guileless.members.counts import Counts
from guileless.members.family import Validated
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.model import Model
from guileless.spark import passes
from guileless.spark.counting import Budget, count
from guileless.spark.folds import Sample, dealt_folds, plan_folds
from guileless.spark.frame import Frame
from guileless.spark.held_out import collect_sample, rows_sampled
from guileless.spark.scoring import FoldResult, rank, score_folds
from guileless.spark.sweeping import FoldModels
from guileless.stack.held_out import HeldOut
from guileless.stack.softmax.head import SoftmaxHead
from guileless.tuning.grids import LISTED_RATIOS, Candidate, at_listed_ratios
from guileless.tuning.metrics import Tallies
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking, Search
from guileless.work import Notify


class SparkBackend:
    """A `Backend` that trains Naive Bayes alone, with one label a row."""

    head = SoftmaxHead()
    refits = descriptions = pool = None

    def __init__(self, rows: Frame, budget: Budget) -> None:
        self._rows, self._budget = rows, budget
        self.classes, self.class_rows = rows.classes, rows.class_rows

    def cross_validate(self, plan: Plan, notify: Notify) -> tuple[Search, HeldOut]:
        rows = self._rows
        for notice in rows.notices:
            notify(notice)
        self._sample = Sample.collect(rows)
        folds = plan_folds(rows, self._sample, plan.cv, plan.seed, notify)
        settings = [candidate.settings for candidate in plan.candidates]
        # The untuned baseline of `evaluate` needs every word, so a pruned model goes without.
        baselines = [each.untuned() for each in settings] * (self._budget.min_df == 1)
        self._tables, self._seen = count(rows, folds, settings + baselines, self._budget)
        with passes.shared(rows.frame, FoldModels(folds, self._tables)) as models:
            results, ranking = self._search(models, plan, notify)
            blend = plan.blend_for(ranking, max(1, rows_sampled(results)) * len(rows.classes))
            found, held = collect_sample(rows, self._sample, models, results, ranking, blend)
        if rows.is_sampled:
            notify(
                f"Calibration, the forecast and the out-of-fold figures rest on a sample of "
                f"{len(found.rows):,} held-out rows. The candidates' scores rest on all of them."
            )
        return found, held

    def validate_others(self, plan: Plan, notify: Notify) -> list[Validated]:
        return []  # only counts add up across machines

    def score_groups_apart(self, ranking: Ranking, plan: Plan, notify: Notify) -> float | None:
        rows, settings = self._rows, comparisons.shortlist(ranking)
        if not {"group", "time"} <= set(rows.frame.columns):
            return None
        candidates = [Candidate({}, each) for each in settings]
        try:
            folds = dealt_folds(self._sample, comparisons.FOLDS, plan.seed, lambda notice: None)
            tables, _ = count(rows, folds, settings, self._budget)
            with passes.shared(rows.frame, FoldModels(folds, tables)) as models:
                results = score_folds(rows, models, candidates)
            winner = rank(results, candidates, ranking.metric).winner
        except InputError as error:  # such as a single group: no reason to lose the model
            notify(f"There is no score on unseen groups. {error}")
            return None
        pooled = np.sum([result.tallies[winner] for result in results], 0)
        return float(ranking.metric.of(Tallies(*pooled)))

    def count(self, settings: Settings, views: Sequence[View]) -> tuple[Counts, SeenRows]:
        return self._tables[settings.tokens].whole().for_views(views), self._seen

    def complete(self, model: Model, held: HeldOut) -> tuple[Model, None]:
        return model, None  # its folds had most of the rows

    def _search(self, models: Any, plan: Plan, notify: Notify) -> tuple[list[FoldResult], Ranking]:
        candidates = plan.candidates
        try:
            results = score_folds(self._rows, models, candidates)
        except passes.OverLimit:
            # The default must work at any size. A user who wrote "auto" gets that or an error.
            if plan.grid != "default":
                raise
            notify(
                "There are too many rows to search every penalty ratio, so the default grid tried "
                f"{', '.join(f'{ratio:g}' for ratio in LISTED_RATIOS)}."
            )
            candidates = at_listed_ratios(candidates)
            results = score_folds(self._rows, models, candidates)
        return results, rank(results, candidates, plan.metric_for(self.classes))
