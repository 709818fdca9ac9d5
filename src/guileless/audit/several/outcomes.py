"""Labels given against the true ones, gathered batch by batch in memory that stays the same."""

from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Mask, Singles
from guileless.features.rows import Inputs, Rows
from guileless.features.sparse import Sparse
from guileless.members.against_rest import as_matrix
from guileless.model.model import Model
from guileless.model.scores import sigmoid
from guileless.predict.predictor import Predictor
from guileless.schema import Baselines, ClassScores, Confusion, Evaluation, Interval, Mistake
from guileless.tuning.bootstrap import least_margin
from guileless.tuning.distributions import Z_90, t_90
from guileless.tuning.metrics import Metric, Tallies, share

_BUNDLES = 200  # rows are resampled in these, as in tuning/bootstrap.py
_SAMPLES = 400
_RELIABILITY_BINS = 15
_MISTAKES = 20
_DECIDING_WORDS = 6


def score_of(name: str, tallies: Tallies, whole: Tallies) -> Floats:
    """The last column counts rows as a label does: a hit is a row with exactly the right labels."""
    of_labels, labels_of = (Tallies(*(each[..., :-1] for each in t)) for t in (tallies, whole))
    if name == "accuracy":
        return tallies.recall[..., -1]
    if name == "f1_micro":
        return Tallies(*(each.sum(-1) for each in of_labels)).f1
    return Metric(name).of(of_labels, labels_of)


class SetMarks:
    """What a score and its interval need of the rows so far. A batch may have more labels."""

    def __init__(self) -> None:
        self._sums = np.zeros((3, _BUNDLES, 1))
        self.rows = 0

    def add(
        self, truth: Mask, given: Mask, units: Ints | None = None, weights: Floats | None = None
    ) -> None:
        """Rows with one number in `units` aren't independent."""
        labels, rows = truth.shape[1], len(truth)
        given = np.pad(given, ((0, 0), (0, labels - given.shape[1])))
        bundle = (np.arange(self.rows, self.rows + rows) if units is None else units) % _BUNDLES
        self._sums = np.insert(self._sums, [-1] * (labels + 1 - self._sums.shape[2]), 0, 2)
        every_row = np.ones(rows, bool)
        sides = (truth & given, (truth == given).all(1)), (given, every_row), (truth, every_row)
        for sums, side in zip(self._sums, sides, strict=True):
            row, column = np.column_stack(side).nonzero()
            amount = None if weights is None else weights[row]
            sums += np.bincount(bundle[row] * (labels + 1) + column, amount, sums.size).reshape(
                sums.shape
            )
        self.rows += rows

    @property
    def tallies(self) -> Tallies:
        """Of the labels."""
        return Tallies(*self._sums.sum(1)[:, :-1])

    def score(self, name: str) -> float:
        whole = Tallies(*self._sums.sum(1))
        return float(score_of(name, whole, whole))

    def interval(self, name: str) -> Interval:
        """For independent rows that had no say in the model."""
        spread, score = self._spread(name, 0, outside=False), self.score(name)
        margin = max(float(Z_90) * spread, least_margin(self.rows))
        return Interval(score=score, low=max(0.0, score - margin), high=min(1.0, score + margin))

    def margin(self, name: str, seed: int) -> float:
        """For held-out rows, by the method of `Bootstrap.margin`."""
        t = float(t_90(max(1, len(self._used[0]) - 1)))
        return max(t * self._spread(name, seed, outside=True), least_margin(self.rows))

    def standard_error(self, name: str) -> float:
        return self._spread(name, 0, outside=False)

    @property
    def _used(self) -> Floats:
        return self._sums[:, self._sums[2, :, -1] > 0]

    def _spread(self, name: str, seed: int, outside: bool) -> float:
        """A sample averages the labels that it has: one that it lacks would score 0 by chance."""
        sums = self._used
        if (bundles := sums.shape[1]) < 2:
            return 1
        chances = np.full(bundles, 1 / bundles)
        draws = np.random.default_rng(seed).multinomial(bundles, chances, _SAMPLES)
        draws = draws[(draws == 0).any(1)] == 0 if outside else draws
        sampled = Tallies(*(draws.astype(float) @ sums))
        return float(score_of(name, sampled, sampled).std())


class JudgedSets(NamedTuple):
    """`truth` has the model's labels, then any that it lacks."""

    truth: Mask
    given: Mask
    logits: Floats | Singles
    known_words: Floats
    words: Floats


class _WrongLabel(NamedTuple):
    confidence: float
    row: int
    truth: list[int]
    label: int
    inputs: Inputs


