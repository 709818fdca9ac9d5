"""A model's rows as plain Parquet. docs/model-file.md describes the columns."""

import json
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NotRequired, TypedDict

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from guileless.arrays import Floats, Ints, Labels
from guileless.errors import require
from guileless.features.cells import storable
from guileless.features.hints import Hints, draw_pool
from guileless.features.inputs import Inputs, join_texts
from guileless.features.label_sets import as_mask, label_sets
from guileless.features.row_store import InputSource, RowStore
from guileless.features.sparse import Sparse
from guileless.features.texts import Texts, is_missing
from guileless.model.record import ColumnRecord
from guileless.storage import arrow_arrays as arrays

if TYPE_CHECKING:
    from guileless.features.embedding.embedder import LearnedVectors

ROWS_VERSION = 1
_METADATA_KEY = b"guileless"
_BYTES_OF_GROUP = 16_000_000
_ROWS_OF_GROUP = 100_000


class Layout(TypedDict):
    """Which column holds what. The file carries it as JSON, in its metadata."""

    rows_format: int
    text: list[str]
    fields: list[str]
    labels: list[str]  # one column, or one of 0 and 1 for each class in turn
    has_flags: bool
    unasked: str | None
    group: str | None
    time: str | None
    weight: str | None
    picked: str | None
    vector: str | None
    # If the classes' names count as evidence: pairs of a described class's number and its words.
    descriptions: NotRequired[list[tuple[int, str]]]
    unlabelled: NotRequired[int]  # how many rows at the end are the pool, and have no label


def write_rows(
    file: BinaryIO, rows: RowStore, named: ColumnRecord | None, vectors: "LearnedVectors | None"
) -> None:
    """`named` has the user's names for the columns. `vectors` are an encoder's, of any texts."""
    layout = _layout(rows, named, vectors is not None)

    def table(inputs: Inputs, start: int, stop: int) -> dict[str, pa.Array]:
        columns = _input_columns(inputs, layout["text"], layout["fields"] if inputs.fields else [])
        columns |= _label_columns(rows.targets.part(start, stop), rows, layout)
        columns |= _other_columns(rows, slice(start, stop), layout)
        if vectors is not None and layout["vector"]:
            columns[layout["vector"]] = _vector_column(inputs.texts, vectors)
        return columns

    def tables() -> Iterator[dict[str, pa.Array]]:
        yield (empty := table(rows.no_inputs, 0, 0))
        stop = 0
        for inputs in rows.pieces():
            start, stop = stop, stop + len(inputs)
            yield table(inputs, start, stop)
        if rows.hints and (size := len(rows.hints.pool)):
            own = {n: cells for n, cells in table(rows.hints.pool, 0, 0).items() if len(cells)}
            yield {name: pa.nulls(size, cells.type) for name, cells in empty.items()} | own

    # LZ4 packs text as tightly as Snappy in two thirds of the time, and every edit writes it all.
    _write(file, tables(), {_METADATA_KEY: json.dumps(layout)}, "lz4")


