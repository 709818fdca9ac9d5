"""One packed formula, handed to the core."""

from typing import NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints, Mask
from guileless.features.rows import Inputs
from guileless.predict.scores import sigmoid
from guileless.predict.tables import PackedFormula


class Predictions(NamedTuple):
    """Under the sigmoid head, `choice` is a mask and both it and `confidence` are [row, class]."""

    choice: Ints
    confidence: Floats  # the chosen class's probability
    known_words: Floats
    words: Floats
    probabilities: Floats  # empty unless asked for
    logits: Floats | None = None  # if asked for


class Scorer:
    def __init__(self, formula: PackedFormula, *, use_vectors: bool = True) -> None:
        self.formula = formula
        scannings = tuple(table.tokenizer.scanning() for table in formula.tables)
        self.kernel = _core.Kernel(formula, scannings, use_vectors)
        # Those it reads beside the joined text.
        self.columns = list(dict.fromkeys(t.column for t in formula.tables if t.column is not None))

    def __reduce__(self) -> tuple[type, tuple[PackedFormula]]:
        return Scorer, (self.formula,)

    def prepare(self, inputs: Inputs) -> list[_core.Texts]:
        return [t.tokenizer.prepare(inputs.column(t.column)) for t in self.formula.tables]

    def addend(self, inputs: Inputs, threads: int) -> Floats | None:
        """The dense term's part of the logits, [row, class]."""
        return self.formula.dense and self.formula.dense.scores(inputs.texts, threads)

    def logits(self, inputs: Inputs, threads: int) -> Floats:
        return self.kernel.answer(
            self.prepare(inputs), self.addend(inputs, threads), threads, logits=True
        )[4]

    def choose(self, inputs: Inputs, threads: int) -> Ints:
        if self.formula.head == "sigmoid":
            return self.answer(inputs, threads, False).choice
        return self.kernel.answer(self.prepare(inputs), self.addend(inputs, threads), threads)[0]

    def answer(
        self,
        inputs: Inputs,
        threads: int,
        probabilities: bool,
        keep_logits: bool = False,
    ) -> Predictions:
        is_softmax = self.formula.head == "softmax"
        choice: Ints | Mask
        choice, confidence, known_words, words, logits, p = self.kernel.answer(
            self.prepare(inputs),
            self.addend(inputs, threads),
            threads,
            confidence=is_softmax,
            logits=keep_logits or not is_softmax,
            probabilities=is_softmax and probabilities,
        )
        if not is_softmax:
            choice = logits + self.formula.log_factors > 0
            confidence = p = sigmoid(logits)
        return Predictions(
            np.asarray(choice),
            confidence,
            known_words,
            words,
            p if probabilities else np.empty(0),
            logits if keep_logits else None,
        )
