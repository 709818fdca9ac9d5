"""The unlabelled rows most worth labelling: those the model is unsure of, and unlike each other."""

from heapq import nlargest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.errors import InputError
from guileless.features.inputs import Inputs
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.features.weighting import WEIGHTINGS
from guileless.limits import MAX_PICKS
from guileless.phrases import counted
from guileless.predict.predictor import Predictor
from guileless.work import Notify

if TYPE_CHECKING:  # Predicting with a frozen model needn't load it.
    from guileless.model.model import Model

_CANDIDATES_A_PICK = 10
_CANDIDATES = 20_000
_READ = 2_000  # characters of each candidate, to judge its likeness to the others


class _Candidate(NamedTuple):
    """A row that may be picked, and how unsure the model is of it."""

    unsure: float
    row: int
    text: str


class Picker:
    """Takes rows batch by batch, and holds only the most unsure."""

    def __init__(
        self, predictor: Predictor, model: "Model | None", picks: int, threads: int
    ) -> None:
        """A frozen file has no `model`, and so can't say which rows it has learned."""
        if not isinstance(picks, int | np.integer) or not 1 <= picks <= MAX_PICKS:
            raise InputError(f"The rows to pick must number 1 to {MAX_PICKS:,}, got {picks!r}.")
        if len(predictor.classes) < 2:
            raise InputError("A model with one class is never unsure. Teach it a second first.")
        self._predictor, self._threads, self._model = predictor, threads, model
        self._class_rows = None if model is None else model.counts.class_rows
        self._picks = int(picks)
        self._room = min(_CANDIDATES_A_PICK * self._picks, _CANDIDATES)
        self._best: dict[int, _Candidate] = {}  # by fingerprint, so copies count once
        self._rows = 0

    def add(self, inputs: Inputs) -> None:
        for part in self._predictor.parts_of(inputs):
            unsure = _unsureness(self._predictor, part, self._class_rows, self._threads)
            hashes = Tokenizer().fingerprints(part.texts, self._threads)
            if self._model is not None:
                hashes = np.where(self._model.has_learned(part.texts, self._threads), 0, hashes)
            first = np.sort(np.unique(hashes, return_index=True)[1])
            fresh = first[hashes[first] != 0]  # 0 is also an empty text's
            for i in fresh[np.argsort(-unsure[fresh], kind="stable")[: self._room]].tolist():
                found = _Candidate(float(unsure[i]), self._rows + i, part.texts.at(i)[:_READ])
                self._best.setdefault(int(hashes[i]), found)
            self._best = dict(nlargest(self._room, self._best.items(), lambda item: item[1].unsure))
            self._rows += len(part)

    def chosen(self, notify: Notify) -> Ints:
        """Positions among all the rows given, the most worth labelling first."""
        if not self._best:
            raise InputError("There is nothing to pick: every text is empty or has been learned.")
        if len(self._best) < self._picks:
            notify(
                f"Picked {counted(len(self._best))}, not {self._picks:,}: the others are empty, "
                "copies or already learned."
            )
        unsure, rows, texts = zip(*self._best.values(), strict=True)
        return np.array(rows)[varied(Texts(texts), np.array(unsure), self._picks, self._threads)]


def _unsureness(
    predictor: Predictor, inputs: Inputs, class_rows: Ints | None, threads: int
) -> Floats:
    """Highest where two answers tie, and 0 where one is certain."""
    p = predictor.answer(inputs, threads, probabilities=True).probabilities
    if predictor.is_multilabel:
        return 2 * np.minimum(p, 1 - p).max(1)
    second, first = np.partition(p, -2, axis=1)[:, -2:].T
    # Not 1 - first + second, which rounds to 0 for an uncalibrated model's many sure answers.
    unsure = second + np.maximum(1 - first, second)
    # A row teaches more about a class that has few.
    return unsure if class_rows is None else unsure * np.sqrt(p @ (1 / np.maximum(class_rows, 1)))


def varied(texts: Texts, unsure: Floats, picks: int, threads: int) -> Ints:
    """Take the most unsure text, discount the rest by their likeness to it, and so on."""
    vocabulary, encoded, _ = Tokenizer().learn(texts, 1, threads)
    entries, present = encoded.entries((1, 1)), WEIGHTINGS["binary"].by_count(encoded.max_count)
    document_frequency = np.bincount(encoded.feature, minlength=len(vocabulary))
    squared_idf = (1 + np.log(len(texts) / np.maximum(document_frequency, 1))) ** 2
    length = np.sqrt(entries.feature_sums(present, squared_idf, 1)).clip(1)
    worth, chosen = unsure.copy(), []
    for _ in range(min(picks, len(texts))):
        chosen.append(best := int(worth.argmax()))
        words = encoded.feature[encoded.start[best] : encoded.start[best + 1]]
        shared = np.zeros(len(vocabulary))
        shared[words] = squared_idf[words]
        cosine = entries.feature_sums(present, shared, 1) / (length * length[best])
        worth = np.minimum(worth, unsure * (1 - cosine))
        worth[best] = -np.inf
    return np.array(chosen, np.int64)
