"""A survey in a terminal."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.text import Text

from guileless.phrases import counted
from guileless.report import survey_wording as wording
from guileless.report.terminal.layout import grid, heading, text
from guileless.schema import SurveyData

_CLASSES = 20
_GROUPS = 36
_WORDS = 10
_LONGEST_HEAD = 14


def render_survey(data: SurveyData, width: int) -> RenderableType:
    parts: list[RenderableType] = []
    for section in map(list, (_shares(data), _groups(data, width), _drift(data))):
        parts += [Text(), *section] if parts and section else section
    return Group(*parts)


def _shares(data: SurveyData) -> Iterator[RenderableType]:
    labels, trained = wording.largest_first(data), data["training_shares"]
    aside = f"the largest {_CLASSES} of {len(labels):,}; --json has all" * (len(labels) > _CLASSES)
    yield heading(f"Class shares of {counted(data['rows'])}", aside)
    rows = [
        [
            label,
            f"{data['shares'][label]['share']:.1%}",
            wording.interval(data["shares"][label]),
            f"{data['shares'][label]['count']:,}",
            wording.count_interval(data["shares"][label]),
            f"{trained.get(label, 0):.1%}",
        ]
        for label in labels[:_CLASSES]
    ]
    yield grid(
        rows, "lrrrrr", ["", "share", "  90% interval", "  rows", "  90% interval", "  in training"]
    )
    yield text(wording.assumption(data), "dim")


def _groups(data: SurveyData, width: int) -> Iterator[RenderableType]:
    if "by" not in data:
        return
    by = data["by"]
    if data["timeline"]:
        names, which = list(by)[-_GROUPS:], "last"
    else:
        names, which = sorted(by, key=lambda name: -by[name]["rows"])[:_GROUPS], "largest"
    room = width - min(30, max(map(cell_len, names))) - len(" 1,000,000 unfamiliar")
    heads = {}
    for label in wording.largest_first(data):
        head = label if len(label) <= _LONGEST_HEAD else f"{label[:6]}..{label[-6:]}"
        if (room := room - 1 - max(cell_len(head), 6)) >= 0:
            heads[label] = head.rjust(6)
    rows = [
        [
            name,
            f"{by[name]['rows']:,}",
            *(f"{by[name]['shares'][label]['share']:.0%}" for label in heads),
            text(
                "" if (share := by[name]["unfamiliar"]) is None else f"{share:.0%}",
                "bold yellow" if by[name]["findings"] else "",
            ),
        ]
        for name in names
    ]
    some = f"the {which} {_GROUPS} of {len(by):,}; " * (len(by) > _GROUPS)
    yield heading(f"By {data['by_title']}", f"{some}the page and --json have the intervals")
    yield grid(rows, "l" + "r" * (len(heads) + 2), ["", "rows", *heads.values(), "unfamiliar"])


def _drift(data: SurveyData) -> Iterator[RenderableType]:
    if line := wording.unfamiliar(data):
        yield text(line)
    if words := data["new_words"][:_WORDS]:
        listed = ", ".join(f"{each['word'][:30]} ({each['rows']:,})" for each in words)
        yield text(f"New words, with their rows: {listed}.")
    for finding in data["findings"]:
        yield text("Watch out: ", "bold yellow") + text(finding["message"], "not bold default")
        yield text(finding["advice"], "dim")
