"""guileless train."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import convert

from guileless.arrays import Floats, Labels
from guileless.atomic import is_stream
from guileless.audit.evaluation import balanced_on_test_rows, evaluate_model
from guileless.audit.overlap import LearnedRows
from guileless.audit.run import TrainingRun
from guileless.audit.training_report import current_report
from guileless.cli.console import after_saving, as_typed, notify, progress_bar
from guileless.cli.hints import NO_HINTS, HintFlags, is_same_file, suggest_unlabelled
from guileless.cli.inputs import THREADS, batches, no_rows, read_through, stored_rows
from guileless.cli.mending import write_doubts
from guileless.cli.results import Outputs, this_command
from guileless.data import (
    Columns,
    Dataset,
    ReadOptions,
    SeveralFiles,
    open_dataset,
    open_writer,
    refuse_overwriting,
)
from guileless.data.columns import is_picked_name
from guileless.data.labels import plain_key
from guileless.data.output import check_output, check_room
from guileless.editing.editable import Editable
from guileless.editing.files import check_destination, rows_notice, rows_path, save_pair
from guileless.errors import InputError
from guileless.features.labels import encode_labels
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.limits import LEAST_LABELS_TO_MEASURE
from guileless.model.former_names import FormerNames
from guileless.model.model import Model
from guileless.model.record import ColumnRecord
from guileless.own_files import ROWS_SUFFIX
from guileless.phrases import counted
from guileless.predict.answers import prediction_columns, target_cells
from guileless.predict.predictor import Predictions
from guileless.schema import ReportData
from guileless.stack.heads import head_for
from guileless.storage import load_model
from guileless.training.hold_out import check_share, choose_test_rows
from guileless.training.large_files import backend_for
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import train
from guileless.training.unmeasured import train_unmeasured
from guileless.tuning.plan import Plan
from guileless.work import Progress, Work

_NO_BLEND = (
    "No blend was tried: it needs the default grid's own smoothings, which --set has replaced. "
    "The model is the winner alone."
)


def run_train(
    paths: Sequence[str],
    test_path: str | None,
    reading: ReadOptions,
    plan: Plan,
    outputs: Outputs,
    hold_out: float | None = None,
    hints: HintFlags = NO_HINTS,
) -> None:
    check_share(hold_out, test_path)
    check_output(outputs.out_of_fold)
    check_output(outputs.doubts)
    dataset = _open(paths, hints.reading_of(paths, reading))
    pools = hints.open_unlabelled(paths, reading, dataset.columns if dataset else None)
    columns = dataset.columns if dataset else _columns_to_come(reading, pools)
    is_multilabel = dataset.is_multilabel if dataset else reading.has_several_labels
    head_for(is_multilabel).check(plan)
    keeps_rows = plan.keeps_rows(is_multilabel)
    if outputs.model is not None:
        check_destination(outputs.model, keeps_rows)
        is_whole = keeps_rows and hold_out is None and not reading.where
        _refuse_replacing_input(outputs, paths, hints, test_path, columns, is_whole)
    with progress_bar() as show:
        work, aside = Work(THREADS, notify, show), None
        rows = stored_rows(dataset, show) if dataset else no_rows(columns, is_multilabel)
        if former := _former_names(paths):
            rows = former.applied(rows, notify)
            rows = rows.recoded(*encode_labels(rows.classes.tolist(), len(rows.classes)))
        if hold_out is not None:
            rows, aside, how = _set_aside(rows, hold_out, plan)
        if hints:
            rows = hints.added_to(rows, pools, aside, show)
        if dataset and not hints.unlabelled and plan.all_members:
            suggest_unlabelled(paths, len(rows), dataset.unlabelled_rows)
        plan = _with_labels(plan, rows.classes)
        backend = backend_for(rows, plan, work)
        check_room(outputs.out_of_fold, [len(backend.rows)])
        test = None if test_path is None else _open_test(test_path, reading, columns, rows, show)
        named = asdict(columns) | {"date_format": dataset and dataset.date_format}
        record = convert(named, ColumnRecord) if columns.text else None
        model, run = _trained(backend, plan, record, outputs, work)
        report = current_report(model)
        report["command"] = this_command()
        if run and plan.overrides and plan.blends and not run.held.blend:
            notify(_NO_BLEND)
            report["notices"] = [*report["notices"], _NO_BLEND]
        if aside is not None:
            report["set_aside"] = len(aside)
        model = model.noting(
            report=report, former_names=former.after({}, model.classes) if former else {}
        )
        learned = LearnedRows(model, rows, THREADS)
        if test is not None:
            renamed, once = FormerNames(model.record.former_names, model.classes), cache(notify)
            report = _tested(
                learned, run, lambda: renamed.applied_to_each(batches(test, "Testing", show), once)
            )
        elif aside is not None:
            show("Testing", 0, None)
            report = _tested(learned, run, aside.batches)
            notify(f"Set aside {counted(len(aside), 'test row')}, {how}.")
        if run and outputs.out_of_fold is not None:
            _write_out_of_fold(model, backend.rows, run.held_out_probabilities(), outputs)
        if run and dataset and outputs.doubts is not None:
            write_doubts(run, dataset, outputs.doubts, outputs.escape_formulas)
    del backend, run, learned
    if outputs.model is None:
        return outputs.show(report, test or dataset, None)
    # The model is saved last, so that a failure's status always means that it wasn't.
    with suppress(BrokenPipeError):  # as under `| head`
        outputs.show(report, test or dataset, outputs.model)
        sys.stdout.flush()
    _save(Editable.of_training(model, rows, plan), outputs.model, aside is not None)


def _open(paths: Sequence[str], reading: ReadOptions) -> Dataset | SeveralFiles | None:
    if len(paths) > 1:
        return SeveralFiles(paths, reading, notify)
    return open_dataset(paths[0], reading, labelled=True, notify=notify) if paths else None


def _former_names(paths: Sequence[str]) -> FormerNames | None:
    """Training on a model's rows file keeps its corrections, and a rename is one of them."""
    for path in paths:
        if path.endswith(ROWS_SUFFIX):
            with suppress(InputError, OSError):  # A lost or damaged model is rebuilt this way too.
                model = load_model(path.removesuffix(ROWS_SUFFIX))
                return FormerNames(model.record.former_names, model.classes)
    return None


