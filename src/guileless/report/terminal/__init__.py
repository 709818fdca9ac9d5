"""The report in a terminal, at one of three depths."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from io import StringIO
from typing import Literal

from rich.console import Console, Group, RenderableType
from rich.text import Text

from guileless.report.terminal.against import render_against
from guileless.report.terminal.classes import classes_in_full, routing_in_full
from guileless.report.terminal.details import (
    candidates_tried,
    findings_in_full,
    gap_ladder,
    members_earnings,
    scores_in_full,
    ways_to_balance,
)
from guileless.report.terminal.layout import fitted, grid, text
from guileless.report.terminal.plain import plain_lines
from guileless.schema import ReportData

__all__ = ["Depth", "as_plain_text", "grid", "plain_text", "render", "text"]

Depth = Literal["plain", "search", "details"]  # "search": plain, then the grid that was asked for


def as_plain_text(data: ReportData) -> str:
    depth: Depth = "search" if "cv" in data and data["cv"].get("own_grid") else "plain"
    next_steps = ['The report\'s .save("report.html") writes all of it as a page.']
    return plain_text(lambda width: render(data, depth, next_steps, None, width))


def plain_text(draw: Callable[[int], RenderableType]) -> str:
    """What is drawn for a given width, without colours."""
    console = Console(file=StringIO(), width=100, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(draw(console.width))
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def render(
    data: ReportData,
    depth: Depth,
    next_steps: Sequence[str],
    texts: Mapping[int, str] | None,
    width: int,
) -> RenderableType:
    sections: list[Iterable[RenderableType]]
    if depth == "details":
        sections = [
            scores_in_full(data),
            findings_in_full(data),
            routing_in_full(data),
            gap_ladder(data),
            members_earnings(data),
        ]
    else:
        sections = [[fitted(plain_lines(data, next_steps), width)]]
    if depth != "plain":
        sections += [candidates_tried(data), ways_to_balance(data), classes_in_full(data, width)]
    if "against" in data:
        sections.insert(0, [render_against(data["against"], texts, width)])
    parts: list[RenderableType] = []
    for section in map(list, sections):
        parts += [Text(), *section] if parts and section else section
    return Group(*parts)
