"""What prediction needs and no more. Every front predicts through it."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from guileless.arrays import Floats, Ints, Labels
from guileless.errors import InputError, warn
from guileless.features.frames import as_inputs
from guileless.features.rows import Inputs
from guileless.lazy import lazy
from guileless.predict.familiarity import familiarity_of, lead_of
from guileless.predict.frozen import Frozen, is_frozen, read_frozen
from guileless.predict.routing import Routed, class_thresholds, is_answered
from guileless.predict.scorer import Predictions, Scorer
from guileless.predict.scores import set_confidence
from guileless.predict.tables import PackedFormula

if TYPE_CHECKING:
    from guileless.predict.explanation import Explanation

_SCORES_AT_ONCE = 1 << 21


class InnerPredictor:
    """`Predictor` is its public face. It never changes, so threads and forks can share it."""

    def __init__(
        self,
        classes: Labels,
        formula: PackedFormula,
        for_texts: Callable[[], PackedFormula] | None = None,
        about: Mapping[str, Any] | None = None,
    ) -> None:
        """`for_texts` reads the joined text alone. `about` is plain data for the fronts."""
        self.classes, self.scorer, self._text_formula = classes, Scorer(formula), for_texts
        self.about = about or {}
        routing = self.about.get("routing")
        self.thresholds = None if routing is None else class_thresholds(routing, classes)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, mapped: bool = True) -> "InnerPredictor":
        """A long-lived process shouldn't map the file, since `cp` over it would kill it."""
        if is_frozen(path):
            return cls.of_frozen(read_frozen(path, mapped=mapped))
        from guileless.storage import load_model

        return load_model(path).predictor

    @classmethod
    def of_frozen(cls, frozen: Frozen) -> "InnerPredictor":
        classes, (formula, *others), about = frozen
        return cls(classes, formula, (lambda: others[0]) if others else None, about)

    @property
    def has_encoder(self) -> bool:
        return self.scorer.formula.dense is not None

    @property
    def has_familiarity(self) -> bool:
        return not self.gives_several and self.about.get("familiarity") is not None

    @property
    def gives_several(self) -> bool:
        return self.scorer.formula.head == "sigmoid"

    def inputs_of(self, X: Any) -> Inputs:
        columns = self.about.get("columns") or {}
        return as_inputs(X, columns.get("text"), columns.get("fields", ()))

    def explain(self, row: Any) -> "Explanation":
        """Of a text, a dict of single values, or a table of one row."""
        from guileless.predict.explanation import explain

        if isinstance(row, Mapping):
            inputs = self.inputs_of({name: [value] for name, value in row.items()})
        elif isinstance(row, str) or hasattr(row, "columns"):
            inputs = self.inputs_of([row] if isinstance(row, str) else row)
        else:
            raise InputError(f"explain takes one text, got {type(row).__name__}.")
        if len(inputs) != 1:
            raise InputError(f"explain takes one row, got {len(inputs):,}.")
        return explain(self, inputs)

    def logits(self, inputs: Inputs, threads: int) -> Floats:
        """[row, class]. Under a softmax they may lack a term that is the same for every class."""
        return self.scorer_for(inputs).logits(inputs, threads)

    def choose(self, inputs: Inputs, threads: int) -> Ints:
        return self.scorer_for(inputs).choose(inputs, threads)

    def answer(self, inputs: Inputs, threads: int, *, probabilities: bool = False) -> Predictions:
        return self.scorer_for(inputs).answer(inputs, threads, probabilities)

    def route(
        self,
        inputs: Inputs,
        threads: int,
        *,
        min_confidence: float = 0,
        min_familiarity: float | None = None,
        probabilities: bool = False,
    ) -> Routed:
        """`answer`, and which rows the model's own rule or these limits withhold.

        Familiarity is measured if it has a limit, even 0. That takes room for every row's scores.
        """
        if min_familiarity is not None:
            self.require_familiarity()
        own = self.for_inputs(inputs)
        predicted = own.scorer.answer(inputs, threads, probabilities, min_familiarity is not None)
        if self.gives_several:
            predicted = predicted._replace(confidence=set_confidence(*predicted[:2]))
        choice, confidence, known_words = predicted[:3]
        withheld, familiarity = confidence < min_confidence, None
        if own.thresholds is not None:
            withheld |= ~is_answered(own.thresholds, choice, confidence, known_words)
        if min_familiarity is not None and predicted.logits is not None:
            scale, lead = own.about["familiarity"], lead_of(predicted.logits)
            familiarity = familiarity_of(scale, lead, known_words, predicted.words)
            withheld |= familiarity < min_familiarity
        return Routed(predicted, withheld, familiarity)

    def labels_or_none(self, inputs: Inputs, threads: int) -> Labels:
        routed = self.route(inputs, threads)
        labels = self.classes[routed.predicted.choice].astype(object)
        labels[routed.withheld] = None
        return labels

    def require_familiarity(self) -> None:
        if self.gives_several:
            raise InputError(
                "Familiarity asks how far a text's one best class stands out, so a model with "
                "several labels a row has none. known_words shows texts that it can't read."
            )
        if self.about.get("pruned"):
            raise InputError(
                "This model was pruned to a size, so it can't tell a strange word from one that it "
                "dropped. For familiarity, freeze it without a size."
            )
        if self.about.get("familiarity") is None:
            raise InputError(
                "Familiarity is measured against held-out rows, and this model kept none: it has "
                "fixed settings, or is from guileless 0.1.0. Train it again, with tuning."
            )

    def familiarity(self, inputs: Inputs, threads: int) -> Floats:
        parts = [self.route(part, threads, min_familiarity=0) for part in self.parts_of(inputs)]
        return np.concatenate([np.asarray(part.familiarity) for part in parts])

    def parts_of(self, inputs: Inputs) -> Iterator[Inputs]:
        """Runs of rows few enough to hold a score of each for every class."""
        stride = _SCORES_AT_ONCE // len(self.classes)
        for start in range(0, len(inputs) or 1, stride):
            yield inputs.part(start, min(start + stride, len(inputs)))

    def scorer_for(self, inputs: Inputs) -> Scorer:
        return self.for_inputs(inputs).scorer

    def for_inputs(self, inputs: Inputs) -> "InnerPredictor":
        """Itself or, for bare texts where it reads several columns, the one for those."""
        missing = [c for c in self.scorer.columns if c not in {*inputs.columns, *inputs.fields}]
        if not missing:
            return self
        names = ", ".join(map(repr, missing))
        if inputs.columns or inputs.fields or self._for_texts is None:
            raise InputError(f"The model also reads {names}. Give it a table with those columns.")
        is_measured = self.thresholds is None or "for_texts" in self.about
        warn(
            f"The model also reads {names}, but was given bare texts, so its forecast doesn't "
            f"apply{'' if is_measured else ', nor does its precision'}. For its full accuracy, "
            "give it a table with those columns."
        )
        return self._for_texts

    @lazy
    def _for_texts(self) -> "InnerPredictor | None":
        if self._text_formula is None:
            return None
        about = {**self.about, **self.about.get("for_texts", {"promise_applies": False})}
        return InnerPredictor(self.classes, self._text_formula(), None, about)

    def __reduce__(self) -> tuple[Any, ...]:
        formulas = [each.scorer.formula for each in (self, self._for_texts) if each]
        return InnerPredictor.of_frozen, (Frozen(self.classes, formulas, dict(self.about)),)
