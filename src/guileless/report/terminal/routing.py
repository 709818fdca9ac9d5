"""What a model that was trained for a precision answers."""

from collections.abc import Iterator

from rich.console import RenderableType

from guileless.report import wording
from guileless.report.terminal.fitting import Entry, Need
from guileless.report.terminal.layout import grid, heading
from guileless.schema import ReportData

_NAMED = 3


def routing_lines(data: ReportData) -> Iterator[Entry]:
    yield from (Entry("Routing", line) for line in wording.routing_promise(data))
    if raised := data["routing"]["raised"] if "routing" in data else []:
        more = f" and {len(raised) - _NAMED} more" if len(raised) > _NAMED else ""
        names = ", ".join(map(str, raised[:_NAMED]))
        line = f"It is stricter with {names}{more}, which fell short. --details has each class."
        yield Entry("Routing", line, Need.MUCH)


def routing_in_full(data: ReportData) -> Iterator[RenderableType]:
    if not (promise := wording.routing_promise(data)):
        return
    where, classes = wording.routed_classes(data)
    yield heading("Routing", f"each class on {where}, the least precise first")
    yield grid([[line] for line in promise], "w")
    rows = [
        [
            each["label"],
            "never" if each["threshold"] is None else f"{each['threshold']:.3f}",
            f"{each['predicted']:,}",
            f"{each['answered']:.0%}",
            "" if each["precision"] is None else f"{each['precision']:.1%}",
        ]
        for each in classes
    ]
    yield grid(rows, "lrrrr", ["", "from confidence", "predicted", "answered", "right"])
