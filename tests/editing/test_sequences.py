"""Random sequences of edits, beside a plain list of the rows that the model should have."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpora import inflected
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from guileless import TextClassifier, load
from guileless.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
POOL, TEST = inflected(4000, seed=4), inflected(600, seed=5)
KINDS = "one label", "columns", "several labels"
SIZES = st.sampled_from([1, 3, 12, 60])
SEEDS = st.integers(0, 99)


class Edits(RuleBasedStateMachine):
    """A row is its place in the pool, with its label. `names` are the pool's classes' now."""

    @initialize(kind=st.sampled_from(KINDS))
    def start(self, kind):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "m")
        self.kind, self.names, self.drawn = kind, {label: label for label in set(POOL.labels)}, 0
        self.rows = self.draw(300)
        self.model, self.is_renamed = self.fit(self.rows), False

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    def draw(self, size):
        self.drawn += size
        return {row: self.names[POOL.labels[row]] for row in range(self.drawn - size, self.drawn)}

    def some(self, size, seed):
        return np.random.default_rng(seed).permutation(list(self.rows))[:size].tolist()

    def X(self, texts):
        if self.kind != "columns":
            return texts
        title, _, body = zip(*(text.partition(" ") for text in texts), strict=True)
        return pd.DataFrame({"title": title, "body": body, "desk": [text[0] for text in texts]})

    def given(self, rows):
        # The number keeps two rows from being copies, of which an edit could mean either.
        X, labels = self.X([f"{POOL.texts[row]} n{row}" for row in rows]), list(rows.values())
        return X, [[label] for label in labels] if self.kind == "several labels" else labels

    def fit(self, rows):
        fields = ["desk"] if self.kind == "columns" else None
        return TextClassifier(fields=fields, cv=3, audit=False).fit(*self.given(rows))

    @rule(size=SIZES)
    def learn(self, size):
        self.rows |= (new := self.draw(size))
        self.model.partial_fit(*self.given(new))
        self.is_renamed = False

    @precondition(lambda self: len(self.rows) > 200)
    @rule(size=SIZES, seed=SEEDS)
    def forget(self, size, seed):
        self.model.forget(*self.given({row: self.rows.pop(row) for row in self.some(size, seed)}))
        self.is_renamed = False

    @rule(size=st.sampled_from([1, 10]), seed=SEEDS)
    def relabel(self, size, seed):
        label = self.rows[self.some(1, seed + 1)[0]]
        moved = dict.fromkeys(self.some(size, seed), label)
        self.is_renamed &= moved.items() <= self.rows.items()
        self.rows |= moved
        self.model.relabel(*self.given(moved))

    @rule(seed=SEEDS, new=st.sampled_from(["art", "news", "zoo", "sport"]))
    def rename(self, seed, new):
        old = self.rows[self.some(1, seed)[0]]
        if len({new if label == old else label for label in self.names.values()}) > 1:
            self.is_renamed = new == old or new not in self.model.classes_
            self.model.rename({old: new})
            self.rows = {row: new if label == old else label for row, label in self.rows.items()}
            self.names = {key: new if label == old else label for key, label in self.names.items()}

    @precondition(lambda self: self.kind != "several labels")
    @rule(size=st.sampled_from([1, 3]))
    def new_class(self, size):
        self.rows |= (new := dict.fromkeys(self.draw(size), f"class {self.drawn}"))
        self.model.partial_fit(*self.given(new))
        self.is_renamed = False

    @rule()
    def merge(self):
        self.rows |= (theirs := self.draw(80))
        self.model.merge(self.fit(theirs))
        self.is_renamed = False

    @rule()
    def save_and_load(self):
        self.model.save(self.path)
        self.model = load(self.path)

    @invariant()
    def it_is_the_model_of_its_rows_file(self):
        self.model.save(self.path)
        saved = pd.read_parquet(rows_file := f"{self.path}.rows.parquet")
        X, y = self.given(self.rows)
        assert [np.array(label).tolist() for label in saved["label"]] == y
        if self.kind == "columns":
            assert saved[list(X)].to_dict("list") == X.to_dict("list")
        else:
            assert saved["text"].tolist() == X

        flags = {
            "columns": "--text title --text body --field desk",
            "several labels": "--label-separator ;",
        }.get(self.kind, "")
        command = f"train {rows_file} --folds 3 --json -o {self.path}2 {flags}"
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "argv", ["guileless", *command.split()]) or main()
        assert not ended.value.code
        test, fresh = self.X(TEST.texts), load(f"{self.path}2")
        ours, theirs = (each.predict_proba(test) for each in (self.model, fresh))
        ours = ours[:, np.isin(self.model.classes_, fresh.classes_)]
        # Folds are dealt class by class, so under other names a new training has other folds.
        if not self.model.report_.to_dict()["changed_since_tuning"] and not self.is_renamed:
            assert ours == pytest.approx(theirs, abs=1e-6)
        truth = [self.names[label] for label in TEST.labels]
        right = [np.mean(fresh.classes_[p.argmax(1)] == truth) for p in (ours, theirs)]
        assert right[0] == pytest.approx(right[1], abs=0.05)


TestEdits = pytest.mark.slow(Edits.TestCase)
TestEdits.settings = settings(max_examples=8, stateful_step_count=7)
