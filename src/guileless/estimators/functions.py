"""`load` and `evaluate`."""

import os
import warnings
from typing import Any

from guileless.audit.examination import Examination
from guileless.errors import InputError, Notice
from guileless.estimators.base import Estimator
from guileless.estimators.fixed import TextNB
from guileless.estimators.tuned import TextNBCV
from guileless.report.report import Report
from guileless.storage import load_model


def load(path: str | os.PathLike[str]) -> TextNB | TextNBCV:
    """Open a model that `save` or a command wrote. The file is checked, and runs no code."""
    model = load_model(path)
    return TextNB._around(model) if model.record.search is None else TextNBCV._around(model)


def evaluate(model: TextNB | TextNBCV, X: Any, y: Any) -> Report:
    """The model's report with these test rows in it. The model doesn't change."""
    if not isinstance(model, Estimator):
        raise InputError(f"evaluate takes a TextNB or a TextNBCV, got {type(model).__name__}.")
    rows = model._rows(X, y)
    examination = Examination(model._model, model._threads)
    examination.add(rows)
    return Report(
        examination.report(rows.classes.tolist(), lambda notice: warnings.warn(notice, Notice, 4))
    )
