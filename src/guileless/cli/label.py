"""guileless label."""

import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import convert

from guileless.atomic import is_stream
from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import batches
from guileless.cli.results import refuse_replacing_data, this_command
from guileless.data import Columns, Dataset, ReadOptions, open_dataset, refuse_overwriting
from guileless.data.class_list import read_classes
from guileless.data.columns import is_label_name
from guileless.data.label_cells import some_labels
from guileless.data.labels import plain_key
from guileless.data.notices import quote, quote_all
from guileless.data.output import check_output, check_room
from guileless.editing.files import check_destination, rows_path
from guileless.errors import InputError
from guileless.features.cells import as_list, tidy
from guileless.features.inputs import Inputs
from guileless.features.label_sets import as_lists
from guileless.features.rows import Rows
from guileless.labelling import classes
from guileless.labelling.ledger import Ledger
from guileless.labelling.log import Event, Log, opened_log
from guileless.labelling.results import EXPORTED, why_not_replace
from guileless.labelling.session import Destination, Session
from guileless.labelling.sheet import Sheet
from guileless.limits import MAX_CHARACTERS_TO_LABEL, MAX_ROWS_TO_LABEL
from guileless.model.record import ColumnRecord
from guileless.own_files import LOG_SUFFIX, REPORT_SUFFIX
from guileless.phrases import counted


class LabelFlags(NamedTuple):
    """Those beside the flags for reading data."""

    classes: str | None
    several: bool
    encoder: str | None
    port: int | None
    no_browser: bool
    export: Path | None
    escape_formulas: bool


def run_label(path: str, model: Path, reading: ReadOptions, flags: LabelFlags) -> None:
    log_path = Path(f"{model}{LOG_SUFFIX}")
    _check_outputs(model, log_path, flags.export, [path, flags.classes])
    named = {} if flags.classes is None else read_classes(flags.classes, notify)
    with ExitStack() as stack:
        log = stack.enter_context(opened_log(log_path))
        wants_page = not (flags.export and log.events) or flags.port is not None or flags.no_browser
        if cause := why_not_replace(model, log.events):
            if not log.events:
                raise InputError(f"{cause} Choose another name with -o.")
            notify(f"{cause} Finish won't write over it.")
        if wants_page:
            serve, listen = _server()
            listener = stack.enter_context(listen("127.0.0.1", flags.port or 0))
        session = start_session(path, model, reading, flags, named, log)
        if flags.export is not None and not wants_page:
            with progress_bar() as show:
                session.export(flags.export, show)
            return notify(f"Wrote {flags.export}. To go on labelling, leave out --export.")

        def tell(link: str) -> None:
            notify(f"Label at {link}")
            notify(f"Each label is saved at once, in {log_path}. Stop with Ctrl-C at any time.")
            if not sys.stdout.isatty():
                print(link, flush=True)

        token = os.environ.get("GUILELESS_TOKEN", "").strip() or secrets.token_urlsafe(24)
        serve(session, listener, token, not flags.no_browser, tell)


def start_session(
    path: str,
    model: Path,
    reading: ReadOptions,
    flags: LabelFlags,
    named: Mapping[str, str],
    log: Log,
) -> Session:
    """Nothing is written until the file and the flags are known to be sound."""
    first = log.events[0].detail if log.events else None
    several = flags.several or reading.has_several_labels
    if first and several and not first["several"]:
        raise InputError(
            f"{log.path} has one label a row. For several, start afresh with another -o."
        )
    several = first["several"] if first else several
    known = [each.detail["name"] for each in log.events if each.kind == "class"]
    sheet = _read_sheet(path, reading, first, [*named, *known], several)
    check_room(flags.export, [len(sheet.item_of_row)])
    if first and list(sheet.columns["text"]) != first["text"] and reading.text:
        raise InputError(
            f"The labels in {log.path} are for the text in {quote_all(first['text'])}. Give that "
            "as --text, or start afresh with another -o."
        )

    logged = {each.id: each.text or "" for each in log.events if each.kind == "label" and each.id}
    if gone := {id: text for id, text in logged.items() if sheet.item_of(id) is None}:
        notify(
            f"{sheet.name} no longer has {counted(len(gone), 'text')} that you labelled. They "
            "still teach the model, unless you take their labels away in the history."
        )
        sheet = sheet.with_texts(gone)

    so_far = Ledger(replace(sheet, row_labels={}), log.events, several)
    in_file = (name for names in sheet.label_spellings for name in names)
    wanted = {plain_key(name): (name, words) for name, words in named.items()}
    for name in in_file:
        wanted.setdefault(plain_key(name), (name, ""))
    events = classes.from_start(so_far, dict(wanted.values()), bool(logged))
    if len({*so_far.classes, *(e.detail["class"] for e in events)}) < classes.least_classes(
        several
    ):
        raise InputError(
            "Name the classes, as in --classes billing,login,shipping. If a column has labels "
            "already, name it with --label."
        )
    if first is None:
        columns = {"text": list(sheet.columns["text"]), "labels": list(sheet.columns["labels"])}
        separator = sheet.columns.get("label_separator")
        events.insert(0, Event("start", columns | {"several": several, "separator": separator}))
    if events:
        log.append(events)
    destination = Destination(model, this_command(), flags.export, flags.escape_formulas)
    return Session(sheet, log, several, destination, flags.encoder, notify)


