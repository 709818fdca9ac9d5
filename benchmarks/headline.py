"""The four headline speeds, as ratios to their peers, and beside another version in one run.

    python benchmarks/headline.py CORPORA [--only grid tuned default one] [--beside PYTHON]

PYTHON is an interpreter that has the other version installed. Each timing has a process of its
own, and the versions take turns, so that a busy spell hits both. A cell is the median of its turns.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import peers
from common import SUITE, arguments, load, print_header, print_machine, print_row
from speed import classic_grid
from timing import in_own_process, seconds

from guileless import Predictor, TextClassifier, TextNBCV

TURNS = 3


def singles_of(corpora, name):
    texts = load(corpora, name, "test").texts
    return texts[:: max(1, len(texts) // 1000)]


def our_seconds(job, corpora, name):
    """Only names that every version has."""
    rows = load(corpora, name, "train", *["test"] * (job in ("grid", "tuned")))
    if job == "grid":
        return seconds(lambda: classic_grid(rows), budget=2)
    estimator = TextNBCV if job == "tuned" else TextClassifier
    if job != "one":
        return seconds(lambda: estimator().fit(rows.texts, rows.labels, times=rows.times), 3, 3)
    with tempfile.TemporaryDirectory() as folder:
        path, singles = Path(folder, "frozen"), singles_of(corpora, name)
        estimator(audit=False).fit(rows.texts, rows.labels, times=rows.times).freeze(path)
        predict = Predictor.load(path).predict
        return seconds(lambda: [predict([text]) for text in singles], 1, 99)


def peer_seconds(job, corpora, name):
    rows = load(corpora, name, "train", *["test"] * (job in ("grid", "tuned")))
    if job == "grid":
        best = []
        took = seconds(lambda: best.append(peers.grid_search(rows)))
        assert abs(classic_grid(rows).best_score_ - best[0]) < 1e-9
        return took
    if job == "tuned":
        return seconds(lambda: peers.sklearn_model().fit(rows.texts, rows.labels), budget=12)
    if job == "default":
        return seconds(lambda: peers.one_svm_fit(rows), 3, 3)
    return peers.fasttext_seconds(load(corpora, name, "test"), singles_of(corpora, name), rows)[1]


class Race:
    def __init__(self, corpora, pythons):
        self._corpora, self._pythons = corpora, pythons
        self._versions = [self._run(python, "print(guileless.__version__)") for python in pythons]

    def grid(self):
        print_header("Classic grid", "GridSearchCV, s", *self._versions)
        self._speed_ups("grid", "riksdag")

    def tuned(self):
        print_header("TextNBCV's share of the time", "One Naive Bayes fit, s", *self._versions)
        self._shares("riksdag", *self._timed("tuned", "riksdag"))

    def default(self):
        print_header("TextClassifier's share of the time", "One SVM fit, s", *self._versions)
        times = []
        for name in SUITE:
            times.append(self._timed("default", name))
            self._shares(name, *times[-1])
        self._shares("all ten", *map(sum, zip(*times, strict=True)))

    def one(self):
        print_header("One text at a time", "fastText, s for all", *self._versions)
        ratios = zip(*[self._speed_ups("one", name) for name in SUITE], strict=True)
        print_row("geometric mean", "", *(f"{geometric_mean(each):.2f} x" for each in ratios))

    def _shares(self, name, theirs, *ours):
        print_row(name, f"{theirs:.3g}", *(f"{own / theirs:.2f} ({own:.3g} s)" for own in ours))

    def _speed_ups(self, job, name):
        theirs, *ours = self._timed(job, name)
        print_row(name, f"{theirs:.3g}", *(f"{theirs / own:.2f} x ({own:.3g} s)" for own in ours))
        return [theirs / own for own in ours]

    def _timed(self, job, name):
        """The peer's seconds, and then each version's."""
        call = f"print(headline.our_seconds({job!r}, Path({str(self._corpora)!r}), {name!r}))"
        theirs = in_own_process(peer_seconds, job, self._corpora, name)
        turns = [[float(self._run(each, call)) for each in self._pythons] for _ in range(TURNS)]
        return [theirs, *map(median, zip(*turns, strict=True))]

    def _run(self, python, line):
        program = f"import guileless, headline; from pathlib import Path; {line}"
        command = [python, "-c", program]
        return subprocess.check_output(command, cwd=Path(__file__).parent, text=True).strip()


if __name__ == "__main__":
    given = arguments(__doc__, ("grid", "tuned", "default", "one"), beside={"type": Path})
    print_machine("fasttext")
    others = [given.beside.absolute()] if given.beside else []
    race = Race(given.corpora.absolute(), [sys.executable, *others])
    for part in given.only:
        getattr(race, part)()
