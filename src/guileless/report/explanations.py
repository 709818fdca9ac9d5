"""Explanations, for the terminal."""

from rich.console import Group, RenderableType

from guileless.model.explanation import Explanation, WordPush
from guileless.report.terminal import grid, text
from guileless.schema import ClassWords

_WORDS = 20


def render_explanation(explanation: Explanation, width: int) -> RenderableType:
    def note(word: WordPush) -> str:
        return "scored by the penalty" * word.penalised + "unknown" * (not word.known)

    # An unknown pair of known words is no news, so only unknown words are listed.
    words = [word for word in explanation.words if word.known or " " not in word.word]
    rows = [
        (f"{word.push:+.3f}", word.word + f" (x{word.count})" * (word.count > 1), note(word))
        for word in words[:_WORDS]
    ]
    if rest := words[_WORDS:]:
        unknown = sum(not word.known for word in rest)
        total = sum(word.push for word in rest)
        rows.append(
            (f"{total:+.3f}", f"({len(rest):,} more)", f"{unknown:,} unknown" * (unknown > 0))
        )
    rows.append((f"{explanation.prior:+.3f}", "(the prior)", ""))
    rows.append((f"{explanation.margin:+.3f}", "(the margin)", ""))
    heading = text(explanation.prediction, "bold") + text(
        f", with confidence {explanation.confidence:.3f}. "
        f"Pushes in log odds, over {explanation.runner_up}:",
        "not bold",
    )
    return Group(heading, grid(rows, "rlw"))


def render_telling_words(classes: list[ClassWords], width: int) -> RenderableType:
    rows = [(text(c["label"], "bold"), ", ".join(w["word"] for w in c["words"])) for c in classes]
    return grid(rows, "lw")
