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
    """The default and most accurate model: tuned Naive Bayes, stacked with linear models.

    A word SVM, a character n-gram SVM and NBSVM are trained on the same folds as the search for
    Naive Bayes' settings. Each of the four is a member. Their scores on the held-out rows decide
    each member's weight, and one that adds nothing is dropped. The probabilities are calibrated,
    explanations add up exactly, and the model can learn and forget.

    Parameters
    ----------
    descriptions : list or dict, optional
        The classes' names, or a dict from each name to a few words about it. The model learns from
        these too, so a class needs few labelled rows, or none.
    encoder : str, path or object, optional
        A pretrained sentence encoder, as one more member. It helps most with few, short texts. Give
        a name on the Hugging Face hub or a folder, with ONNX weights, and install the extra
        `encoder`. Or give any object with a method `encode(texts)`.
    fields : list of str, optional
        The columns of `X` that hold values and not prose, such as a sender or a price. Numbers may
        be cut into bins.
    precision : float, optional
        The share of answers that must be right, with 90% confidence. `predict` gives None where the
        model isn't sure enough for that. With several labels a row, it is a share of the labels
        given.
    cv : int, splitter or list of (train, test) index pairs
        The folds. A number gives that many folds that imitate new data: forward in time if `fit`
        gets `times`, with groups apart if it gets `groups`, and otherwise shuffled and stratified.
        Copies of a text stay together.
    scoring : str
        The metric to tune for and to forecast: "f1_macro", "accuracy", "balanced_accuracy",
        "f1_weighted", "matthews_corrcoef" or "neg_log_loss". For two classes there are also
        "roc_auc" and "f1", which is that of the class `positive`, or else of the second in sorted
        order.
    audit : bool
        Whether to work out the forecast and the findings. Turn it off to save time inside another
        cross-validation.
    positive : label, optional
        The class to filter out, such as spam.
    max_false_positives : float, optional
        The share of the other rows that may be given the label `positive`. The limit holds with 90%
        confidence.
    keep_rows : bool
        Whether to keep the training rows, so that edits can train the model again. `save` writes
        them to a file of their own, and a pickle leaves them out.
    random_state : int
        Seeds every random choice.
    n_jobs : int or None
        The number of threads. -1 uses every core, and None uses one. No result depends on it.

    Attributes
    ----------
    report_ : Report
        How good the model is. Print it to see the forecast, which is the score to expect.
    classes_ : array of shape (classes,)
        The labels, in the order of `predict_proba`'s columns. They are sorted, unless `y` was a
        table.
    oof_proba_ : array of shape (rows, classes) or None
        Each training row's probabilities from the fold that held it out, or NaN if none did. A
        model file doesn't keep it. After training again, the rows are those that the model keeps.
    doubts_ : array of int or None
        The positions of the training rows whose labels look wrong, worst first. It is None for a
        model that was loaded from a file.
    feature_names_in_ : array of str
        If `X` was a table, its text columns and then its fields.
    n_features_in_ : int
        If `X` was a table, the number of those columns.
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, penalty_curve_
        As in `TextNBCV`. They describe the search for Naive Bayes alone, and not the stack.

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
        """Tune Naive Bayes, train the other members, and weigh them all.

        Parameters
        ----------
        X : texts or table
            One string for each row, as a list or a NumPy, pandas, Polars or Arrow column. Or a
            table: pandas, Polars, Arrow or a dict of columns. Each column that `fields` doesn't
            name is a text, and is read both apart and joined with the others. With `descriptions`,
            `X` and `y` may be empty.
        y : labels
            The label of each row. For several labels a row, give a list for each row, or a matrix
            of 0 and 1, which may be dense, sparse or a table.
        groups : array of shape (rows,), optional
            Each row's group, such as its author. A group stays on one side of each split, so the
            forecast is for new groups.
        times : array of shape (rows,), optional
            Each row's time, as numbers, dates or strings that spell them. Each fold trains on the
            past, so the forecast is for the next period.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice, both in the model and in the scores that tune it.
        unlabelled : texts or table, optional
            More texts of the same kind, without labels. They help most when labels are few.
        picked : array of bool, optional
            True for each row that `pick` chose. Those are the hardest, so they teach the model but
            stay out of its forecast.

        Returns
        -------
        self
            This estimator.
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
        """Predict a label for each text, or several if the model was trained so.

        A model that was trained for a precision gives None where it isn't sure enough. With several
        labels a row, it leaves out each unsure label, and gives None if that leaves none.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.

        Returns
        -------
        array of shape (rows,), list of lists or matrix
            The labels. With several a row, they have the form that `fit` was given.
        """
        if self._model.record.label_form is None:
            return super().predict(X)
        routed = self._predictor.route(self._inputs(X), self._threads)
        return in_form(routed.predicted.choice > 0, self._model, X)

    def predict_log_proba(self, X: Any) -> Floats:
        """Give the natural log of each class's probability for each text.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.

        Returns
        -------
        array of shape (rows, classes)
            The columns are in the order of `classes_`. With several labels a row, each is the
            probability that its label applies, whatever the others do.
        """
        if not self._model.is_multilabel:
            return super().predict_log_proba(X)
        logits = self._logits(X)
        return -np.logaddexp(0, -logits[:, self._order])

    def decision_function(self, X: Any) -> Floats:
        """Give the scores that `predict` goes by.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.

        Returns
        -------
        array of shape (rows, classes) or (rows,)
            The log probabilities plus the decision rule, so that the highest is the prediction. For
            two classes it is one number a row: the second class's lead. With several labels a row,
            each label is given where its score is above 0.
        """
        if not self._model.is_multilabel:
            return super().decision_function(X)
        logits = self._logits(X)
        return np.add(logits, np.asarray(self._model.stack.log_factors))[:, self._order]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the metric that `scoring` names, on labelled texts.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.
        y : labels
            The label of each row or, for a model with several labels a row, its labels.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice.

        Returns
        -------
        float
            The score. Higher is better. An answer that `precision` withholds counts as a miss.
        """
        if self._model.is_multilabel:
            require_f1(self.scoring)
        return super().score(X, y, sample_weight)

    @property
    def _order(self) -> list[int] | slice:
        form = self._editable.record.label_form
        return slice(None) if form is None else form["order"]

    def _as_given(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        if not self._editable.is_multilabel:
            return super()._as_given(X, y, sample_weight)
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
