"""The flags of every command that reads data."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any

import typer

from guileless.data import ReadOptions
from guileless.data.formats import FORMATS
from guileless.data.options import label_options, row_numbers


def _flag(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading data")


def _flags(
    text: Annotated[
        list[str] | None, _flag("The text column. Repeat it to join several.", "COL")
    ] = None,
    label: Annotated[
        list[str] | None,
        _flag("The label column. For columns of 0 and 1, repeat it or give FIRST..LAST.", "COL"),
    ] = None,
    label_separator: Annotated[
        str | None, _flag("What stands between several labels in one cell.", "SEP")
    ] = None,
    where: Annotated[
        list[str] | None, _flag("Read only the rows with this value. Repeatable.", "COL=VALUE")
    ] = None,
    format: Annotated[
        str | None,
        _flag(f"The file's format: {', '.join(FORMATS[:-1])} or {FORMATS[-1]}.", "NAME"),
    ] = None,
    delimiter: Annotated[str | None, _flag("The character between fields.", "CHAR")] = None,
    quote: Annotated[str | None, _flag("The character around fields, or none.", "CHAR")] = None,
    encoding: Annotated[
        str | None, _flag("The file's encoding, such as utf-8 or cp1252.", "NAME")
    ] = None,
    no_header: Annotated[
        bool, _flag("The first row is data, and not the columns' names.", None, "--no-header")
    ] = False,
    skip_rows: Annotated[
        str | None, _flag("Lines or sheet rows to leave out, as your editor numbers them.", "N,...")
    ] = None,
    sheet: Annotated[
        str | None, _flag("The sheet of a workbook, or a JSON file's split.", "NAME")
    ] = None,
    date_format: Annotated[
        str | None,
        _flag(
            "How to read dates: day-first, month-first, or a pattern such as %d.%m.%Y.", "FORMAT"
        ),
    ] = None,
) -> None:
    """Only its signature is used."""


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags above, gathered into its `reading` parameter."""
    shared = inspect.signature(_flags).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in shared}
        given |= {"text": tuple(given["text"] or ()), "header": not given.pop("no_header")}
        given |= label_options(given.pop("label"), given["label_separator"])
        given["where"] = tuple(given["where"] or ())
        given["skip_rows"] = row_numbers(given["skip_rows"])
        given |= {f.name: arguments[f.name] for f in fields(ReadOptions) if f.name in arguments}
        command(reading=ReadOptions(**given), **arguments)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in [*own, *shared.values()]]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options
