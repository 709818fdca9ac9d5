"""Simulated rows with one fault planted, or none, and the report on them."""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
from simulated import Source
from sklearn.model_selection import KFold

from guileless import TextNBCV, evaluate
from guileless.errors import Notice

WIDE = {
    "weighting": ["count", "binary", "log-tfidf"],
    "ngram_range": [(1, 1), (1, 2)],
    "min_df": [1, 2, 4],
    "alpha": [0.001, 0.01, 0.1, 1, 3, 10],
}


class Case(NamedTuple):
    texts: list
    labels: np.ndarray
    columns: dict = {}  # noqa: RUF012
    test: tuple | None = None
    options: dict = {}  # noqa: RUF012


def fit(texts, labels, columns=None, param_grid="classic", **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Notice)
        return TextNBCV(param_grid, **options).fit(texts, labels, **(columns or {}))


def report_on(case):
    model = fit(case.texts, case.labels, case.columns, **case.options)
    return (evaluate(model, *case.test) if case.test else model.report_).to_dict()


@cache
def report(plant, seed):
    return report_on(plant(seed))


def findings(report):
    return {finding["code"]: finding for finding in report["findings"]}


def draw(source, rows):
    return source.draw(rows)[:2]


def take(texts, labels, rows):
    return [texts[i] for i in rows], labels[rows]


def uneven(seed):
    return Case(*draw(Source(seed, (12, 1), signal=0.25), 2500))


def rare(seed):
    texts, labels = draw(Source(seed), 300)
    labels[:4] = 2
    return Case(texts, labels)


def copied(seed):
    rows = np.random.default_rng(seed).permutation(np.arange(1200) % 400)
    return Case(*take(*draw(Source(seed, signal=0.2), 400), rows))


def copied_across_folds(seed):
    return copied(seed)._replace(options={"cv": KFold(3)})


def resent(seed):
    """The first 200 of 600 rows come again, each with a reference of its own."""
    texts, labels = draw(Source(seed, signal=0.2), 600)
    again = [f"Re: {text} (ref {1000 + row})" for row, text in enumerate(texts[:200])]
    return Case(texts + again, np.append(labels, labels[:200]))


def nearly_all_picked(seed):
    return Case(*draw(Source(seed), 300), {"picked": np.arange(300) >= 10})


def late_class(seed):
    """Class 2 has all its rows in the last eighth of the period."""
    texts, labels = draw(Source(seed, (3, 3, 1)), 900)
    times = np.random.default_rng(seed).random(900)
    return Case(texts, labels, {"times": np.where(labels == 2, 1 - times / 8, times)})


def disputed(seed):
    """Row 301 repeats row 7 under the other label."""
    texts, labels = draw(Source(seed), 300)
    return Case([*texts, texts[6].upper()], np.append(labels, 1 - labels[6]))


def slipped(seed):
    texts, labels = draw(Source(seed, signal=1), 900)
    return Case(texts, np.where(np.arange(900) % 15, labels, 1 - labels))


def slipped_for_a_weak_model(rows):
    texts, labels = draw(Source(1, (1, 1, 1, 1), signal=0.5), rows)
    return Case(
        texts, np.where(np.arange(rows) % 5, labels, (labels + 1 + np.arange(rows) % 3) % 4)
    )


def leftover_header(seed):
    texts, labels = draw(Source(seed), 300)
    return Case([t + " xspam" * y for t, y in zip(texts, labels, strict=True)], labels)


def random_labels(seed):
    texts, _ = draw(Source(seed, signal=0), 300)
    return Case(texts, np.random.default_rng(seed).permutation(np.arange(300) % 2))


def unrelated_labels(seed):
    """Every text comes once under each label."""
    texts, _ = draw(Source(seed), 150)
    return Case(texts * 2, np.repeat([0, 1], 150))


def many_candidates(seed):
    return random_labels(seed)._replace(options={"param_grid": WIDE, "scoring": "accuracy"})


def grouped(seed):
    texts, labels, groups = Source(seed, signal=0.2, quirk=1).draw(900, group_size=15)
    return Case(texts, labels, {"groups": groups})


