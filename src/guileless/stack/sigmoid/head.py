"""`SigmoidHead`. `stack/head.py` says what each method is for."""

from collections.abc import Collection, Sequence

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Targets
from guileless.errors import InputError
from guileless.features.label_sets import as_mask, set_keys
from guileless.features.rows import Rows
from guileless.features.sparse import Sparse
from guileless.members.counts import Counts
from guileless.members.family import Fold
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.model import Model
from guileless.model.scores import set_confidence, sigmoid
from guileless.model.stack import Stack
from guileless.stack.head import Doubts, SearchNoise, Stacking
from guileless.stack.held_out import HeldOut
from guileless.stack.sigmoid import naive_bayes
from guileless.stack.sigmoid.stacker import SigmoidStacker
from guileless.stack.sigmoid.tally import LabelCounts
from guileless.tuning.folds import Validation
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Answers, Metric
from guileless.tuning.plan import Objective, Plan
from guileless.tuning.search import Ranking, Search
from guileless.tuning.training_set import TrainingSet

_METRICS = ("f1_macro", "f1_weighted")


def require_f1(metric: str) -> None:
    if metric not in _METRICS:
        raise InputError(
            f"The scoring {metric} is for one label a row. With several, each label's threshold "
            f"is set for its F1, so use {' or '.join(_METRICS)}."
        )


class SigmoidHead:
    """For rows with any number of labels. Each label is a yes-or-no problem of its own."""

    is_exclusive = False

    def targets(self, labels: Sparse) -> Targets:
        return as_mask(labels)

    def probabilities(self, logits: Floats) -> Floats:
        return sigmoid(logits.astype(float, copy=False))

    def decide(self, stack: Stack, p: Floats) -> tuple[Targets, Floats]:
        given = p > sigmoid(-np.asarray(stack.log_factors))
        return given, set_confidence(given, p)

    def doubts(self, stack: Stack, p: Floats, truth: Targets) -> Doubts:
        """The rows with a label that is more likely wrong than right, or missing than not.

        The model must also disagree, or a rare label would be doubted where it is rightly given.
        """
        against = np.where(truth, 1 - p, p)
        is_doubted = (against > 0.5) & (self.decide(stack, p)[0] != truth)
        doubt = (against * is_doubted).max(1, initial=0)
        rows = np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt)]
        return Doubts(rows, (truth ^ is_doubted)[rows], doubt[rows])

    def label_keys(self, labels: Sparse, seen: SeenRows) -> Ids:
        codes = seen.class_codes
        if codes is not None:
            codes = np.append(codes, -1 - np.arange(labels.columns)).astype(np.int32)
        return set_keys(labels, codes)

    def check(self, plan: Plan, class_rows: Ints | None = None) -> None:
        require_f1(plan.metric)
        if plan.grid != "default" or plan.overrides or not (plan.calibrate and plan.blend):
            raise InputError(
                "--grid, --set, --no-blend and --no-calibrate spell out a search for one label a "
                "row. Several labels have their own search, and need calibrated thresholds. Drop "
                "those flags; --members nb keeps Naive Bayes alone."
            )
        if plan.positive is not None:
            raise InputError(
                "A false-positive limit is a promise about a row's one answer, and these rows "
                "have several labels. Drop it, or train on that one label alone, as two classes."
            )
        if class_rows is not None and not class_rows.any():
            raise InputError("No row has a label, so there is nothing to learn.")

    def candidates(self, plan: Plan) -> list[Candidate]:
        return naive_bayes.CANDIDATES

    def cross_validate(
        self, data: TrainingSet, validation: Validation, plan: Plan
    ) -> tuple[Search, HeldOut]:
        data.progress("Trying settings", 0, None)
        candidates, metric = self.candidates(plan), Metric(plan.metric)
        tried = naive_bayes.held_out_under(data, validation, [c.settings for c in candidates])
        answers = [Answers(SigmoidStacker(held, metric).given_alone()) for held in tried]
        scorer, fold = tried[0].scorer(metric), tried[0].fold
        folds = [np.flatnonzero(fold == number) for number in range(len(validation.folds))]
        scores = [[scorer.take(rows).score(each.take(rows)) for rows in folds] for each in answers]
        ranking = Ranking(metric, candidates, np.array(scores), {})
        held = tried[ranking.winner]
        return Search(ranking, held.rows, fold, scorer, dict(enumerate(answers)), {}), held

    def count(
        self, data: TrainingSet, settings: Settings, views: Sequence[View]
    ) -> tuple[Counts, SeenRows]:
        rows = data.taught
        seen = SeenRows(data.corpus(settings).fingerprints, rows.label_keys, rows.weights)
        return data.against_rest.count(views), seen.latest()

    def scored_by(self, model: Model, rows: Rows, held: HeldOut, threads: int) -> HeldOut:
        return naive_bayes.scored_by(model, rows, held, threads)

    def fit(
        self, held: HeldOut, text_names: Collection[str], objective: Objective, threads: int
    ) -> tuple[Stacking, Stacking | None]:
        stacker = SigmoidStacker(held, objective.metric)
        whole = stacker.stack(held.members)
        if set(whole.shipped.others) <= set(text_names):
            return whole, None
        return whole, stacker.stack({name: held.members[name] for name in text_names})

    def search_noise(self, search: Search, stacking: Stacking, seed: int) -> SearchNoise:
        """The few candidates are much alike, and the stack rests little on the choice of one."""
        standard_error = _fair_counts(stacking).standard_error(search.ranking.metric)
        return SearchNoise(stacking.naive_bayes_score, 0, standard_error, None)

    def margin(self, stacking: Stacking, metric: Metric, seed: int) -> float:
        return _fair_counts(stacking).margin(metric, seed)

    def untested_share(
        self, stacking: Stacking, metric: Metric, class_rows: Ints
    ) -> tuple[float, float]:
        counts_for = np.sign(class_rows) if metric.name == "f1_macro" else class_rows
        share = float(counts_for @ ~stacking.held.is_tested / counts_for.sum())
        return 1 - share, share

    def best_score(
        self, data: TrainingSet, validation: Validation, ranked: Sequence[Settings], metric: Metric
    ) -> float | None:
        """Only the first is tried, since each costs a fit of its thresholds."""
        folds = validation.folds
        if len(folds) == 0 or any(len(side) == 0 for fold in folds for side in fold):
            return None
        (held,) = naive_bayes.held_out_under(data, validation, ranked[:1])
        stacker = SigmoidStacker(held, metric)
        return stacker.score(stacker.given_alone())

    def untuned_score(
        self, data: TrainingSet, folds: list[Fold], held: HeldOut, metric: Metric
    ) -> float | None:
        return held.scorer(metric).score(Answers(naive_bayes.untuned_answers(data, folds, held)))

    def tally(self) -> LabelCounts:
        return LabelCounts()


def _fair_counts(stacking: Stacking) -> LabelCounts:
    counts, held, fair = LabelCounts(), stacking.held, stacking.held.is_fair
    weights = None if held.weights is None else held.weights[fair]
    counts.add_sums(held.truth[fair], stacking.choice[fair], held.units[fair], weights)
    return counts