def _columns_to_come(reading: ReadOptions, pools: Sequence[Dataset]) -> Columns:
    """Those that labelled rows will have, when there are none yet."""
    flagged = Columns(reading.text, (), reading.group, reading.time, reading.fields)
    columns = pools[0].columns if pools else flagged
    if not columns.text and (reading.names or reading.has_several_labels):
        columns = replace(columns, text=("text",))
    return replace(columns, labels=reading.labels, label_separator=reading.label_separator)


def _trained(
    backend: MemoryBackend, plan: Plan, columns: ColumnRecord | None, outputs: Outputs, work: Work
) -> tuple[Model, TrainingRun | None]:
    if backend.can_measure:
        run = train(backend, plan, columns, work)
        return run.model, run
    if outputs.out_of_fold or outputs.doubts:
        raise InputError(
            f"--out-of-fold and --doubts need held-out rows, and so {LEAST_LABELS_TO_MEASURE} "
            f"labelled ones. There are {len(backend.rows)}."
        )
    return train_unmeasured(backend, plan, columns, work), None


def _tested(
    learned: LearnedRows, run: TrainingRun | None, test_rows: Callable[[], Iterable[Rows]]
) -> ReportData:
    report = evaluate_model(learned, test_rows(), notify)
    if run and run.balanced:
        report["test"]["balance"] = balanced_on_test_rows(run, test_rows, THREADS)
    return report


def _save(trained: Editable, path: Path, lacks_test_rows: bool) -> None:
    notices: list[str] = []
    written = save_pair(trained, path, Work(THREADS, notices.append))
    without = " It was trained without the test rows." if lacks_test_rows else ""
    with after_saving():
        notify(f"Saved the model to {path}.{without}")
        for notice in [rows_notice(written)] if written else notices:
            notify(notice)


def _set_aside(rows: RowStore, share: float, plan: Plan) -> tuple[RowStore, RowStore, str]:
    """The training rows, the test rows, and how those were chosen."""
    if len(rows) == 0:
        raise InputError("--hold-out sets labelled rows aside, and there are none.")
    is_test, how = choose_test_rows(rows, share, plan.seed, THREADS)
    training = rows.where(~is_test)
    return training.with_classes_among(training.class_rows > 0), rows.where(is_test), how


