"""Should the new model replace the old? Both answer the same rows, and are compared row by row.

Most rows are as easy or as hard for one model as for the other. Resampling the rows for both at
once cancels that, so the difference is known far better than either score.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Mask
from guileless.audit.overlap import LearnedRows
from guileless.errors import InputError
from guileless.features.inputs import Inputs
from guileless.features.label_sets import label_pairs, label_sets, row_of_each
from guileless.features.near_copies import CopyIndex, Shingles
from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.features.sparse import Sparse
from guileless.model.former_names import FormerNames
from guileless.phrases import counted
from guileless.predict.predictor import Predictor
from guileless.schema import Against, ChangedAnswer, ClassChange
from guileless.tuning.bootstrap import BUNDLES, draw_bundles
from guileless.tuning.distributions import t_90
from guileless.tuning.metrics import Metric, Tallies
from guileless.tuning.ties import unit_keys
from guileless.work import Notify

# Two trainings on the same rows differ by about this much, so a verdict must clear it.
LEAST_DIFFERENCE = 0.005
_EXAMPLES = 10


class Contender(NamedTuple):
    """One of the two models."""

    predictor: Predictor
    learned: LearnedRows | None  # None for a frozen model, which remembers no rows

    @property
    def former_names(self) -> FormerNames:
        return FormerNames(self.predictor.facts.former_names, self.predictor.classes)


class PairedScores:
    """Watches the test rows go by, and keeps each model's tallies for each bundle of rows."""

    def __init__(
        self, new: Contender, old: Contender, inputs_of_old: Callable[[Rows], Inputs], threads: int
    ) -> None:
        if new.predictor.is_multilabel != old.predictor.is_multilabel:
            raise InputError(
                "One of these models gives several labels a row and the other gives one, so their "
                "scores can't be compared. Evaluate each alone."
            )
        self._new, self._old, self._inputs_of_old, self._threads = new, old, inputs_of_old, threads
        # An old answer is still right if the new model has only renamed or joined its class.
        self._renamed = new.former_names.among(its := old.predictor.classes.tolist())
        self._old_classes = np.fromiter((self._renamed.get(c, c) for c in its), object)
        self._labels: dict[str, Any] = {}  # by their spelling, so that 1 and "1" are one class
        # [new or old; hits, predicted or actual; bundle; class]
        self._sums = np.zeros((2, 3, BUNDLES, 0))
        self._bundle_rows = np.zeros(BUNDLES, int)
        self._left_out = self._changed = 0
        self._counts = {"fixed": 0, "broken": 0}
        self._examples: dict[str, list[tuple[int, ChangedAnswer]]] = {"fixed": [], "broken": []}

    def watching(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        """The rows that neither model has learned."""
        for rows in batches:
            inputs = rows.inputs, self._inputs_of_old(rows)
            is_learned = np.zeros(len(rows), bool)
            for (_, learned), own in zip((self._new, self._old), inputs, strict=True):
                if learned is not None:
                    is_learned |= learned.copies_among(own.texts)[1]
            self._left_out += int(is_learned.sum())
            if len(kept := np.flatnonzero(~is_learned)):
                self._add(unseen := rows.take(kept), inputs[1].take(kept))
                yield unseen
        if self._left_out and not self._bundle_rows.any():
            raise InputError(
                "One model or the other has learned every one of these rows. Compare them on rows "
                "that neither was trained on."
            )

    def figures(self, notify: Notify) -> Against:
        if self._left_out:
            notify(f"Left out {counted(self._left_out)} that one model or the other has learned.")
        for old_name, name in self._renamed.items():
            notify(f"The old model's {old_name!r} counts as {name!r}, since the class was renamed.")
        if self._new.learned is None or self._old.learned is None:
            notify(
                "A frozen model can't tell which rows it was trained on. If these include some, "
                "they favour it."
            )
        metric, sums = self._metric(), self._sums[:, :, self._bundle_rows > 0]
        new, old = (Tallies(*each.sum(1)) for each in sums)
        score = float(metric.of(old))
        difference = float(metric.of(new)) - score
        margin = _margin(metric, sums)
        low, high = difference - margin, difference + margin
        is_better, is_worse = low > LEAST_DIFFERENCE, high < -LEAST_DIFFERENCE
        per_class = [
            ClassChange(label=label, rows=int(rows), old=float(before), new=float(after))
            for label, rows, before, after in zip(
                self._labels.values(), new.actual, old.f1, new.f1, strict=True
            )
            if rows
        ]
        fixed, broken = ([each for _, each in self._examples[kind]] for kind in ("fixed", "broken"))
        return Against(
            metric=metric.name,
            score=score,
            difference=difference,
            low=low,
            high=high,
            verdict="better" if is_better else "worse" if is_worse else "no clear difference",
            rows=int(self._bundle_rows.sum()),
            left_out=self._left_out,
            changed=self._changed,
            fixed=self._counts["fixed"],
            broken=self._counts["broken"],
            per_class=sorted(per_class, key=lambda each: each["old"] - each["new"]),
            fixed_examples=fixed,
            broken_examples=broken,
        )

    def _add(self, rows: Rows, inputs_of_old: Inputs) -> None:
        truth = self._numbered(row_of_each(rows.targets), rows.targets.index, rows.classes, rows)
        answers = []
        for model, labels, inputs in (
            (self._new.predictor, self._new.predictor.classes, rows.inputs),
            (self._old.predictor, self._old_classes, inputs_of_old),
        ):
            choice = rows.where_asked(model.choose(inputs, self._threads), labels, slice(None))
            answers.append(self._numbered(*label_pairs(choice), labels, rows))
        families = CopyIndex.of(Shingles.of(rows.texts, self._threads)).families(self._threads)
        names = None if rows.groups is None else [g if g is None else str(g) for g in rows.groups]
        bundle = (scramble(unit_keys(names, families), 0) % np.uint64(BUNDLES)).astype(np.int64)
        self._bundle_rows += np.bincount(bundle, minlength=BUNDLES)

        classes = len(self._labels)
        self._sums = np.pad(self._sums, [(0, 0)] * 3 + [(0, classes - self._sums.shape[3])])
        actual, *given = (row_of_each(each) * classes + each.index for each in (truth, *answers))
        for sums, own in zip(self._sums, given, strict=True):
            for table, pairs in zip(sums, (np.intersect1d(own, actual), own, actual), strict=True):
                np.add.at(table, (bundle[pairs // classes], pairs % classes), 1)

        def differ(first: Ints, second: Ints) -> Mask:
            return np.bincount(np.setxor1d(first, second) // classes, minlength=len(rows)) > 0

        new_errs, old_errs = (differ(each, actual) for each in given)
        self._changed += int(differ(*given).sum())
        self._note("fixed", old_errs & ~new_errs, rows, truth, *answers)
        self._note("broken", new_errs & ~old_errs, rows, truth, *answers)

    def _numbered(self, row: Ints, label: Ints, classes: Any, rows: Rows) -> Sparse:
        """These (row, label) pairs, with each label numbered among those of all three sides."""
        for each in classes.tolist():
            self._labels.setdefault(str(each), each)
        number = {name: place for place, name in enumerate(self._labels)}
        place = np.array([number[str(each)] for each in classes.tolist()], np.int32)
        return label_sets(row, place[label], len(rows), len(number))

    def _note(self, kind: str, is_such: Mask, rows: Rows, *sides: Sparse) -> None:
        """The examples are drawn at random, since a file is often sorted by label."""
        self._counts[kind] += int(is_such.sum())
        labels, found = list(self._labels.values()), np.flatnonzero(is_such)
        rank = scramble(rows.positions[found].astype(np.uint64), 0)

        def cell(side: Sparse, row: int) -> Any:
            own = [labels[c] for c in side.part(row, row + 1).index]
            return own if self._new.predictor.is_multilabel else own[0]

        for i in np.argsort(rank)[:_EXAMPLES]:
            label, new, old = (cell(side, found[i]) for side in sides)
            example = ChangedAnswer(
                row=int(rows.positions[found[i]]) + 1, label=label, old=old, new=new
            )
            self._examples[kind].append((int(rank[i]), example))
        self._examples[kind] = sorted(self._examples[kind], key=lambda each: each[0])[:_EXAMPLES]

    def _metric(self) -> Metric:
        """The new model's own, if it is one of predictions."""
        name, learned = self._new.predictor.facts.metric or "f1_macro", self._new.learned
        if name == "f1" and learned and (search := learned.model.record.search):
            classes = learned.model.classes
            own = Metric.for_classes(name, classes, search["arguments"]["positive"])
            return Metric(name, list(self._labels).index(str(classes.tolist()[own.positive])))
        return Metric("f1_macro" if name == "f1" or Metric(name).needs_probabilities else name)


def _margin(metric: Metric, sums: Floats) -> float:
    """Half the width of a 90% interval. Every resample averages over a model's same labels."""
    if (bundles := sums.shape[2]) < 2:
        return 1
    draws = draw_bundles(bundles, seed=0)
    new, old = (metric.of(Tallies(*(draws @ each)), Tallies(*each.sum(1))) for each in sums)
    return t_90(bundles - 1) * float((new - old).std() * np.sqrt(bundles / (bundles - 1)))
