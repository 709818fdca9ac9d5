"""A model from class names, unlabelled rows and a few labels, beside what else one could do."""

import resource
import subprocess
import sys
import time
import warnings
from functools import cache

import numpy as np
from common import Rows, arguments, load, print_header, print_machine, print_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import LinearSVC

from guileless import TextClassifier
from guileless.errors import InputError
from guileless.features.embedding.embedder import open_embedder
from guileless.features.hints import name_as_words
from guileless.features.texts import Texts

warnings.filterwarnings("ignore", "The number of unique classes")  # scikit-learn's, at few labels

NAMED = ("banking77", "hwu64", "ag_news", "tweet_emotion")
SIX = (*NAMED, "trec", "nyt_headlines")  # The last two have codes for names.
BLIND = ("20news", "clinc150")  # No constant was set with these in view.
MINILM = "Xenova/all-MiniLM-L6-v2"
POOL, TEST, LARGE_POOL = 4000, 1500, 100_000


class RememberedEncoder:
    """MiniLM, run once for each text however many models read it."""

    def __init__(self):
        self._embedder = open_embedder(MINILM)

    def encode(self, texts):
        return self._embedder.embed_to_learn(Texts(texts), 2).astype(np.float32)


encoder = cache(RememberedEncoder)


@cache
def split(folder, name):
    """The pool and the test rows, with the labels as text."""

    def some(part, size):
        rows = load(folder, name, part)
        rows = rows.take(np.random.default_rng(0).permutation(len(rows.texts))[:size])
        return Rows(rows.texts, rows.labels.astype(str), None)

    return some("train", POOL), some("test", TEST)


def drawn(pool, labels, draw):
    return np.random.default_rng(draw + 1).permutation(len(pool.texts))[:labels]


def macro_f1(test, predicted):
    return float(f1_score(test.labels, predicted, average="macro"))


def ours(pool, test, labelled, *, hints, minilm):
    """The test score, and the forecast if there is one."""
    names = sorted(set(pool.labels.tolist())) if hints else None
    model = TextClassifier(descriptions=names, encoder=encoder() if minilm else None)
    model.fit(*pool.take(labelled)[:2], unlabelled=pool.texts if hints else None)
    return macro_f1(test, model.predict(test.texts)), model.report_.to_dict().get("forecast")


def nearest_name(pool, test, labelled):
    names = np.unique(pool.labels)
    vectors = encoder().encode([name_as_words(name) or name for name in names.tolist()])
    return macro_f1(test, names[(encoder().encode(test.texts) @ vectors.T).argmax(1)])


def on_vectors(pool, test, labelled):
    texts, labels, _ = pool.take(labelled)
    model = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
    model.fit(encoder().encode(texts), labels)
    return macro_f1(test, model.predict(encoder().encode(test.texts)))


def self_training(pool, test, labelled):
    tfidf = TfidfVectorizer(sublinear_tf=True)
    names, codes = np.unique(pool.labels, return_inverse=True)
    known = np.full(len(codes), -1)
    known[labelled] = codes[labelled]
    model = SelfTrainingClassifier(LogisticRegression(C=10, class_weight="balanced"))
    model.fit(tfidf.fit_transform(pool.texts), known)
    return macro_f1(test, names[model.predict(tfidf.transform(test.texts))])


def runs(folder, name, labels, draws, run, **options):
    """One for each draw. There is only one way to draw none of the rows, or all."""
    pool, test = split(folder, name)
    results = []
    for draw in range(draws if labels else 1):
        try:
            results.append(run(pool, test, drawn(pool, labels, draw), **options))
        except InputError:  # Without class names, so many classes in so few rows are refused.
            continue
    return results


