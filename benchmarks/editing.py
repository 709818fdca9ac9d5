"""What edits do to a model's test score and promises, beside a model trained afresh."""

import contextlib
import copy
import io
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import SUITE, TIME_COLUMN, arguments, load, print_header, print_machine, print_row
from sklearn.metrics import f1_score

import guileless
from guileless import TextClassifier
from guileless.cli import main
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer

SHARES_FORGOTTEN = (0.05, 0.2, 0.5)
SHARE_WRONG = 0.1
BATCHES = 30


class Commands:
    """Runs the commands on one corpus, in a folder of their own."""

    def __init__(self, corpora, name, folder):
        self.train, self.test = (load(corpora, name, part) for part in ("train", "test"))
        self._flags = ["--time", "time"] if name in TIME_COLUMN else []
        self._folder = folder
        self.order = np.random.default_rng(0).permutation(len(self.train.texts))

    def run(self, command, model, rows=None, *flags):
        """`rows` are the command's DATA. Gives the model's path."""
        path, data = str(self._folder / model), str(self._folder / "data.parquet")
        columns = {"text": rows.texts, "label": rows.labels}
        pq.write_table(pa.table(columns | ({"time": rows.times} if self._flags else {})), data)
        if command == "train":
            sys.argv = ["guileless", command, data, "-o", path, *self._flags, *flags]
        else:
            sys.argv = ["guileless", command, path, data, *flags]
        said = io.TextIOWrapper(io.BytesIO())
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            try:
                main()
            except SystemExit as stop:
                if stop.code:
                    said.flush()
                    raise RuntimeError(said.buffer.getvalue().decode()) from None
        return path

    def edited(self, command, model, rows, *flags):
        """The score of a copy of the model, after the edit."""
        output = str(self._folder / f"{model}-edited")
        self.run(command, model, rows, "-o", output, *flags)
        return self.score(output)

    def fresh(self, rows):
        return self.score(self.run("train", "fresh", rows, "--no-keep-rows"))

    def score(self, path):
        predicted = guileless.Predictor.load(path).predict(self.test.texts)
        return f1_score(self.test.labels, predicted, average="macro")

    def without_rows(self, model):
        """A copy of the model alone."""
        (self._folder / "alone").write_bytes((self._folder / model).read_bytes())
        return "alone"


def forgetting(commands, whole):
    for share in SHARES_FORGOTTEN:
        gone, left = np.split(commands.order, [int(share * len(commands.order))])
        gone, left = commands.train.take(gone), commands.train.take(np.sort(left))
        yield (
            f"forget {share:.0%}",
            whole,
            commands.fresh(left),
            commands.edited("forget", "whole", gone),
            commands.edited("forget", commands.without_rows("whole"), gone),
        )


def mending(commands, whole):
    train, random = commands.train, np.random.default_rng(1)
    classes, codes = np.unique(train.labels, return_inverse=True)
    # Of a text's copies, a relabelled row wouldn't say which it means.
    hashes = Tokenizer().fingerprints(Texts(train.texts), 1)
    _, text, copies = np.unique(hashes, return_inverse=True, return_counts=True)
    wrong = commands.order[copies[text][commands.order] == 1][: int(SHARE_WRONG * len(codes))]
    codes[wrong] = (codes[wrong] + random.integers(1, len(classes), len(wrong))) % len(classes)
    began = commands.score(commands.run("train", "wrong", train._replace(labels=classes[codes])))
    mended = [
        commands.edited("learn", model, train.take(wrong), "--relabel")
        for model in ("wrong", commands.without_rows("wrong"))
    ]
    yield f"mend {SHARE_WRONG:.0%}", began, whole, *mended