def _server() -> tuple[Any, Any]:
    try:
        from guileless.labelling.running import serve
        from guileless.server.running import listen
    except ModuleNotFoundError as error:
        raise InputError(
            f"label needs {error.name}. Install guileless with its extra: pip install '.[serve]'"
        ) from error
    return serve, listen


def _check_outputs(
    model: Path, log: Path, export: Path | None, inputs: Sequence[str | None]
) -> None:
    if is_stream(model):
        raise InputError("The labels are kept beside the model, so -o must name a file.")
    outputs = [model, log, rows_path(model), Path(f"{model}{REPORT_SUFFIX}"), export]
    for output in outputs:
        refuse_overwriting(output, inputs)
    if export and os.path.realpath(export) in map(os.path.realpath, outputs[:-1]):  # type: ignore[arg-type]
        raise InputError("Two outputs have the same name. Give each its own.")
    refuse_replacing_data(model)
    check_destination(model, True)
    check_output(export)


def _read_sheet(
    path: str,
    reading: ReadOptions,
    first: Mapping[str, Any] | None,
    known: Sequence[str],
    several: bool,
) -> Sheet:
    """`first` has the columns that the log began with."""
    remembered = Columns(tuple(first["text"]), tuple(first["labels"])) if first else None
    dataset = open_dataset(path, reading, labelled=False, remembered=remembered, notify=notify)
    name, parts = os.path.basename(os.path.abspath(path)), _read_all(dataset)
    cells = [part.cells for part in parts]

    def column(name: str) -> list[Any]:
        return [cell for batch in cells for cell in as_list(batch[name])]

    free = [name for name in cells[0] if name not in dataset.columns.text]
    labels = dataset.named_labels or tuple(n for n in (first or {}).get("labels", ()) if n in free)
    if not labels:
        labels = _label_column({name: column(name) for name in free}, known)
    if both := set(labels) & set(dataset.columns.text):
        raise InputError(f"{quote(min(both))} can't be both --text and --label.")
    separator = reading.label_separator or (first or {}).get("separator")
    row_labels = {}
    if labels:
        found = some_labels({name: column(name) for name in labels}, known, several, separator)
        lists = as_lists(found.targets, np.array(list(map(str, found.classes)), object))
        row_labels = {row: tuple(lists[row]) for row in np.flatnonzero(found.is_labelled).tolist()}
        notify(f"{counted(len(row_labels))} had a label in {quote_all(labels, 5)} already.")
    columns = asdict(Columns(dataset.columns.text, labels, label_separator=separator))
    inputs = Inputs.joined([part.inputs for part in parts])
    sheet = Sheet.of(name, convert(columns, ColumnRecord), cells, inputs, row_labels)
    if len(sheet) == 0:
        raise InputError(f"{name} has no text in {quote_all(dataset.columns.text)}. Try --text.")
    return sheet


def _read_all(dataset: Dataset) -> list[Rows]:
    parts: list[Rows] = []
    rows = characters = 0
    with progress_bar() as show:
        for batch in batches(dataset, "Reading", show):
            rows, characters = rows + len(batch), characters + int(batch.texts.lengths().sum())
            if rows > MAX_ROWS_TO_LABEL or characters > MAX_CHARACTERS_TO_LABEL:
                raise InputError(
                    f"label holds the file in memory, and takes at most {MAX_ROWS_TO_LABEL:,} rows "
                    f"and {MAX_CHARACTERS_TO_LABEL:,} characters. Label a sample, and then predict."
                )
            parts.append(batch)
    return parts


def _label_column(columns: Mapping[str, list[Any]], known: Sequence[str]) -> tuple[str, ...]:
    """The one that is called `label`, or that holds the classes. Others may hold anything."""
    keys = set(map(plain_key, known))

    def holds_classes(cells: list[Any]) -> bool:
        filled = [plain_key(cell) for cell in cells[:: 1 + len(cells) // 20_000] if tidy(cell)]
        return 2 * sum(map(keys.__contains__, filled)) > len(filled) > 0

    names = [name for name in columns if not name.startswith((*EXPORTED, "prediction", "suggest"))]
    holding = [name for name in names if holds_classes(columns[name])]
    usual = [name for name in names if is_label_name(name)]
    found = (
        [name for name in names if plain_key(name) in ("label", "labels")]
        or [name for name in usual if name in holding or not known]
        # A column of 0 and 1, or of small numbers, may match such classes by chance.
        or [name for name in holding if any(map(str.isalpha, "".join(known)))]
    )
    if len(found) > 1:
        raise InputError(f"Labels may be in {quote_all(found)}. Name the column with --label.")
    return tuple(found)
