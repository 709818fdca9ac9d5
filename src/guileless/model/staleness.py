"""How far a model may change before what was measured in training stops applying to it.

A model that has its rows trains again at these points. One without stops showing the figures.
"""

from collections.abc import Mapping
from math import sqrt

from guileless.model.record import Record

SHARE_OF_ROWS = 0.1
_SHARE_OF_A_CLASS = 0.5
_FEW_ROWS = 2  # by which a class of any size may grow or shrink
_STANDARD_ERRORS = 0.25
LAPSED_PROMISE = (
    "The model has changed too much to promise its precision or false-positive limit. It still "
    "uses the old thresholds. Train it again to renew them."
)


def forecast_applies(record: Record, class_rows: Mapping[str, int]) -> bool:
    """Until a tenth of the rows have changed, or a class comes, goes or changes by half.

    `class_rows` are the model's rows now, by the label as `str` spells it.
    """
    if record.report is None or not record.changed_rows:
        return True
    trained = record.report["data"]
    for label in {*trained["classes"], *class_rows}:
        before, now = trained["classes"].get(label, 0), class_rows.get(label, 0)
        is_resized = abs(now - before) > max(_FEW_ROWS, _SHARE_OF_A_CLASS * before)
        if is_resized or (before == 0) != (now == 0):
            return False
    return record.changed_rows == 1 or record.changed_rows < SHARE_OF_ROWS * trained["rows"]


def promise_applies(record: Record, class_rows: Mapping[str, int]) -> bool:
    """Whether a promised precision or false-positive limit, if there is one, still stands.

    A promise allows errors at a rate r, and leaves a margin of about one standard error,
    sqrt(n r (1 - r)) errors among n rows. A learned row may add up to one error in n, so the rows
    that change may use a quarter of that margin. A single correction is always allowed.
    """
    if record.report is None or record.search is None:
        return True
    rates = filter(None, [record.precision, record.search["arguments"]["max_false_positives"]])
    rows = record.report["data"]["rows"]
    return all(
        record.changed_rows <= max(1, _STANDARD_ERRORS * sqrt(rows * rate * (1 - rate)))
        and forecast_applies(record, class_rows)
        for rate in rates
    )
