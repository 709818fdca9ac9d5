"""The rows that come to the driver for a stack to be tuned on, and how any rows are read."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, functions, types

from guileless.arrays import Labels, Longs
from guileless.errors import InputError
from guileless.features.inputs import Inputs, as_inputs
from guileless.features.label_sets import label_sets
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.phrases import agreeing
from guileless.spark.frame import Slab, changed_rows, count_classes, in_sample
from guileless.training.large_files import LONGEST_IN_SAMPLE, sample_characters, sample_size

_ROWS_OF_EVERY_CLASS = 15  # on average, so that one class in three million has none


class Layout(NamedTuple):
    """The user's names for the training columns `input_0`, `input_1` and so on."""

    text: tuple[str, ...]
    fields: tuple[str, ...]
    classes: Labels

    def rows_of(self, slab: Slab) -> Rows:
        """A row's place is its hash."""
        table, names = slab.table, (*self.text, *self.fields)
        columns = {name: table[f"input_{n}"] for n, name in enumerate(names)}
        inputs = Inputs(Texts(columns[names[0]]))
        if len(names) > 1:
            cells = {name: column.to_pylist() for name, column in columns.items()}
            inputs = as_inputs(cells, self.text, self.fields)
        rest = {
            "groups": None if slab.groups is None else np.array(slab.groups, object),
            "times": slab.column("time") if "time" in table.column_names else None,
            "places": slab.column("row_hash") & np.iinfo(np.int64).max,
        }
        if not table["label"].type.num_fields:
            return Rows(inputs, self.classes, slab.labels, **rest)  # type: ignore[arg-type]
        row = np.repeat(np.arange(len(table)), pc.list_value_length(table["label"]).to_numpy())
        sets = label_sets(row, slab.labels, len(table), len(self.classes))
        return Rows.of_sets(inputs, self.classes, sets, **rest)


class FrameSample(NamedTuple):
    """The rows to tune on, in order of their hashes, and what is known of all the rows."""

    rows: Rows
    folds: Longs | None  # from the user's column
    layout: Layout
    class_rows: Longs
    rows_in_all: int
    row_length: float  # the mean, in characters
    is_whole: bool  # whether it has every row, uncut


def draw_sample(
    frame: DataFrame,
    text: tuple[str, ...],
    fields: tuple[str, ...],
    size: int | None,
    candidates: int,
) -> FrameSample:
    """`frame` holds the training columns and `row_hash`. With no `size`, a large file's applies."""
    label, texts = functions.col("label"), [f"input_{n}" for n in range(len(text))]
    length = functions.length(functions.concat_ws("", *texts))
    ((rows, labelled, characters, longest),) = frame.agg(
        functions.count("*"), functions.count(label), functions.sum(length), functions.max(length)
    ).collect()
    if labelled < rows:
        raise InputError(
            agreeing(rows - labelled, "1 row has", "{} rows have")
            + " no label. Drop or label such rows."
        )
    is_multilabel = isinstance(frame.schema["label"].dataType, types.ArrayType)
    each_label = frame.select(functions.explode(label).alias("label")) if is_multilabel else frame
    classes, class_rows, _ = count_classes(each_label)

    share = (size or sample_size(len(classes), candidates)) / rows
    is_cut = size is None and sample_characters(characters) < characters
    if is_cut:
        share = min(share, sample_characters(characters) / characters)
        frame = frame.withColumns({n: functions.substring(n, 1, LONGEST_IN_SAMPLE) for n in texts})
    if share < 1:
        rare = _of_rare_classes(classes, class_rows, share, is_multilabel)
        frame = frame.where(in_sample(frame, share) | rare)
    slab = Slab(frame.toArrow().sort_by("row_hash"), classes)
    if len(slab.table) == 0 or (share >= 1 and len(slab.table) != rows):
        raise changed_rows()
    layout = Layout(text, fields, classes)
    folds = slab.column("fold") if "fold" in frame.columns else None
    is_whole = share >= 1 and not (is_cut and longest > LONGEST_IN_SAMPLE)
    sample = replace(layout.rows_of(slab), places=None)
    return FrameSample(sample, folds, layout, class_rows, rows, characters / rows, is_whole)


def _of_rare_classes(classes: Labels, class_rows: Longs, share: float, is_array: bool) -> Column:
    """A few rows of each class that the sample's share might miss."""
    rare = np.flatnonzero(class_rows * share < _ROWS_OF_EVERY_CLASS)
    if len(rare) == 0:
        return functions.lit(False)
    pairs = zip(
        classes[rare].tolist(), (_ROWS_OF_EVERY_CLASS / class_rows[rare]).tolist(), strict=True
    )
    share_of = functions.create_map(*(functions.lit(each) for pair in pairs for each in pair))
    labels = functions.col("label") if is_array else functions.array("label")
    rank = functions.col("row_hash") / 2.0**64 + 0.5
    return functions.exists(labels, lambda label: rank < functions.try_element_at(share_of, label))
