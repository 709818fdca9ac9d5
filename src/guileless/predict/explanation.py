"""Why a row got its class: each word's push, as data, as lines of text and as HTML."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field, replace
from html import escape
from typing import Any

import numpy as np

from guileless import _core
from guileless.arrays import Floats
from guileless.errors import InputError
from guileless.features.inputs import Inputs
from guileless.model.scores import best_class, log_softmax, sigmoid
from guileless.phrases import printable
from guileless.predict.tables import PackedFormula

ENCODER_WORD = "(the encoder)"
_IN_REPR = 5  # words


@dataclass(frozen=True)
class WordPush:
    """What one word, n-gram or value of a field does to a prediction.

    Attributes
    ----------
    word : str
        The word, as the tokenizer gives it.
    count : int
        How often it occurs in the text.
    push : float
        How far it moves the answer, in log odds. Above 0 favours the prediction. It includes the
        push of the word's character n-grams, so an unknown word can have one.
    known : bool
        Whether the model has seen it.
    penalised : bool
        Whether one of the two classes never saw it, and so scored it with the penalty K.
    column : str or None
        The column that it is in, if the model reads several.
    """

    word: str
    count: int
    push: float
    known: bool
    penalised: bool
    column: str | None = None


@dataclass(frozen=True)
class Explanation:
    """Why a text got its prediction, and not the runner-up.

    `prior` and the words' pushes add up exactly to `margin`. In a notebook, it shows as the text
    with its words coloured.

    With several labels a row, it explains the surest label against that label's absence. If no
    label is given, it explains the nearest, whose margin is 0 or below.

    Attributes
    ----------
    prediction : label
        The class that won.
    runner_up : label or None
        The class that came second. It is None with several labels a row.
    confidence : float
        The prediction's probability.
    margin : float
        The lead that decided, in log odds.
    prior : float
        The part of the margin that doesn't depend on the text: the prior, and a tuned model's
        offsets and decision rule.
    words : list of WordPush
        The words, starting with the strongest push either way. An encoder's push is among them, as
        the word "(the encoder)".
    threshold : float
        How far ahead the decision rule required the prediction to be, in log odds. It is below 0
        where the prediction may win from behind. It has already been taken off `prior`.
    others : list of Explanation
        With several labels a row, one for each other label that was given.
    """

    prediction: Any
    runner_up: Any
    confidence: float
    margin: float
    prior: float
    words: list[WordPush]
    threshold: float = 0.0
    others: list["Explanation"] = field(default_factory=list)
    # For the notebook: each column's tokens in order.
    _tokens: dict[str | None, list[str]] = field(default_factory=dict, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Give the explanation in plain Python types.

        Returns
        -------
        dict
            The attributes. It has `threshold` only under a decision rule, and `others` only with
            several labels a row. A word has `column` only if the model reads several.
        """
        plain = asdict(self)
        del plain["_tokens"], plain["others"]
        if self.runner_up is None:
            plain["others"] = [other.to_dict() for other in self.others]
        if not self.threshold:
            del plain["threshold"]
        if all(word.column is None for word in self.words):
            for word in plain["words"]:
                del word["column"]
        return plain

    def _lines(self, most: int) -> list[tuple[float, str, str]]:
        """(push, what, note), for people. All but the last add up to the last, the margin."""
        # An unknown pair of known words is no news, so only unknown words are listed.
        words = [word for word in self.words if word.known or word.push or " " not in word.word]
        words.sort(key=lambda word: word.word != ENCODER_WORD)  # it always gets a line
        lines = [
            (
                word.push,
                ("" if word.column is None else f"{word.column}: ")
                + word.word
                + f" (x{word.count})" * (word.count > 1),
                "scored by the penalty" * word.penalised
                + ("unknown, scored by its letters" if word.push else "unknown") * (not word.known),
            )
            for word in words[:most]
        ]
        if rest := words[most:]:
            unknown = sum(not word.known for word in rest)
            note = f"{unknown:,} unknown" * (unknown > 0)
            lines.append((sum(word.push for word in rest), f"({len(rest):,} more)", note))
        lines.append((self.prior + self.threshold, "(the prior)", ""))
        if self.threshold:
            rival = "its absence" if self.runner_up is None else self.runner_up
            odds = np.exp(min(self.threshold, 700))
            note = f"{self.prediction} needs {odds:.3g} times the probability of {rival}"
            lines.append((-self.threshold, "(the threshold)", note))
        return [*lines, (self.margin, "(the margin)", "")]

    def __repr__(self) -> str:
        strongest = [f"{word.word[:40]!r}: {word.push:+.2f}" for word in self.words[:_IN_REPR]]
        if rest := self.words[_IN_REPR:]:
            strongest.append(f"and {len(rest):,} more")
        others = f", others={[each.prediction for each in self.others]!r}" * bool(self.others)
        return (
            f"Explanation(prediction={self.prediction!r}, runner_up={self.runner_up!r}, "
            f"confidence={self.confidence:.3f}, margin={self.margin:.2f}, "
            f"words=[{', '.join(strongest)}]{others})"
        )

    def _repr_html_(self) -> str:
        return "".join(explanation_html(each, each._tokens) for each in [self, *self.others])


