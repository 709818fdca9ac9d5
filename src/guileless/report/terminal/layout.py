"""Text and tables for the terminal, and a way to fit lines by leaving out what matters least."""

from collections.abc import Sequence
from enum import IntEnum
from textwrap import wrap
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from guileless.phrases import printable

# With the few notices that a command prints besides, that is within 25.
MOST_LINES = 20
_MOST_PER_ENTRY = 3
_INDENT = 11
_WIDEST = 100
WARNING = "Watch out"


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


class Need(IntEnum):
    """When room runs out, the last entries of the highest value go first."""

    ALWAYS = 0
    MUCH = 1
    SOME = 2
    LITTLE = 3


class Entry(NamedTuple):
    """A line of the plain report, and how much it is needed."""

    title: str  # shown once for a run of entries that share it
    words: str
    need: Need = Need.ALWAYS
    style: str = ""
    is_warning: bool = False  # counted, if it is left out


def fitted(paragraphs: Sequence[Sequence[Entry]], width: int) -> RenderableType:
    places = [(p, e) for p, entries in enumerate(paragraphs) for e in range(len(entries))]
    spare = [(p, e) for p, e in places if paragraphs[p][e].need != Need.ALWAYS]
    spare.sort(key=lambda place: paragraphs[place[0]][place[1]].need)
    dropped: set[tuple[int, int]] = set()
    while True:
        lines: list[Text] = []
        for p, entries in enumerate(paragraphs):
            kept = [entry for e, entry in enumerate(entries) if (p, e) not in dropped]
            if unsaid := sum(e.is_warning for e in entries) - sum(e.is_warning for e in kept):
                kept.append(Entry(WARNING, f"And {unsaid} more, in the full report."))
            lines += [Text()] * bool(lines and kept) + _lines(kept, min(width, _WIDEST))
        if len(lines) <= MOST_LINES or not spare:
            return Group(*lines)
        dropped.add(spare.pop())


def _lines(entries: Sequence[Entry], width: int) -> list[Text]:
    lines, above = [], None
    for entry in entries:
        for line in _wrapped(printable(entry.words), max(width - _INDENT, 20)):
            title = "" if entry.title == above else entry.title
            style = "bold yellow" if title == WARNING else "bold"
            lines.append(Text.assemble((title.ljust(_INDENT), style), (line, entry.style)))
            above = entry.title
    return lines


def _wrapped(words: str, room: int) -> list[str]:
    """`wrap` counts characters, and a Chinese one takes two cells. Flags stay in one piece."""
    for characters in range(room, 4, -5):
        lines = wrap(
            words, characters, break_on_hyphens=False, max_lines=_MOST_PER_ENTRY, placeholder=" ..."
        )
        if all(cell_len(line) <= room for line in lines):
            break
    return lines
