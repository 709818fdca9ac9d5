"""guileless train."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from msgspec import convert

from guileless.arrays import Floats, Labels
from guileless.audit.training_report import current_report
from guileless.cli.console import notify, progress_bar
from guileless.cli.evaluate import examine
from guileless.cli.hold_out import NO_SPLIT, check_share, choose_split
from guileless.cli.inputs import THREADS, labelled_rows, read_through, rows_among, sorted_classes_of
from guileless.cli.mending import write_doubts
from guileless.cli.results import Outputs, this_command
from guileless.data import Dataset, ReadOptions, open_dataset, open_writer
from guileless.data.labels import plain_key
from guileless.data.output import check_output, check_room
from guileless.errors import InputError
from guileless.features.label_sets import LabelLists, as_mask
from guileless.features.rows import Rows
from guileless.model.model import Model
from guileless.model.record import ColumnRecord
from guileless.phrases import counted
from guileless.predict.answers import prediction_columns
from guileless.predict.scorer import Predictions
from guileless.predict.scores import set_confidence, sigmoid
from guileless.progress import Progress
from guileless.storage import save_model
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import train
from guileless.training.sample import LONGEST_IN_SAMPLE, Sample, draw_sample
from guileless.training.several import check_plan_for_several, train_several
from guileless.training.split import Split
from guileless.training.stream import StreamBackend
from guileless.tuning.plan import Plan
from guileless.tuning.several.tuned import TunedSets
from guileless.tuning.tuned import Tuned

_NO_BLEND = (
    "No blend was tried: it needs the default grid's own smoothings, which --set has replaced. "
    "The model is the winner alone."
)


def run_train(
    path: str,
    test_path: str | None,
    reading: ReadOptions,
    plan: Plan,
    tune_rows: int | None,
    outputs: Outputs,
    hold_out: float | None = None,
) -> None:
    check_share(hold_out, test_path)
    check_output(outputs.out_of_fold)
    check_output(outputs.doubts)
    dataset = open_dataset(path, reading, labelled=True, notify=notify)
    if dataset.has_several:
        _check_for_several(plan, outputs)
    with progress_bar() as show:
        split = NO_SPLIT
        if hold_out is not None:
            tokenizer = plan.candidates[0].settings.tokens
            read = labelled_rows(dataset, "Splitting", show)
            split = choose_split(read, hold_out, tokenizer, plan.seed)
        read = split.training(labelled_rows(dataset, "Reading", show))
        sample = draw_sample(read, tune_rows, len(plan.candidates), plan.seed)
        sample = _with_sorted_classes(sample, dataset)
        rows = sample.rows
        check_room(outputs.out_of_fold, [len(rows.texts)])
        test = None if test_path is None else _open_test(test_path, reading, dataset, show)
        backend = _backend(sample, dataset, split, show)
        columns = convert(asdict(dataset.columns), ColumnRecord)
        plan = _with_labels(plan, rows.classes)
        tuned: Tuned | TunedSets
        if dataset.has_several:
            model, tuned = train_several(backend, plan, columns, notify, show)
        else:
            model, tuned = train(backend, plan, columns, THREADS, notify, show)
        report = current_report(model)
        report["command"] = this_command()
        if isinstance(tuned, Tuned) and plan.overrides and plan.blends and not tuned.held.blend:
            notify(_NO_BLEND)
            report["notices"] = [*report["notices"], _NO_BLEND]
        model = model.noting(report=report)
        if test is not None:
            report = examine(model, labelled_rows(test, "Testing", show), test)
        elif hold_out is not None:
            report = examine(model, split.test(labelled_rows(dataset, "Testing", show)), dataset)
            aside = report["set_aside"] = report["test"]["rows"]
            model = model.noting(report={**current_report(model), "set_aside": aside})
            notify(f"Set aside {counted(aside, 'test row')}, {split.how}.")
        show("Saving", 0, None)
        if outputs.out_of_fold is not None:
            _write_out_of_fold(model, rows, tuned.held_out_probabilities(), outputs)
        if outputs.model is not None:
            save_model(model, outputs.model)
        if isinstance(tuned, Tuned) and outputs.doubts is not None:
            write_doubts(tuned, dataset, outputs.doubts, outputs.escape_formulas)
    if outputs.model is not None:
        without = " It was trained without the test rows." if hold_out else ""
        notify(f"Saved the model to {outputs.model}.{without}")
    outputs.show(report, test or dataset, outputs.model)


def _check_for_several(plan: Plan, outputs: Outputs) -> None:
    check_plan_for_several(plan)
    if outputs.doubts is not None:
        raise InputError(
            "--doubts suggests the one label that a row should have, and these rows have several. "
            "--out-of-fold gives each label's held-out probability, and --report the surest errors."
        )


def _with_sorted_classes(sample: Sample, dataset: Dataset) -> Sample:
    """After a whole pass. A class whose rows were all set aside is left out."""
    classes, place = sorted_classes_of(dataset)
    place = place[: len(sample.class_rows)]
    present = np.unique(place[sample.class_rows > 0])
    among_present = np.searchsorted(present, place).clip(max=len(present) - 1)
    return sample.recoded(classes[present], among_present.astype(np.int32))


def _backend(sample: Sample, dataset: Dataset, split: Split, show: Progress) -> MemoryBackend:
    if sample.is_whole:
        return MemoryBackend(sample.rows, THREADS, show)
    cut = f", each cut to {LONGEST_IN_SAMPLE:,} characters" if sample.cut_texts else ""
    notify(
        f"Tuning on a sample of {len(sample.rows):,} of the {sample.file_rows:,} rows{cut}, "
        "then counting them all. --tune-rows sets its size."
    )

    def read(stage: str) -> Iterator[Rows]:
        return split.training(rows_among(sample.rows.classes, dataset, stage, show))

    return StreamBackend(sample, read, THREADS, show, notify)


def _open_test(path: str, reading: ReadOptions, train: Dataset, show: Progress) -> Dataset:
    """Read once before tuning, so that a fault in it doesn't cost a whole search.

    It has the training file's columns or, failing that, columns that are obvious.
    """
    test = open_dataset(
        path,
        replace(reading, text=(), label=None, more_labels=(), group=None, time=None, fields=()),
        labelled=True,
        remembered=replace(train.columns, group=None, time=None),
        known_labels=train.classes,
        notify=notify,
        names_columns=False,
        gives_several=train.has_several,
    )
    is_alike = (test.columns.text, test.columns.label) == (train.columns.text, train.columns.label)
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
    separator = (model.about["columns"] or {}).get("label_separator")
    choice: Any
    if rows.label_sets is None:
        with np.errstate(divide="ignore"):
            choice = model.decide(np.log(p))
        confidence, labels = p[np.arange(len(p)), choice], model.classes[rows.labels].tolist()
    else:
        choice = p > sigmoid(-np.asarray(model.shipped.log_factors))
        confidence = set_confidence(choice, p)
        labels = LabelLists.of(as_mask(rows.label_sets), model.classes, None, separator)
    predicted = Predictions(choice, confidence, np.zeros(0), np.zeros(0), p)
    columns = {"row": rows.positions + 1, "label": labels}
    columns |= prediction_columns(model.classes, predicted, np.isnan(confidence), separator)
    with open_writer(
        outputs.out_of_fold, escape_formulas=outputs.escape_formulas, notify=notify
    ) as writer:
        writer.write(columns)
    if never := int(np.isnan(p[:, 0]).sum()):
        notify(
            f"No fold held out {never:,} of the rows, so they are empty in {outputs.out_of_fold}."
        )
