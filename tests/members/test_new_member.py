"""A new kind of member is one module and one line in `LEARNERS`. This file is that module."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from corpora import tagged, topics

from guileless import Predictor, TextClassifier, load
from guileless.errors import InputError
from guileless.features.label_sets import as_mask
from guileless.features.spaces import WordSpace
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.members.arrays import narrowed, vocabulary_to_arrays
from guileless.members.family import Learner, Member, Validated
from guileless.members.learners import LEARNERS
from guileless.members.terms import CellWeights, Term

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
NAME = "cheat"


@dataclass(frozen=True, eq=False)
class Cheat:
    """It is told that the word `cue3` means class 3, so it needs no fitting and must be kept."""

    kind: ClassVar[str] = NAME
    names = text_names = (NAME,)
    space: WordSpace
    classes: np.ndarray  # of cue0, cue1 and so on

    def member(self, name):
        vocabulary = self.space.vocabulary
        label = self.classes[[int(w[3:]) for w in vocabulary.names(np.arange(len(vocabulary)))]]
        cells = CellWeights(np.arange(len(label) + 1, dtype="i4"), label, np.ones(len(label)))
        return Member([Term(self.space, (1, 1), "binary", cells)], np.zeros(len(label)))

    def only(self, names):
        return self

    def relabelled(self, new_label, classes):
        return Cheat(self.space, new_label[self.classes])

    def learned(self, read, threads):
        return self

    def forgotten(self, read, remaining, threads):
        return self

    def refitted(self, parts, threads):
        return (self for _ in parts)


def validate(given, work):
    cues = [f"cue{number}" for number in range(len(given.rows.classes))]
    vocabulary = Tokenizer().learn(Texts(cues), 1, 1)[0]
    tested = np.concatenate([fold.test for fold in given.folds])
    scores = as_mask(given.rows.targets)[tested].astype(np.float32)
    family = Cheat(WordSpace(None, Tokenizer(), vocabulary), np.arange(len(cues), dtype="i4"))
    return Validated(family, {NAME: scores})


def to_arrays(family, prefix):
    arrays = vocabulary_to_arrays(family.space.vocabulary) | {"classes": family.classes}
    return {}, {prefix + name: narrowed(values) for name, values in arrays.items()}


def from_arrays(description, arrays, classes):
    space = WordSpace(None, Tokenizer(), arrays.vocabulary())
    return Cheat(space, arrays.whole("classes", classes, 0, classes - 1))


LEARNER = Learner(validate, to_arrays, from_arrays)


@pytest.mark.parametrize("corpus", [topics(signal=0.1), tagged(signal=0.1)])
def test_it_is_weighed_saved_frozen_and_explained(corpus, monkeypatch, tmp_path):
    monkeypatch.setitem(LEARNERS, NAME, __name__)
    model = TextClassifier().fit(*corpus)
    assert model.report_.to_dict()["members"][-1]["kept"]
    model.save(tmp_path / "m")
    model.freeze(tmp_path / "frozen")
    cues = [f"cue{number}" for number in range(len(model.classes_))]
    for opened in (model, load(tmp_path / "m"), Predictor.load(tmp_path / "frozen")):
        assert opened.predict_proba(cues).argmax(1).tolist() == list(range(len(cues)))
        assert opened.explain("cue1").words[0].word == "cue1"

    first = model.classes_[0]
    model.partial_fit(*corpus.take([0])).rename({first: "zzz"})
    assert model.explain("cue0").prediction == "zzz"

    monkeypatch.delitem(LEARNERS, NAME)
    with pytest.raises(InputError, match="unknown kind of member"):
        load(tmp_path / "m")
