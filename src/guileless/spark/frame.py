"""The training rows: in slabs, as an executor sees them, and in outline, as the driver does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, functions

from guileless.arrays import Hashes, Ids, Labels, Longs
from guileless.errors import InputError
from guileless.features.labels import sorted_classes
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.limits import MAX_CLASSES
from guileless.phrases import agreeing, plural
from guileless.training.large_files import sample_size
from guileless.tuning.ties import unit_keys

# Each batch costs a walk over the count table, so Arrow's small ones are joined.
_BYTES_AT_ONCE = 32 << 20
_SCORES_AT_ONCE = 1 << 22
_MOST_IDENTICAL_ROWS = 1_000
ROWS_PER_REDUCER = 200_000
_MOST_REDUCERS = 256
_NUMPY_TYPES = {"tinyint": "i1", "smallint": "i2", "int": "i4", "float": "f4"}


class Slab:
    """A batch of training rows on an executor, as an Arrow table."""

    def __init__(self, table: pa.Table, classes: Labels) -> None:
        self.table, self.classes = table, classes

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()

    @cached_property
    def texts(self) -> Texts:
        return Texts(self.table["text"])

    @cached_property
    def labels(self) -> Ids:
        """Of each row or, where a row has a list of them, of all the lists end to end."""
        column = self.table["label"]
        column = pc.list_flatten(column) if pa.types.is_list(column.type) else column
        codes = pc.index_in(column, pa.array(self.classes.tolist(), column.type))
        if codes.null_count:
            raise changed_rows()
        return np.array(codes.to_numpy(), np.int32)

    @cached_property
    def fingerprints(self) -> Hashes:
        return Tokenizer().fingerprints(self.texts, 1)

    @cached_property
    def groups(self) -> list[str | None] | None:
        return self.table["group"].to_pylist() if "group" in self.table.column_names else None

    @cached_property
    def keys(self) -> Hashes:
        """Equal for rows that belong together: those of a group, or else copies of a text."""
        return unit_keys(self.groups, self.fingerprints)


def slabs(batches: Iterable[pa.RecordBatch], classes: Labels) -> Iterator[Slab]:
    waiting: list[pa.RecordBatch] = []
    size = rows = 0
    for batch in batches:
        waiting.append(batch)
        size, rows = size + batch.nbytes, rows + batch.num_rows
        if size >= _BYTES_AT_ONCE or rows * len(classes) >= _SCORES_AT_ONCE:
            yield Slab(pa.Table.from_batches(waiting), classes)
            waiting, size, rows = [], 0, 0
    if rows:
        yield Slab(pa.Table.from_batches(waiting), classes)


@dataclass(frozen=True, eq=False)
class Frame:
    """The training DataFrame, with what one pass over it found."""

    frame: DataFrame  # the training columns, `row_hash` (a hash of them) and `sampled`
    classes: Labels
    class_rows: Longs
    is_sampled: bool  # if not, every row is in the sample
    notices: list[str]

    @property
    def reducers(self) -> int:
        return reducers_for(int(self.class_rows.sum()))

    @property
    def sample(self) -> DataFrame:
        return self.frame.where("sampled")


def reducers_for(rows: int) -> int:
    return min(_MOST_REDUCERS, ceil(rows / ROWS_PER_REDUCER))


def count_classes(
    frame: DataFrame, optional: Sequence[str] = ()
) -> tuple[Labels, Longs, list[str]]:
    """The classes, their rows, and a notice for each of the `optional` columns that has gaps."""
    tallies = [functions.count("*"), *map(functions.count, optional)]
    found = frame.groupBy("label").agg(*tallies).limit(MAX_CLASSES + 2).collect()
    rows_of = {label: rows for label, rows, *_ in found}
    if None in rows_of:
        raise InputError(
            agreeing(rows_of[None], "1 row has", "{} rows have")
            + " no label. Drop or label such rows."
        )
    if not rows_of:
        raise InputError("There are no rows to learn from.")
    if len(rows_of) > MAX_CLASSES:
        raise InputError(
            f"There are over {MAX_CLASSES:,} different labels, which is the limit. "
            "Is this the right label column?"
        )
    dtype = _NUMPY_TYPES.get(frame.schema["label"].dataType.simpleString())
    classes = sorted_classes(set(rows_of), np.dtype(dtype) if dtype else None)
    total = sum(rows_of.values())
    notices = []
    for place, name in enumerate(optional, 2):
        if missing := total - sum(row[place] for row in found):
            fate = "each is a group of its own" if name == "group" else "such rows are in no fold"
            notices.append(
                f"{missing:,} of {total:,} rows {plural(missing, 'has', 'have')} no {name}; {fate}."
            )
    return classes, np.array([rows_of[label] for label in classes.tolist()], np.int64), notices


def with_row_hash(frame: DataFrame, seed: int) -> DataFrame:
    return frame.withColumn("row_hash", functions.xxhash64(functions.lit(seed), *frame.columns))


def inspect_frame(frame: DataFrame, candidates: int, seed: int) -> Frame:
    """`frame` holds the training columns. The JVM does this alone, without reading the texts."""
    optional = [name for name in ("group", "time") if name in frame.columns]
    classes, class_rows, notices = count_classes(frame, optional)
    total, wanted = int(class_rows.sum()), sample_size(len(classes), candidates)
    frame = with_row_hash(frame, seed)
    sampled = functions.lit(True) if total <= wanted else in_sample(frame, wanted / total)
    return Frame(frame.withColumn("sampled", sampled), classes, class_rows, total > wanted, notices)


def in_sample(frame: DataFrame, share: float) -> Column:
    """Chosen by content, so that neither partitions nor retries have a say."""
    row_hash = functions.col("row_hash")
    is_drawn = row_hash < int(share * 2**64) - 2**63
    # Identical rows are drawn together, and one much repeated row would swamp the sample.
    copies = frame.where(is_drawn).groupBy("row_hash").count()
    swamping = copies.where(functions.col("count") > _MOST_IDENTICAL_ROWS).collect()
    return is_drawn & ~row_hash.isin([row.row_hash for row in swamping])


def require_same_rows(found: Longs, expected: Longs) -> None:
    if not np.array_equal(found, expected):
        raise changed_rows()


def changed_rows() -> InputError:
    return InputError(
        "The DataFrame gave different rows in different passes, as a changing table, limit() "
        "or rand() can. Write it out or checkpoint it first."
    )