def read_rows(
    file: pa.NativeFile, classes: Labels, is_multilabel: bool, vectors: "LearnedVectors | None"
) -> RowStore:
    """The texts stay in the file. Whenever they are read, their vectors are added to `vectors`.

    Raises ValueError or one of Arrow's errors unless `write_rows` wrote it for these classes.
    """
    parquet = pq.ParquetFile(file)
    layout = msgspec.json.decode((parquet.metadata.metadata or {})[_METADATA_KEY], type=Layout)
    require(layout["rows_format"] == ROWS_VERSION, "its format is unknown")

    size = parquet.metadata.num_rows - layout.get("unlabelled", 0)
    require(0 <= size <= parquet.metadata.num_rows, "it has too few rows")

    def column(name: str) -> pa.Array:
        return _whole(parquet.read([name], use_threads=False)[0])[:size]

    def keep_vectors(table: pa.Table, inputs: Inputs) -> None:
        if vectors is not None and layout["vector"]:
            pairs = zip(
                inputs.texts.strings(),
                arrays.vectors_of(_whole(table[layout["vector"]])),
                strict=True,
            )
            found = {text: vector for text, vector in pairs if len(vector)}
            vectors.add(list(found), found.values())

    times = column(layout["time"]) if layout["time"] else None
    unasked, picked = layout["unasked"], layout["picked"]
    extra = [layout["vector"]] if vectors is not None and layout["vector"] else []
    reading = layout["text"], layout["fields"], extra, keep_vectors
    hints = None
    if "descriptions" in layout:
        descriptions = {classes.tolist()[c]: words for c, words in layout["descriptions"]}
        pool = _source(file, range(size, parquet.metadata.num_rows), *reading).read()
        hints = Hints(descriptions, draw_pool(pool, np.empty(0, np.uint64)))
    return RowStore(
        (_source(file, range(size), *reading),),
        np.arange(size),
        tuple(layout["text"]) if len(layout["text"]) > 1 else (),
        tuple(layout["fields"]),
        classes,
        _targets(list(map(column, layout["labels"])), classes, layout["has_flags"]),
        is_multilabel,
        np.array(column(layout["weight"]).to_pylist(), float) if layout["weight"] else None,
        np.array(column(layout["group"]).to_pylist(), object) if layout["group"] else None,
        None if times is None else _seconds(times),
        times is not None and pa.types.is_timestamp(times.type),
        unasked=_targets([column(unasked)], classes, False) if unasked else None,
        picked=np.array(column(picked).to_pylist(), bool) if picked else None,
        hints=hints,
    )


def contents_of(path: Path) -> tuple[dict[str, str | None], bool, bool]:
    """A rows file's columns, and whether it has unlabelled rows, and described classes.

    Each column has its role, if a flag gives one. Vectors can be computed again, and aren't listed.
    """
    schema = pq.read_schema(path)
    layout = json.loads((schema.metadata or {}).get(_METADATA_KEY, "{}"))
    roles = {layout.get(role): role for role in ("group", "time")}
    roles |= dict.fromkeys(layout.get("text", ()), "text")
    roles |= dict.fromkeys(layout.get("fields", ()), "field")
    names = {name: roles.get(name) for name in schema.names if name != layout.get("vector")}
    return names, bool(layout.get("unlabelled")), bool(layout.get("descriptions"))


def spilled(pieces: Iterator[Inputs]) -> InputSource:
    """These inputs, moved out of memory into a temporary file that has no name."""
    first, sizes = next(pieces), []
    text, fields = list(first.columns) or [_unused("text", first.fields)], list(first.fields)

    def tables() -> Iterator[dict[str, pa.Array]]:
        for inputs in chain([first], pieces):
            sizes.append(len(inputs))
            yield _input_columns(inputs, text, fields)

    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        _write(file, tables(), {}, "none")  # Training reads it several times.
        source = _source(
            pa.PythonFile(file, "r"), range(sum(sizes)), text, fields, [], lambda *_: None
        )
        weakref.finalize(source.read, on_failure.pop_all().close)
    return source


