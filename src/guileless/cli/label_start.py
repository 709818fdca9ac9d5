"""The start of guileless label: the file, the flags and the log, brought to agree."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import convert

from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import batches
from guileless.cli.results import this_command
from guileless.data import Columns, Dataset, ReadOptions, open_dataset
from guileless.data.labels import plain_key
from guileless.data.notices import quote, quote_all
from guileless.data.output import check_room
from guileless.errors import InputError
from guileless.features.cells import as_list
from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.labelling import classes
from guileless.labelling.file_labels import FileLabels, file_labels, label_columns
from guileless.labelling.ledger import Ledger
from guileless.labelling.log import Event, Log
from guileless.labelling.session import Destination, Session
from guileless.labelling.sheet import Sheet
from guileless.limits import MAX_CHARACTERS_TO_LABEL, MAX_ROWS_TO_LABEL
from guileless.model.record import ColumnRecord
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

    @property
    def only_exports(self) -> bool:
        """Whether they ask for a table, and say nothing of a page."""
        return self.export is not None and self.port is None and not self.no_browser


def start_session(
    path: str,
    model: Path,
    reading: ReadOptions,
    flags: LabelFlags,
    named: Mapping[str, str],
    log: Log,
) -> Session:
    """Nothing is written until the file and the flags are known to be sound."""
    if named or reading.labels or reading.label_separator:
        log.drop_if_unused()  # A slip in the first command can then be mended by the next.
    before = log.start
    several = flags.several or reading.has_several_labels or before.get("several", False)
    known = [*named, *(e.detail["name"] for e in log.events if _is_users_class(e))]
    sheet, in_file = _read_sheet(path, reading, before, known, several)
    check_room(flags.export, [len(sheet.item_of_row)])
    if before and in_file.is_multilabel and not before["several"]:
        raise InputError(
            f"{log.path} has one label a row. For several, start afresh with another -o."
        )
    sheet, several = _with_logged_texts(sheet, log), in_file.is_multilabel

    so_far = Ledger(replace(sheet, row_labels={}), log.events, several)
    spelled = [name for names in sheet.label_spellings for name in names]
    has_labels = any(each.kind == "label" for each in log.events)
    events = classes.from_start(so_far, named, spelled, has_labels)
    if len({*so_far.classes, *(e.detail["class"] for e in events)}) < (1 if several else 2):
        raise InputError(
            "Name the classes, as in --classes billing,login,shipping. If a column has labels "
            "already, name it with --label."
        )
    start = {
        "text": list(sheet.columns["text"]),
        "labels": list(in_file.columns),
        "separator": in_file.separator,
        "several": several,
        "exports": before.get("exports", flags.only_exports),
        "flags": _telling_flags(reading, flags),
    }
    if dropped := [flag for flag in before.get("flags", ()) if flag not in start["flags"]]:
        notify(f"Last time the command had {' '.join(dropped)}. Without that, results may differ.")
    if events := [Event("start", start)] * (start != before) + events:
        log.append(events)
    destination = Destination(model, this_command(), flags.export, flags.escape_formulas)
    session = Session(sheet, log, several, destination, flags.encoder, notify)
    _tell_of_differences(session, named)
    return session


def _is_users_class(event: Event) -> bool:
    return event.kind == "class" and not event.detail.get("in_file")


def _telling_flags(reading: ReadOptions, flags: LabelFlags) -> list[str]:
    """Those that change the rows or the model, and whose absence would go unseen."""
    given = [("--sheet", reading.sheet), ("--encoder", flags.encoder)]
    given += [("--where", each) for each in reading.where]
    return [f"{flag} {value}" for flag, value in given if isinstance(value, str)]


def _with_logged_texts(sheet: Sheet, log: Log) -> Sheet:
    logged = {each.id: each.text or "" for each in log.events if each.kind == "label" and each.id}
    gone = {id: text for id, text in logged.items() if sheet.item_of(id) is None}
    if not gone:
        return sheet
    if 2 * len(gone) > len(logged) and list(sheet.columns["text"]) != log.start["text"]:
        raise InputError(
            f"The labels in {log.path} are for the text in {quote_all(log.start['text'])}. Give "
            "that as --text, or start afresh with another -o."
        )
    notify(
        f"{sheet.name} no longer has {counted(len(gone), 'text')} that you labelled. They still "
        "teach the model, unless you take their labels away in the history."
    )
    return sheet.with_texts(gone)


def _tell_of_differences(session: Session, named: Mapping[str, str]) -> None:
    """Where the page's word stands against the file's or the flags'."""
    ledger, keys = session.ledger, set(map(plain_key, named))
    if gone := [name for name, _ in ledger.gone.values() if plain_key(name) in keys]:
        notify(f"On the page you joined or removed {quote_all(gone)}. Classes can restore that.")
    overruled = sum(
        item in ledger.labels and ledger.labels[item].classes != (ledger.of_file(names) or ())
        for item, names in session.sheet.item_labels.items()
    )
    if overruled:
        notify(
            f"The file and the page disagree on {counted(overruled, 'text')}. The page's label "
            "counts, and its history can change that."
        )
    if disputed := len(session.sheet.disputed_rows):
        notify(
            f"The label of {counted(disputed)} differs from that of its text's other copies. The "
            "model learns the commonest."
        )


def _read_sheet(
    path: str, reading: ReadOptions, before: Mapping[str, Any], known: Sequence[str], several: bool
) -> tuple[Sheet, FileLabels]:
    """`before` is how the log's file was read last time, if it was."""
    remembered = Columns(tuple(before["text"]), tuple(before["labels"])) if before else None
    dataset = open_dataset(path, reading, labelled=False, remembered=remembered, notify=notify)
    name, parts = os.path.basename(os.path.abspath(path)), _read_all(dataset)
    text, batches = dataset.columns.text, [part.cells for part in parts]
    if both := set(dataset.named_labels) & set(text):
        raise InputError(f"{quote(min(both))} can't be both --text and --label.")
    cells = {
        column: [cell for batch in batches for cell in as_list(batch[column])]
        for column in batches[0]
        if column not in text
    }
    labels = dataset.named_labels or tuple(n for n in before.get("labels", ()) if n in cells)
    separator = reading.label_separator or before.get("separator")
    found = file_labels(
        cells, labels or label_columns(cells, known), known, several, separator, notify
    )
    columns = asdict(Columns(text, found.columns, label_separator=found.separator))
    inputs = Inputs.joined([part.inputs for part in parts])
    sheet = Sheet.of(name, convert(columns, ColumnRecord), batches, inputs, found.by_row)
    if len(sheet) == 0:
        raise InputError(f"{name} has no text in {quote_all(text)}. Try --text.")
    return sheet, found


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
