"""A frozen model at work: start-up, one text, a batch, and size against score.

    python benchmarks/deploy.py CORPORA [--only startup speed size] [--names trec 20news]

Every model is trained on the training rows and timed or scored on the test rows. fastText is
untuned, and its input is tokenised beforehand, untimed. It predicts a batch on one thread, as its
library does; we use every core. `size` takes longest, since fastText is trained in full.
"""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import fmean, geometric_mean

import peers
from common import SUITE, arguments, load, print_header, print_machine, print_row
from sklearn.metrics import f1_score
from timing import in_own_process, seconds

from guileless import Predictor, TextClassifier, TextNBCV

KINDS = {"stack": TextClassifier, "Naive Bayes": TextNBCV}
SMALL_MB = 2


class Deployments:
    def __init__(self, corpora, names, folder):
        self.names, self.folder = names, folder
        self.rows = cache(lambda name, part: load(corpora, name, part))
        self.frozen = cache(self._freeze)

    def _freeze(self, name, kind):
        """The whole file; a stack also leaves a small one beside it."""
        train, path = self.rows(name, "train"), self.folder / f"{name} {kind}.frozen"
        model = KINDS[kind](audit=False).fit(train.texts, train.labels, times=train.times)
        model.freeze(path)
        if kind == "stack":
            model.freeze(path.with_suffix(".small"), SMALL_MB)
        return path

    def startup(self):
        # As for an installed package, whose bytecode is cached.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

        def run(program):
            command = [sys.executable, "-c", program]
            return seconds(lambda: subprocess.run(command, check=True, env=environment), most=21)

        print_header("Start, load and predict one text", "MB", "ms", "Over `import numpy`")
        for kind in KINDS:
            path = self.frozen("20news", kind)
            ours = run(f"import guileless; guileless.Predictor.load({str(path)!r}).predict(['Hi'])")
            ratio = ours / run("import numpy")
            print_row(f"20news, {kind}", megabytes(path), f"{ours * 1e3:.0f}", f"{ratio:.2f} x")

    def speed(self):
        jobs = [f"{job}, {kind}" for kind in KINDS for job in ("One text", "A batch")]
        print_header("Speed over fastText's", "fastText, µs a text", *jobs)
        ratios = []
        for name in self.names:
            test = self.rows(name, "test")
            singles = test.texts[:: max(1, len(test.texts) // 1000)]
            batch, one = in_own_process(
                peers.fasttext_seconds, test, singles, self.rows(name, "train")
            )
            ratios.append([])
            for kind in KINDS:
                ours = our_seconds(Predictor.load(self.frozen(name, kind)), test.texts, singles)
                ratios[-1] += [one / ours[1], batch / ours[0]]
            print_row(name, f"{one / len(singles) * 1e6:.1f}", *(f"{r:.1f} x" for r in ratios[-1]))
        means = map(geometric_mean, zip(*ratios, strict=True))
        print_row("geometric mean", "", *(f"{mean:.1f} x" for mean in means))

    def size(self):
        models = "Frozen stack", f"At {SMALL_MB} MB", "fastText", "fastText, quantised"
        print_header("Macro-F1 (MB)", *models)
        scores = []
        for name in self.names:
            test, whole = self.rows(name, "test"), self.frozen(name, "stack")
            found = [
                (path.stat().st_size / 1e6, Predictor.load(path).predict(test.texts))
                for path in (whole, whole.with_suffix(".small"))
            ]
            found += in_own_process(peers.fasttext_sizes, self.rows(name, "train"), test)
            scores.append([f1_score(test.labels, said, average="macro") for _, said in found])
            cells = zip(scores[-1], found, strict=True)
            print_row(name, *(f"{score:.3f} ({size:.1f})" for score, (size, _) in cells))
        print_row("mean", *map(fmean, zip(*scores, strict=True)))


def our_seconds(predictor, texts, singles):
    predict = predictor.predict
    return seconds(lambda: predict(texts)), seconds(lambda: [predict([text]) for text in singles])


def megabytes(path):
    return f"{path.stat().st_size / 1e6:.1f}"


if __name__ == "__main__":
    names = {"nargs": "+", "choices": SUITE, "default": list(SUITE)}
    options = arguments(__doc__, ["startup", "speed", "size"], names=names)
    print_machine("fasttext")
    with tempfile.TemporaryDirectory() as folder:
        deployments = Deployments(options.corpora, options.names, Path(folder))
        for part in options.only:
            getattr(deployments, part)()
