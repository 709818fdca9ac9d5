"""Naive Bayes, stacked with small linear members."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from guileless.arrays import Floats, Labels
from guileless.data.joined_labels import joined_labels
from guileless.editing.editable import Editable
from guileless.editing.new_rows import with_hints
from guileless.estimators.label_forms import (
    as_sequence,
    form_of,
    given_labels,
    in_form,
    is_multilabel,
)
from guileless.estimators.tuned import TextNBCV, changed_settings
from guileless.features.hints import as_descriptions
from guileless.features.inputs import Inputs, as_inputs, text_columns, without_rows
from guileless.features.labels import as_weights
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.model.record import ColumnRecord
from guileless.stack.sigmoid.head import require_f1
from guileless.tuning.plan import Plan
from guileless.work import Notify


class TextClassifier(TextNBCV):
    """The most accurate model: tuned Naive Bayes, stacked with three small linear members.

    A word SVM, a character n-gram SVM and NBSVM are trained on the same folds as the Naive Bayes
    search. Their held-out scores decide each one's weight, and one that earns nothing is dropped.
    Probabilities are calibrated, explanations add up exactly, and it can learn and forget.

    `X` is texts, or a table (pandas, Polars or Arrow) whose columns are texts. Each column counts
    apart, beside all of them joined.

    `y` is a label a row or, for several, a list a row or a 0/1 matrix (dense, sparse or a table).
    `predict` answers in the same form. Each label then has its own probability and threshold.

    Parameters
    ----------
    descriptions : list of class names, or dict of {name: words about it}, optional
        The names and the words count as evidence, so a class needs few labelled rows, or none.
    encoder : str, path or object, optional
        A pretrained sentence encoder, as one more member: a name on the Hugging Face hub or a
        folder, with ONNX weights (and the extra ``encoder``), or any object with
        `encode(texts)`. It helps most with few, short texts.
    fields : list of str, optional
        The columns of `X` that hold values, such as a sender or a price. Numbers are binned.
    precision : float, optional
        Answer only where, with 90% confidence, this share of answers is right. Elsewhere
        `predict` gives None. With several labels a row, it is the share of the labels given.
    keep_rows : bool
        Keep the training rows, so that edits can train the model again. `save` writes them to a
        file of their own, and a pickle leaves them out.
    cv, scoring, audit, positive, max_false_positives, random_state, n_jobs
        As in `TextNBCV`.

    Attributes
    ----------
    report_ : Report
        Leads with the forecast, and shows what each member earned.
    oof_proba_, doubts_, classes_
        As in `TextNBCV`.
    best_params_, best_index_, best_estimator_, best_score_, cv_results_, penalty_curve_
        These describe the Naive Bayes search alone.

    Examples
    --------
    >>> texts = [f"{word} number {n}" for n in range(20) for word in ("rain", "goal")]
    >>> model = TextClassifier().fit(texts, ["weather", "sport"] * 20)
    >>> model.predict(["heavy rain"]).tolist()
    ['weather']
    """

    def __init__(
        self,
        *,
        descriptions: Collection[Any] | Mapping[Any, str] | None = None,
        encoder: Any = None,
        fields: Collection[str] | None = None,
        precision: float | None = None,
        cv: Any = 5,
        scoring: str = "f1_macro",
        audit: bool = True,
        positive: Any = None,
        max_false_positives: float | None = None,
        keep_rows: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.descriptions = descriptions
        self.encoder = encoder
        self.fields = fields
        self.precision = precision
        self.cv = cv
        self.scoring = scoring
        self.audit = audit
        self.positive = positive
        self.max_false_positives = max_false_positives
        self.keep_rows = keep_rows
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def feature_names_in_(self) -> Labels:
        """The columns of the table that it was fitted to: its texts, and then its fields."""
        if not (columns := self._editable.record.columns):
            raise AttributeError("The model was fitted to bare texts, which have no column names.")
        return np.array([*columns["text"], *columns.get("fields", ())], object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        times: Any = None,
        sample_weight: Any = None,
        *,
        unlabelled: Any = None,
        picked: Any = None,
    ) -> Self:
        """Train on texts, or a table of them, and their labels.

        `unlabelled` is more texts, or a table, of the same kind. It helps most when labels are
        few. With `descriptions`, `X` and `y` may be empty. The rest is as in `TextNBCV`.
        """
        y = as_sequence(y)
        if unlabelled is not None and isinstance(X, list | tuple) and not X:
            X = without_rows(unlabelled)
        self._fit(X, y, groups, times, sample_weight, picked, unlabelled)
        if self._model.is_multilabel:
            form = form_of(y, self._model.classes)
            self._fitted = replace(self._fitted, last=self._model.noting(label_form=form))
        return self

    @property
    def oof_proba_(self) -> Floats | None:
        p = super().oof_proba_
        return None if p is None else p[:, self._order]

    @property
    def classes_(self) -> Labels:
        """The labels in the order of `predict_proba`'s columns: sorted, or as in a table `y`."""
        return self._editable.classes[self._order]

    def predict(self, X: Any) -> Any:
        """Each text's label or, with several a row, its labels in the form that `fit` was given.

        A model that was trained for a precision gives None where it isn't sure enough. With several
        labels a row, it leaves out each unsure label, and a list that this empties is None.
        """
        if self._model.record.label_form is None:
            return super().predict(X)
        routed = self._predictor.route(self._inputs(X), self._threads)
        return in_form(routed.predicted.choice > 0, self._model, X)

    def predict_log_proba(self, X: Any) -> Floats:
        """Of shape (texts, classes). With several labels a row, each column stands alone."""
        if not self._model.is_multilabel:
            return super().predict_log_proba(X)
        logits = self._logits(X)
        return -np.logaddexp(0, -logits[:, self._order])

    def decision_function(self, X: Any) -> Floats:
        """As in `TextNBCV`. With several labels a row, each is given where its score is above 0."""
        if not self._model.is_multilabel:
            return super().decision_function(X)
        logits = self._logits(X)
        return np.add(logits, np.asarray(self._model.stack.log_factors))[:, self._order]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The metric that `scoring` names. An answer that `precision` withholds is a miss."""
        if self._model.is_multilabel:
            require_f1(self.scoring)
        return super().score(X, y, sample_weight)

    @property
    def _order(self) -> list[int] | slice:
        form = self._editable.record.label_form
        return slice(None) if form is None else form["order"]

    def _rows(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        if not self._editable.is_multilabel:
            return super()._rows(X, y, sample_weight)
        return _with_sets(self._inputs(X), as_sequence(y), sample_weight, self._editable)

    def _announced(self, classes: Any) -> Editable:
        # scikit-learn's callers announce a matrix's columns by number, whatever their names.
        return self._editable if self._editable.is_multilabel else super()._announced(classes)

    def _training_rows(self, inputs: Inputs, y: Any, sample_weight: Any) -> Rows:
        if is_multilabel(y):
            return _with_sets(inputs, y, sample_weight, None)
        return super()._training_rows(inputs, y, sample_weight)

    def _stored(self, rows: Rows, columns: ColumnRecord | None, unlabelled: Any) -> RowStore:
        if self.descriptions is None and unlabelled is None:
            return RowStore.of(rows)
        text = columns["text"] if columns else None
        pool = [] if unlabelled is None else [as_inputs(unlabelled, text)]
        return with_hints(RowStore.of(rows), as_descriptions(self.descriptions), pool)

    def _train(
        self, rows: RowStore, plan: Plan, columns: ColumnRecord | None, notify: Notify
    ) -> None:
        if not rows.is_multilabel and (joined := joined_labels(rows.classes.tolist())):
            notify(
                f"Labels such as {joined.example!r:.60} look like several, but each counts as "
                f"one. To split them, give a list a row, as from .split({joined.separator!r})."
            )
        super()._train(rows, plan, columns, notify)

    def _training_inputs(self, X: Any) -> tuple[Inputs, ColumnRecord | None]:
        fields = (
            (self.fields,)
            if isinstance(self.fields, str)
            else tuple(map(str, () if self.fields is None else self.fields))
        )
        text = text_columns(X, fields)
        columns = ColumnRecord(text=text, labels=(), group=None, time=None, fields=fields)
        return as_inputs(X, text, fields), columns if text else None

    def _search_options(self, seed: int) -> dict[str, Any]:
        return {
            "base": changed_settings({"random_state": seed}),
            "all_members": True,
            "precision": self.precision,
            "encoder": self.encoder,
        }

    @classmethod
    def _around(cls, fitted: Editable) -> Self:
        columns = fitted.record.columns
        fields = list(columns.get("fields", ())) if columns else []
        hints = fitted.rows.hints if fitted.rows is not None else None
        return cls._with(
            fitted,
            descriptions=hints and dict(hints.descriptions),
            fields=fields or None,
            precision=fitted.record.precision,
        )


def _with_sets(inputs: Inputs, y: Any, sample_weight: Any, model: Editable | None) -> Rows:
    classes, sets, _, unasked = given_labels(y, len(inputs), model)
    weights = as_weights(sample_weight, len(inputs))
    return Rows.of_sets(inputs, classes, sets, weights=weights, unasked=unasked)