def compare(folder, corpora, draws, encoders):
    """Each cell is the score with names and pool, and then without."""
    sizes, forecasts = (0, 50, 100, 400, None), []
    for minilm in encoders:
        print_header(f"Labels, {'with MiniLM' if minilm else 'words alone'}", *corpora, "mean")
        for labels in sizes:
            table = np.full((len(corpora), 2), np.nan)
            for row, name in zip(table, corpora, strict=True):
                for side, hints in enumerate((True, False)):
                    if labels == 0 and (not hints or name in SIX[len(NAMED) :]):
                        continue
                    found = runs(folder, name, labels, draws, ours, hints=hints, minilm=minilm)
                    row[side] = np.mean([score for score, _ in found]) if found else np.nan
                    forecasts += [(labels, *each) for each in found if hints and labels]
            means = [np.mean(c[~np.isnan(c)]) if c[0] == c[0] else np.nan for c in table.T]
            cells = (f"{a:.3f} / {b:.3f}".replace("nan", "-") for a, b in [*table, means])
            print_row("all" if labels is None else labels, *cells)
    print_header("Labels", "Draws", "The interval covers", "Mean error", "Mean width")
    for labels in sizes[1:-1]:
        own = [(score, forecast) for size, score, forecast in forecasts if size == labels]
        figures = [
            (f["low"] <= score <= f["high"], f["score"] - score, f["high"] - f["low"])
            for score, f in own
        ]
        print_row(labels, len(own), *map(float, np.mean(figures, 0)))


def six(folder, draws):
    compare(folder, SIX, draws, (False, True))


def blind(folder, draws):
    compare(folder, BLIND, draws, (False, True))


def peers(folder, draws):
    def mean(run, labels, corpora=SIX):
        return float(np.mean([runs(folder, name, labels, draws, run) for name in corpora]))

    print_header("Peer", "0 labels", "50", "100", "400")
    print_row("MiniLM's nearest class name", mean(nearest_name, 0, NAMED), "", "", "")
    for title, run in (("MiniLM, logistic", on_vectors), ("Self-training", self_training)):
        print_row(title, "", *(mean(run, labels) for labels in (50, 100, 400)))


def large_pool(folder, name):
    """Each text is the start of one row and the end of another with its label."""
    rows, rng = load(folder, name, "train"), np.random.default_rng(0)
    of_label = {label: np.flatnonzero(rows.labels == label) for label in set(rows.labels)}
    firsts = rng.integers(len(rows.texts), size=LARGE_POOL)

    def text(first):
        a, b = (rows.texts[i].split() for i in (first, rng.choice(of_label[rows.labels[first]])))
        return " ".join(a[: len(a) // 2 + 1] + b[len(b) // 2 :])

    return list(map(text, firsts)), rows.labels[firsts]


def one_fit(folder, name, who):
    texts, labels = large_pool(folder, name)
    start = time.perf_counter()
    if who == "guileless":
        model = TextClassifier(descriptions=np.unique(labels))
        model.fit(texts[:400], labels[:400], unlabelled=texts[400:])
    else:
        LinearSVC().fit(TfidfVectorizer().fit_transform(texts), labels)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000)


def speed(folder, draws):
    """Each fit has a process of its own, so that its peak memory is its own."""
    print_header("Pool of 100,000", "Seconds", "MB", "tf-idf and LinearSVC on it all", "Ratio")
    for name in SIX:
        (ours_took, megabytes), (peer_took, _) = (
            subprocess.check_output([sys.executable, __file__, folder, "--fit", name, who]).split()
            for who in ("guileless", "scikit-learn")
        )
        seconds = float(ours_took), float(peer_took)
        print_row(name, seconds[0], int(megabytes), seconds[1], seconds[0] / seconds[1])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (six, blind, peers, speed)}
    given = arguments(
        __doc__, parts, draws={"type": int, "default": 3}, fit={"nargs": 2, "help": "internal"}
    )
    if given.fit:
        one_fit(given.corpora, *given.fit)
    else:
        print_machine()
        for part in given.only:
            parts[part](given.corpora, given.draws)
