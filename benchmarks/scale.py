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
from peers import spaced
from sklearn.metrics import f1_score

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


def write_mixed(rows, count, folder):
    """Each row joins halves of two texts with one label, so rows differ but the model fits.

    Writes them as rows.csv, and cleaned for the peers as rows.txt.
    """
    random, (_, codes) = np.random.default_rng(0), np.unique(rows.labels, return_inverse=True)
    of_class = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    middles = [max(0, text.find(" ", len(text) // 2)) for text in rows.texts]
    halves = [(text[:at], text[at:]) for text, at in zip(rows.texts, middles, strict=True)]
    cleaned, labels = [tuple(map(spaced, pair)) for pair in halves], rows.labels.tolist()
    firsts = random.integers(len(codes), size=count)
    seconds = np.empty_like(firsts)
    for code, own in enumerate(of_class):
        is_own = codes[firsts] == code
        seconds[is_own] = random.choice(own, np.count_nonzero(is_own))

    def pairs():
        return zip(firsts.tolist(), seconds.tolist(), strict=True)

    write_csv(folder / "rows.csv", ((halves[a][0] + halves[b][1], labels[a]) for a, b in pairs()))
    with (folder / "rows.txt").open("w", encoding="utf-8") as file:
        file.writelines(f"{codes[a] + 1} | {cleaned[a][0]} {cleaned[b][1]}\n" for a, b in pairs())
    return (folder / "rows.csv").stat().st_size / 1e6


def vowpal_wabbit(folder, test):
    import vowpalwabbit

    classes, start = np.unique(test.labels), time.perf_counter()
    flags = f"--oaa {len(classes)} --ngram 2 -b 24 --quiet".split()
    workspace = vowpalwabbit.Workspace(arg_list=["--data", str(folder / "rows.txt"), *flags])
    seconds = time.perf_counter() - start
    codes = [workspace.predict(f"| {spaced(text)}") - 1 for text in test.texts]
    workspace.finish()
    return seconds, f1_score(test.labels, classes[codes], average="macro")


def fast_text(folder, test):
    """fastText: its default five passes, with bigrams."""
    import fasttext

    path = folder / "fasttext.txt"
    with (folder / "rows.txt").open("rb") as lines, path.open("wb") as file:
        file.writelines(b"__label__" + line.replace(b"| ", b"", 1) for line in lines)
    start = time.perf_counter()
    model = fasttext.train_supervised(str(path), wordNgrams=2, thread=os.cpu_count(), verbose=0)
    seconds, found = time.perf_counter() - start, model.predict(list(map(spaced, test.texts)))[0]
    codes = [int(label.removeprefix("__label__")) - 1 for (label,) in found]
    return seconds, f1_score(test.labels, np.unique(test.labels)[codes], average="macro")


def beside_peers(corpora, folder, name, count, peers=()):
    """Gives the megabytes, our seconds and Vowpal Wabbit's."""
    size, model = write_mixed(load(corpora, name, "train"), count, folder), folder / "rows.model"
    for path in folder.glob("rows.model*"):
        path.unlink()
    test, title = load(corpora, name, "test"), f"{name}: {size:,.0f} MB, {count:,} rows"
    print_header(title, "Seconds", "x Vowpal Wabbit's", "Peak MB", "Test macro-F1")
    theirs, score = vowpal_wabbit(folder, test)
    print_row("Vowpal Wabbit", theirs, 1.0, "", score)
    ours, peak, _ = run("train", folder / "rows.csv", "-o", model, cap=CAP)
    report = json.loads(run("evaluate", model, corpora / name / "test.parquet", "--json")[2])
    print_row("guileless", ours, ours / theirs, f"{peak:,.0f}", report["test"]["score"])
    for peer in peers:
        seconds, score = peer(folder, test)
        print_row(peer.__doc__.partition(":")[0], seconds, seconds / theirs, "", score)
    return np.array([size, ours, theirs])


def large_file(corpora, folder):
    small = beside_peers(corpora, folder, "imdb", 155_000, [fast_text])
    size, ours, theirs = beside_peers(corpora, folder, "imdb", 1_550_000) - small
    print(f"\nEach added MB takes {1000 * ours / size:.0f} ms: {ours / theirs:.2f} x the peer's.")


def short_rows(corpora, folder):
    beside_peers(corpora, folder, "rt_s", 10_000_000)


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
    """Test macro-F1 when the settings come from a sample and the members from every row."""
    print_header("Corpus", "Tuned on all rows", "On a tenth")
    scores = []
    for name in ("imdb", "20news", "banking77", "bundestag", "rt_s"):
        train, test = (corpora / name / f"{part}.parquet" for part in ("train", "test"))
        rows = len(load(corpora, name, "train").texts)
        reports = (
            run("train", train, "--test", test, "--json", "--tune-rows", rows // share)[2]
            for share in (1, 10)
        )
        scores.append([json.loads(report)["test"]["f1_macro"] for report in reports])
        print_row(name, *scores[-1])
    print_row("mean", *np.mean(scores, 0).tolist())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (large_file, short_rows, many_classes, sampled)}
    given = arguments(__doc__, parts)
    print_machine("vowpalwabbit", "fasttext")
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.only:
            parts[part](given.corpora, Path(scratch))
