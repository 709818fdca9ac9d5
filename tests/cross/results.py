"""Writes what this system computes into a folder, for another system to compare with its own."""

import sys
from pathlib import Path

import numpy as np
from corpora import inflected, tagged

from guileless import Predictor, TextClassifier, TextNB, _core
from guileless.features.near_copies import Shingles
from guileless.features.texts import Texts

# Bytes over 127 are negative where `char` is signed, as on x86, and positive on Linux on Arm.
ODD = ["Größe ÿ café", "λόγος ΑΣ İstanbul", "数据 分类 🙂🙂", "é" * 40, "a\u0301 ﬁn", ""]


def with_odd_words(corpus):
    texts = [f"{text} {ODD[row % len(ODD)]}" for row, text in enumerate(corpus.texts)]
    return corpus._replace(texts=texts)


CORPORA = {"one": with_odd_words(inflected(240)), "several": with_odd_words(tagged(120))}
NEW_TEXTS = with_odd_words(inflected(60, seed=1)).texts + tagged(30, seed=1).texts


def kernels():
    """Their inputs take no logarithm or BLAS to make, so they are the same bits everywhere."""
    random, rows, classes, columns = np.random.default_rng(0), 300, 11, 90
    found = {}

    def singles(*shape):
        return random.random(shape, np.float32)

    texts = CORPORA["one"].texts
    found["shingles"] = Shingles.of(Texts(texts), 2).hashes
    table = TextNB(ngram_range=(1, 3)).fit(*CORPORA["one"]).ratio_table()
    found["words"], found["counts"] = (np.array(table[n].to_pylist()) for n in ("word", "count"))

    _core.log_of_one_plus(logs := random.random(1000) * 50)
    found["log"] = logs
    heights, slopes = random.random((2, rows, classes))
    found["best classes"] = _core.best_classes(heights, random.random(classes), 1e-9)
    found["crossings"] = np.concatenate(_core.find_crossings(heights, slopes, -5.0, 1e-9))
    found["resamples"] = _core.resample(heights, random.random((rows, 40)))

    scores, scales = list(4 * singles(3, rows, classes)), list(random.random((3, rows)))
    offsets, base = random.random(classes), random.random((1, classes))
    logits = _core.Logits(scores, scales, random.random(3), offsets, base, np.zeros(rows, "i"))
    truth = random.integers(classes, size=rows, dtype=np.int32)
    # The first number is the loss, which takes the C library's logarithm.
    found["derivatives"] = logits.loss_and_derivatives(np.arange(rows), truth, None, True, 2)[1:]

    index = random.integers(columns, size=rows * 9, dtype=np.int32)
    matrix = _core.Matrix(np.arange(rows + 1) * 9, index, singles(rows * 9), columns)
    found["lengths"] = squares = matrix.squared_lengths(None, gain := singles(columns), 2)
    order = np.tile(np.arange(rows, dtype=np.int32), 4)
    for lanes in (1, _core.FEW_LANES, _core.MANY_LANES):
        cost = random.integers(-1, 2, (lanes, rows)).astype(np.float32)
        design = matrix, None, singles(rows), gain, squares, columns
        problems = cost, singles(lanes, rows), None, 0.1, 0.05, order, rows
        found[f"descent in {lanes} lanes"] = np.array(_core.descend(*design, *problems))
    return found


def write_results(folder):
    np.savez(folder / "kernels.npz", **kernels())
    for name, corpus in CORPORA.items():
        model = TextClassifier(cv=3).fit(*corpus)
        model.save(folder / f"{name}.model")
        model.freeze(folder / f"{name}.frozen")
    for path in [*folder.glob("*.model"), *folder.glob("*.frozen")]:
        np.save(f"{path}.npy", Predictor.load(path).predict_proba(NEW_TEXTS))


if __name__ == "__main__":
    write_results(Path(sys.argv[1]))
