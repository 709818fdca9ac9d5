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
    """Open a model that `save` or a command wrote, with its rows file if that lies beside it.

    The files are checked, and run no code.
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
    """The model's report with these test rows in it. The model doesn't change.

    Parameters
    ----------
    model : a fitted estimator
    X, y : the test rows and their labels, as for `fit`
    against : a fitted estimator or a `Predictor`, optional
        An older model to compare with. Rows that either has learned are left out, and the report
        gives the difference in score with a paired 90% interval.
    groups : a value for each row, optional
        With `against`: rows that aren't independent, such as one author's, are resampled together.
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
    """What new rows hold: class shares with 90% intervals, unfamiliar texts and new words.

    Parameters
    ----------
    model : a fitted estimator
    X : texts, or a table with the model's columns
    by : a value for each row, or the name of a column of X, optional
        Surveys each value too. Many dates are grouped into periods; "opened:month" names one.
    labels : a label or None for each row, or the name of a column of X, optional
        The labelled rows must be a random sample. They correct the shares, and give intervals
        that hold whatever has changed since training. With several labels a row, give a list
        for each labelled row, which may be empty.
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
