"""The total of many tables of counts, in time that follows their sizes and not the total's."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ids
from guileless.errors import InputError
from guileless.features.vocabulary import Vocabulary
from guileless.members.counts import Counts, starts_of
from guileless.members.settings import View

_DOCUMENTS, _WEIGHTED = "documents", "weighted documents"


def add_up(parts: Iterator[Counts]) -> Counts:
    """They have the same classes and views, and any words."""
    first, second = next(parts, None), next(parts, None)
    if first is None:
        raise InputError("There are no rows.")
    if second is None:
        return first
    total, parts = _Total(first.vocabulary.longest), chain(iter([first, second]), parts)
    del first, second
    for part in parts:
        total.add(part)
    return total.counts()


class _Cells:
    """The cells of one n-gram length, numbered as they are met, and each one's sums."""

    def __init__(self) -> None:
        self.keys = _core.Pairs()  # (feature, class)
        self.sums: dict[str | View, Floats] = {}

    def add(self, features: Ids, labels: Ids, sums: dict[str | View, Floats]) -> None:
        cells = self.keys.add(np.column_stack([features, labels]))
        if _WEIGHTED in sums and _WEIGHTED not in self.sums and self.sums:
            self.sums[_WEIGHTED] = self.sums[_DOCUMENTS].copy()
        elif _WEIGHTED in self.sums:
            sums.setdefault(_WEIGHTED, sums[_DOCUMENTS])
        for name, values in sums.items():
            own = self.sums.get(name, np.empty(0))
            if len(own) < len(self.keys):
                own = np.pad(own, (0, len(self.keys) * 9 // 8 - len(own)))
            np.add.at(own, cells, values.astype(float, copy=False))
            self.sums[name] = own


class _Total:
    """Its tables grow in place, which is why it can't be a `Counts` until it is done."""

    def __init__(self, longest: int) -> None:
        self._vocabulary = Vocabulary.empty(longest)
        self._levels = [_Cells() for _ in range(longest)]
        self._class_rows: np.ndarray | int = 0
        self._class_weight: np.ndarray | int = 0

    def add(self, part: Counts) -> None:
        ids = self._vocabulary.take_in(part.vocabulary.to_arrays())
        sums: dict[str | View, Floats] = {_DOCUMENTS: part.documents}
        sums |= part.sums.items()
        if part.weighted_documents is not None:
            sums[_WEIGHTED] = part.weighted_documents
        for length, (first, stop) in enumerate(pairwise(part.vocabulary.bounds), 1):
            start = part.cell_start[first : stop + 1]
            cells = slice(start[0], start[-1])
            own = {name: each[cells] for name, each in sums.items() if _reaches(name, length)}
            features = np.repeat(ids[length - 1], np.diff(start))
            self._levels[length - 1].add(features, part.cell_label[cells], own)
        self._class_rows = self._class_rows + part.class_rows
        self._class_weight = self._class_weight + part.class_weight

    def counts(self) -> Counts:
        vocabulary = Vocabulary(self._vocabulary.words, self._vocabulary.ngrams)
        sizes, labels, sums = [], [], dict[str | View, list[Floats]]()
        for features in np.diff(vocabulary.bounds):
            level = self._levels.pop(0)
            feature, label = level.keys.export().T
            del level.keys
            # Features are numbered as they are met, so the keys are in long runs already.
            order = np.argsort(feature.astype(np.int64) << 32 | label, kind="stable")
            sizes.append(np.bincount(feature, minlength=features))
            labels.append(label[order])
            for name in list(level.sums):
                sums.setdefault(name, []).append(level.sums.pop(name)[order])
        whole = {name: np.concatenate(sums.pop(name)) for name in list(sums)}
        return Counts(
            vocabulary,
            starts_of(np.concatenate(sizes)),
            np.concatenate(labels),
            whole.pop(_DOCUMENTS),
            whole.pop(_WEIGHTED, None),
            {view: values for view, values in whole.items() if isinstance(view, View)},
            np.asarray(self._class_rows),
            np.asarray(self._class_weight),
        )


def _reaches(name: str | View, length: int) -> bool:
    return not isinstance(name, View) or length <= name.ngram_range[1]
