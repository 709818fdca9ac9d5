"""A model beside an older one, in a terminal."""

from collections.abc import Mapping

from rich.console import Group, RenderableType

from guileless.report import wording
from guileless.report.terminal.layout import grid, text
from guileless.schema import Against

_LISTED = 3
_VISIBLE = 0.01  # A smaller change in F1 may round to none.
_QUOTED = 80  # characters of an example


def render_against(against: Against, texts: Mapping[int, str] | None, width: int) -> RenderableType:
    """`texts` maps an example's row to its text."""
    rows: list[tuple[str, RenderableType]] = [
        ("Against", text(f"{wording.verdict(against)}.", "bold")),
        ("", text(wording.difference(against))),
        ("", text(wording.changed_answers(against))),
    ]
    classes = [each for each in against["per_class"] if abs(each["new"] - each["old"]) >= _VISIBLE]
    gained = [each for each in classes if each["new"] > each["old"]]
    lost = [each for each in reversed(classes) if each["new"] < each["old"]]
    for title, some in (("Gained", gained), ("Lost", lost)):
        if some:
            listed = (f"{c['label']} {c['old']:.2f} to {c['new']:.2f}" for c in some[:_LISTED])
            more = f", and {len(some) - _LISTED:,} more" * (len(some) > _LISTED)
            rows.append((title, text(f"F1 of {', '.join(listed)}{more}.")))
    changes = {"Now wrong": against["broken_examples"], "Now right": against["fixed_examples"]}
    for title, examples in changes.items():
        for place, each in enumerate(examples[:_LISTED]):
            old, new = wording.answer(each["old"]), wording.answer(each["new"])
            line = f"Row {each['row']:,}: the old model says {old}, and this one {new}."
            rows.append((title * (place == 0), text(line)))
            if texts and each["row"] in texts:
                rows.append(("", text(wording.opening(texts[each["row"]], _QUOTED), "dim")))
    return Group(grid(rows, "lw"))