def drifting(seed):
    """In each of twelve periods, the classes keep some of their words and take up new ones."""
    source, periods = Source(seed, signal=0.15), []
    lasting = source.log_odds
    for _ in range(12):
        source.log_odds = lasting + 0.7 * source.random.standard_normal(lasting.shape)
        periods.append(source.draw(100))
    texts = [text for period in periods for text in period.texts]
    labels = np.concatenate([period.labels for period in periods])
    return Case(texts, labels, {"times": np.arange(1200) // 100})


def lone_group(seed):
    texts, labels = draw(Source(seed, (1, 1, 1)), 300)
    return Case(texts, labels, {"groups": np.where(labels == 2, 99, np.arange(300) % 20)})


def early_class(seed):
    """In time order: 300 rows of one class, then 700 of the other."""
    texts, labels = draw(Source(seed), 2000)
    rows = np.append(np.flatnonzero(labels == 1)[:300], np.flatnonzero(labels == 0)[:700])
    return Case(*take(texts, labels, rows), {"times": np.arange(1000)})


def undeclared_groups(seed):
    return grouped(seed)._replace(columns={})


def undeclared_times(seed):
    return drifting(seed)._replace(columns={})


def overlapping(seed):
    """A quarter of the test rows are training rows."""
    source = Source(seed)
    (texts, labels), (fresh, truth) = draw(source, 400), draw(source, 150)
    return Case(texts, labels, test=(fresh + texts[:50], np.append(truth, labels[:50])))


def shifted_mix(seed):
    source = Source(seed)
    train = draw(source, 1500)
    source.shares = np.array([0.96, 0.04])
    return Case(*train, test=draw(source, 3000))


def new_words(seed):
    source = Source(seed)
    train = draw(source, 400)
    source.names[::3] += "x"
    return Case(*train, test=draw(source, 200))


def sink(seed):
    """The prior sends every doubtful row to class 2."""
    grid = {"prior": [{0: 0.02, 1: 0.02, 2: 0.94, 3: 0.02}]}
    return Case(*draw(Source(seed, (1, 1, 1, 1)), 800), options={"param_grid": grid})


def bigrams_against_unigrams(wins, losses):
    """Only bigrams tell the two texts apart, and that wins some held-out rows and loses others."""
    held = ["up down"] * 20 + ["down up"] * (wins + losses)
    texts = ["up down"] * 12 + ["down up"] * 10 + [f"{text} n{i}" for i, text in enumerate(held)]
    labels = np.repeat([0, 1, 0, 1, 0], [12, 10, 20, wins, losses])
    options = {
        "param_grid": {"ngram_range": [(1, 1), (1, 2)]},
        "cv": [(range(22), range(22, len(texts)))],
        "scoring": "accuracy",
    }
    return Case(texts, labels, options=options)


def needless_bigrams(seed):
    return bigrams_against_unigrams(11 + seed, 10 + seed)


def oversmoothed(seed):
    grid = {"alpha": [100, 1000, 10000]}
    return Case(*draw(Source(seed, (3, 2), signal=0.5), 600), options={"param_grid": grid})


SHAPES = {
    "two classes": (600, {}),
    "few rows": (120, {"signal": 0.6}),
    "eight classes": (1000, {"shares": [1] * 8, "signal": 0.5}),
    "a little uneven": (800, {"shares": (4, 3, 3), "signal": 0.4}),
    "short texts": (800, {"signal": 0.7, "length": 8}),
    "long and easy": (300, {"signal": 0.5, "length": 150}),
}
ARRANGEMENTS = ("shuffled", "sorted by label", "groups", "times", "groups and times")


def clean(shape, arrangement, seed):
    """Independent rows, and a test set like them. Any groups and times mean nothing."""
    rows, options = SHAPES[shape]
    source = Source(seed, **options)
    texts, labels = draw(source, rows)
    if arrangement == "sorted by label":
        texts, labels = take(texts, labels, np.argsort(labels, kind="stable"))
    columns = {"groups": np.arange(rows) % 40, "times": np.arange(rows) // 4}
    columns = {name: values for name, values in columns.items() if name in arrangement}
    return Case(texts, labels, columns, draw(source, rows // 2))
