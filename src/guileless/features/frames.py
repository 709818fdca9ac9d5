"""Tables and columns of pandas, Polars and Arrow, which narwhals makes look alike.

It is imported on first use, so that a list of texts is predicted without it.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from guileless.errors import InputError
from guileless.features.cells import as_list
from guileless.features.texts import is_missing

if TYPE_CHECKING:
    import narwhals.stable.v1 as nw


def as_frame(table: Any) -> "nw.DataFrame[Any] | None":
    """None for anything but a table."""
    if len(getattr(table, "shape", ())) != 2 or isinstance(table, np.ndarray):
        return None
    import narwhals.stable.v1 as nw
    from narwhals.exceptions import DuplicateError

    try:
        frame = nw.from_native(table, eager_only=True, pass_through=True)
    except DuplicateError as error:
        raise InputError(f"{' '.join(str(error).split())}. Rename those columns.") from None
    return frame if isinstance(frame, nw.DataFrame) else None


def cells_of(column: Any) -> list[Any] | None:
    """Python's values, with None where one is missing. None for anything but a column.

    A table with one column counts as that column.
    """
    if (frame := as_frame(column)) is not None:
        return cells_of(column[frame.columns[0]]) if len(frame.columns) == 1 else None
    if isinstance(column, list | tuple):
        cells = list(column)
    elif not hasattr(column, "__array__") or getattr(column, "ndim", 1) != 1:
        return None
    elif isinstance(column, np.ndarray):
        cells = column.tolist()
    else:
        import narwhals.stable.v1 as nw

        series = nw.from_native(column, series_only=True, pass_through=True)
        # It leaves some columns as they are, such as an index. Arrow's may hold odd dates.
        is_wrapped = isinstance(series, nw.Series) and not series.implementation.is_pyarrow()
        cells = series.to_list() if is_wrapped else as_list(column)
    if set(map(type, cells)) <= {str, int, bool}:
        return cells
    return [None if is_missing(cell) else cell for cell in cells]


def new_table(kind: Any, columns: Mapping[Any, Any], rows_of: Any) -> Any:
    """A table of the library named `kind`, with the index of `rows_of` if both are pandas'."""
    import narwhals.stable.v1 as nw

    table = nw.from_dict(dict(columns), backend=kind).to_native()
    given = nw.from_native(rows_of, allow_series=True, pass_through=True)
    is_wrapped = isinstance(given, nw.DataFrame | nw.Series)
    if kind == "pandas" and is_wrapped and (index := nw.maybe_get_index(given)) is not None:
        table.index = index
    return table
