"""The linear members' terms in plain Python, and rows to try them on."""

from collections import Counter
from functools import cache
from itertools import pairwise
from math import log, sqrt

import numpy as np

from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.features.spaces import WordSpace
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.members.family import FoldedRows
from guileless.members.linear.learner import validate_linear
from guileless.tuning.folds import folds_of_parts
from guileless.work import Work


def made_up_rows(count, classes, *, seed=0, apart=False, signal=0.3):
    random = np.random.default_rng(seed)
    letters = np.random.default_rng(0)
    words = ["".join(letters.choice(list("abcdefgéñж"), 2 + i % 6)) for i in range(600)]
    labels = random.integers(classes, size=count).astype(np.int32)

    def text(label, size):
        ranks = (random.random(size) ** 3 * len(words)).astype(int)
        leaning = np.where(random.random(size) < signal, ranks - ranks % classes + label, ranks)
        return " ".join(words[i % len(words)] for i in leaning)

    titles, bodies = ([text(label, size) for label in labels] for size in (3, 12))
    inputs = Inputs(Texts([f"{a}\n{b}" for a, b in zip(titles, bodies, strict=True)]))
    if apart:
        hint = np.where(random.random(count) < 2 * signal, labels, random.integers(3, size=count))
        fields = {
            "tier": Texts([["gold", "silver", ""][i % 3] for i in hint]),
            "price": Texts([f"{10 * i + 12 * random.random():.2f}" for i in hint]),
        }
        inputs = Inputs(inputs.texts, {"title": Texts(titles), "body": Texts(bodies)}, fields)
    return Rows(inputs, np.arange(classes), labels)


def rows_of(texts, labels, classes, **fields):
    inputs = Inputs(Texts(texts), {}, {name: Texts(cells) for name, cells in fields.items()})
    return Rows(inputs, np.arange(classes), np.array(labels, np.int32))


def validated(rows, folds=None, threads=1):
    folds = folds_of_parts(np.arange(len(rows)) % 3) if folds is None else folds
    vocabulary, encoded, _ = Tokenizer().learn(rows.texts, 2, 1)
    words = WordSpace(None, Tokenizer(), vocabulary)
    return validate_linear(FoldedRows(rows, folds, words, encoded, 0, None), Work(threads, print))


def grams_of(word):
    padded = f" {word} "
    return [padded[i : i + n] for n in range(2, 6) for i in range(len(padded) - n + 1)]


def features_of(tokens, longest):
    return Counter(tokens + [f"{a} {b}" for a, b in pairwise(tokens)] * (longest > 1))


def names_in(vocabulary):
    return vocabulary.names(np.arange(len(vocabulary)))


def _look_up(vocabulary, cells, length, classes):
    ids = {name: i for i, name in enumerate(names_in(vocabulary))}

    @cache
    def look_up(name):
        weights = np.zeros(classes)
        if name not in ids:
            return False, weights, length.unknown if length else 0
        own = slice(cells.start[ids[name]], cells.start[ids[name] + 1])
        weights[cells.label[own]] = cells.weight[own]
        squared = 0 if not length else 1 if length.squared is None else length.squared[ids[name]]
        return True, weights, squared

    return look_up


def member_scores(member, inputs):
    (term,), classes = member.terms, len(member.bias)
    look_up = _look_up(term.space.vocabulary, term.cells, term.length, classes)
    spell = term.spelling and _look_up(*term.spelling, classes)
    scores = []
    for text in inputs.column(term.space.column).strings():
        total, square = np.zeros(classes), 0
        tokens = term.space.tokenizer.split(text)
        for name, count in features_of(tokens, term.ngram_range[1]).items():
            is_known, weights, squared = look_up(name)
            if spell and not is_known:
                _, weights, squared = map(sum, zip(*map(spell, grams_of(name)), strict=True))
            value = 1 + log(count) if term.value == "log" else 1
            total, square = total + value * weights, square + value**2 * squared
        scores.append(member.bias + total / sqrt(square or 1))
    return np.array(scores)


def all_scores(family, inputs):
    """[member, row, class]"""
    return np.array([member_scores(family.member(name), inputs) for name in family.names])
