"""What `TextNB` and `TextNBCV` share: everything that a fitted model can do."""

import os
from collections.abc import Callable, Mapping, Set
from dataclasses import replace
from typing import Any, Self, overload

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from guileless.arrays import Floats, Ints, Labels
from guileless.audit.evaluation import require_two_classes, score_model
from guileless.editing.editable import Editable
from guileless.editing.files import rows_notice, rows_path, save_pair
from guileless.errors import InputError, warn
from guileless.features.hints import as_descriptions, renamed_descriptions
from guileless.features.inputs import Inputs, as_inputs
from guileless.features.labels import as_picked, as_weights, encode_labels
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.model import inspection
from guileless.model.facts import UNMEASURED
from guileless.model.inspection import telling_words
from guileless.model.learning import usable
from guileless.model.model import Model
from guileless.model.renaming import renamed_prior
from guileless.model.scores import log_softmax
from guileless.predict.explanation import Explanation
from guileless.predict.freezing import freeze
from guileless.predict.picking import Picker
from guileless.predict.predictor import Predictor
from guileless.tuning.metrics import Metric
from guileless.work import Work, thread_count

_TELLING_WORDS = 20


def labelled(inputs: Inputs, y: Any, sample_weight: Any) -> Rows:
    return Rows(inputs, *encode_labels(y, len(inputs)), as_weights(sample_weight, len(inputs)))


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _renamed_params(params: dict[str, Any], names: Mapping[Any, Any]) -> dict[str, Any]:
    """Those that hold labels, as copies, since the caller may use the originals elsewhere."""

    def of_grid(grid: Any) -> Any:
        if isinstance(grid, list | tuple):
            return list(map(of_grid, grid))
        if not isinstance(grid, Mapping) or not isinstance(grid.get("prior"), list | tuple):
            return grid
        return {**grid, "prior": [renamed_prior(each, names) for each in grid["prior"]]}

    def of_estimator(inner: Any) -> Any:
        return clone(inner).set_params(prior=renamed_prior(inner.prior, names))

    changes: dict[str, Callable[[Any], Any]] = {
        "positive": lambda label: names.get(label, label),
        "prior": lambda prior: renamed_prior(prior, names),
        "param_grid": of_grid,
        "estimator": of_estimator,
        "descriptions": lambda given: renamed_descriptions(as_descriptions(given), names),
    }
    return {n: change(params[n]) for n, change in changes.items() if params.get(n) is not None}