def _refuse_replacing_input(
    outputs: Outputs,
    paths: Sequence[str],
    hints: HintFlags,
    test_path: str | None,
    own: Columns,
    keeps_every_row: bool,
) -> None:
    """A model may be trained again from its own rows file, if the new one will hold it all."""
    assert outputs.model is not None
    beside = rows_path(outputs.model)
    if beside in (outputs.report, outputs.out_of_fold, outputs.doubts):
        raise InputError(f"The model keeps its rows in {beside}. Give that output another name.")
    refuse_overwriting(beside, [test_path])
    is_data, is_pool = (
        any(_reads(path, beside) for path in given) for given in (paths, hints.unlabelled)
    )
    if not (is_data or is_pool):
        return
    from guileless.storage.rows_file import contents_of

    names, has_pool, has_descriptions = contents_of(beside)
    keeps_every_row &= is_data and (is_pool or not has_pool)
    uses = Counter([*own.text, *own.fields, *own.labels, own.group, own.time])
    # A column with two uses is in the file twice, the second time with a suffix.
    kept = {*uses, *(f"{name}_{n}" for name, count in uses.items() for n in range(2, count + 1))}
    lost = [name for name in names if name not in kept and not is_picked_name(name)]
    if lost or not keeps_every_row or (has_descriptions and not hints.descriptions):
        what = "its classes' descriptions" if keeps_every_row else "rows of it"
        what = f"its column {lost[0]!r}" if lost else what
        flags = as_typed(
            part for name in lost if names[name] for part in (f"--{names[name]}", name)
        )
        way_out = f"Add {flags}, or save" if flags else "Save"
        raise InputError(
            f"Saving {outputs.model} would replace {beside}, and lose {what}. "
            f"{way_out} the model under another name."
        )


def _reads(path: str, file: Path) -> bool:
    """By its name, or as standard input that the shell took from it."""
    if path != "-":
        return is_same_file(str(file), path)
    try:
        return os.path.samestat(os.fstat(sys.stdin.fileno()), file.stat())
    except (OSError, AttributeError):  # There is no such file, or no standard input.
        return False


def _open_test(
    path: str, reading: ReadOptions, columns: Columns, train: RowStore, show: Progress
) -> Dataset:
    """Read once before tuning, so that a fault in it doesn't cost a whole search.

    It has the training file's columns or, failing that, columns that are obvious.
    """
    test = open_dataset(
        path,
        replace(reading, text=(), labels=(), group=None, time=None, fields=(), where=()),
        labelled=True,
        remembered=replace(columns, group=None, time=None),
        known_labels=train.classes.tolist(),
        notify=notify,
        names_columns=False,
        is_multilabel=train.is_multilabel,
        follows="the training data",
    )
    is_alike = (test.columns.text, test.columns.labels) == (columns.text, columns.labels)
    if not is_alike and (choice := test.describe_choice()):
        notify(choice)
    read_through(test, show)
    return test


def _with_labels(plan: Plan, classes: Labels) -> Plan:
    """Labels typed in flags match the file's as those in a second file would."""
    known = {plain_key(label): label for label in classes.tolist()}

    def matched(label: Any) -> Any:
        return known.get(plain_key(label), label)

    def with_priors(grid: Any) -> Any:
        if isinstance(grid, str) or "prior" not in grid:
            return grid
        priors = [
            {matched(k): p for k, p in each.items()} if isinstance(each, dict) else each
            for each in grid["prior"]
        ]
        return grid | {"prior": priors}

    positive = None if plan.positive is None else matched(plan.positive)
    return replace(
        plan, positive=positive, grid=with_priors(plan.grid), overrides=with_priors(plan.overrides)
    )


def _write_out_of_fold(model: Model, rows: Rows, p: Floats, outputs: Outputs) -> None:
    separator = model.record.columns.get("label_separator") if model.record.columns else None
    head = head_for(model.is_multilabel)
    choice, confidence = head.decide(model.stack, p)
    labels = target_cells(model.classes, head.targets(rows.targets), None, separator)
    predicted = Predictions(choice, confidence, np.zeros(0), np.zeros(0), p)
    columns = {"row": rows.positions + 1, "label": labels}
    columns |= prediction_columns(model.classes, predicted, np.isnan(confidence), separator)
    with open_writer(
        outputs.out_of_fold, escape_formulas=outputs.escape_formulas, notify=notify
    ) as writer:
        writer.write(columns)
    if outputs.out_of_fold is not None and not is_stream(outputs.out_of_fold):
        notify(f"Wrote {counted(len(rows))} to {outputs.out_of_fold}.")
    if never := int(np.isnan(p[:, 0]).sum()):
        notify(
            f"No fold held out {never:,} of the rows. Such rows are empty in {outputs.out_of_fold}."
        )
