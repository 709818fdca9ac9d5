"""`load` and `evaluate`."""

import os
import warnings
from typing import Any

from guileless.audit.examination import Examination
from guileless.audit.several.examination import SetExamination
from guileless.errors import InputError, Notice
from guileless.estimators.base import Estimator
from guileless.estimators.fixed import TextNB
from guileless.estimators.stacked import TextClassifier
from guileless.estimators.tuned import TextNBCV
from guileless.model.model import Model
from guileless.report.report import Report
from guileless.storage import load_model


def load(path: str | os.PathLike[str]) -> TextNB | TextNBCV:
    """Open a model that `save` or a command wrote. The file is checked, and runs no code."""
    return estimator_around(load_model(path))


def estimator_around(model: Model) -> TextNB | TextNBCV:
    if (search := model.record.search) is None:
        return TextNB._around(model)
    is_stacked = model.gives_several or search["arguments"].get("all_members")
    return (TextClassifier if is_stacked else TextNBCV)._around(model)


def evaluate(model: TextNB | TextNBCV, X: Any, y: Any) -> Report:
    """The model's report with these test rows in it. The model doesn't change."""
    if not isinstance(model, Estimator):
        raise InputError(
            f"evaluate takes a fitted guileless estimator, got {type(model).__name__}."
        )
    rows = model._rows(X, y)
    kind = SetExamination if model._model.gives_several else Examination
    examination = kind(model._model, model._threads)
    examination.add(rows)
    return Report(
        examination.report(rows.classes.tolist(), lambda notice: warnings.warn(notice, Notice, 4))
    )
