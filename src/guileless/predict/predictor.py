"""`Predictor`."""

import os
from typing import TYPE_CHECKING, Any

from guileless.arrays import Floats, Labels
from guileless.limits import MAX_TEXT_CHARACTERS
from guileless.predict.inner import InnerPredictor
from guileless.threads import thread_count

if TYPE_CHECKING:
    from guileless.predict.explanation import Explanation


class Predictor:
    """A model that only predicts. It never changes, so threads and forks can share it.

    `Predictor.load` makes one. `X` is a list of texts, or a table (pandas, Polars, Arrow, or a
    dict of columns) that has the model's columns.
    """

    def __init__(self, inner: InnerPredictor) -> None:
        self._inner, self._classes = inner, inner.classes
        reads_any_string = all(
            table.column is None and isinstance(table.tokenizer.splitter, str)
            for table in inner.scorer.formula.tables
        )
        # For one text, building columns and arrays would take longer than the work.
        is_direct = reads_any_string and not (inner.gives_several or inner.has_encoder)
        self._direct = inner.scorer.kernel if is_direct else None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Predictor":
        """Open a model or a frozen one. The file is checked, and runs no code."""
        return cls(InnerPredictor.load(path))

    @property
    def classes(self) -> Labels:
        """The labels, sorted, in the order of `predict_proba`'s columns."""
        return self._classes.copy()

    def predict(self, X: Any) -> Any:
        """An array with a label for each row; with several labels a row, a list of lists.

        A model that was trained for a precision gives None where it isn't sure enough.
        """
        inner = self._inner
        if inner.thresholds is not None:
            return inner.labels_or_none(inner.inputs_of(X), thread_count(-1))
        if self._direct and _is_one_text(X):
            choice = self._direct.choose_one(X[0])
            return self._classes[choice : choice + 1].copy()
        chosen = inner.choose(inner.inputs_of(X), thread_count(-1))
        if inner.gives_several:
            return [self._classes[row].tolist() for row in chosen]
        return self._classes[chosen]

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities, of shape (rows, classes)."""
        if self._direct and _is_one_text(X):
            return self._direct.probabilities_of_one(X[0])
        inputs = self._inner.inputs_of(X)
        return self._inner.answer(inputs, thread_count(-1), probabilities=True).probabilities

    def explain(self, text: Any) -> "Explanation":
        """Each word's push towards the prediction, for a text or one row of a table."""
        return self._inner.explain(text)

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self._inner,)


def _is_one_text(X: Any) -> bool:
    return (
        type(X) is list and len(X) == 1 and type(X[0]) is str and len(X[0]) <= MAX_TEXT_CHARACTERS
    )
