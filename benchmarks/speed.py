"""Speed and memory, as ratios to the peers, measured in one run."""

import ctypes
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import peers
from common import SUITE, arguments, load, print_header, print_machine, print_row
from sklearn.model_selection import StratifiedKFold
from timing import in_own_process, peak_megabytes, seconds

from guileless import TextClassifier, TextNB, TextNBCV

CORPORA = {
    "riksdag": ("train", "test"),
    "imdb": ("train",),
    "20news": ("train",),
    "banking77": ("train",),
}


def classic_grid(rows):
    tokens = TextNB(tokenizer="sklearn")
    search = TextNBCV(
        "classic", estimator=tokens, cv=StratifiedKFold(5), calibrate=False, audit=False
    )
    return search.fit(rows.texts, rows.labels)


def peak_of(job, folder, name):
    """Both sides load the same rows and the same libraries."""
    rows = load(folder, name, *CORPORA[name])
    classic_grid(rows) if job == "ours" else peers.sklearn_model().fit(rows.texts, rows.labels)
    return peak_megabytes()


def cost_of(job, folder, name):
    """Seconds and peak megabytes, in a process that does nothing else."""
    rows = load(folder, name, "train")
    jobs = {
        "stack": lambda: TextClassifier().fit(rows.texts, rows.labels, times=rows.times),
        "nb": lambda: TextNBCV().fit(rows.texts, rows.labels, times=rows.times),
        "svm": lambda: peers.one_svm_fit(rows),
    }
    return seconds(jobs[job], budget=1, most=3), peak_megabytes()


def stack(folder):
    """Training with its audit, against one untuned fit of TfidfVectorizer and LinearSVC."""
    jobs = {"stack": "`TextClassifier`", "nb": "`TextNBCV`", "svm": "One SVM fit"}
    print_header("Corpus", *jobs.values())
    costs = []
    for name in SUITE:
        costs.append([in_own_process(cost_of, job, folder, name) for job in jobs])
        print_row(name, *(f"{time:.2f} s, {peak:.0f} MB" for time, peak in costs[-1]))
    total = np.sum(costs, 0)
    print_row("**sum**", *(f"{time:.1f} s, {peak:.0f} MB" for time, peak in total))
    print_row("Share of the SVM's time", *(total[:, 0] / total[-1, 0]))


def show(job, ours, peer, theirs, unit="s"):
    print_row(
        job,
        f"{ours:.3g} {unit}",
        peer,
        f"{theirs:.4g} {unit}",
        f"{theirs / ours:.1f} x",
    )


class Jobs:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        self.rows = load(folder, name, *CORPORA[name])
        self.sklearn = peers.sklearn_model()

    @cached_property
    def sklearn_fit(self):
        return seconds(lambda: self.sklearn.fit(self.rows.texts, self.rows.labels))

    def fit_ours(self):
        return TextNB(ngram_range=(1, 2)).fit(self.rows.texts, self.rows.labels)

    def clever(self):
        ours, scores = seconds(lambda: classic_grid(self.rows)), []
        theirs = seconds(lambda: scores.append(peers.clever_grid_search(self.rows)))
        show("Classic grid", ours, "scikit-learn, vectorised once", theirs)
        best = classic_grid(self.rows).best_score_
        assert abs(best - scores[0]) < 1e-9, (best, scores[0])

    def fit(self):
        ours = seconds(self.fit_ours)
        show("One fit", ours, "scikit-learn", self.sklearn_fit)
        # Its default table is quick, but far too small to hold these features apart.
        for bits in (18, 24):
            theirs = in_own_process(peers.vowpal_wabbit_seconds, self.rows, bits)
            show("One fit", ours, f"Vowpal Wabbit, `-b {bits}`", theirs)
        megabytes, scan = self._scan_seconds()
        rates = (
            f"{megabytes / ours:.0f} MB/s",
            "a loop that only scans",
            f"{megabytes / scan:.0f} MB/s",
        )
        print_row("One fit", *rates, f"{scan / ours:.1%} of it")

    def startup(self):
        # As for an installed package, whose bytecode is cached.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

        def run(*command):
            return seconds(
                lambda: subprocess.run(
                    [sys.executable, *command], check=True, capture_output=True, env=environment
                ),
                budget=8,
            )

        with tempfile.TemporaryDirectory() as folder:
            model, message = Path(folder, "words.model"), Path(folder, "message.eml")
            TextNB().fit(self.rows.texts, self.rows.labels).save(model)
            headers = "From: a@example.org\nSubject: Hello\nContent-Type: text/plain; charset=utf-8"
            message.write_text(f"{headers}\n\n{self.rows.texts[1]}", "utf-8")
            ours = run("-m", "guileless", "predict", model, message)
        show(
            "`guileless predict`, one message",
            ours,
            "importing `sklearn.naive_bayes`",
            run("-c", "import sklearn.naive_bayes"),
        )

    def memory(self):
        ours, theirs = (
            in_own_process(peak_of, job, self.folder, self.name) for job in ("ours", "theirs")
        )
        show("Peak memory of the classic grid", ours, "one scikit-learn fit", theirs, "MB")

    def _scan_seconds(self):
        """On two threads, as the fit is."""
        with tempfile.TemporaryDirectory() as folder:
            library, source = Path(folder, "scan.so"), Path(__file__).with_name("scan.cpp")
            subprocess.run(["c++", "-O3", "-shared", "-fPIC", source, "-o", library], check=True)
            count_words = ctypes.CDLL(library).count_words
        count_words.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p
        is_letter = bytes(byte > 127 or chr(byte).isalnum() for byte in range(256))
        content = "\n".join(self.rows.texts).encode()
        halves = content[: len(content) // 2], content[len(content) // 2 :]
        with ThreadPoolExecutor(2) as pool:
            scan = seconds(
                lambda: list(pool.map(lambda h: count_words(h, len(h), is_letter), halves))
            )
        return len(content) / 1e6, scan


if __name__ == "__main__":
    parts = ("stack", "fit", "startup", "memory", "clever")
    given = arguments(
        __doc__, parts, on={"nargs": "+", "choices": CORPORA, "default": list(CORPORA)}
    )
    print_machine("vowpalwabbit")
    if "stack" in given.only:
        stack(given.corpora)
        given.only.remove("stack")
    for name in given.on if given.only else ():
        jobs = Jobs(given.corpora, name)
        print_header(
            f"{name}, {len(jobs.rows.texts):,} rows", "guileless", "Peer", "Peer's", "Ratio"
        )
        for part in given.only:
            getattr(jobs, part)()