def explain(
    formula: PackedFormula,
    kernel: _core.Kernel,
    labels: list[Any],
    text_column: str,
    row: Inputs,
    between: tuple[int, int | None] | None,
) -> Explanation:
    """The winner against the runner-up, or the two classes given.

    Under the sigmoid head a label has no rival: it is weighed against its own absence.
    """
    columns = formula.prepare(row)
    bias, rule = np.array(formula.bias), np.array(formula.log_factors)
    is_softmax = formula.head == "softmax"
    if is_softmax and np.isfinite(bias).sum() < 2:
        raise InputError(f"The model knows only the class {labels[int(bias.argmax())]!r}.")
    addend = formula.addend(row, 1)
    logits = kernel.answer(columns, addend, 1, logits=True)[4][0]
    winner, rival = between or _top_two(logits + rule, is_softmax)

    def lead(per_class: Any) -> float:
        return float(per_class[winner] - (0 if rival is None else per_class[rival]))

    apart = dict(row.columns)
    if row.fields and not apart:
        apart = {text_column: row.texts}
    pushes = [] if addend is None else [WordPush(ENCODER_WORD, 1, lead(addend[0]), True, False)]
    shown: dict[str | None, list[str]] = {}
    for t, table in enumerate(formula.tables):
        split = table.tokenizer.split
        tokens = {table.column: split(row.column(table.column).at(0))}
        found = _pushes(formula, kernel, columns, t, tokens[table.column], winner, rival)
        if table.column is None and apart:
            tokens = {name: split(column.at(0)) for name, column in apart.items()}
            found = _credited_to_columns(found, tokens)
        pushes += found
        shown |= {name: words for name, words in tokens.items() if name not in shown}
    others = []
    if not is_softmax and between is None:
        given = np.argsort(-(logits + rule), kind="stable")[: np.count_nonzero(logits + rule > 0)]
        others = [
            explain(formula, kernel, labels, text_column, row, (c, None))
            for c in given.tolist()
            if c != winner
        ]
    probabilities = np.exp(log_softmax(logits)) if is_softmax else sigmoid(logits)
    return Explanation(
        labels[winner],
        None if rival is None else labels[rival],
        float(probabilities[winner]),
        lead(logits + rule),
        lead(bias + rule),
        sorted(_added_up(pushes), key=lambda word: -abs(word.push)),
        0.0 - lead(rule),
        others,
        shown,
    )


def _top_two(scores: Floats, has_rival: bool) -> tuple[int, int | None]:
    winner = int(best_class(scores))
    others = np.where(np.arange(len(scores)) == winner, -np.inf, scores)
    return winner, int(best_class(others)) if has_rival else None


def _pushes(
    formula: PackedFormula,
    kernel: _core.Kernel,
    columns: list[_core.Texts],
    t: int,
    tokens: list[str],
    winner: int,
    rival: int | None,
) -> list[WordPush]:
    """With the row's scales held, the lead is linear in a table's sums, so in its features."""
    table = formula.tables[t]
    sides = [(winner, 1)] if rival is None else [(winner, 1), (rival, -1)]
    slots: list[int] = []
    gains: list[tuple[int, float]] = []  # for each of those slots: its channel, and its worth
    penalty_cells = []
    for i, channel in enumerate(table.channels):
        for label, sign in sides:
            penalty_cells += [len(slots)] * channel.uses_penalty
            slots.append(channel.cells + label)
            gains.append((i, sign))
        for slot, per_class in channel.spreads:
            slots.append(slot)
            gains.append((i, sum(sign * per_class[label] for label, sign in sides)))
    start, length, count, known, sums, scales = kernel.parts(columns, t, slots)
    push = sums @ np.array([scales[i] * gain for i, gain in gains], float)
    penalised = np.zeros(len(push), bool)
    if penalty_cells:
        is_empty = (sums[:, penalty_cells] == 0).reshape(
            len(push), -1 if len(push) else 0, len(sides)
        )
        penalised = known & is_empty.all(axis=1).any(axis=1)
    names = [
        " ".join(tokens[i : i + n]) for i, n in zip(start.tolist(), length.tolist(), strict=True)
    ]
    parts = zip(
        names, count.tolist(), push.tolist(), known.tolist(), penalised.tolist(), strict=True
    )
    return [WordPush(*part, table.column) for part in parts]


def _credited_to_columns(
    pushes: list[WordPush], tokens: dict[str | None, list[str]]
) -> list[WordPush]:
    """Shares each push in the joined text among the columns, by how often each has the words.

    An n-gram that runs from one column into the next goes to the one it starts in.
    """
    joined = [token for column in tokens.values() for token in column]
    homes = [name for name, column in tokens.items() for _ in column]
    places: dict[str, Counter[str | None]] = defaultdict(Counter)
    for length in {push.word.count(" ") + 1 for push in pushes}:
        for i in range(len(joined) - length + 1):
            places[" ".join(joined[i : i + length])][homes[i]] += 1
    credited = []
    for push in pushes:
        if push.word not in places:
            credited.append(push)
            continue
        total = places[push.word].total()
        credited += [
            replace(push, column=name, count=count, push=push.push * count / total)
            for name, count in places[push.word].items()
        ]
    return credited


def _added_up(pushes: list[WordPush]) -> list[WordPush]:
    """One for each word and column, whichever tables it came from."""
    total: dict[tuple[str, str | None], WordPush] = {}
    for push in pushes:
        other = total.get((push.word, push.column))
        total[push.word, push.column] = (
            push
            if other is None
            else replace(other, push=other.push + push.push, known=other.known or push.known)
        )
    return list(total.values())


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
