"""`guileless label`, driven through its routes with the true labels as answers. Linux only."""

import random
import re
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import Rows, arguments, load, print_header, print_machine, print_row
from few_labels import MINILM, POOL, SIX, large_pool, macro_f1, split
from labeller import Labeller

from guileless import Predictor

LABELS, MANY_LABELS, KILLS = 200, 1000, 50


@contextmanager
def unlabelled_file(texts, labels):
    """The command's arguments. A row's number is shown beside its text, and is no input."""
    with tempfile.TemporaryDirectory() as folder:
        data, names, model = (Path(folder, name) for name in ("a.parquet", "classes.txt", "model"))
        pq.write_table(pa.table({"text": texts, "row": [f"#{n}" for n in range(len(texts))]}), data)
        names.write_text("\n".join(["name", *sorted(set(map(str, labels)))]))
        yield [data, "--text", "text", "--classes", names, "-o", model]


def true_label(labels):
    return lambda shown: str(labels[int(dict(shown["cells"])["row"][1:])])


def sitting(folder, name, draw, minilm, every):
    """The test score, and how the page's figures compare with the truth."""
    # Check rows are drawn by their text, so another run needs other rows.
    rows = load(folder, name, "train")
    size = min(POOL, len(rows.texts) * 3 // 4)
    pool = rows.take(np.random.default_rng(draw).permutation(len(rows.texts))[:size])
    pool, test = Rows(pool.texts, pool.labels.astype(str), None), split(folder, name)[1]
    encoder = ["--encoder", MINILM] * minilm
    with unlabelled_file(*pool[:2]) as command, closing(Labeller(*command, *encoder)) as page:
        page.status_once(lambda status: status["embedded"] is None)
        labelled = page.label(LABELS, true_label(pool.labels), every)
        model = Predictor.load(page("finish", {})["model"])
        status = page("status")

    # The page's score is for new rows like the file's, which the test rows may not be.
    seen = {shown["text"] for shown in labelled}
    rest = pool.take([row for row, text in enumerate(pool.texts) if text not in seen][:1500])
    truth, score = macro_f1(rest, model.predict(rest.texts)), status["score"]
    true_counts = Counter(pool.labels.tolist())
    counts = [each["low"] <= true_counts[c] <= each["high"] for c, each in status["counts"].items()]
    misplaced = sum(abs(each["count"] - true_counts[c]) for c, each in status["counts"].items()) / 2
    return (
        macro_f1(test, model.predict(test.texts)),
        score["score"] - truth,
        score["high"] - score["low"],
        score["low"] <= truth <= score["high"],
        np.mean(counts),
        misplaced / len(pool.texts),
    )


def quality(given, minilm):
    title = f"{LABELS} labels, {'with MiniLM' if minilm else 'words alone'}"
    of_score = "Score's error", "Its width", "It covers"
    print_header(title, "Test", *of_score, "Counts cover", "Their error")
    means = []
    for name in SIX:
        found = [sitting(given.corpora, name, n, minilm, given.every) for n in range(given.draws)]
        means.append(np.mean(found, 0).tolist())
        print_row(name, *means[-1])
    print_row("mean", *np.mean(means, 0).tolist())


def words(given):
    quality(given, False)


def minilm(given):
    quality(given, True)


def timed(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def seconds_to_first_text(*command):
    start = time.perf_counter()
    with closing(Labeller(*command)) as page:
        assert page("next")["text"]
        return time.perf_counter() - start


def speed(given):
    """Labels come without a pause, so that training always runs. The last 20 are awaited singly."""
    firsts = "First text, s", "With MiniLM"
    print_header("100,000 rows", *firsts, "Next, p95 ms", "Learned, median s", "Worst", "Peak MB")
    for name in ("banking77", "ag_news"):
        texts, labels = large_pool(given.corpora, name)
        with unlabelled_file(texts, labels) as command:
            first = [seconds_to_first_text(*command, *more) for more in ([], ["--encoder", MINILM])]
            with closing(Labeller(*command)) as page:
                waits, lags = [], []
                for number in range(MANY_LABELS + 20):
                    shown, seconds = timed(page, "next")
                    page("labels", {"id": shown["id"], "label": true_label(labels)(shown)})
                    waits.append(seconds)
                    if number >= MANY_LABELS - 1:
                        lags.append(timed(page.caught_up)[1])
                    time.sleep(0.02)
                page("finish", {})
                memory = Path(f"/proc/{page.process.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+)", memory)[1]) // 1000
        slow = 1000 * np.quantile(waits, 0.95)
        print_row(name, *first, slow, np.median(lags[1:]), max(lags[1:]), peak)


def all_labels(page):
    starts = range(0, page("history")["total"], 50)
    return {
        each["id"]: each["labels"] for n in starts for each in page(f"history?start={n}")["items"]
    }


def labels_lost(command, answer, kills, longest=0.5):
    """How many labels were acknowledged, and how many of those were missing after a restart."""
    rng, acknowledged, lost = random.Random(0), {}, set()
    for turn in range(kills + 1):
        with closing(Labeller(*command)) as page:
            found = all_labels(page)
            lost |= {id for id, label in acknowledged.items() if found.get(id) != [label]}
            if turn == kills:
                return len(acknowledged), len(lost)
            threading.Timer(rng.uniform(0, longest), page.process.kill).start()
            with suppress(OSError, HTTPException):
                while (shown := page("next"))["id"]:
                    page("labels", {"id": shown["id"], "label": (label := answer(shown))})
                    acknowledged[shown["id"]] = label
                    if rng.random() < 0.01:
                        page("finish", {})


def kills(given):
    texts, labels, _ = load(given.corpora, "ag_news", "train")
    print_header("Kills", "Labels acknowledged", "Lost")
    with unlabelled_file(texts[:8000], labels[:8000]) as command:
        print_row(KILLS, *labels_lost(command, true_label(labels), KILLS))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (words, minilm, speed, kills)}
    given = arguments(
        __doc__,
        parts,
        draws={"type": int, "default": 3},
        every={"type": int, "default": 10, "help": "wait for the model after so many labels"},
    )
    print_machine("fastapi")
    for part in given.only:
        parts[part](given)
