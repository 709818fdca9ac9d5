"""Explanations, for the terminal."""

from rich.console import Group, RenderableType
from rich.text import Text

from guileless.predict.explanation import Explanation
from guileless.report.terminal import grid, text
from guileless.schema import ClassWords, TellingWord

_WORDS = 20


def render_explanation(explanation: Explanation, width: int) -> RenderableType:
    parts = [_one_label(each) for each in [explanation, *explanation.others]]
    if explanation.runner_up is None and explanation.margin <= 0:
        parts.insert(0, text("No label passes its threshold. The nearest:"))
    return Group(*parts)


def _one_label(explanation: Explanation) -> RenderableType:
    rows = [(f"{push:+.3f}", what, note) for push, what, note in explanation._lines(_WORDS)]
    rival = "its absence" if explanation.runner_up is None else explanation.runner_up
    heading = text(explanation.prediction, "bold") + text(
        f", with confidence {explanation.confidence:.3f}. Pushes in log odds, over {rival}:",
        "not bold",
    )
    return Group(heading, grid(rows, "rlw"))


def render_telling_words(classes: list[ClassWords], width: int) -> RenderableType:
    def with_counts(word: TellingWord) -> Text:
        return text(word["word"]) + text(f" ({word['rows']:,}:{word['other_rows']:,})", "dim")

    rows = [
        (text(c["label"], "bold"), Text(", ").join(map(with_counts, c["words"]))) for c in classes
    ]
    return grid(rows, "lw", ["", "telling words (its rows that have it : other rows that do)"])
