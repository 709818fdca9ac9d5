"""Train the stack on a DataFrame: tune on the driver, and fit every row on the executors."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame

from guileless.arrays import Longs
from guileless.audit.training_report import current_report
from guileless.errors import InputError
from guileless.model.model import Model
from guileless.spark.columns import ColumnNames, input_column, text_column, training_columns
from guileless.spark.counting import Budget
from guileless.spark.frame import with_row_hash
from guileless.spark.frame_part import Cluster, FramePart
from guileless.spark.sample import draw_sample
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import train
from guileless.training.sampled import SampleBackend
from guileless.tuning.plan import Plan
from guileless.work import Notify, Work, thread_count


def train_stack(
    dataset: DataFrame,
    names: ColumnNames,
    text: tuple[str, ...],
    fields: tuple[str, ...],
    plan: Plan,
    budget: Budget,
    notify: Notify,
) -> Model:
    if len({*text, *fields, names.label}) <= len(text) + len(fields):
        raise InputError(
            "A column can be only one of a text, a field and the label, and only once."
        )
    inputs = [
        text_column(dataset, name, "textCols" if len(text) > 1 else "textCol") for name in text
    ]
    inputs += [input_column(dataset, name, "fieldCols") for name in fields]
    frame = training_columns(dataset, names, {f"input_{n}": each for n, each in enumerate(inputs)})
    frame = with_row_hash(frame, plan.seed)
    size = None if plan.tune_rows == "auto" else plan.tune_rows
    sample = draw_sample(frame, text, fields, size, len(plan.candidates))
    if sample.folds is not None:
        plan = replace(plan, cv=_pairs(sample.folds))

    work = Work(thread_count(-1), notify)
    with ExitStack() as cleanup:
        backend = MemoryBackend(sample.rows, work.threads)
        if not sample.is_whole:
            notify(
                f"Tuning on a sample of {len(sample.rows):,} of the {sample.rows_in_all:,} rows, "
                "then fitting them all. tuneRows sets its size."
            )
            every_row = FramePart(frame, sample.rows_in_all, Cluster(sample, budget, cleanup))
            backend = SampleBackend(sample.rows, every_row, sample.class_rows, work)
        model = train(backend, plan, names.record(text, fields), work).model
    report = current_report(model)
    if "out_of_fold" in report:  # A DataFrame's rows have no numbers to list them by.
        report["out_of_fold"]["confident_errors"] = []
    return model.noting(report=report)


def _pairs(fold: Longs) -> list[tuple[Longs, Longs]]:
    if fold.dtype.kind != "i" or len(numbers := np.unique(fold)) < 2:
        raise InputError("foldCol needs an integer in every row, and at least two different ones.")
    return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in numbers]