class SetOutcomes:
    def __init__(self) -> None:
        self.marks = SetMarks()
        self._swaps = np.zeros((0, 0), np.int64)  # [label missed, label wrongly given], in one row
        self._overconfidence = np.zeros(_RELIABILITY_BINS)
        self._errors: list[_WrongLabel] = []
        self._words = self._known_words = self._blank_rows = 0.0

    def add(self, batch: JudgedSets, rows: Rows, among: Ints) -> None:
        """The batch is of `rows` at the positions `among`."""
        truth, labels = batch.truth, batch.truth.shape[1]
        given = np.pad(batch.given, ((0, 0), (0, labels - batch.given.shape[1])))
        self.marks.add(truth, given)
        missed, wrong = (as_matrix(Sparse.of_dense(m)) for m in (truth & ~given, given & ~truth))
        swaps = (missed.T @ wrong).tocoo()
        self._swaps = np.pad(self._swaps, (0, labels - len(self._swaps)))
        self._swaps[swaps.row, swaps.col] += swaps.data.astype(np.int64)
        self._words += batch.words.sum()
        self._known_words += batch.known_words.sum()
        self._blank_rows += np.count_nonzero(batch.known_words == 0)

        row, label = given.nonzero()
        p, is_right = sigmoid(batch.logits[row, label].astype(float)), truth[row, label]
        place = np.minimum((p * _RELIABILITY_BINS).astype(int), _RELIABILITY_BINS - 1)
        self._overconfidence += np.bincount(place, p - is_right, _RELIABILITY_BINS)
        surest = np.flatnonzero(~is_right)[np.argsort(-p[~is_right], kind="stable")]
        firsts = np.sort(np.unique(rows.positions[among[row[surest]]], return_index=True)[1])
        for i in surest[firsts[:_MISTAKES]].tolist():
            own = among[row[i] : row[i] + 1]
            true, inputs = np.flatnonzero(truth[row[i]]).tolist(), rows.inputs.take(own)
            position = int(rows.positions[own[0]])
            self._errors.append(_WrongLabel(float(p[i]), position, true, int(label[i]), inputs))
        self._errors = sorted(self._errors, key=lambda e: (-e.confidence, e.row))[:_MISTAKES]

    def evaluation(
        self, metric: Metric, model: Model, labels: list[Any], untuned: float | None
    ) -> Evaluation:
        """`labels` are the model's, then any that it lacks."""
        marks, tallies = self.marks, self.marks.tallies
        return Evaluation(
            rows=marks.rows,
            score=marks.score(metric.name),
            accuracy=marks.score("accuracy"),
            balanced_accuracy=marks.score("balanced_accuracy"),
            f1_macro=marks.score("f1_macro"),
            f1_micro=marks.score("f1_micro"),
            averaged_labels=[labels[c] for c in np.flatnonzero(tallies.occurring)],
            baselines=_baselines(metric, tallies.actual, marks.rows, model, untuned),
            per_class=self._per_label(model, labels),
            confusion=Confusion(labels=[], counts=[]),
            confused_pairs=[],
            calibration_error=float(
                share(np.abs(self._overconfidence).sum(), tallies.predicted.sum())
            ),
            reliability=[],
            answering=[],
            confident_errors=[_mistake(model, labels, error) for error in self._errors],
            unknown_word_share=float(share(self._words - self._known_words, self._words)),
            rows_without_known_words=int(self._blank_rows),
        )

    def _per_label(self, model: Model, labels: list[Any]) -> list[ClassScores]:
        t, swaps, log_factors = self.marks.tallies, self._swaps, model.stack.log_factors
        assert log_factors is not None
        thresholds = dict(enumerate(sigmoid(-log_factors).tolist()))
        precision, recall, f1 = (each.tolist() for each in (t.precision, t.recall, t.f1))
        return [
            ClassScores(
                label=label,
                rows=int(t.actual[c]),
                predicted=int(t.predicted[c]),
                precision=precision[c],
                recall=recall[c],
                f1=f1[c],
                most_taken_for=labels[swaps[c].argmax()] if swaps[c].any() else None,
                taken_for_share=float(share(swaps[c].max(), t.actual[c])),
                most_often_really=labels[swaps[:, c].argmax()] if swaps[:, c].any() else None,
                really_share=float(share(swaps[:, c].max(), t.predicted[c])),
                threshold=thresholds.get(c),
            )
            for c, label in enumerate(labels)
        ]


def _mistake(model: Model, labels: list[Any], error: _WrongLabel) -> Mistake:
    pushes = Predictor.of(model).explain_row(error.inputs, (error.label, None)).words
    return Mistake(
        row=error.row + 1,
        label=[labels[c] for c in error.truth],
        prediction=labels[error.label],
        confidence=error.confidence,
        words=list(dict.fromkeys(each.word for each in pushes if each.push > 0))[:_DECIDING_WORDS],
    )


def _baselines(
    metric: Metric, actual: Floats, rows: int, model: Model, untuned: float | None
) -> Baselines:
    """What giving each label with some chance scores, from the tallies to expect of it."""
    trained = np.pad(model.counts.class_rows[:-1], (0, len(actual) - len(model.classes)))

    def guessing(chance: Any) -> float:
        return float(metric.of(Tallies(actual * chance, rows * chance, actual)))

    return Baselines(
        largest_class=guessing(np.arange(len(trained)) == trained.argmax()),
        class_share=guessing(trained / model.rows),
        uniform=guessing(np.sign(trained) / 2),
        untuned=untuned,
        every_label=guessing(np.sign(trained)),
    )