class Estimator(ClassifierMixin, BaseEstimator):
    """The base of the three estimators. It holds an `Editable`, and adapts Python's inputs."""

    n_jobs: int | None
    _fitted: Editable

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _editable(self) -> Editable:
        """It may be due to train again, which an edit needn't wait for."""
        if not hasattr(self, "_fitted"):
            raise NotFittedError(f"This {type(self).__name__} isn't fitted yet. Call fit first.")
        return self._fitted.latest

    @property
    def _current(self) -> Editable:
        editable = self._editable
        return editable.current(self._work) if editable.is_due else editable

    @property
    def _model(self) -> Model:
        return self._current.last

    @property
    def _predictor(self) -> Predictor:
        return Predictor.of(self._model)

    @property
    def _work(self) -> Work:
        return Work(self._threads, warn)

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    @property
    def classes_(self) -> Labels:
        """The labels, sorted, in the order of `predict_proba`'s columns."""
        return self._editable.classes

    def predict(self, X: Any) -> Labels:
        """Predict a label for each text.

        A missing text counts as an empty one.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.

        Returns
        -------
        array of shape (rows,)
            The labels. A model that was trained for a precision gives None where it isn't sure
            enough.
        """
        return self._predictor.labels(self._inputs(X), self._threads)

    def predict_log_proba(self, X: Any) -> Floats:
        """Give the natural log of each class's probability for each text.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.

        Returns
        -------
        array of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        return log_softmax(self._logits(X))

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability for each text.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.

        Returns
        -------
        array of shape (rows, classes)
            The columns are in the order of `classes_`. A row adds up to 1, unless the model gives
            several labels a row.
        """
        return np.exp(self.predict_log_proba(X))

    @overload
    def explain(self, text: str) -> Explanation: ...
    @overload
    def explain(self, text: None = None) -> dict[Any, list[str]]: ...
    def explain(self, text: str | None = None) -> Explanation | dict[Any, list[str]]:
        """Show why a text gets its prediction, or which words mark each class.

        Parameters
        ----------
        text : str or dict, optional
            One text or, for a model of several columns, a dict from column to value.

        Returns
        -------
        Explanation or dict
            With a text, each word's push towards the prediction. Without one, a dict from each
            label to its 20 most telling words.
        """
        model = self._model
        if text is None:
            listed = telling_words(model, _TELLING_WORDS)
            words = [[each["word"] for each in words] for words in listed]
            return dict(zip(model.classes.tolist(), words, strict=True))
        return self._predictor.explain(text)

    def pick(self, X: Any, n: int) -> Ints:
        """Choose the texts that are most worth labelling.

        Those are the ones that the model is unsure of, and that are unlike each other. Empty texts,
        copies and texts that it has learned are never picked. When you train on these, mark them as
        `picked`, so that they don't lower the forecast.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.
        n : int
            How many to choose.

        Returns
        -------
        array of int
            Their positions in `X`. There are fewer than `n` if too few texts qualify.
        """
        picker = Picker(self._predictor, self._model, n, self._threads)
        picker.add(self._predictor.inputs_of(X))
        return picker.chosen(warn)

    def ratio_table(self) -> Any:
        """Give each word's share of each class's text, N_cw / N_c.

        This is also known as the feature density matrix.

        Returns
        -------
        pyarrow.Table
            A row for each word and class that occur together, with the columns `word`, `label`,
            `documents` (the class's rows that have the word), `count` (N_cw) and `ratio`.
        """
        import pyarrow as pa

        return pa.table(inspection.ratio_table(self._model))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, for `guileless.load` and the commands.

        A model that keeps its rows also writes them beside it, with `.rows.parquet` added to the
        name. That file holds the training text. Edits need it, and predictions don't. A crash while
        saving leaves the old model as it was.

        Parameters
        ----------
        path : str or path
            Where to write the model.
        """
        is_first = not rows_path(path).exists()
        if (written := save_pair(self._editable, path, self._work)) and is_first:
            warn(rows_notice(written))

    def freeze(self, path: str | os.PathLike[str], max_mb: float | None = None) -> None:
        """Write a file that can only predict and explain, for `Predictor.load`.

        Parameters
        ----------
        path : str or path
            Where to write it.
        max_mb : float, optional
            Prune the weights to fit this many million bytes. A notice says what that costs. It is
            refused for a model that promises a precision or a false-positive limit.
        """
        freeze(self._model, path, max_mb, warn)

    def forget(self, X: Any, y: Any) -> Self:
        """Take learned rows out of the model.

        A model that keeps its rows trains again without these, when it is next used. If any of them
        was never learned, it raises `InputError` and nothing changes.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.
        y : labels
            The label under which each row was learned.

        Returns
        -------
        self
            This estimator.
        """
        self._fitted = self._editable.forgotten(RowStore.of(self._rows(X, y)), self._work)
        return self

    def relabel(self, X: Any, y: Any) -> Self:
        """Move learned rows to other labels.

        A text that was never learned is learned now.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.
        y : labels
            The right label for each row.

        Returns
        -------
        self
            This estimator.
        """
        rows, before = RowStore.of(self._rows(X, y)), self._editable
        self._fitted = before.relabelled(rows, self._work)[0]
        self._name_new_classes(before, rows)
        return self

    def rename(self, names: Mapping[Any, Any]) -> Self:
        """Give classes other names.

        A label among the parameters, such as `positive`, follows its class. The model remembers
        the old names, and reads later rows that still have one as the class that it became.

        Parameters
        ----------
        names : dict
            From old name to new, as in `{"old": "new"}`. Classes that end up with the same name are
            joined. A former name that is renamed to itself is free to be a new class.

        Returns
        -------
        self
            This estimator.
        """
        if not isinstance(names, Mapping):
            raise InputError(f'rename takes a mapping such as {{"old": "new"}}, got {names!r:.60}.')
        names = {_plain(old): _plain(new) for old, new in names.items()}
        self._fitted = self._editable.renamed(names, self._work)
        return self.set_params(**_renamed_params(self.get_params(deep=False), names))

    def merge(self, *others: "Estimator") -> Self:
        """Add all the rows of other models to this one.

        If every model keeps its rows, this one trains on them all with its own options. Otherwise
        they must be Naive Bayes models with equal settings, whose counts add up.

        Parameters
        ----------
        *others : fitted estimators
            The models to take the rows from. They don't change.

        Returns
        -------
        self
            This estimator.
        """
        if not all(isinstance(other, Estimator) for other in others):
            raise InputError("merge takes fitted guileless estimators.")
        self._fitted = self._editable.merged([other._editable for other in others], self._work)
        return self

    def _logits(self, X: Any) -> Floats:
        """For a method that gives confidences."""
        if not self._model.is_measured:
            warn(UNMEASURED)
        return self._predictor.logits(self._inputs(X), self._threads)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, picked: Any = None) -> None:
        rows, before = RowStore.of(self._rows(X, y, sample_weight)), self._editable
        rows = replace(rows, picked=as_picked(picked, len(rows)))
        self._fitted = self._announced(classes).learned(rows, self._work)
        if classes is None:
            self._name_new_classes(before, rows)

    def _name_new_classes(self, before: Editable, rows: RowStore) -> None:
        """Naive Bayes takes new classes in its stride. For a stack, one is often a slip."""
        if before.is_stack and (notice := before.new_class_notice(rows, self._threads)):
            warn(notice)

    def _announced(self, classes: Any) -> Editable:
        """The model with room for classes that have no rows yet."""
        if classes is None:
            return self._editable
        named = list(classes) if isinstance(classes, Set) else classes
        labels = encode_labels(named, len(named))[0]
        former = self._editable.former_names.among(labels.tolist())
        wider = self._editable.announcing(labels[[each not in former for each in labels.tolist()]])
        usable(wider.last)
        return wider

    def _inputs(self, X: Any) -> Inputs:
        """A table is matched to the columns that the model was trained on."""
        if not (columns := self._editable.record.columns):
            return as_inputs(X)
        composes = self._editable.last.tokenizer.splitter != "words"
        return as_inputs(X, columns["text"], columns.get("fields", ()), composes)

    def _rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        return self._editable.former_names.applied(self._as_given(X, y, sample_weight), warn)

    def _as_given(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        return labelled(self._inputs(X), y, sample_weight)

    def _score(
        self, scoring: str, X: Any, y: Any, sample_weight: Any, positive: Any = None
    ) -> float:
        model, rows = self._model, self._rows(X, y, sample_weight)
        require_two_classes(model)
        metric = Metric.for_classes(scoring, model.classes, positive)
        return score_model(model, rows, metric, self._threads)