def _layout(rows: RowStore, named: ColumnRecord | None, has_vectors: bool) -> Layout:
    own: dict[str, Any] = dict(named or {})
    taken = [*rows.columns, *rows.fields]

    def name(wanted: str | None, usual: str, is_needed: bool = True) -> Any:
        if is_needed:
            taken.append(_unused(wanted or usual, taken))
        return taken[-1] if is_needed else None

    text = list(rows.columns) or [name(next(iter(own.get("text", ())), None), "text")]
    labels = list(map(str, rows.classes.tolist()))
    label_columns = own.get("labels") or ["label"]
    has_flags = len(label_columns) > 1 and {*labels} <= {*label_columns}
    if has_flags and rows.hints and len(rows.hints.pool):
        # Empty flags would read as "no label applies", where an empty list can't.
        has_flags, label_columns = False, ["label"]
    layout = Layout(
        rows_format=ROWS_VERSION,
        text=text,
        fields=list(rows.fields),
        labels=[name(each, "label") for each in (labels if has_flags else label_columns[:1])],
        has_flags=has_flags,
        unasked=name(None, "not_asked", rows.unasked is not None),
        group=name(own.get("group"), "group", rows.groups is not None),
        time=name(own.get("time"), "time", rows.times is not None),
        weight=name(None, "sample_weight", rows.weights is not None),
        picked=name(None, "picked", rows.picked is not None),
        vector=name(None, "vector", has_vectors),
    )
    if rows.hints is not None:
        words, classes = rows.hints.descriptions, enumerate(rows.classes.tolist())
        layout["descriptions"] = [(c, storable(words[x])) for c, x in classes if x in words]
        layout["unlabelled"] = len(rows.hints.pool)
    return layout


def _unused(wanted: str, taken: Iterable[str]) -> str:
    """One column may have two uses, such as a field and a group. The second gets a suffix."""
    folded, wanted = {name.casefold() for name in taken}, storable(wanted)
    options = (wanted if n == 1 else f"{wanted}_{n}" for n in count(1))
    return next(option for option in options if option.casefold() not in folded)


def _input_columns(inputs: Inputs, text: list[str], fields: list[str]) -> dict[str, pa.Array]:
    own = (
        {name: inputs.columns[name] for name in text} if inputs.columns else {text[0]: inputs.texts}
    )
    own |= {name: inputs.fields[name] for name in fields}
    return {name: arrays.texts(column) for name, column in own.items()}


def _label_cells(classes: Labels, codes: Ints) -> pa.Array:
    """Numbers and booleans keep their type, unless no NumPy type holds them exactly."""
    labels = classes.tolist()
    typed = np.array(labels)
    if typed.dtype.kind in "biuf" and typed.tolist() == labels:
        return arrays.numbers(typed[codes])
    return arrays.strings(np.array(list(map(str, labels)), object)[codes].tolist())


def _label_columns(targets: Sparse, rows: RowStore, layout: Layout) -> dict[str, pa.Array]:
    if layout["has_flags"]:
        flags = map(arrays.numbers, as_mask(targets).T.astype(np.int8))
        return dict(zip(layout["labels"], flags, strict=True))
    cells = _label_cells(rows.classes, targets.index)
    return {
        layout["labels"][0]: arrays.lists(targets.start, cells) if rows.is_multilabel else cells
    }


def _targets(columns: list[pa.Array], classes: Labels, has_flags: bool) -> Sparse:
    if has_flags:
        require(len(columns) == len(classes), "its labels are not the model's")
        return Sparse.of_dense(np.array([each.to_pylist() for each in columns], bool).T).ones
    spelled = _label_cells(classes, np.arange(len(classes))).to_pylist()
    code = {label: number for number, label in enumerate(spelled)}
    cells, rows = columns[0].to_pylist(), len(columns[0])
    row_of = np.arange(rows)
    if pa.types.is_list(columns[0].type):
        cells, row_of = list(chain(*cells)), np.repeat(row_of, list(map(len, cells)))
    require(set(cells) <= set(code), "its labels are not the model's")
    codes = np.fromiter(map(code.__getitem__, cells), np.int32, len(cells))
    return label_sets(row_of, codes, rows, len(classes))


