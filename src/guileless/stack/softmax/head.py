"""`SoftmaxHead`. `stack/head.py` says what each method is for."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Targets
from guileless.errors import InputError
from guileless.features.rows import Rows
from guileless.features.sparse import Sparse
from guileless.members.corpus import count_corpus
from guileless.members.counts import Counts
from guileless.members.family import Fold
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.model import Model
from guileless.model.stack import Stack
from guileless.stack.head import Doubts, SearchNoise, Stacking
from guileless.stack.held_out import HeldOut
from guileless.stack.softmax import naive_bayes
from guileless.stack.softmax.confusion import ConfusionCounts
from guileless.stack.softmax.label_noise import doubted_classes
from guileless.stack.softmax.stages import fit_in_stages
from guileless.tuning.bootstrap import Bootstrap, selection_bias
from guileless.tuning.folds import Validation
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Answers, Metric
from guileless.tuning.penalty import LOWEST_RATIO, Crossings
from guileless.tuning.plan import Objective, Plan
from guileless.tuning.search import Search, search
from guileless.tuning.training_set import TrainingSet

_RATIO_GRID = np.geomspace(LOWEST_RATIO, 1, 25)
# A candidate this many standard errors behind the winner never wins a sample.
_HOPELESS = 4


class SoftmaxHead:
    """For rows with exactly one label each. The classes' probabilities add up to 1."""

    is_exclusive = True

    def targets(self, labels: Sparse) -> Targets:
        return labels.index

    def probabilities(self, logits: Floats) -> Floats:
        """A `Stacking`'s logits are normalised already."""
        return np.exp(logits)

    def decide(self, stack: Stack, p: Floats) -> tuple[Targets, Floats]:
        with np.errstate(divide="ignore"):
            choice = stack.best_class(np.log(p))
        return choice, p[np.arange(len(p)), choice]

    def doubts(self, stack: Stack, p: Floats, truth: Targets) -> Doubts:
        return doubted_classes(p, truth)

    def label_keys(self, labels: Sparse, seen: SeenRows) -> Ids:
        return labels.index

    def check(self, plan: Plan, class_rows: Ints | None = None) -> None:
        if class_rows is None:
            return
        classes, rows = len(class_rows), int(class_rows.sum())
        if rows >= 20 and classes > 0.9 * rows:
            raise InputError(
                f"There are {classes:,} different labels in {rows:,} rows. "
                "Are the texts and the labels swapped? If not, name the classes with descriptions "
                "or --classes."
            )

    def candidates(self, plan: Plan) -> list[Candidate]:
        return plan.candidates

    def cross_validate(
        self, data: TrainingSet, validation: Validation, plan: Plan
    ) -> tuple[Search, HeldOut]:
        folds, classes = validation.folds, len(data.classes)
        scores = sum(len(fold.test) for fold in folds) * classes
        likely_blend = plan.likely_blend(scores)
        kept = naive_bayes.KeptScores(likely_blend, folds, classes, len(plan.candidates))
        metric = plan.metric_for(data.classes)
        found = search(data, folds, plan.candidates, metric, watch=kept.offer)
        winner, blend = found.ranking.winning_settings, plan.blend_for(found.ranking, scores)
        return found, naive_bayes.collect_held_out(data, validation, winner, blend, kept)

    def count(
        self, data: TrainingSet, settings: Settings, views: Sequence[View]
    ) -> tuple[Counts, SeenRows]:
        corpus = data.corpus(settings)
        return count_corpus(corpus, settings, views), corpus.seen.latest()

    def scored_by(self, model: Model, rows: Rows, held: HeldOut, threads: int) -> HeldOut:
        return naive_bayes.scored_by(model, rows, held, threads)

    def fit(
        self, held: HeldOut, text_names: Collection[str], objective: Objective, threads: int
    ) -> tuple[Stacking, Stacking | None]:
        return fit_in_stages(held, text_names, objective, threads)

    def search_noise(self, search: Search, stacking: Stacking, seed: int) -> SearchNoise:
        bootstrap = Bootstrap(search.scorer, stacking.held.units, seed)
        winner_score = search.pooled(search.ranking.winner)
        winner_samples = bootstrap.scores(search.answers[search.ranking.winner])
        standard_error = float(winner_samples[0].std())
        hopeless = winner_score - _HOPELESS * standard_error
        contenders: list[tuple[Floats, Floats]] = []
        differences = {}
        for i in search.ranking.order:
            if search.pooled(i) < hopeless:
                continue
            samples = bootstrap.scores(search.answers[i])
            differences[i] = float((winner_samples[0] - samples[0]).std())
            # A searched ratio was picked on these same rows, so each sample picks its own.
            searched = search.crossings.get(i)
            at_ratios = _at_each_ratio(searched) if searched else ()
            hopeful = [each for each in at_ratios if search.scorer.score(each) >= hopeless]
            contenders += list(map(bootstrap.scores, hopeful)) or [samples]
        bias = selection_bias(contenders, winner_samples)
        return SearchNoise(winner_score, bias, standard_error, differences)

    def margin(self, stacking: Stacking, metric: Metric, seed: int) -> float:
        held = stacking.held
        return Bootstrap(held.scorer(metric), held.units, seed).margin(stacking.answers)

    def untested_share(
        self, stacking: Stacking, metric: Metric, class_rows: Ints
    ) -> tuple[float, float]:
        tallies = stacking.held.scorer(metric).tallies(stacking.choice)
        untested = is_absent = tallies.actual == 0
        if (is_typical := stacking.held.is_typical) is not None:
            untested = np.bincount(stacking.held.truth[is_typical], minlength=len(untested)) == 0
        if metric.name in ("f1_macro", "balanced_accuracy"):
            # One that was predicted is in the macro-F1 already, as a 0.
            averaged = ~untested | (tallies.occurring & is_absent & (metric.name == "f1_macro"))
            return float(averaged.mean()), float(untested.mean())
        if metric.name == "neg_log_loss":
            return 1, 0
        is_all_or_none = metric.name in ("f1", "roc_auc")
        share = untested.any() if is_all_or_none else untested @ class_rows / class_rows.sum()
        return 1 - float(share), float(share)

    def best_score(
        self, data: TrainingSet, validation: Validation, ranked: Sequence[Settings], metric: Metric
    ) -> float | None:
        if any(len(fold.train) == 0 for fold in validation.folds):
            return None
        candidates = [Candidate({}, each) for each in ranked]
        try:
            found = search(data, validation.folds, candidates, metric, "Auditing")
        except InputError:  # These folds leave no candidate a single feature.
            return None
        return found.pooled(found.ranking.winner)

    def untuned_score(
        self, data: TrainingSet, folds: list[Fold], held: HeldOut, metric: Metric
    ) -> float | None:
        validation = Validation(held.scheme, folds)
        return self.best_score(data, validation, [held.winner.untuned()], metric)

    def tally(self) -> ConfusionCounts:
        return ConfusionCounts()


def _at_each_ratio(crossings: Crossings) -> Iterator[Answers]:
    previous = None
    for ratio in _RATIO_GRID:
        prediction = crossings.predictions(float(ratio))
        if previous is None or (prediction != previous).any():
            yield Answers(prediction)
        previous = prediction
