"""The pipeline's backend for rows that are all in memory."""

from collections.abc import Sequence

from guileless.arrays import Ints, Labels
from guileless.audit.comparisons import score_groups_apart
from guileless.errors import InputError
from guileless.features.rows import Rows
from guileless.features.spaces import WordSpace
from guileless.members.against_rest import LabelledMatrix
from guileless.members.counts import Counts
from guileless.members.family import Validated
from guileless.members.linear import validate_linear
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.fitting import count_corpus, refuse_undersampling_weights
from guileless.model.model import Model
from guileless.progress import Notify, Progress, no_progress
from guileless.training.full_size import Apart
from guileless.tuning.held_out import HeldOut, KeptScores, collect_held_out
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking, Search, search
from guileless.tuning.training_set import TrainingSet
from guileless.tuning.tuned import Refits
from guileless.tuning.validation import Scheme, Validation, plan_validation


class MemoryBackend:
    refits: Refits

    def __init__(self, rows: Rows, threads: int, progress: Progress = no_progress) -> None:
        self.rows, self._threads, self._progress = rows.with_weight(), threads, progress

    @property
    def classes(self) -> Labels:
        return self.rows.classes

    @property
    def class_rows(self) -> Ints:
        return self.rows.class_rows

    def split(
        self, plan: Plan, settings: Sequence[Settings], notify: Notify
    ) -> tuple[TrainingSet, Validation]:
        """Tokenise the rows for these settings, and deal them into folds."""
        rows = self.rows
        for each in settings:
            refuse_undersampling_weights(each, rows.weights)
        data = TrainingSet(rows, settings, self._threads, self._progress)
        validation = plan_validation(
            plan.cv, rows.labels, data.fingerprints, data.groups, rows.times, plan.seed, notify
        )
        self.refits = Refits(data, validation.folds)
        return data, validation

    def matrix(self, settings: Settings) -> LabelledMatrix:
        """After `split`, of rows with several labels."""
        corpus = self.refits.data.corpus(settings)
        return LabelledMatrix(self.rows, corpus.vocabulary, corpus.encoded)

    def cross_validate(self, plan: Plan, notify: Notify) -> tuple[Search, HeldOut]:
        classes, total = len(self.classes), int(self.class_rows.sum())
        if total >= 20 and classes > 0.9 * total:
            raise InputError(
                f"There are {classes:,} different labels in {total:,} rows. "
                "Are the texts and the labels swapped?"
            )
        data, validation = self.split(plan, [each.settings for each in plan.candidates], notify)
        scores = sum(len(fold.test) for fold in validation.folds) * classes
        kept = KeptScores(
            plan.likely_blend(scores), validation.folds, classes, len(plan.candidates)
        )
        metric = plan.metric_for(self.classes)
        found = search(data, validation.folds, plan.candidates, metric, watch=kept.offer)
        winner, blend = found.ranking.winning_settings, plan.blend_for(found.ranking, scores)
        return found, collect_held_out(data, validation, winner, blend, kept)

    def validate_others(self, plan: Plan, notify: Notify) -> list[Validated]:
        data, folds = self.refits
        corpus = data.corpus(settings := plan.candidates[0].settings)
        words = WordSpace(None, settings.tokens, corpus.vocabulary)
        linear = validate_linear(
            data.rows, words, corpus.encoded, folds, plan.seed, data.threads, self._progress
        )
        if linear is None:
            notify(
                "With so many classes and rows the linear members won't fit in memory, "
                "so they are left out."
            )
        validated = [linear] if linear else []
        if plan.encoder is not None:
            from guileless.members.encoder import validate_encoder

            validated.append(
                validate_encoder(data.rows, plan.embedder, folds, data.threads, self._progress)
            )
        return validated

    def score_groups_apart(self, ranking: Ranking, plan: Plan, notify: Notify) -> float | None:
        return score_groups_apart(self.refits.data, ranking, plan.seed)

    def count_tuned(self, settings: Settings) -> Counts:
        return count_corpus(self.refits.data.corpus(settings), settings, [settings.view])

    def count(self, settings: Settings, views: Sequence[View]) -> tuple[Counts, SeenRows]:
        corpus = self.refits.data.corpus(settings)
        if self.rows.label_sets is None:
            return count_corpus(corpus, settings, views), corpus.seen.latest()
        seen = SeenRows(corpus.fingerprints, self.rows.label_keys, self.rows.weights)
        return self.matrix(settings).count(views), seen.latest()

    def complete(
        self, model: Model, scheme: Scheme, held: Ints, fold: Ints
    ) -> tuple[Model, Apart | None]:
        return model, None  # its folds had most of the rows
