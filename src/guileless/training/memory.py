"""The pipeline's backend for rows that are all in memory."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from guileless.arrays import Ints, Labels
from guileless.audit.comparisons import score_groups_apart
from guileless.audit.run import Refits
from guileless.errors import InputError
from guileless.features.hints import Hints
from guileless.features.rows import Rows
from guileless.features.spaces import WordSpace
from guileless.limits import LEAST_LABELS_TO_MEASURE, MANY_LABELS, TUNE_SCORES
from guileless.members.corpus import refuse_undersampling_weights
from guileless.members.counts import Counts
from guileless.members.family import Fold, FoldedRows, Validated
from guileless.members.learners import LEARNERS, learner_of
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.model import Model
from guileless.phrases import plural
from guileless.stack.heads import head_for
from guileless.stack.held_out import HeldOut
from guileless.training.pipeline import Holdout
from guileless.tuning.folds import Validation, given_folds, plan_validation
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking, Search
from guileless.tuning.training_set import TrainingSet
from guileless.work import Notify, Progress, Work, no_progress


class MemoryBackend:
    """A `Backend` that tunes on all of its rows."""

    refits: Refits

    def __init__(
        self, rows: Rows, threads: int, progress: Progress = no_progress, hints: Hints | None = None
    ) -> None:
        self.rows, self._threads, self._progress = rows.with_weight(), threads, progress
        self.descriptions = (
            None if hints is None else hints.as_rows(self.rows, self.rows.class_rows)
        )
        self.pool = None if hints is None else hints.pool.texts
        self._has_weight = np.ones(len(rows), bool) if rows.weights is None else rows.weights > 0
        self.head = head_for(rows.label_sets is not None)
        labels = 0 if self.head.is_exclusive else len(rows.classes)
        if labels > MANY_LABELS and labels * len(rows) > TUNE_SCORES:
            raise InputError(
                f"With over {MANY_LABELS:,} labels, rows times labels may be at most "
                f"{TUNE_SCORES:,}, and there are {len(rows):,} rows with {labels:,} labels. Drop "
                f"or join the rarest, or tune on a sample with --tune-rows {TUNE_SCORES // labels}."
            )

    @property
    def classes(self) -> Labels:
        return self.rows.classes

    @property
    def class_rows(self) -> Ints:
        return self.rows.class_rows

    @property
    def can_measure(self) -> bool:
        """Descriptions make a model of any number of labels, but a forecast takes some."""
        return self.descriptions is None or len(self.rows) >= LEAST_LABELS_TO_MEASURE

    def cross_validate(self, plan: Plan, notify: Notify) -> tuple[Search, HeldOut]:
        rows, tried = self.rows, [each.settings for each in self.head.candidates(plan)]
        for settings in tried:
            refuse_undersampling_weights(settings, rows.weights)
        # A bare search on the user's own folds is the one job that has no use for near-copies.
        is_bare = not (isinstance(plan.cv, Integral) or plan.audit or plan.calibrate)
        data = TrainingSet(
            rows, tried, self._threads, self._progress, not is_bare, self.descriptions
        )
        if isinstance(plan.cv, Integral):
            _notify_of_gaps(data, notify)
            validation = plan_validation(
                int(plan.cv), rows.labels, data.ties, data.measures, plan.seed, notify
            )
        else:
            validation = Validation("given", given_folds(plan.cv, self._has_weight))
        self.refits = Refits(data, validation.folds)
        return self.head.cross_validate(data, validation, plan)

    def validate_others(self, plan: Plan, notify: Notify) -> list[Validated]:
        data, folds = self.refits
        corpus = data.corpus(settings := plan.candidates[0].settings)
        words = WordSpace(None, settings.tokens, corpus.vocabulary)
        embedder = None if plan.encoder is None else plan.embedder
        folds = [Fold(data.to_train_on(train), test) for train, test in folds]
        given = FoldedRows(
            data.taught, folds, words, corpus.encoded, plan.seed, embedder, self.pool
        )
        work = Work(data.threads, notify, self._progress)
        return list(filter(None, (learner_of(kind).validate(given, work) for kind in LEARNERS)))

    def score_groups_apart(self, ranking: Ranking, plan: Plan, notify: Notify) -> float | None:
        return score_groups_apart(self.head, self.refits.data, ranking, plan.seed)

    def count(self, settings: Settings, views: Sequence[View]) -> tuple[Counts, SeenRows]:
        return self.head.count(self.refits.data, settings, views)

    def complete(self, model: Model, held: HeldOut) -> tuple[Model, Holdout | None]:
        return model, None  # Its folds had most of the rows.


def _notify_of_gaps(data: TrainingSet, notify: Notify) -> None:
    of_all = f"of {len(data.rows):,} rows"
    if data.groups is not None and (blank := int((data.groups < 0).sum())):
        notify(
            f"{blank:,} {of_all} {plural(blank, 'has', 'have')} no group; "
            "each is a group of its own."
        )
    if data.rows.times is not None and (undated := int(np.isnan(data.rows.times).sum())):
        notify(
            f"{undated:,} {of_all} {plural(undated, 'has', 'have')} no time; "
            "such rows are in no fold."
        )
