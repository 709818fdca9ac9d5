"""The training rows as an executor sees them."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from guileless.arrays import Hashes, Ids, Labels
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.spark.frame import changed_rows
from guileless.tuning.folds import unit_keys

# Each batch costs a walk over the count table, so Arrow's small ones are joined.
_BYTES_AT_ONCE = 32 << 20
_SCORES_AT_ONCE = 1 << 22


class Slab:
    def __init__(self, table: pa.Table, classes: Labels) -> None:
        self.table, self.classes = table, classes

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()

    @cached_property
    def texts(self) -> Texts:
        return Texts(self.table["text"])

    @cached_property
    def labels(self) -> Ids:
        column = self.table["label"]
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
