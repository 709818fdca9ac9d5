"""`read`: the rows that the commands see, for Python."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from guileless.data.columns import NoLabelsError
from guileless.data.dataset import Dataset
from guileless.data.options import ReadOptions, label_options, row_numbers
from guileless.data.source import Source
from guileless.errors import Notice
from guileless.features.cells import as_list
from guileless.features.labels import encode_labels
from guileless.features.rows import Rows

if TYPE_CHECKING:
    import pyarrow as pa


def read(
    path: str | os.PathLike[str],
    *,
    text: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    group: str | None = None,
    time: str | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    sheet: str | None = None,
    date_format: str | None = None,
    quote: str | None = None,
    skip_rows: int | Iterable[int] | None = None,
    label_separator: str | None = None,
    where: str | Sequence[str] | None = None,
) -> "pa.Table":
    """Read a file or a folder exactly as the commands do.

    The arguments are the commands' flags of the same names; `header=False` is `--no-header`.
    `text` takes one column, or several to be joined by line breaks, and `label` one column, or
    several of 0 and 1. `skip_rows` are lines or sheet rows, counted from 1. `where` is a string
    such as "status=closed", or several.

    Returns an Arrow table with the column `text`, `label` if the input has labels, and `group`
    and `time` if they were asked for. Rows without a label are left out, unless rows have several:
    then `label` holds lists. That, and anything else worth knowing, comes as a `Notice` warning.
    """
    options = ReadOptions(
        text=(text,) if isinstance(text, str) else tuple(text or ()),
        **label_options(label, label_separator),
        group=group,
        time=time,
        format=format,
        delimiter=delimiter,
        encoding=encoding,
        header=header,
        sheet=sheet,
        date_format=date_format,
        quote=quote,
        skip_rows=row_numbers(skip_rows),
        where=(where,) if isinstance(where, str) else tuple(where or ()),
    )
    notices: list[str] = []
    source = Source(path, encoding, notices.append)
    try:
        dataset = Dataset(source, options, labelled=True)
    except NoLabelsError:
        dataset = Dataset(source, options, labelled=False)
    table = _collect(dataset)
    for notice in dict.fromkeys(notices):
        warnings.warn(notice, Notice, stacklevel=2)
    return table


def _collect(dataset: Dataset) -> "pa.Table":
    import pyarrow as pa

    texts, without_texts = [], []
    for batch in dataset.batches():
        if (held := batch.texts.arrow) is None:
            first, *others = (as_list(batch.cells[name]) for name in dataset.columns.text)
            is_null = np.array([cell is None and not others for cell in first])
            held = pa.array(batch.texts.strings(), pa.large_string(), mask=is_null)
        texts.append(held)
        without_texts.append(replace(batch, inputs=batch.inputs.part(0, 0), origin=None))
    rows = Rows.joined(without_texts)

    columns = {"text": pa.chunked_array(texts, pa.large_string())}
    if rows.label_sets is not None:
        rows = rows.recoded(*encode_labels(dataset.classes, len(dataset.classes)))
        values = pa.array(rows.classes.tolist()).take(rows.targets.index)
        columns["label"] = pa.ListArray.from_arrays(rows.targets.start.astype(np.int32), values)
    elif dataset.columns.labels:
        columns["label"] = pa.array(dataset.classes).take(rows.labels)
    if rows.groups is not None:
        columns["group"] = pa.array(rows.groups, pa.string())
    if (seconds := rows.times) is not None:
        if dataset.times_are_dates:
            microseconds = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
            columns["time"] = pa.array(microseconds, pa.timestamp("us"), mask=np.isnan(seconds))
        else:
            columns["time"] = pa.array(seconds, mask=np.isnan(seconds))
    return pa.table(columns)
