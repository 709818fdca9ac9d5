"""Choose the next texts to label, and prepare their suggestions.

The model here is the prototypes alone, which are fitted in a fraction of the stack's time.
"""

from typing import NamedTuple

import numpy as np

from guileless.errors import InputError
from guileless.features.inputs import Inputs
from guileless.features.row_store import RowStore
from guileless.labelling.labelled import Labelled
from guileless.labelling.log import How
from guileless.model import learning
from guileless.predict.explanation import ENCODER_WORD
from guileless.predict.picking import Picker
from guileless.predict.predictor import Predictor
from guileless.training.memory import MemoryBackend
from guileless.training.unmeasured import train_unmeasured
from guileless.tuning.plan import Plan
from guileless.work import Work

_POOL_ROWS = 4000
_READY = 24  # texts of each kind, to last until the next model is there
_SUGGESTIONS, _WORDS = 3, 5
_EXPLAINED = 20_000  # characters


class Suggestion(NamedTuple):
    """A likely class, by the ledger's number, and the words that speak for it."""

    number: int
    probability: float
    words: list[str]


class Pick(NamedTuple):
    """A text worth labelling."""

    item: int
    how: How
    wanted: int | None  # for "first": the class that it is likely to be
    suggestions: list[Suggestion]


class Lookahead(NamedTuple):
    """The texts to show next, best first, from a model of so many labels."""

    labels: int
    picks: list[Pick]


def look_ahead(labelled: Labelled, plan: Plan, work: Work) -> Lookahead:
    """The check rows teach the suggestions, but have no say in what is picked.

    Picks fill in what the labels so far leave open. Had they seen the check rows, they would help
    those less than any other rows, and the score would be too low.
    """
    sheet = labelled.sheet
    # The start of the draw is kept for check rows, which must never have had a suggestion.
    candidates = sheet.sample[~np.isin(sheet.sample, sheet.draw[: len(sheet.draw) // 3 + 1])]
    candidates = labelled.without_labels(candidates)[:_POOL_ROWS]
    candidates = candidates[~np.isin(candidates, list(labelled.skipped))]
    apart = labelled.measures
    rows = labelled.store(labelled.rows(~apart), sheet.sample[-_POOL_ROWS:])
    try:
        model = train_unmeasured(
            MemoryBackend(rows.in_memory(), 1, hints=rows.hints), plan, None, work
        )
    except InputError:  # The classes are numbers, and only check rows have been labelled.
        return Lookahead(len(labelled), [])
    if len(candidates) == 0:
        return Lookahead(len(labelled), [])

    inputs, chooser = Inputs(sheet.inputs.texts.take(candidates)), Predictor.of(model)
    p = chooser.answer(inputs, 1, probabilities=True).probabilities
    lacking = np.flatnonzero(model.class_rows == 0)
    lacking = lacking[np.argsort(-p[:, lacking].max(0), kind="stable")][:_READY]
    chosen: list[tuple[int, How, int | None]] = [
        (int(p[:, c].argmax()), "first", labelled.numbers[c])
        for c in lacking.tolist()
        if rows.hints and rows.hints.text_of(labelled.classes[c])
    ]
    if len(labelled.classes) > 1:
        picker = Picker(chooser, model, min(_READY, len(inputs)), 1)
        picker.add(inputs)
        chosen += [(int(place), "close", None) for place in picker.chosen(work.notify)]

    if apart.any():
        model = learning.learn(model, RowStore.of(labelled.rows(apart)), 1)
    suggester = Predictor.of(model)
    picks = [
        Pick(int(candidates[place]), how, wanted, _suggest(suggester, inputs, place, labelled))
        for place, how, wanted in chosen
    ]
    return Lookahead(len(labelled), picks)


def _suggest(
    predictor: Predictor, inputs: Inputs, place: int, labelled: Labelled
) -> list[Suggestion]:
    row = inputs.part(place, place + 1).cut(_EXPLAINED)
    (p,) = predictor.answer(row, 1, probabilities=True).probabilities
    likeliest = np.argsort(-p, kind="stable").tolist()
    # Against a close rival the words that they share would cancel, so it is a middling one.
    middling = likeliest[len(likeliest) // 2 :]

    def words(c: int) -> list[str]:
        rivals = (rival for rival in [*middling, likeliest[0]] if rival != c)
        pushes = predictor.explain_row(row, (c, None if predictor.is_multilabel else next(rivals)))
        telling = [each for each in pushes.words if each.push > 0 and each.word != ENCODER_WORD]
        return _distinct([each.word for each in telling if each.push > telling[0].push / 5])

    return [
        Suggestion(labelled.numbers[c], float(p[c]), words(c)) for c in likeliest[:_SUGGESTIONS]
    ]


def _distinct(phrases: list[str]) -> list[str]:
    """The first few that have no punctuation, and no word of an earlier one."""
    kept: list[str] = []
    for phrase in phrases:
        words, earlier = phrase.split(), set(" ".join(kept).split())
        if all(any(map(str.isalnum, word)) and word not in earlier for word in words):
            kept.append(phrase)
        if len(kept) == _WORDS:
            break
    return kept
