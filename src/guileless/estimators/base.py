"""What `TextNB` and `TextNBCV` share: everything that a fitted model can do."""

import os
import warnings
from collections.abc import Set
from typing import Any, Self, overload

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from guileless.arrays import Floats, Ints, Labels
from guileless.audit.examination import require_two_classes
from guileless.audit.outcomes import answers_of
from guileless.errors import InputError, Notice
from guileless.features.frames import as_inputs
from guileless.features.labels import as_weights, encode_labels, unite_classes
from guileless.features.rows import Inputs, Rows
from guileless.model import inspection, learning
from guileless.model.fitting import usable
from guileless.model.freezing import freeze
from guileless.model.model import Model
from guileless.model.relabelling import relabel
from guileless.model.telling_words import telling_words
from guileless.predict.explanation import Explanation
from guileless.predict.picking import Picker
from guileless.predict.scores import log_softmax
from guileless.storage import save_model
from guileless.threads import thread_count
from guileless.tuning.metrics import Judge, Metric

_TELLING_WORDS = 20


def labelled(inputs: Inputs, y: Any, sample_weight: Any) -> Rows:
    return Rows(inputs, *encode_labels(y, len(inputs)), as_weights(sample_weight, len(inputs)))


class Estimator(ClassifierMixin, BaseEstimator):
    n_jobs: int | None
    _fitted: Model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _model(self) -> Model:
        if not hasattr(self, "_fitted"):
            raise NotFittedError(f"This {type(self).__name__} isn't fitted yet. Call fit first.")
        return self._fitted

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    @property
    def classes_(self) -> Labels:
        """The labels, sorted, in the order of `predict_proba`'s columns."""
        return self._model.classes

    def predict(self, X: Any) -> Labels:
        """One label for each text. A missing text counts as an empty one.

        A model that was trained for a precision gives None where it isn't sure enough.
        """
        model = self._model
        if model.predictor.about.get("routing"):
            return model.predictor.labels_or_none(self._inputs(X), self._threads)
        return model.classes[model.choose(self._inputs(X), self._threads)]

    def predict_log_proba(self, X: Any) -> Floats:
        """Log probabilities, of shape (texts, classes)."""
        return log_softmax(self._model.logits(self._inputs(X), self._threads))

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities, of shape (texts, classes)."""
        return np.exp(self.predict_log_proba(X))

    @overload
    def explain(self, text: str) -> Explanation: ...
    @overload
    def explain(self, text: None = None) -> dict[Any, list[str]]: ...
    def explain(self, text: str | None = None) -> Explanation | dict[Any, list[str]]:
        """Each word's push towards the prediction; with no text, each class's telling words."""
        model = self._model
        if text is None:
            listed = telling_words(model, _TELLING_WORDS)
            words = [[each["word"] for each in words] for words in listed]
            return dict(zip(model.classes.tolist(), words, strict=True))
        return model.predictor.explain(text)

    def pick(self, X: Any, n: int) -> Ints:
        """The positions of the n texts most worth labelling: unsure, and unlike each other.

        Empty texts, copies and texts that were learned are never picked.
        """
        picker = Picker(self._model.predictor, self._model, n, self._threads)
        picker.add(self._model.predictor.inputs_of(X))
        return picker.chosen(lambda notice: warnings.warn(notice, Notice, 4))

    def ratio_table(self) -> Any:
        """The ratios N_cw / N_c, also known as the feature density matrix, as an Arrow table.

        It has a row for each word and class that occur together, with the columns `word`,
        `label`, `documents`, `count` and `ratio`.
        """
        import pyarrow as pa

        return pa.table(inspection.ratio_table(self._model))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `guileless.load` and the commands. A crash leaves the old file."""
        save_model(self._model, path)

    def freeze(self, path: str | os.PathLike[str], max_mb: float | None = None) -> None:
        """Write only what `Predictor` needs. `max_mb` prunes to a size, and warns of the cost."""
        freeze(self._model, path, max_mb, lambda notice: warnings.warn(notice, Notice, 4))

    def forget(self, X: Any, y: Any) -> Self:
        """Take learned rows out again. If one was never learned, nothing changes."""
        model, rows = self._among_classes(self._model, X, y, None)
        self._fitted = learning.forget(model, [rows], self._threads)
        self._warn_of_fallback()
        return self

    def relabel(self, X: Any, y: Any) -> Self:
        """Move learned rows to these labels. A text that was never learned is learned now."""
        model, rows = self._among_classes(self._model, X, y, None)
        self._fitted = relabel(model, rows, self._threads).model
        return self

    def merge(self, *others: "Estimator") -> Self:
        """Add the counts of fitted models with equal settings to this one, and return it."""
        if not all(isinstance(other, Estimator) for other in others):
            raise InputError("merge takes fitted guileless estimators.")
        self._fitted = learning.merge(self._model, [other._model for other in others])
        self._warn_of_fallback()
        return self

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> None:
        model, rows = self._among_classes(self._announced(classes), X, y, sample_weight)
        is_empty = len(rows) == 0
        self._fitted = model if is_empty else learning.learn(model, [rows], self._threads)
        self._warn_of_fallback()

    def _warn_of_fallback(self) -> None:
        if notice := self._model.fallback_notice:
            warnings.warn(notice, Notice, 4)

    def _announced(self, classes: Any) -> Model:
        """The model with room for classes that have no rows yet."""
        if classes is None:
            return self._model
        named = list(classes) if isinstance(classes, Set) else classes
        return usable(learning.with_classes(self._model, encode_labels(named, len(named))[0])[0])

    def _inputs(self, X: Any) -> Inputs:
        """A table is matched to the columns that the model was trained on."""
        self._warn_of_fallback()
        columns = self._model.record.columns
        return as_inputs(X, columns["text"], columns.get("fields", ())) if columns else as_inputs(X)

    def _rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        return labelled(self._inputs(X), y, sample_weight)

    def _among_classes(
        self, model: Model, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Model, Rows]:
        rows = self._rows(X, y, sample_weight)
        model, place = learning.with_classes(model, rows.classes)
        return model, rows.recoded(model.classes, place)

    def _score(
        self, scoring: str, X: Any, y: Any, sample_weight: Any, positive: Any = None
    ) -> float:
        model, rows = self._model, self._rows(X, y, sample_weight)
        require_two_classes(model)
        if len(rows) == 0:
            raise InputError("There are no rows to score.")
        metric = Metric.for_classes(scoring, model.classes, positive)
        # Labels that the model doesn't know are numbered after its own.
        united, ours, theirs = unite_classes(model.classes, rows.classes)
        number = np.append(ours, np.setdiff1d(theirs, ours)).argsort()
        truth = number[theirs][rows.labels]
        answers = answers_of(model, rows.inputs, truth, metric, self._threads)
        return Judge(metric, truth, len(united), rows.weights).score(answers)
