"""Text and tables for the terminal."""

from collections.abc import Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from guileless.printable import printable


def text(value: Any, style: str = "") -> Text:
    """Labels and words are shown as they are, never read as markup or terminal codes."""
    return Text(printable(str(value)), style=style)


def grid(rows: Sequence[Sequence[Any]], align: str, header: Sequence[Any] = ()) -> Table:
    """`align` has a letter for each column: l for a label, r for a number, w for wrapped text."""
    table = Table(
        box=None,
        show_header=bool(header),
        header_style="dim",
        pad_edge=False,
        padding=(0, 1),
        collapse_padding=True,
    )
    for i, kind in enumerate(align):
        table.add_column(
            text(header[i]) if header else "",
            justify="right" if kind == "r" else "left",
            no_wrap=kind == "r",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return table


def heading(title: str, aside: str = "") -> Text:
    return text(title, "bold") + text(f" ({aside})" if aside else "", "not bold dim")
