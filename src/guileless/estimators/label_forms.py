"""Several labels a row in Python: a list a row, or a matrix of 0 and 1, and back."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from guileless.arrays import Labels, Mask, without_arrow_scalars
from guileless.data.label_cells import CellForm
from guileless.data.labels import LabelError
from guileless.editing.editable import Editable
from guileless.errors import InputError
from guileless.features.frames import as_frame, cells_of, new_table
from guileless.features.label_sets import label_sets, of_mask
from guileless.features.labels import encode_labels, sorted_classes, unite_classes
from guileless.features.sparse import Sparse
from guileless.features.texts import is_missing
from guileless.model.model import Model
from guileless.model.record import LabelForm, Record
from guileless.phrases import counted

_TABLES = ("pandas", "polars", "pyarrow")


class GivenSets(NamedTuple):
    """`y` with several labels a row, as a [row, class] matrix over its sorted classes."""

    classes: Labels
    sets: Sparse
    form: LabelForm | None  # None: a list a row
    unasked: Sparse | None = None  # as in `Rows`


def as_sequence(y: Any) -> Any:
    """`y` in a form that can be read twice."""
    is_spent_by_reading = isinstance(y, Iterable) and not hasattr(y, "__len__")
    return list(y) if is_spent_by_reading and not sparse.issparse(y) else without_arrow_scalars(y)


def is_multilabel(y: Any) -> bool:
    return _is_two_way(y) or any(map(_is_list, _of_each_type(_cells(y))))


def form_of(y: Any, classes: Labels) -> LabelForm | None:
    """Classes that were only described get columns to the right of `y`'s own."""
    if _lists_in(y, None) is not None:
        return None
    given = _of_matrix(y, None)
    record = Record(label_form=given.form)
    return record.renumbered(unite_classes(classes, given.classes)[2], len(classes)).label_form


def given_labels(y: Any, rows: int, model: Editable | None = None) -> GivenSets:
    """The columns of a matrix that has no names are the model's, if there is one."""
    if not is_multilabel(y) and rows:
        raise InputError(
            "This model gives several labels a row, so y takes a list for each row, such as "
            '[["bug", "windows"], []], or a matrix of 0 and 1.'
        )
    lists = _lists_in(y, model)
    given = _of_matrix(y, model) if lists is None else _of_lists(lists)
    if len(given.sets) != rows:
        raise InputError(f"Got {counted(rows, 'text')} but {counted(len(given.sets))} in y.")
    return given


def in_form(given: Mask, model: Model, X: Any) -> Any:
    """A [row, class] mask as the kind of matrix that the model was fitted to."""
    form = model.record.label_form
    assert form is not None
    matrix, kind = given[:, form["order"]].astype(np.int64), form["kind"]
    names = model.classes[form["order"]].tolist()
    if kind in _TABLES:
        return new_table(kind, dict(zip(names, matrix.T, strict=True)), X)
    if kind == "dense":
        return matrix
    return sparse.csr_array(matrix) if kind == "sparse array" else sparse.csr_matrix(matrix)


def _cells(y: Any) -> list[Any]:
    if isinstance(y, list | tuple):
        return list(y)
    if isinstance(y, str | Set | Mapping) or sparse.issparse(y):
        return []
    if not isinstance(y, np.ndarray) and (cells := cells_of(y)) is not None:
        return cells
    array = np.asarray(y)
    return array.ravel().tolist() if array.dtype == object and array.ndim else []


def _lists_in(y: Any, model: Editable | None) -> list[Any] | None:
    """None for a matrix."""
    if _is_two_way(y):
        return None
    cells = _cells(y)
    return None if _is_matrix(cells, model) else cells


def _is_two_way(y: Any) -> bool:
    return len(getattr(y, "shape", ())) == 2 and y.shape[1] != 1


def _of_each_type(values: list[Any]) -> Iterable[Any]:
    return dict(zip(map(type, values), values, strict=True)).values()


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | Set | Mapping) or getattr(cell, "ndim", 0) == 1


