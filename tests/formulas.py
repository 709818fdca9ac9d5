"""Random formulas, and the formula of members/terms.py worked out in plain Python."""

import math
from collections import Counter

import numpy as np

from guileless.features.inputs import as_inputs
from guileless.features.spaces import ValueSpace, WordSpace
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.members.terms import CellWeights, Formula, KnownWords, Length, Spelling, Term
from guileless.model.facts import Facts
from guileless.predict.packing import pack
from guileless.predict.predictor import Predictor

WORDS = ["a", "the", "rain", "räin", "sun", "sunny", "雨", "extraordinarily-long", "x" * 30, "of"]
COLUMNS = {"text": ("title", "body"), "fields": ("size",)}
VALUES = {"count": lambda n: n, "binary": lambda n: 1, "log": lambda n: 1 + math.log(n)}


def random_table(rng, rows, words=WORDS):
    def texts(longest):
        return [" ".join(rng.choice(words, rng.integers(longest))) for _ in range(rows)]

    sizes = [[None, 1, 7.5, 30, "n/a"][i] for i in rng.integers(5, size=rows)]
    return {"title": texts(4), "body": texts(rng.choice([12, 300])), "size": sizes}


def inputs_of(table):
    return as_inputs(table, COLUMNS["text"], COLUMNS["fields"])


def grams_of(word):
    padded = f" {word} "
    return [padded[i : i + n] for n in range(2, 6) for i in range(len(padded) - n + 1)]


def random_formula(rng, classes, dtype=np.float64, head="softmax"):
    def learn(column, tokenizer, longest):
        some = inputs_of(random_table(rng, 5, list(rng.choice(WORDS, 6))))
        return tokenizer.learn(some.column(column), longest, 1)[0]

    def numbers(size, low=-1):
        return rng.uniform(low, 1, size).astype(dtype)

    def maybe(value):
        return value if rng.random() < 0.5 else None

    def cells(size):
        used = rng.random((size, classes)) < rng.choice([0.1, 0.5, 1], (size, 1))
        start = np.append(0, np.cumsum(used.sum(axis=1))).astype(np.int32)
        return CellWeights(start, used.nonzero()[1].astype(np.int32), numbers(used.sum()))

    def length(size):
        return Length(maybe(numbers(size, 0.2)), rng.choice([0, 1, 2.5]))

    def term(space):
        size, longest = len(space.vocabulary), space.vocabulary.longest
        value, weight = str(rng.choice(list(VALUES))), rng.uniform(-1, 2)
        if isinstance(space, WordSpace) and rng.random() < 0.3:
            grams = Tokenizer(grams_of).learn(Texts(list(rng.choice(WORDS, 4))), 1, 1)[0]
            spelling = Spelling(grams, cells(len(grams)), length(len(grams)))
            own = {"length": maybe(length(size)), "spelling": spelling}
            return Term(space, (1, 1), value, cells(size), weight=weight, **own)
        lengths = tuple(sorted(rng.integers(1, longest + 1, 2).tolist()))
        optional = numbers(size), rng.normal(size=classes), numbers(size), length(size)
        power = rng.choice([0, 0, 0.5])
        return Term(space, lengths, value, cells(size), *map(maybe, optional), power, weight)

    usual, filtered = Tokenizer(), Tokenizer("sklearn", stop_words=("the",))
    readings = [(None, usual, 3), (None, usual, 2), (None, filtered, 2), ("title", usual, 2)]
    spaces = [WordSpace(c, tokenizer, learn(c, tokenizer, n)) for c, tokenizer, n in readings]
    bins = ValueSpace("size", (5.0, 10.0), None).tokenizer
    spaces.append(ValueSpace("size", (5.0, 10.0), learn("size", bins, 1)))
    terms = [term(spaces[i]) for i in [3, *rng.integers(len(spaces), size=6)]]
    known = KnownWords(spaces[0], 1, maybe(rng.random(len(spaces[0].vocabulary)) < 0.8))
    return Formula(terms, rng.normal(size=classes), known, maybe(rng.normal(size=classes)), head)


def predictor_of(formula, fallback=None):
    classes = np.arange(len(formula.bias))
    return Predictor(classes, pack(formula), Facts(COLUMNS), fallback)


def numbered(vocabulary):
    return {name: i for i, name in enumerate(vocabulary.names(np.arange(len(vocabulary))))}


def features_of(space, inputs, row, lengths):
    tokens = space.tokenizer.split(inputs.column(space.column).at(row))
    return Counter(
        " ".join(tokens[i : i + n])
        for n in range(lengths[0], lengths[1] + 1)
        for i in range(len(tokens) - n + 1)
    )


def plain_known_words(formula, inputs, row):
    space, n, mask = formula.known
    ids = numbered(space.vocabulary)
    found = features_of(space, inputs, row, (n, n))
    return sum(k for name, k in found.items() if name in ids and (mask is None or mask[ids[name]]))


def plain_logits(formula, inputs, row):
    def row_of(cells, f):
        dense, own = np.zeros(len(formula.bias)), slice(cells.start[f], cells.start[f + 1])
        dense[cells.label[own]] = cells.weight[own]
        return dense

    def squared_of(length, f):
        if f is None:
            return length.unknown
        return 1 if length.squared is None else float(length.squared[f])

    logits = formula.bias.copy()
    for term in formula.terms:
        ids, total, squared = numbered(term.space.vocabulary), 0, 0
        for name, count in features_of(term.space, inputs, row, term.ngram_range).items():
            value, f = VALUES[term.value](count), ids.get(name)
            if f is None and term.spelling:
                for gram in map(numbered(term.spelling.grams).get, grams_of(name)):
                    squared += value**2 * squared_of(term.spelling.length, gram)
                    total += 0 if gram is None else value * row_of(term.spelling.cells, gram)
                continue
            squared += value**2 * squared_of(term.length, f) if term.length else 0
            if f is not None:
                weights = row_of(term.cells, f) + (0 if term.per_class is None else term.per_class)
                weights += 0 if term.per_feature is None else term.per_feature[f]
                total += value * weights * (1 if term.factor is None else term.factor[f])
        length = math.sqrt(squared or 1) if term.length else 1
        discount = max(plain_known_words(formula, inputs, row), 1) ** term.power
        logits += term.weight / length / discount * total
    return logits