def new_class(commands, whole):
    """The class of middling size comes later. A model of two classes gets a mistyped row."""
    train = commands.train
    classes, sizes = np.unique(train.labels, return_counts=True)
    if len(classes) == 2:
        slip = train.take([0])._replace(labels=np.array([f"{train.labels[0]}x"]))
        yield "mistyped class", whole, whole, commands.edited("learn", "whole", slip), None
        return
    is_late = train.labels == classes[np.argsort(sizes)[len(classes) // 2]]
    began = commands.score(commands.run("train", "fewer", train.take(np.flatnonzero(~is_late))))
    ended = commands.edited("learn", "fewer", train.take(np.flatnonzero(is_late)))
    yield "new class", began, whole, ended, None


def growing(commands, whole):
    first, rest = np.split(commands.order, [len(commands.order) // 10])
    began = commands.score(path := commands.run("train", "grown", commands.train.take(first)))
    for batch in np.array_split(rest, BATCHES):
        commands.run("learn", "grown", commands.train.take(batch))
    yield f"grow in {BATCHES} batches", began, whole, commands.score(path), None


EDITS = {"forget": forgetting, "mend": mending, "class": new_class, "grow": growing}


def edits(corpora, names, wanted):
    print_header("Corpus", "Edit", "Before", "Trained afresh", "With rows", "Without")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            commands = Commands(corpora, name, Path(folder))
            whole = commands.score(commands.run("train", "whole", commands.train))
            for edit in wanted:
                for cells in EDITS[edit](commands, whole):
                    print_row(name, *("" if cell is None else cell for cell in cells))


def false_positives(model, test):
    is_other = test.labels != model.positive
    return np.mean(model.predict(test.texts)[is_other] == model.positive)


def wrong_answers(model, test):
    given = model.predict(test.texts)
    is_answered = np.not_equal(given, None)
    return np.mean(given[is_answered] != test.labels[is_answered]) if is_answered.any() else 0.0


# The corpus, the class whose rows are learned, the options, and the error that they bound.
PROMISES = [
    ("rt_s", "pos", {"positive": "pos", "max_false_positives": 0.05}, 0.05),
    ("sms_spam", "spam", {"positive": "spam", "max_false_positives": 0.01}, 0.01),
    ("rt_s", "pos", {"precision": 0.85}, 0.15),
    ("trec", "LOC", {"precision": 0.95}, 0.05),
]
ROWS_LEARNED = 100


def promises(corpora, splits):
    """Rows of one class are learned one by one, and the model is used after each."""
    print_header("Corpus", "Promise", "Holds after learning", "Error", "Holds afresh", "Error")
    for name, side, options, limit in PROMISES:
        rows, errors = load(corpora, name, "train", "test"), []
        error = wrong_answers if "precision" in options else false_positives
        for seed in range(splits):
            random = np.random.default_rng(seed)
            train, test = np.array_split(random.permutation(len(rows.texts)), 2)
            # The count varies, so that the runs end at different distances from a training.
            late = train[rows.labels[train] == side][: ROWS_LEARNED - seed % 7]
            early, test = rows.take(np.setdiff1d(train, late)), rows.take(test)
            model = TextClassifier(**options, audit=False).fit(early.texts, early.labels)
            for row in late:
                model.partial_fit([rows.texts[row]], [side]).predict(["used"])
            fresh = TextClassifier(**options, audit=False).fit(*rows.take(train)[:2])
            errors.append([error(model, test), error(fresh, test)])
        cells = [
            (f"{np.sum(e <= limit)} of {splits}", f"{e.mean():.2%}") for e in np.array(errors).T
        ]
        promise = "precision" if "precision" in options else "false-positive"
        print_row(name, f"{promise} error under {limit:.0%}", *cells[0], *cells[1])


def corrections(corpora, names, older):
    """Each of 20 test rows that the model gets wrong is learned alone, by a copy of it."""
    print_header("Corpus", "Corrections that stick", "`learn`, seconds", "The older's", "Ratio")
    for name in names:
        train, test = load(corpora, name, "train"), load(corpora, name, "test")
        model = TextClassifier().fit(train.texts, train.labels, times=train.times)
        wrong = np.flatnonzero(model.predict(test.texts) != test.labels)
        wrong = [test.take([row]) for row in wrong if test.labels[row] in model.classes_][:20]
        stuck = sum(
            copy.copy(model).partial_fit(row.texts, row.labels).predict(row.texts) == row.labels
            for row in wrong
        )
        commands = [[sys.executable, "-m", "guileless"], *([[older]] if older else [])]
        seconds = seconds_to_learn(commands, corpora / name / "train.parquet", wrong[0])
        against = (seconds[1], seconds[0] / seconds[1]) if older else ("", "")
        print_row(name, f"{stuck[0]} of {len(wrong)}", seconds[0], *against)


def seconds_to_learn(commands, data, row):
    """The median of five runs of each command, in turns."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*command):
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start

        Path(folder, "one.txt").write_text(" ".join(row.texts[0].split()), "utf-8")
        for number, command in enumerate(commands):
            run(
                *command,
                "train",
                data.resolve(),
                "--text",
                "text",
                "--label",
                "label",
                "-o",
                f"m{number}",
            )
        flags = ["one.txt", "--format", "lines", "--label-as", str(row.labels[0])]
        runs = [
            [
                run(*command, "learn", f"m{number}", *flags)
                for number, command in enumerate(commands)
            ]
            for _ in range(5)
        ]
    return list(map(statistics.median, zip(*runs, strict=True)))


if __name__ == "__main__":
    options = arguments(
        __doc__,
        [*EDITS, "promises", "corrections"],
        names={"nargs": "+", "choices": SUITE, "default": SUITE, "help": "the corpora to run on"},
        splits={"type": int, "default": 20, "help": "random splits for each promise"},
        older={"help": "the guileless command of another version, to time beside this one"},
    )
    print_machine()
    if wanted := [edit for edit in EDITS if edit in options.only]:
        edits(options.corpora, options.names, wanted)
    if "promises" in options.only:
        promises(options.corpora, options.splits)
    if "corrections" in options.only:
        corrections(options.corpora, options.names, options.older)
