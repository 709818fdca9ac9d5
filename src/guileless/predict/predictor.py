"""`Predictor`: a model's packed formula in the core's kernel. Every front predicts through it."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from guileless.arrays import Floats, Ints, Labels, Mask, in_runs
from guileless.errors import InputError, warn
from guileless.features.frames import as_frame
from guileless.features.inputs import Inputs, as_inputs
from guileless.features.label_sets import label_pairs
from guileless.lazy import lazy
from guileless.limits import MAX_TEXT_CHARACTERS
from guileless.model.facts import Facts
from guileless.model.familiarity import Familiarity, familiarity_of, lead_of
from guileless.model.routing import class_thresholds, is_answered
from guileless.model.scores import set_confidence, sigmoid
from guileless.own_files import is_frozen
from guileless.predict.frozen import Frozen, read_frozen
from guileless.predict.tables import PackedFormula
from guileless.work import thread_count

# A frozen model must open quickly, so what only a full one needs is imported where it is used.
if TYPE_CHECKING:
    from guileless.members.family import Member
    from guileless.model.model import Model
    from guileless.model.stack import Stack
    from guileless.predict.explanation import Explanation

_OF_MODEL: "WeakKeyDictionary[Model, Predictor]" = WeakKeyDictionary()


class Predictions(NamedTuple):
    """Under the sigmoid head, `choice` is a mask and both it and `confidence` are [row, class]."""

    choice: Ints
    confidence: Floats  # the chosen class's probability
    known_words: Floats
    words: Floats
    probabilities: Floats  # empty unless asked for
    logits: Floats | None = None  # if asked for

    def given(self) -> tuple[Ints, Ints, Floats]:
        """For each label that is given: its row, its class and its probability."""
        row, label = label_pairs(self.choice)
        is_by_label = self.confidence.ndim == 2
        return row, label, self.confidence[row, label] if is_by_label else self.confidence


class Routed(NamedTuple):
    """Predictions, and the rows that are left to a person."""

    predicted: Predictions  # Its `confidence` is one for each row, under either head.
    withheld: Mask
    familiarity: Floats | None  # if it was asked for


class Predictor:
    """A model that only predicts and explains.

    `Predictor.load` makes one. It starts quickly, since it doesn't import scikit-learn. It never
    changes, so threads and forked processes can share it.

    `load`, `classes`, `predict`, `predict_proba` and `explain` are public. Its other members are
    for guileless's own use, and may change.

    Attributes
    ----------
    classes : array of shape (classes,)
        The labels, sorted, in the order of `predict_proba`'s columns.
    """

    def __init__(
        self,
        classes: Labels,
        formula: PackedFormula,
        facts: Facts | None = None,
        text_formula: Callable[[], PackedFormula] | None = None,
    ) -> None:
        """`text_formula` gives one that reads only the joined text, if `formula` reads more."""
        self._classes, self._text_formula = classes, text_formula
        self.formula, self.kernel, self.facts = formula, formula.kernel(), facts or Facts()
        self._columns, routing = formula.columns, self.facts.routing
        self._thresholds = None if routing is None else class_thresholds(routing, classes)
        splitters = [table.tokenizer.splitter for table in formula.tables]
        self._composes = bool(self.facts.text_columns) and "words" not in splitters
        # For one text, building columns and arrays would take longer than the work.
        self._takes_one_text = all(isinstance(each, str) for each in splitters) and not (
            self._columns or self.is_multilabel or formula.dense or self._composes
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Predictor":
        """Open a model or a frozen one.

        The file is checked, and runs no code. It is read only now, so you may replace it later.

        Parameters
        ----------
        path : str or path
            A file that `save`, `freeze` or a command wrote.

        Returns
        -------
        Predictor
            The model, ready to predict.
        """
        if is_frozen(path):
            return cls.of_frozen(read_frozen(path))
        from guileless.storage import load_model

        return cls.of(load_model(path))

    @classmethod
    def of_frozen(cls, frozen: Frozen) -> "Predictor":
        classes, (formula, *others), facts = frozen
        return cls(classes, formula, facts, (lambda: others[0]) if others else None)

    @classmethod
    def of(cls, model: "Model") -> "Predictor":
        """The first call for a model packs its weights, which takes a while."""
        if (known := _OF_MODEL.get(model)) is not None:
            return known
        # Not the model itself, which would then never be freed.
        parts = model.classes, model.naive_bayes, model.others
        if "packed" not in model.derived:
            model.derived["packed"] = _packed(model.stack, *parts)
        for_texts = None if model.text_stack is None else partial(_packed, model.text_stack, *parts)
        made = cls(model.classes, model.derived["packed"], model.facts, for_texts)
        return _OF_MODEL.setdefault(model, made)

    @classmethod
    def of_member(cls, classes: Labels, member: "Member") -> "Predictor":
        """Its logits are that member's own scores."""
        from guileless.predict.packing import pack

        return cls(classes, pack(member.formula()))

    def __reduce__(self) -> tuple[Any, ...]:
        formulas = [each.formula for each in (self, self._for_texts) if each]
        return Predictor.of_frozen, (Frozen(self._classes, formulas, self.facts),)

    @property
    def classes(self) -> Labels:
        """The labels, sorted, in the order of `predict_proba`'s columns."""
        return self._classes.copy()

    def predict(self, X: Any) -> Any:
        """Predict a label for each text, or several if the model was trained so.

        A model that was trained for a precision gives None where it isn't sure enough. With several
        labels a row, it leaves out each unsure label, and gives None if that leaves none.

        Parameters
        ----------
        X : texts or table
            A list or column of texts, or a table with the model's columns: pandas, Polars, Arrow or
            a dict of columns.

        Returns
        -------
        array of shape (rows,) or list of lists
            Each row's label or, with several labels a row, its list of them.
        """
        is_plain = self._takes_one_text and self._thresholds is None and type(X) is list
        if is_plain and (choice := self.kernel.choose_one(X, MAX_TEXT_CHARACTERS)) >= 0:
            return self._lone_labels[choice].copy()
        return self.labels(self.inputs_of(X), thread_count(-1))

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability for each text.

        Parameters
        ----------
        X : texts or table
            A list or column of texts, or a table with the model's columns: pandas, Polars, Arrow or
            a dict of columns.

        Returns
        -------
        array of shape (rows, classes)
            The columns are in the order of `classes`.
        """
        is_plain = self._takes_one_text and type(X) is list
        if is_plain and len(p := self.kernel.probabilities_of_one(X, MAX_TEXT_CHARACTERS)):
            return p
        return self.answer(self.inputs_of(X), thread_count(-1), probabilities=True).probabilities

    def explain(self, text: Any) -> "Explanation":
        """Show why a text gets its prediction.

        Parameters
        ----------
        text : str, dict or table
            One text, a dict from column to value, or a table of one row.

        Returns
        -------
        Explanation
            Each word's push towards the prediction.
        """
        if isinstance(text, Mapping):
            row = self.inputs_of({name: [value] for name, value in text.items()})
        elif isinstance(text, str) or as_frame(text) is not None:
            row = self.inputs_of([text] if isinstance(text, str) else text)
        else:
            raise InputError(f"explain takes one text, got {type(text).__name__}.")
        if len(row) != 1:
            raise InputError(f"explain takes one row, got {len(row):,}.")
        return self.explain_row(row)

    @property
    def is_multilabel(self) -> bool:
        return self.formula.head == "sigmoid"

    @lazy
    def _lone_labels(self) -> list[Labels]:
        return list(self._classes[:, None])

    def inputs_of(self, X: Any) -> Inputs:
        return as_inputs(X, self.facts.text_columns, self.facts.fields, self._composes)

    def parts_of(self, inputs: Inputs) -> Iterator[Inputs]:
        """Runs of rows few enough to hold a score of each for every class."""
        for run in in_runs(len(inputs), len(self._classes)):
            yield inputs.part(run.start, min(run.stop, len(inputs)))

    def for_inputs(self, inputs: Inputs) -> "Predictor":
        """Itself or, for bare texts where it reads several columns, the one for those."""
        missing = [c for c in self._columns if c not in {*inputs.columns, *inputs.fields}]
        if not missing:
            return self
        names = ", ".join(map(repr, missing))
        if inputs.columns or inputs.fields or self._for_texts is None:
            raise InputError(f"The model also reads {names}. Give it a table with those columns.")
        is_measured = self._thresholds is None or self.facts.for_texts is not None
        warn(
            f"The model also reads {names}, but was given bare texts, so its forecast doesn't "
            f"apply{'' if is_measured else ', nor does its precision'}. For its full accuracy, "
            "give it a table with those columns."
        )
        return self._for_texts

    def logits(self, inputs: Inputs, threads: int) -> Floats:
        """[row, class]. Under a softmax they may lack a term that is the same for every class."""
        return self._run(inputs, threads, logits=True)[4]

    def choose(self, inputs: Inputs, threads: int) -> Ints:
        """Each row's class or, under the sigmoid head, a [row, class] mask. None is withheld."""
        if self.is_multilabel:
            return self.answer(inputs, threads).choice
        return self._run(inputs, threads)[0]

    def labels(self, inputs: Inputs, threads: int) -> Any:
        """What `predict` gives."""
        if self.is_multilabel:
            predicted, withheld, _ = self.route(inputs, threads)
            rows = zip(predicted.choice, withheld, strict=True)
            return [
                None if is_withheld else self._classes[row].tolist() for row, is_withheld in rows
            ]
        if self._thresholds is None:
            return self._classes[self.choose(inputs, threads)]
        routed = self.route(inputs, threads)
        labels = self._classes[routed.predicted.choice].astype(object)
        labels[routed.withheld] = None
        return labels

    def answer(
        self, inputs: Inputs, threads: int, *, probabilities: bool = False, logits: bool = False
    ) -> Predictions:
        own, is_softmax = self.for_inputs(inputs), not self.is_multilabel
        choice, confidence, known_words, words, scores, p = own._run(
            inputs,
            threads,
            confidence=is_softmax,
            logits=logits or not is_softmax,
            probabilities=is_softmax and probabilities,
        )
        if not is_softmax:
            choice = scores + own.formula.log_factors > 0
            confidence = p = sigmoid(scores)
        p = p if probabilities else np.empty(0)
        return Predictions(choice, confidence, known_words, words, p, scores if logits else None)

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
        own, is_measured = self.for_inputs(inputs), min_familiarity is not None
        scale = own.require_familiarity() if is_measured else None
        predicted = own.answer(inputs, threads, probabilities=probabilities, logits=is_measured)
        known_words, familiarity = predicted.known_words, None
        row, label, confidence = predicted.given()
        is_unsure = np.zeros(len(row), bool)
        if own._thresholds is not None:
            is_unsure = ~is_answered(own._thresholds, label, confidence, known_words[row])
        if (
            self.is_multilabel
        ):  # An unsure label is left out, and a row withheld if it has no other.
            predicted.choice[row[is_unsure], label[is_unsure]] = False
            predicted = predicted._replace(confidence=set_confidence(*predicted[:2]))
            withheld = predicted.confidence < min_confidence
            withheld[row[is_unsure]] |= ~predicted.choice[row[is_unsure]].any(1)
        else:
            withheld = is_unsure | (confidence < min_confidence)
        if scale is not None and predicted.logits is not None:
            lead = lead_of(predicted.logits)
            familiarity = familiarity_of(scale, lead, known_words, predicted.words)
            withheld |= familiarity < (min_familiarity or 0)
        return Routed(predicted, withheld, familiarity)

    def require_familiarity(self) -> Familiarity:
        if self.facts.pruned:
            raise InputError(
                "This model was pruned to a size, so it can't tell a strange word from one that it "
                "dropped. For familiarity, freeze it without a size."
            )
        if self.facts.familiarity is None:
            raise InputError(
                "Familiarity is measured against held-out rows, and this model kept none: it has "
                "fixed settings, or is from an earlier guileless. Train it again, with tuning."
            )
        return self.facts.familiarity

    def familiarity(self, inputs: Inputs, threads: int) -> Floats:
        parts = [self.route(part, threads, min_familiarity=0) for part in self.parts_of(inputs)]
        return np.concatenate([np.asarray(part.familiarity) for part in parts])

    def explain_row(
        self, row: Inputs, between: tuple[int, int | None] | None = None
    ) -> "Explanation":
        """The winner against the runner-up, or the first of two classes against the second."""
        from guileless.predict.explanation import explain

        own, text_column = self.for_inputs(row), (*self.facts.text_columns, "text")[0]
        return explain(own.formula, own.kernel, self._classes.tolist(), text_column, row, between)

    def _run(self, inputs: Inputs, threads: int, **wanted: bool) -> tuple[Any, ...]:
        own = self.for_inputs(inputs)
        columns, addend = own.formula.prepare(inputs), own.formula.addend(inputs, threads)
        return own.kernel.answer(columns, addend, threads, **wanted)

    @lazy
    def _for_texts(self) -> "Predictor | None":
        if self._text_formula is None:
            return None
        return Predictor(self._classes, self._text_formula(), self.facts.of_bare_texts())


def _packed(stack: "Stack", *parts: Any) -> PackedFormula:
    from guileless.predict.packing import pack

    return pack(stack.formula(*parts))
