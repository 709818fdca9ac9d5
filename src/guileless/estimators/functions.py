"""`load` and `evaluate`."""

import os
from typing import Any

from guileless.audit.evaluation import evaluate_model
from guileless.editing.editable import Editable
from guileless.editing.files import open_pair
from guileless.errors import InputError, warn
from guileless.estimators.base import Estimator
from guileless.estimators.fixed import TextNB
from guileless.estimators.stacked import TextClassifier
from guileless.estimators.tuned import TextNBCV
from guileless.report.report import Report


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


def evaluate(model: TextNB | TextNBCV, X: Any, y: Any) -> Report:
    """The model's report with these test rows in it. The model doesn't change."""
    if not isinstance(model, Estimator):
        raise InputError(
            f"evaluate takes a fitted guileless estimator, got {type(model).__name__}."
        )
    rows = model._rows(X, y)
    return Report(evaluate_model(model._model, [rows], model._threads, warn))
