"""The labels given against the true ones, counted batch by batch."""

from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints, Mask
from guileless.errors import InputError
from guileless.features.sparse import Sparse
from guileless.members.against_rest import as_matrix
from guileless.model.model import Model
from guileless.model.scores import sigmoid
from guileless.schema import Baselines, Confusion, Interval
from guileless.stack.tally import class_scores
from guileless.tuning.bootstrap import BUNDLES, draw_bundles, least_margin
from guileless.tuning.distributions import Z_90, t_90
from guileless.tuning.metrics import Answers, Metric, Tallies


class LabelCounts:
    """The sigmoid head's `Tally`: each label's hits, predictions and rows, in each bundle."""

    metrics: tuple[str, ...] = ("accuracy", "balanced_accuracy", "f1_macro", "f1_micro")

    def __init__(self) -> None:
        self.rows = 0
        # [hits, predicted or actual; bundle; label]. A last column counts whole rows.
        self._sums = np.zeros((3, BUNDLES, 1))
        self._swaps = np.zeros((0, 0), np.int64)  # [label missed, label wrongly given], in one row

    def add(self, truth: Mask, answers: Answers) -> None:
        labels = truth.shape[1]
        given = np.pad(answers.choice, ((0, 0), (0, labels - answers.choice.shape[1])))
        self.add_sums(truth, given, np.arange(self.rows, self.rows + len(truth)))
        missed, wrong = (as_matrix(Sparse.of_dense(m)) for m in (truth & ~given, given & ~truth))
        swaps = (missed.T @ wrong).tocoo()
        self._swaps = np.pad(self._swaps, (0, labels - len(self._swaps)))
        self._swaps[swaps.row, swaps.col] += swaps.data.astype(np.int64)

    def add_sums(
        self, truth: Mask, given: Mask, units: Ints, weights: Floats | None = None
    ) -> None:
        """Enough for scores and their spread. Rows of one unit are resampled together."""
        labels, bundle = truth.shape[1], units % BUNDLES
        self._sums = np.insert(self._sums, [-1] * (labels + 1 - self._sums.shape[2]), 0, 2)
        every_row = np.ones(len(truth), bool)
        sides = (truth & given, (truth == given).all(1)), (given, every_row), (truth, every_row)
        for sums, side in zip(self._sums, sides, strict=True):
            row, column = np.column_stack(side).nonzero()
            cells, amount = (
                bundle[row] * (labels + 1) + column,
                None if weights is None else weights[row],
            )
            sums += np.bincount(cells, amount, sums.size).reshape(sums.shape)
        self.rows += len(truth)

    def tallies(self, classes: int) -> Tallies:
        return Tallies(*self._sums.sum(1)[:, :-1])

    def score(self, metric: Metric, classes: int) -> float:
        return float(_score(metric, Tallies(*self._sums.sum(1))))

    def interval(self, metric: Metric, classes: int) -> Interval:
        score = self.score(metric, classes)
        margin = max(float(Z_90) * self.standard_error(metric), least_margin(self.rows))
        return Interval(score=score, low=max(0.0, score - margin), high=min(1.0, score + margin))

    def margin(self, metric: Metric, seed: int) -> float:
        """For held-out rows, by the method of `Bootstrap.margin`."""
        t = float(t_90(max(1, len(self._used[0]) - 1)))
        return max(t * self._spread(metric, seed, outside=True), least_margin(self.rows))

    def standard_error(self, metric: Metric) -> float:
        return self._spread(metric, 0, outside=False)

    def check(self, labels: list[Any]) -> None:
        if not self.tallies(len(labels)).actual.any():
            raise InputError("No test row has a label, and F1 needs some. Use predict on them.")

    def breakdown(
        self, metric: Metric, model: Model, labels: list[Any], class_rows: Ints
    ) -> dict[str, Any]:
        tallies = self.tallies(len(labels))
        per_class = class_scores(tallies, self._swaps, labels)
        thresholds = dict(enumerate(sigmoid(-np.asarray(model.stack.log_factors)).tolist()))
        for number, scores in enumerate(per_class):
            scores["threshold"] = thresholds.get(number)
        return {
            "baselines": _baselines(metric, tallies.actual, self.rows, class_rows / model.rows),
            "per_class": per_class,
            "confusion": Confusion(labels=[], counts=[]),
            "confused_pairs": [],
        }

    @property
    def _used(self) -> Floats:
        return self._sums[:, self._sums[2, :, -1] > 0]

    def _spread(self, metric: Metric, seed: int, outside: bool) -> float:
        """A sample averages the labels that it has: one that it lacks would score 0 by chance."""
        sums = self._used
        if (bundles := sums.shape[1]) < 2:
            return 1
        draws = draw_bundles(bundles, seed)
        draws = draws[(draws == 0).any(1)] == 0 if outside else draws
        return float(_score(metric, Tallies(*(draws.astype(float) @ sums))).std())


def _score(metric: Metric, tallies: Tallies) -> Floats:
    """The last column counts rows as a label does: a hit is a row with exactly the right labels."""
    if metric.name == "accuracy":
        return tallies.recall[..., -1]
    of_labels = Tallies(*(each[..., :-1] for each in tallies))
    if metric.name == "f1_micro":
        return Tallies(*(each.sum(-1) for each in of_labels)).f1
    return metric.of(of_labels)


def _baselines(metric: Metric, actual: Floats, rows: int, training_shares: Floats) -> Baselines:
    """What giving each label with some chance scores, from the tallies to expect of it."""
    shares = np.pad(training_shares, (0, len(actual) - len(training_shares)))

    def guessing(chance: Any) -> float:
        return float(metric.of(Tallies(actual * chance, rows * chance, actual)))

    return Baselines(
        largest_class=guessing(np.arange(len(shares)) == shares.argmax()),
        class_share=guessing(shares),
        uniform=guessing(np.sign(shares) / 2),
        untuned=None,
        every_label=guessing(np.sign(shares)),
    )