def _is_matrix(cells: list[Any], model: Editable | None) -> bool:
    """Lists such as [0, 1] may be a matrix's rows. A model knows which it was given."""
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in _of_each_type(cells)):
        return False
    widths = set(map(len, cells))
    if len(widths) != 1 or min(widths) < 2:
        return False
    if not all(isinstance(v, int | float | np.generic) and v in (0, 1) for v in chain(*cells)):
        return False
    return model is None or model.record.label_form is not None or not {0, 1} <= set(model.classes)


def _of_lists(lists: list[Any]) -> GivenSets:
    form, cells = CellForm.of(lists, in_file=False), lists
    lists = [_labels_of(form, cell, row) for row, cell in enumerate(cells)]
    flat = list(chain.from_iterable(lists))
    if any(map(_is_list, _of_each_type(flat))) or any(map(is_missing, set(flat))):
        row = next(
            i for i, cell in enumerate(lists) if any(_is_list(x) or is_missing(x) for x in cell)
        )
        raise InputError(f"The labels at index {row} hold a gap or a list: {lists[row]!r:.60}.")
    classes, codes = encode_labels(flat, len(flat))
    row_of = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    sets = label_sets(row_of, codes, len(lists), len(classes))
    if not form.is_partial:
        return GivenSets(classes, sets, None)
    names = classes.tolist()
    unasked = [[own is not None and c not in own for c in names] for own in map(form.asked, cells)]
    return GivenSets(classes, sets, None, of_mask(np.array(unasked, bool)))


def _labels_of(form: CellForm, cell: Any, row: int) -> list[Any]:
    if not _is_list(cell):
        hint = "Give [] for a row with no label" if is_missing(cell) else "Put it in a list"
        raise InputError(f"y has lists of labels, but at index {row} {cell!r:.60}. {hint}.")
    try:
        labels = form.labels(cell)
    except LabelError as error:
        raise InputError(f"y at index {row}: {error} Give a list of labels.") from None
    if labels is None:
        raise InputError(f"y at index {row} settles no label: {cell!r:.60}. Drop or label it.")
    return labels


def _of_matrix(y: Any, model: Editable | None) -> GivenSets:
    y = y if _is_two_way(y) else np.array(_cells(y))
    rows, width = y.shape
    kind: Any
    if (frame := as_frame(y)) is not None:
        kind, names = frame.implementation.value, list[Any](frame.columns)
        y = np.column_stack([np.asarray(y[name]) for name in names]) if width else np.empty(y.shape)
    else:
        kind = "dense"
        if sparse.issparse(y):
            kind = "sparse matrix" if sparse.isspmatrix(y) else "sparse array"
        names = list(range(width)) if model is None else _columns_of(model, width)
    row, column = _ones(y)
    classes = sorted_classes(set(names))
    number = {label: place for place, label in enumerate(classes.tolist())}
    order = [number[name] for name in names]
    sets = label_sets(row, np.array(order, np.int32)[column], rows, width)
    return GivenSets(classes, sets, LabelForm(kind=kind, order=order))


def _columns_of(model: Editable, width: int) -> list[Any]:
    if width != len(model.classes):
        raise InputError(
            f"y has {counted(width, 'column')}, but the model has "
            f"{counted(len(model.classes), 'label')}."
        )
    form = model.record.label_form
    return (model.classes if form is None else model.classes[form["order"]]).tolist()


def _ones(matrix: Any) -> tuple[Any, Any]:
    try:
        cells = sparse.coo_array(
            matrix
            if sparse.issparse(matrix)
            else np.ma.filled(np.ma.asarray(matrix, float), np.nan),
            copy=True,
        )
    except (TypeError, ValueError):
        raise InputError(
            "With several columns, y must hold 0 and 1, with a column for each label. To name the "
            "labels, give a list for each row."
        ) from None
    cells.sum_duplicates()
    if len(odd := np.flatnonzero((cells.data != 0) & (cells.data != 1))):
        raise InputError(
            f"With several columns, y must hold 0 and 1, but index {cells.row[odd[0]]} has "
            f"{cells.data[odd[0]]:g} in column {cells.col[odd[0]]}."
        )
    return cells.row[cells.data == 1], cells.col[cells.data == 1]