def _other_columns(rows: RowStore, part: slice, layout: Layout) -> dict[str, pa.Array]:
    columns = {}
    if layout["unasked"] and rows.unasked is not None:
        unasked = rows.unasked.part(part.start, part.stop)
        cells = _label_cells(rows.classes, unasked.index)
        columns[layout["unasked"]] = arrays.lists(unasked.start, cells)
    if layout["group"] and rows.groups is not None:
        names = ["" if is_missing(group) else str(group).strip() for group in rows.groups[part]]
        columns[layout["group"]] = arrays.strings(names, np.array(list(map(bool, names)), bool))
    if layout["time"] and rows.times is not None:
        times = rows.times[part]
        if rows.times_are_dates:
            times = np.round(np.nan_to_num(times) * 1e6).astype(np.int64).view("M8[us]")
        columns[layout["time"]] = arrays.numbers(times, ~np.isnan(rows.times[part]))
    if layout["picked"] and rows.picked is not None:
        columns[layout["picked"]] = arrays.numbers(rows.picked[part])
    if layout["weight"] and rows.weights is not None:
        columns[layout["weight"]] = arrays.numbers(rows.weights[part])
    return columns


def _seconds(times: pa.Array) -> Floats:
    if pa.types.is_timestamp(times.type):
        return np.array(times.view(pa.int64()).to_pylist(), float) / 1e6
    return np.array(times.to_pylist(), float)


def _vector_column(texts: Texts, vectors: "LearnedVectors") -> pa.Array:
    """Null for a row that was never embedded, as in a very large file."""
    found = vectors.find(texts.strings())
    sizes = np.array([0 if vector is None else len(vector) for vector in found])
    values = np.concatenate([np.empty(0, np.float16), *(v for v in found if v is not None)])
    return arrays.lists(np.append(0, np.cumsum(sizes)), arrays.numbers(values), sizes > 0)


def _write(
    file: BinaryIO, pieces: Iterable[dict[str, pa.Array]], metadata: dict[bytes, str], codec: str
) -> None:
    tables = (pa.Table.from_arrays(list(each.values()), list(each)) for each in pieces)
    first = next(tables)
    options = {"compression": codec, "use_dictionary": False, "write_statistics": False}
    schema = first.schema.with_metadata(metadata)
    # One group is compressed while the next is read. Even on a failure, the writer closes last.
    with pq.ParquetWriter(file, schema, **options) as writer, ThreadPoolExecutor(1) as pool:
        writing = None
        for group in _row_groups(chain([first], tables)):
            if writing:
                writing.result()
            writing = pool.submit(writer.write_table, group)
        if writing:
            writing.result()


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small pieces are joined and large ones cut, so that a reader holds a batch at a time."""
    held: list[pa.Table] = []
    size = rows = 0
    for table in filter(len, tables):
        row_bytes = max(1, table.nbytes // len(table))
        stride = min(_ROWS_OF_GROUP, max(1, _BYTES_OF_GROUP // row_bytes))
        for start in range(0, len(table), stride):
            held.append(part := table.slice(start, stride))
            size, rows = size + len(part) * row_bytes, rows + len(part)
            if 2 * size >= _BYTES_OF_GROUP or 2 * rows >= _ROWS_OF_GROUP:
                yield pa.concat_tables(held)
                held, size, rows = [], 0, 0
    if held:
        yield pa.concat_tables(held)


def _source(
    file: pa.NativeFile,
    rows: range,
    text: list[str],
    fields: list[str],
    extra: list[str],
    watch: Callable[[pa.Table, Inputs], None],
) -> InputSource:
    """`watch` sees each piece as it is read, beside a table that has the `extra` columns."""

    def read() -> Iterator[Inputs]:
        parquet = pq.ParquetFile(file, pre_buffer=False)
        stop = 0
        for group in range(parquet.num_row_groups):
            start, stop = stop, stop + parquet.metadata.row_group(group).num_rows
            if max(start, rows.start) >= min(stop, rows.stop):
                continue
            table = parquet.read_row_group(group, [*text, *fields, *extra], use_threads=False)
            table = table[max(0, rows.start - start) : rows.stop - start]
            parts = {name: Texts(table[name]) for name in text}
            values = {name: Texts(table[name]) for name in fields}
            if len(text) == 1:
                inputs = Inputs(parts[text[0]], {}, values)
            else:
                inputs = Inputs(Texts(join_texts([table[name] for name in text])), parts, values)
            watch(table, inputs)
            yield inputs

    return InputSource(read, len(rows))


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
