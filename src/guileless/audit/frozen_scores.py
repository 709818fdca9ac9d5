"""What can be said of a frozen model on test rows: its scores, without the model's report."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from guileless.audit.examination import WITH_INTERVALS, refuse_unscorable, strangers_notice
from guileless.audit.outcomes import Marks
from guileless.audit.several.examination import intervals_of, set_marks
from guileless.features.rows import Rows
from guileless.predict.predictor import Predictor
from guileless.tuning.metrics import Answers, Metric


def frozen_scores(
    predictor: Predictor, batches: Iterable[Rows], threads: int, notify: Callable[[str], None]
) -> dict[str, Any]:
    """`rows` and `intervals`, as in a report's `test`."""
    if predictor.gives_several:
        found = set_marks(predictor, batches, threads, notify)
        return {"rows": found.rows, "intervals": intervals_of(found)}
    known, marks = predictor.classes.tolist(), Marks()
    number_of = {label: number for number, label in enumerate(known)}
    for rows in batches:
        numbers = [number_of.setdefault(label, len(number_of)) for label in rows.classes.tolist()]
        truth = np.array(numbers, int)[rows.labels]
        marks.add(truth, Answers(predictor.choose(rows.inputs, threads)))
    confusion = marks.confusion(len(number_of))
    refuse_unscorable(confusion.sum(axis=1), list(number_of), len(known))
    if strangers := list(number_of)[len(known) :]:
        notify(strangers_notice(strangers))
    intervals = {name: marks.interval(Metric(name), len(confusion)) for name in WITH_INTERVALS}
    return {"rows": int(confusion.sum()), "intervals": intervals}
