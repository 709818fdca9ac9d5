"""The public functions that take or give an estimator: `load`, `evaluate` and `survey`."""

import os
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from guileless.audit.against import Contender, PairedScores
from guileless.audit.evaluation import evaluate_model
from guileless.audit.overlap import LearnedRows
from guileless.data.grouping import group_rows, split_period
from guileless.data.label_cells import some_labels
from guileless.editing.editable import Editable
from guileless.editing.files import open_pair
from guileless.errors import InputError, Notice, warn
from guileless.estimators.base import Estimator
from guileless.estimators.fixed import TextNB
from guileless.estimators.stacked import TextClassifier
from guileless.estimators.tuned import TextNBCV
from guileless.features.cells import tidy, whole
from guileless.features.frames import cells_of
from guileless.features.inputs import column_of
from guileless.features.labels import as_column
from guileless.features.texts import is_missing
from guileless.predict.predictor import Predictor
from guileless.report.report import Report, Survey
from guileless.surveying.surveyor import SurveyRequest, take_survey


def load(path: str | os.PathLike[str]) -> TextNB | TextNBCV:
    """Open a model that `save` or a command wrote.

    The file is checked, and runs no code. If the model's rows file lies beside it, edits will use
    that. To open a frozen model, use `Predictor.load`.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    TextClassifier, TextNBCV or TextNB
        The fitted estimator that would have made this model.
    """
    return estimator_around(open_pair(path))


def estimator_around(fitted: Editable) -> TextNB | TextNBCV:
    if (search := fitted.record.search) is None:
        return TextNB._around(fitted)
    is_stacked = fitted.is_multilabel or search["arguments"].get("all_members")
    return (TextClassifier if is_stacked else TextNBCV)._around(fitted)


def evaluate(
    model: TextNB | TextNBCV, X: Any, y: Any, against: Any = None, *, groups: Any = None
) -> Report:
    """Score a model on test rows, alone or against an older model.

    The model doesn't change.

    Parameters
    ----------
    model : fitted estimator
        The model to score.
    X : texts or table
        The texts, or a table with the columns that the model was trained on.
    y : labels
        The label of each row or, for a model with several labels a row, its labels.
    against : fitted estimator or Predictor, optional
        An older model to compare with. Rows that either has learned are left out, and the report
        gives the difference in score, with a 90% interval.
    groups : array of shape (rows,), optional
        With `against`, each row's group, such as its author. The interval then allows for the rows
        of a group not being independent.

    Returns
    -------
    Report
        The model's report, with the results on these rows added.
    """
    if not isinstance(model, Estimator):
        raise InputError(
            f"evaluate takes a fitted guileless estimator, got {type(model).__name__}."
        )
    rows, learned = model._rows(X, y), _learned_by(model)
    if against is None:
        if groups is not None:
            raise InputError("groups shapes the interval of a comparison, so it needs against.")
        return Report(evaluate_model(learned, [rows], warn))

    if isinstance(against, Estimator):
        old = Contender(against._predictor, _learned_by(against))
    elif isinstance(against, Predictor):
        old = Contender(against, None)
    else:
        raise InputError(
            f"against takes a fitted estimator or a Predictor, got {type(against).__name__}."
        )
    if groups is not None:
        names = [tidy(whole(each)) or None for each in as_column(groups, len(rows), "groups")]
        rows = replace(rows, groups=np.array(names, object))
    inputs = old.predictor.inputs_of(X) if old.predictor.facts.text_columns else rows.inputs
    paired = PairedScores(
        Contender(model._predictor, learned), old, lambda _: inputs, model._threads
    )
    report = evaluate_model(learned, paired.watching([rows]), warn)
    return Report(report | {"against": paired.figures(warn)})


def _learned_by(model: Estimator) -> LearnedRows:
    return LearnedRows(model._model, model._current.rows, model._threads)


def survey(model: Estimator, X: Any, by: Any = None, labels: Any = None) -> Survey:
    """Estimate each class's share of new rows, and check the rows for drift.

    Parameters
    ----------
    model : fitted estimator
        The model that reads the rows.
    X : texts or table
        The texts, or a table with the columns that the model was trained on.
    by : array of shape (rows,) or str, optional
        A value for each row, or the name of a column of `X`. The rows of each value are also
        surveyed apart. Many dates are grouped into periods, and a name such as "opened:month"
        chooses the period.
    labels : array of shape (rows,) or str, optional
        A label or None for each row, or the name of a column of `X`. The labelled rows must be a
        random sample. They correct the shares, and give intervals that hold whatever has changed
        since training. With several labels a row, give a list for each labelled row, which may be
        empty.

    Returns
    -------
    Survey
        The shares and counts with 90% intervals, the share of unfamiliar texts, and new words.
    """
    if not isinstance(model, Estimator):
        raise InputError(
            f"survey takes a fitted guileless estimator, got {type(model).__name__}. "
            "guileless.load opens a full model as one."
        )
    inputs = model._predictor.inputs_of(X)
    notices: list[str] = []

    def cells(given: Any, name: str) -> list[Any]:
        if isinstance(given, str):
            return column_of(X, given)
        if isinstance(given, np.ndarray) and given.dtype.kind == "M":
            given = given.astype("M8[s]")  # NumPy lists finer times as integers
        column = as_column(cells_of(given) or given, len(inputs), name)
        return [None if is_missing(cell) else cell for cell in column]

    given = [None] * len(inputs) if labels is None else cells(labels, "labels")
    given = [list(cell) if isinstance(cell, tuple | set | np.ndarray) else cell for cell in given]
    known, is_multilabel = model._model.classes.tolist(), model._model.is_multilabel
    request = SurveyRequest(
        some_labels({"labels": given}, known, is_multilabel), np.zeros(len(inputs), np.int32)
    )
    if by is not None and len(inputs):
        column, period = split_period(by) if isinstance(by, str) else (by, None)
        title = column if isinstance(column, str) else str(getattr(by, "name", None) or "group")
        values = [tidy(whole(cell)) for cell in cells(column, "by")]
        title, names, groups, timeline = group_rows(title, values, period, None, notices.append)
        request = SurveyRequest(request.labels, groups, names, title, timeline)
    data = take_survey(model._model, [inputs], request, model._threads, notices.append)
    for notice in notices:
        warnings.warn(notice, Notice, 2)
    return Survey(data)
