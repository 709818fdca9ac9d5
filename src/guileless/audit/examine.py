"""A model's report with test rows in it, for one label a row or several."""

from collections.abc import Iterable
from itertools import chain

from guileless.audit.examination import Examination
from guileless.audit.several.examination import SetExamination
from guileless.errors import InputError
from guileless.features.rows import Rows
from guileless.model.model import Model
from guileless.progress import Notify
from guileless.schema import ReportData


def examine(model: Model, batches: Iterable[Rows], threads: int, notify: Notify) -> ReportData:
    """Each batch may have more classes than the one before."""
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        raise InputError("There are no test rows.")
    kind = SetExamination if model.gives_several else Examination
    examination = kind(model.for_inputs(first.inputs), threads)
    for rows in chain([first], batches):
        examination.add(rows)
    return examination.report(rows.classes.tolist(), notify)
