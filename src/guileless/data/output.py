"""Where rows are written, and in which format."""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate, count
from pathlib import Path
from typing import Protocol

from guileless.atomic import STANDARD_OUTPUT, check_writable, descriptor_named, replacing
from guileless.data import compression
from guileless.data.formats import BY_SUFFIX
from guileless.data.table import Column, Notify
from guileless.data.text_writers import DelimitedWriter, JsonWriter
from guileless.errors import InputError
from guileless.own_files import refuse_replacing_model
from guileless.phrases import printable

_TEXT_FORMATS = ("csv", "tsv", "json", "jsonl")

AnyPath = str | os.PathLike[str]


class Writer(Protocol):
    """What `open_writer` gives, whatever the format."""

    def write(self, columns: dict[str, Column]) -> None:
        """Add rows. Every call must have the same columns."""


@contextmanager
def open_writer(
    path: AnyPath | None, *, json_lines: bool = False, escape_formulas: bool = True, notify: Notify
) -> Iterator[Writer]:
    """Write to standard output, or to a file that appears only when it is complete."""
    if path is None or descriptor_named(path) == STANDARD_OUTPUT:
        with _text_writer(_print, "jsonl" if json_lines else "csv", escape_formulas) as writer:
            yield writer
        return
    path = Path(path)
    with replacing(path) as temporary:
        format = output_format(path, json_lines)
        if format in _TEXT_FORMATS:
            with (
                temporary.open("wb") as file,
                compression.writing(file, path) as stream,
                _text_writer(lambda s: stream.write(s.encode()), format, escape_formulas) as writer,
            ):
                yield writer
        elif format == "parquet":
            from guileless.data.parquet import parquet_writer

            with parquet_writer(temporary) as writer:
                yield writer
        else:
            from guileless.data.xlsx_writer import xlsx_writer

            with xlsx_writer(temporary, notify) as writer:
                yield writer


def check_output(path: Path | None, json_lines: bool = False) -> None:
    """Refuse before the work a name that `open_writer` would refuse after it."""
    if path is not None:
        check_writable(path)
        refuse_replacing_model(path)
        output_format(path, json_lines)


def check_room(path: Path | None, batch_sizes: Iterable[int]) -> None:
    """Refuse before the work more rows than the format holds. Only a sheet needs them counted."""
    if path is not None and output_format(path, False) == "xlsx":
        from guileless.data.xlsx_writer import require_room

        for rows in accumulate(batch_sizes):
            require_room(rows)


def refuse_overwriting(output: AnyPath | None, inputs: Iterable[AnyPath | None]) -> None:
    """Refuse an output that is one of the inputs, by any name, or lies in an input folder."""
    if output is None:
        return
    output = "/dev/stdout" if os.fspath(output) == "-" else output
    target = Path(os.path.realpath(output))
    for given in inputs:
        if given is None:
            continue
        try:
            status = os.fstat(sys.stdin.fileno()) if given == "-" else os.stat(given)
        except (OSError, ValueError):
            continue  # The reader will say what is wrong with it.
        if target.is_file() and os.path.samestat(status, target.stat()):
            raise InputError(f"Won't write {output}: it is also an input. Choose another name.")
        if any(up.is_dir() and os.path.samestat(status, up.stat()) for up in target.parents):
            raise InputError(
                f"Won't write {output} inside the input folder {given}. Choose another place."
            )


def unused_names(wanted: Collection[str], taken: Collection[str], notify: Notify) -> list[str]:
    """Spreadsheets and this package match names whatever their case."""
    used = {name.strip().casefold() for name in taken}
    names = []
    for name in wanted:
        options = (name if n == 1 else f"{name}_{n}" for n in count(1))
        names.append(next(option for option in options if option.casefold() not in used))
        used.add(names[-1].casefold())
    if renamed := [new for new, name in zip(names, wanted, strict=True) if new != name]:
        notify(f"The input has columns of the same name, so the new ones are {', '.join(renamed)}.")
    return names


def output_format(path: Path, json_lines: bool) -> str:
    suffix = compression.format_suffix(path)
    format = BY_SUFFIX.get(suffix) if suffix else "jsonl" if json_lines else "csv"
    allowed = _TEXT_FORMATS + (() if compression.is_compressed(path) else ("parquet", "xlsx"))
    if format not in allowed:
        raise InputError(
            f"Can't tell what format to write {path} in. End its name with .csv, .tsv, .json or "
            ".jsonl (.gz, .bz2, .xz or .zst may follow), .parquet or .xlsx."
        )
    if json_lines and format not in ("json", "jsonl"):
        raise InputError(f"--json conflicts with the name {path}. Drop it, or write to .jsonl.")
    return format


@contextmanager
def _text_writer(emit: Callable[[str], object], format: str, escape: bool) -> Iterator[Writer]:
    if format in ("csv", "tsv"):
        yield DelimitedWriter(emit, "," if format == "csv" else "\t", escape)
    else:
        writer = JsonWriter(emit, as_array=format == "json")
        yield writer
        writer.finish()


def _print(text: str) -> None:
    if sys.stdout.isatty():
        text = printable(text, keep_lines=True)
    sys.stdout.flush()
    # A view, because an unbuffered standard output may take only part of a large write.
    rest = memoryview(text.encode())
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
