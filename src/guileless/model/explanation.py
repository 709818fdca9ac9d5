"""Why a text got its class."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Longs
from guileless.errors import InputError
from guileless.features.encoded import Encoded
from guileless.features.texts import Texts
from guileless.members.settings import Settings
from guileless.model.model import Model
from guileless.model.scorer import Term
from guileless.predict.scores import best_class, log_softmax


@dataclass(frozen=True)
class WordPush:
    """One word or n-gram. `push` is in log odds: above 0 favours the prediction."""

    word: str
    count: int
    push: float
    known: bool
    penalised: bool  # one of the two classes never saw it, and scored it with the penalty K


@dataclass(frozen=True)
class Explanation:
    """`prior` plus the words' pushes is `margin`, the lead in log odds that decided.

    `prior` is all that doesn't depend on the text: the prior, and a tuned model's offsets and
    decision rule. `words` starts with the strongest push either way.
    """

    prediction: Any
    runner_up: Any
    confidence: float
    margin: float
    prior: float
    words: list[WordPush]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def explain(model: Model, text: str, between: tuple[int, int] | None = None) -> Explanation:
    """The winner against the runner-up, or the two classes given."""
    if np.count_nonzero(model.counts.class_rows) < 2:
        raise InputError(f"The model knows only the class {model.classes.tolist()[0]!r}.")
    scorer = model.scorer
    encoded = model.tokenizer.encode(Texts((text,)), scorer.vocabulary, 1)
    logits, known_words = scorer.logits(encoded, 1), scorer.known.count_in(encoded, None, 1)
    rule = 0 if model.shipped.log_factors is None else model.shipped.log_factors
    decisive, fixed = logits[0] + rule, scorer.bias + rule
    winner, rival = between or _top_two(decisive)

    push = np.zeros(len(encoded.feature))
    known, penalised, in_use = np.zeros((3, len(push)), bool)
    uses_penalty = all(s.smoothing == "penalty" for s in _members(model))
    for term in scorer.terms:
        (begin,), (end,) = encoded.spans(term.view.ngram_range)
        entries = np.arange(begin, end)
        evidence = _evidence_by_entry(term, encoded, entries, known_words, len(fixed))
        push[entries] += evidence[:, winner] - evidence[:, rival]
        in_use[entries] = True
        features = encoded.feature[entries]
        known[entries] |= (features >= 0) & (
            term.cells.start[features + 1] > term.cells.start[features]
        )
        if uses_penalty:
            for entry in entries[known[entries]]:
                first, last = term.cells.start[encoded.feature[entry] :][:2]
                penalised[entry] = not {winner, rival} <= set(term.cells.label[first:last].tolist())

    names = _entry_names(model.tokenizer.split(text), encoded.longest)
    words = [
        WordPush(
            names[i],
            int(encoded.occurrences[i]),
            float(push[i]),
            bool(known[i]),
            bool(penalised[i]),
        )
        for i in np.argsort(-np.abs(push), kind="stable")
        if in_use[i]
    ]
    labels = model.classes.tolist()
    return Explanation(
        labels[winner],
        labels[rival],
        float(np.exp(log_softmax(logits)[0, winner])),
        float(decisive[winner] - decisive[rival]),
        float(fixed[winner] - fixed[rival]),
        words,
    )


def _top_two(scores: Floats) -> tuple[int, int]:
    winner = int(best_class(scores))
    return winner, int(best_class(np.where(np.arange(len(scores)) == winner, -np.inf, scores)))


def _members(model: Model) -> list[Settings]:
    return [share.settings for share in model.shipped.shares]


def _evidence_by_entry(
    term: Term, encoded: Encoded, entries: Longs, known_words: Floats, classes: int
) -> Floats:
    """Score each entry as a row of its own, at the whole text's scale."""
    scale = term.row_scale(
        encoded.entries(term.view.ngram_range), encoded.max_count, known_words, 1
    )
    alone = _core.Entries(entries, entries + 1, encoded.feature, encoded.occurrences)
    scales = None if scale is None else np.repeat(scale, len(entries))
    evidence = np.zeros((len(entries), classes))
    term.add_to(evidence, alone, encoded.max_count, scales, 1)
    return evidence


def _entry_names(tokens: list[str], longest: int) -> list[str]:
    """In the core's order: by length, then by first occurrence."""
    return [
        " ".join(ngram)
        for length in range(1, longest + 1)
        for ngram in dict.fromkeys(zip(*(tokens[i:] for i in range(length)), strict=False))
    ]
