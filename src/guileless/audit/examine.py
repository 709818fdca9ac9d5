"""A model's report with test rows in it, for one label a row or several."""

from collections.abc import Iterable
from itertools import chain

from guileless.audit.examination import Examination
from guileless.audit.several.examination import SetExamination
from guileless.errors import InputError
from guileless.features.rows import Inputs, Rows
from guileless.model.model import Model
from guileless.predict.predictor import Predictor
from guileless.progress import Notify
from guileless.schema import ReportData


def model_for(model: Model, inputs: Inputs) -> Model:
    """The model that answers for these inputs, and so the one to judge them by."""
    predictor = Predictor.of(model)
    return model if predictor.for_inputs(inputs) is predictor else model.for_bare_texts()


def examine(model: Model, batches: Iterable[Rows], threads: int, notify: Notify) -> ReportData:
    """Each batch may have more classes than the one before."""
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        raise InputError("There are no test rows.")
    kind = SetExamination if model.gives_several else Examination
    examination = kind(model_for(model, first.inputs), threads)
    for rows in chain([first], batches):
        examination.add(rows)
    return examination.report(rows.classes.tolist(), notify)
