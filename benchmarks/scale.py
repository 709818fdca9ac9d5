"""Large inputs through the commands: time, peak memory, and tuning on a sample."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import arguments, load, print_header, print_machine, print_row

# Reports its own peak, since a child's `ru_maxrss` starts from its parent's.
_MEASURED = """
import atexit, sys
from timing import peak_megabytes
from guileless.cli import main
atexit.register(lambda: print(peak_megabytes(), file=sys.stderr))
main()
"""
CAP = 2 << 30


def run(*command, cap=None):
    """Seconds, peak megabytes and standard output. `cap` limits the memory it may allocate."""

    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        preexec_fn=limit if cap else None,
    )
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start, float(done.stderr.split()[-1]), done.stdout


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        writer.writerows(rows)


def train_and_predict(name, data):
    model = data.with_suffix(".model")
    train_seconds, train_peak, report = run("train", data, "-o", model, "--json", cap=CAP)
    predict_seconds, predict_peak, _ = run("predict", model, data, "-o", os.devnull, cap=CAP)
    size = json.loads(report)["data"]
    print_row(
        name,
        f"{data.stat().st_size / 1e6:,.0f} MB, {size['rows']:,} rows",
        f"{size['tuned_rows']:,}",
        f"{train_seconds:.1f} s, {train_peak:,.0f} MB",
        f"{predict_seconds:.1f} s, {predict_peak:,.0f} MB",
    )
    return np.array([train_seconds, predict_seconds])


def large_file(corpora, folder):
    """Each row joins halves of two reviews with one label, so rows differ but the model fits."""
    rows, random = load(corpora, "imdb", "train"), np.random.default_rng(0)
    by_label = {label: np.flatnonzero(rows.labels == label) for label in np.unique(rows.labels)}
    middles = [text.find(" ", len(text) // 2) for text in rows.texts]

    def mixed(count):
        for label in random.choice(list(by_label), count):
            first, second = by_label[label][random.integers(len(by_label[label]), size=2)]
            yield rows.texts[first][: middles[first]] + rows.texts[second][middles[second] :], label

    print_header("Under a 2 GB cap", "CSV", "Tuned on", "Train", "Predict")
    times = []
    for count in (155_000, 1_550_000):
        write_csv(folder / "reviews.csv", mixed(count))
        times.append(train_and_predict("reviews", folder / "reviews.csv"))
        report = run("evaluate", folder / "reviews.model", corpora / "imdb/test.parquet", "--json")
        scores = [json.loads(report[2])[part]["score"] for part in ("forecast", "test")]
        print_row("its forecast, and imdb's test rows", "", "", *scores)
    train, predict = times[1] / times[0]
    print(f"\nTen times the rows: {train:.1f} x as long to train, {predict:.1f} x to predict.")


def many_classes(corpora, folder):
    """1,000 classes with 1,000 words of their own each, and 200 words that all share."""
    random = np.random.default_rng(0)

    def rows():
        for row in range(100_000):
            label, turn = row % 1000, row // 1000
            own = [*range(10 * turn, 10 * turn + 10), *random.zipf(1.5, 10) % 1000]
            words = [f"c{label}w{n}" for n in own] + [
                f"w{n}" for n in random.integers(200, size=10)
            ]
            yield " ".join(words), f"class{label}"

    write_csv(folder / "classes.csv", rows())
    print_header("1,000 classes, a million words", "CSV", "Tuned on", "Train", "Predict")
    train_and_predict("default search", folder / "classes.csv")


def sampled(corpora, folder):
    """Test macro-F1 when the settings come from a sample and the counts from every row."""
    print_header("Corpus", "Tuned on all rows", "On a third", "On a tenth")
    for name in ("imdb", "20news", "banking77", "thucnews_zh", "bundestag"):
        train, test = (corpora / name / f"{part}.parquet" for part in ("train", "test"))
        rows = len(load(corpora, name, "train").texts)
        reports = (
            run("train", train, "--test", test, "--json", "--tune-rows", rows // share)[2]
            for share in (1, 3, 10)
        )
        print_row(name, *(json.loads(report)["test"]["f1_macro"] for report in reports))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (large_file, many_classes, sampled)}
    given = arguments(__doc__, parts)
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.only:
            parts[part](given.corpora, Path(scratch))
