"""An explanation as HTML, for a notebook."""

from collections import defaultdict
from html import escape
from typing import TYPE_CHECKING, Any

from guileless.printable import printable

if TYPE_CHECKING:
    from guileless.predict.explanation import Explanation

_TOKENS, _WORDS = 2_000, 10
_FOR, _AGAINST = "0,114,178", "230,120,0"  # told apart in every common colour blindness


def token_pushes(explanation: "Explanation") -> dict[str | None, list[tuple[str, float]]]:
    """Each column's first tokens, with their own push and their share of their n-grams'."""
    per_use = {(word.column, word.word): word.push / word.count for word in explanation.words}
    longest = max((word.word.count(" ") + 1 for word in explanation.words), default=1)
    shown = {column: words[:_TOKENS] for column, words in explanation._tokens.items()}
    shares: dict[tuple[str | None, int], float] = defaultdict(float)
    for column, words in shown.items():
        for length in range(1, longest + 1):
            for start in range(len(words) - length + 1):
                push = per_use.get((column, " ".join(words[start : start + length])), 0)
                for place in range(start, start + length):
                    shares[column, place] += push / length
    return {
        column: [(word, shares[column, place]) for place, word in enumerate(words)]
        for column, words in shown.items()
    }


def explanation_html(explanation: "Explanation", tokens: dict[str | None, list[str]]) -> str:
    shown = token_pushes(explanation)
    strongest = max((abs(push) for words in shown.values() for _, push in words), default=0) or 1
    paragraphs = [
        "<p>"
        + ("" if column is None else f"<b>{_text(column)}:</b> ")
        + " ".join(_shaded(word, push, strongest) for word, push in words)
        + " …" * (len(tokens[column]) > _TOKENS)
        + "</p>"
        for column, words in shown.items()
    ]
    rows = "".join(
        f'<tr><td>{push:+.3f}</td><td style="text-align:left">{_text(name)}</td></tr>'
        for push, name, _ in explanation._lines(_WORDS)
    )
    rival = "its absence" if explanation.runner_up is None else _text(explanation.runner_up)
    return (
        f"<div><p><b>{_text(explanation.prediction)}</b>, with confidence "
        f"{explanation.confidence:.3f}. Blue pushes for it, and orange for {rival}, in log odds."
        f"</p>{''.join(paragraphs)}<table>{rows}</table></div>"
    )


def _shaded(word: str, push: float, strongest: float) -> str:
    colour = f"rgba({_FOR if push > 0 else _AGAINST},{0.6 * abs(push) / strongest:.2f})"
    return f'<span title="{push:+.3f}" style="background:{colour}">{_text(word)}</span>'


def _text(value: Any) -> str:
    # A notebook reads what lies between dollar signs as mathematics.
    return escape(printable(str(value))).replace("$", "<span>$</span>")
