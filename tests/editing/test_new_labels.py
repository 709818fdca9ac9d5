"""With several labels a row, a label can arrive after rows that were never asked about it."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from corpora import TAGS, Corpus, tagged
from sklearn.metrics import f1_score

from guileless import TextClassifier, load
from guileless.errors import InputError, Notice

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
NEW = next(iter(TAGS))
EARLY, LATE, TEST = tagged(800, 0), tagged(200, 1), tagged(600, 2)


def without(label, corpus):
    return Corpus(corpus.texts, [[each for each in row if each != label] for row in corpus.labels])


def f1_of(label, model):
    given = [label in row for row in model.predict(TEST.texts)]
    return f1_score([NEW in row for row in TEST.labels], given)


def figures_of(label, model):
    per_class = model.report_.to_dict()["out_of_fold"]["per_class"]
    return next(each for each in per_class if each["label"] == label)


@pytest.fixture(scope="module")
def trained():
    return TextClassifier(cv=3).fit(*without(NEW, EARLY))


@pytest.fixture
def model(trained):
    return copy.deepcopy(trained)


def test_a_new_label_is_learned_and_scored_on_the_rows_that_were_asked(model):
    with pytest.warns(Notice, match=f"New labels: {NEW!r}.*never asked"):
        model.partial_fit(*LATE)
    alone = TextClassifier(cv=3).fit(*LATE)
    as_no = TextClassifier(cv=3).fit(*without(NEW, EARLY).plus(LATE))
    assert f1_of(NEW, model) > max(f1_of(NEW, alone) - 0.03, f1_of(NEW, as_no) + 0.1)
    assert figures_of(NEW, model)["predicted"] < len(LATE.texts)
    # A fold learns it from two thirds of few rows, so the held-out figure errs on the low side.
    assert -0.15 < figures_of(NEW, model)["f1"] - f1_of(NEW, model) < 0.03
    share = np.mean([NEW in row for row in TEST.labels])
    column = model.classes_.tolist().index(NEW)
    assert model.predict_proba(TEST.texts)[:, column].mean() == pytest.approx(share, abs=0.05)


def test_the_other_labels_lose_nothing(model, trained):
    others = without(NEW, TEST)
    after = [
        [each for each in row if each != NEW]
        for row in model.partial_fit(*LATE).predict(TEST.texts)
    ]
    right = [
        sum(map(list.__eq__, given, others.labels))
        for given in (after, trained.predict(TEST.texts))
    ]
    assert right[0] >= right[1] - 0.02 * len(TEST.texts)


def test_a_label_taught_by_examples_alone_is_not_given_to_everything(model):
    model.partial_fit(*LATE.take([i for i, row in enumerate(LATE.labels) if NEW in row]))
    with pytest.warns(Notice, match="Few rows say no"):
        given = np.array([NEW in row for row in model.predict(TEST.texts)])
    assert given.sum() > 10
    assert np.array([NEW in row for row in TEST.labels])[given].mean() > 0.8


def test_the_rows_file_remembers_what_was_not_asked(model, tmp_path):
    model.partial_fit(*LATE).save(tmp_path / "m")
    rows = pd.read_parquet(tmp_path / "m.rows.parquet")
    assert list(map(list, rows["not_asked"])) == [[NEW]] * 800 + [[]] * 200
    again = load(tmp_path / "m").retrain()
    assert again.predict_proba(TEST.texts) == pytest.approx(
        model.predict_proba(TEST.texts), abs=1e-5
    )


def test_relabelling_the_early_rows_answers_for_them(model):
    model.partial_fit(*LATE).relabel(*EARLY)
    afresh = TextClassifier(cv=3).fit(*EARLY.plus(LATE))
    assert model.predict_proba(TEST.texts) == pytest.approx(afresh.predict_proba(TEST.texts))


def test_the_early_rows_that_seem_to_have_it_are_doubted(model):
    doubted = [row for row in model.partial_fit(*LATE).doubts_ if row < len(EARLY.texts)]
    assert len(doubted) > 100
    assert np.mean([NEW in EARLY.labels[row] for row in doubted]) > 0.85


def test_a_merge_asks_each_row_only_about_its_own_models_labels(model):
    expected = copy.deepcopy(model).partial_fit(*LATE).predict_proba(TEST.texts)
    merged = model.merge(TextClassifier(cv=3).fit(*LATE))
    assert merged.predict_proba(TEST.texts) == pytest.approx(expected)


def test_joined_to_another_label_it_is_known_wherever_that_one_says_yes(model, tmp_path):
    other = list(TAGS)[1]
    model.partial_fit(*LATE).rename({NEW: other}).save(tmp_path / "m")
    unasked = pd.read_parquet(tmp_path / "m.rows.parquet")["not_asked"][:800]
    assert list(map(len, unasked)) == [other not in row for row in EARLY.labels]


def test_a_label_that_loses_its_last_row_keeps_the_rows_that_said_no(tmp_path):
    rare = Corpus(["an odd one"], [["odd"]])
    whole = TextClassifier(cv=3).fit(*LATE.plus(rare))
    whole.forget(*rare).save(tmp_path / "m")
    assert "not_asked" not in pd.read_parquet(tmp_path / "m.rows.parquet")


def test_without_its_rows_a_model_refuses_and_is_unchanged(model):
    parted = pickle.loads(pickle.dumps(model))
    with pytest.raises(InputError, match=f"needs its rows to take the new label {NEW!r}"):
        parted.partial_fit(*LATE)
    assert parted.predict(TEST.texts) == model.predict(TEST.texts)
