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

    Rows without a label are left out, unless rows have several labels. That, and anything else
    worth knowing, comes as a `Notice` warning. Whatever you don't specify is worked out from the
    file.

    Parameters
    ----------
    path : str or path
        A file, or a folder with a class in each entry.
    text : str or list of str, optional
        The column of text. Several are joined by line breaks.
    label : str or list of str, optional
        The column of labels. For columns of 0 and 1, give them all, or "FIRST..LAST".
    group : str, optional
        A column of groups, such as authors.
    time : str, optional
        A column of dates, numbers or ids that give an order.
    format : str, optional
        Such as "csv", "jsonl" or "mbox", if the extension and the content don't show it.
    delimiter : str, optional
        The character between fields.
    encoding : str, optional
        Such as "utf-8" or "cp1252".
    header : bool
        False says that the first row is data.
    sheet : str, optional
        The sheet of a workbook, or the array to read from a JSON file that has several.
    date_format : str, optional
        "day-first", "month-first", or a `strptime` pattern.
    quote : str, optional
        The character around fields, or "none".
    skip_rows : int or list of int, optional
        The numbers of lines or sheet rows to leave out, counted from 1.
    label_separator : str, optional
        What stands between several labels in one cell.
    where : str or list of str, optional
        Read only the rows that match, as in "status=closed".

    Returns
    -------
    pyarrow.Table
        It has the column `text`, `label` if the input has labels, and `group` and `time` if you
        asked for them. With several labels a row, `label` holds lists.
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
