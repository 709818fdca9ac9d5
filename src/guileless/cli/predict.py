"""guileless predict."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from guileless.atomic import is_stream
from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import (
    THREADS,
    OwnRows,
    batches,
    load_either,
    open_for,
    own_rows_at,
)
from guileless.data import Dataset, ReadOptions, open_writer, refuse_overwriting
from guileless.data.columns import PICKED
from guileless.data.output import check_output, check_room, unused_names
from guileless.model.facts import UNMEASURED
from guileless.phrases import counted
from guileless.predict.answers import Asked
from guileless.predict.picking import Picker
from guileless.predict.predictor import Predictor
from guileless.work import Progress


def run_predict(
    model_path: Path,
    path: str,
    reading: ReadOptions,
    output: Path | None,
    asked: Asked,
    pick: int | None,
    as_json: bool,
    escape_formulas: bool,
) -> None:
    refuse_overwriting(output, [model_path, path])
    check_output(output, as_json)
    predictor, model = load_either(model_path)
    if asked.min_familiarity is not None:
        predictor.require_familiarity()
    picker = None if pick is None else Picker(predictor, model, pick, THREADS)
    if path == "-" and sys.stdin.isatty():
        notify("Type one text a line, then Ctrl-D.")
    dataset = open_for(predictor, path, reading, labelled=False)
    asked = replace(asked, label_separator=dataset.columns.label_separator)
    check_room(output, [pick] if pick else map(len, dataset.batches()))
    names: list[str] = []
    rows = seen = withheld = 0
    facts = predictor.facts
    with (
        open_writer(
            output, json_lines=as_json, escape_formulas=escape_formulas, notify=notify
        ) as writer,
        progress_bar(output is not None) as show,
    ):
        parts: Iterable[OwnRows] = (
            _picked(picker, dataset, show) if picker else _every_row(predictor, dataset, show)
        )
        for own, inputs in parts:
            routed = asked.route(predictor, inputs)
            facts = predictor.for_inputs(inputs).facts
            added = asked.columns(predictor.classes, routed)
            if picker:
                added[PICKED] = np.ones(len(inputs), bool)
            names = names or unused_names(added, own, notify)
            writer.write(own | dict(zip(names, added.values(), strict=True)))
            if model is not None:
                seen += int(model.has_learned(inputs.texts, THREADS).sum())
            rows, withheld = rows + len(inputs), withheld + int(routed.withheld.sum())
    if output is not None and not is_stream(output):
        notify(f"Wrote {counted(rows)} to {output}.")
    if not facts.is_measured and not picker:
        notify(UNMEASURED)
    if seen:
        notify(
            f"The model was trained on {seen:,} of these rows, and is too sure of those. "
            "train --out-of-fold gives held-out probabilities instead."
        )
    if (routing := facts.routing) and not picker:
        aim = f", to be right {routing['precision'] * 100:g}% of the time."
        if facts.pruned:
            aim = ". Its rule was set before the model was pruned, and may no longer hold."
        elif not facts.promise_applies:
            aim = ", at a precision that wasn't measured. Train the model again to renew it."
        hint = " --top 3 adds suggestions for the rest." if withheld and not asked.top else ""
        how = ", with only the surer labels" * predictor.is_multilabel
        notify(f"Answered {rows - withheld:,} of {counted(rows)}{how}{aim}{hint}")


def _every_row(predictor: Predictor, dataset: Dataset, show: Progress) -> Iterator[OwnRows]:
    for batch in batches(dataset, "Predicting", show):
        stop = 0
        for part in predictor.parts_of(batch.inputs):
            start, stop = stop, stop + len(part)
            yield OwnRows({name: cells[start:stop] for name, cells in batch.cells.items()}, part)


def _picked(picker: Picker, dataset: Dataset, show: Progress) -> list[OwnRows]:
    for batch in batches(dataset, "Predicting", show):
        picker.add(batch.inputs)
    return [own_rows_at(dataset, picker.chosen(notify))[0]]
