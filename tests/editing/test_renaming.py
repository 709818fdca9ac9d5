"""Renaming a class changes its name everywhere, and nothing else."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from checks import assert_same_model
from corpora import TINY, Corpus, inflected, tagged, tickets, topics
from sklearn.base import clone

from guileless import TextClassifier, TextNB, TextNBCV, evaluate, load, survey
from guileless.errors import InputError, Notice

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
TWO = topics(400, shares={"food": 3, "sport": 1})
TABLE, KINDS = tickets(300, 0)
CASES = {
    "stack": (TextClassifier(precision=0.8), inflected(400)),
    "limit": (TextClassifier(positive="food", max_false_positives=0.1), TWO),
    "fields": (
        TextClassifier(fields=["tier", "amount"]),
        (TABLE, np.array(["food", "sport"])[KINDS].tolist()),
    ),
    "prior": (TextNBCV({"prior": [{"food": 0.3, "sport": 0.7}], "alpha": [1, 0.1]}), TWO),
    "undersample": (TextNBCV({"balance": ["undersample"], "ngram_range": [(1, 2)]}), TWO),
    "fixed": (TextNB(prior={"food": 0.3, "sport": 0.7}, weighting="tf"), TWO),
}


@pytest.mark.parametrize("keeps_rows", [True, False])
@pytest.mark.parametrize(("model", "data"), CASES.values(), ids=list(CASES))
def test_only_the_name_changes(model, data, keeps_rows, tmp_path):
    (X, y), before = data, copy.copy(model).fit(*data)
    renamed = copy.copy(before) if keeps_rows else pickle.loads(pickle.dumps(before))
    renamed.rename({"food": "zoo"}).save(tmp_path / "m")
    assert (tmp_path / "m").read_bytes().count(b"food") == 1  # as a former name
    truth = [label.replace("food", "zoo") for label in y]
    for after in (renamed, load(tmp_path / "m")):
        assert after.classes_[-1] == "zoo"
        expected = np.roll(before.predict_proba(X), -1, 1)
        assert after.predict_proba(X) == pytest.approx(expected, abs=1e-6)
        assert after.predict(X).tolist() == [
            label and label.replace("food", "zoo") for label in before.predict(X).tolist()
        ]
        assert after.score(X, truth) == pytest.approx(before.score(X, y))
        old, new = (evaluate(*each).to_dict() for each in ((before, X, y), (after, X, truth)))
        assert (new.get("forecast"), new["changed_since_tuning"]) == (old.get("forecast"), False)
        assert new["test"]["overlap"] == pytest.approx(old["test"]["overlap"])
        assert "food" not in json.dumps(new)
        old, new = (survey(each, X).to_dict()["shares"] for each in (before, after))
        assert new["zoo"] == pytest.approx(old["food"], abs=1e-4)


@pytest.mark.parametrize("name", ["stack", "limit", "fields", "prior"])
def test_a_renamed_model_learns_as_it_would_have(name):
    model, (X, y) = CASES[name]
    before = pickle.loads(pickle.dumps(copy.copy(model).fit(X[20:], y[20:])))
    after = copy.copy(before).rename({"food": "zoo"})
    after.partial_fit(X[:20], [label.replace("food", "zoo") for label in y[:20]])
    expected = np.roll(before.partial_fit(X[:20], y[:20]).predict_proba(X), -1, 1)
    assert after.predict_proba(X) == pytest.approx(expected, abs=1e-4)


def test_the_positive_class_is_still_the_one_that_is_limited():
    model = TextClassifier(positive="food", max_false_positives=0.1).fit(*TWO)
    swapped = [{"food": "sport", "sport": "food"}[label] for label in TWO.labels]
    fresh = TextClassifier(positive="sport", max_false_positives=0.1).fit(TWO.texts, swapped)
    model.rename({"food": "sport", "sport": "food"}).retrain()
    assert model.get_params() == fresh.get_params()
    assert model.predict(TWO.texts).tolist() == fresh.predict(TWO.texts).tolist()


@pytest.mark.parametrize("keep_rows", [True, False])
def test_several_labels_keep_their_columns_and_their_rows(keep_rows, tmp_path):
    texts, labels = tagged(200)
    y = pd.DataFrame(
        {tag: [int(tag in row) for row in labels] for tag in ("windows", "bug", "docs")}
    )
    before = TextClassifier(keep_rows=keep_rows).fit(texts, y)
    copy.copy(before).rename({"bug": "zoo"}).save(tmp_path / "m")
    after, y = load(tmp_path / "m"), y.rename(columns={"bug": "zoo"})
    assert list(after.predict(texts)) == ["windows", "zoo", "docs"]
    assert after.predict_proba(texts) == pytest.approx(before.predict_proba(texts), abs=1e-6)
    assert evaluate(after, texts, y).to_dict()["test"]["overlap"]["other_label"] == 0
    after.forget(texts[:50], y[:50]).partial_fit(texts[:5], y[:5]).forget(texts[:5], y[:5])
    assert after.report_.to_dict()["data"]["rows"] == 150


@pytest.mark.parametrize("params", [{}, {"ngram_range": (1, 2), "weighting": "log-tfidf"}])
def test_naive_bayes_joins_classes_exactly(params):
    (texts, labels), weights = topics(), np.linspace(0.5, 2, 120)
    model = TextNB(**params).fit(texts, labels, weights).rename({"weather": "food"})
    joined = Corpus(texts, [label.replace("weather", "food") for label in labels])
    assert_same_model(model, TextNB(**params).fit(*joined, weights))
    model.forget(*joined.take(range(20)))
    assert_same_model(model, TextNB(**params).fit(*joined.take(range(20, 120)), weights[20:]))


def test_numbers_can_become_names():
    model = TextNB().fit(TINY.texts, [1, 1, 0]).rename({0: "sport", np.int64(1): "weather"})
    assert_same_model(model, TextNB().fit(*TINY))


@pytest.mark.parametrize(
    ("names", "message"),
    [({"food": "x"}, "no class 'food'"), ({"sport": 1}, "mix int and str"), ("a=b", "a mapping")],
)
def test_a_bad_rename_changes_nothing(names, message):
    model = TextNB().fit(*TINY)
    with pytest.raises(InputError, match=message):
        model.rename(names)
    assert_same_model(model, TextNB().fit(*TINY))


@pytest.mark.parametrize("where", ["estimator", "param_grid"])
def test_a_prior_inside_a_parameter_follows_its_class(where):
    train, prior = topics(), {"food": 0.2, "sport": 0.3, "weather": 0.5}
    given = {"estimator": TextNB(prior=prior), "param_grid": [{"prior": [prior]}]}[where]
    model = TextNBCV(**{where: given}).fit(*train).rename({"food": "meals"})
    again = clone(model).fit(train.texts, [each.replace("food", "meals") for each in train.labels])
    assert again.predict_proba(train.texts) == pytest.approx(model.predict_proba(train.texts))
    assert "meals" not in repr(given)


@pytest.mark.parametrize("model", [TextNB(), TextClassifier()], ids=["fixed", "stack"])
def test_rows_under_a_former_name_go_to_its_class(model):
    (texts, labels), later = topics(), topics(30, seed=1)
    model = clone(model).fit(texts, labels)
    score = model.score(*later)
    model.rename({"food": "meals"})
    with pytest.warns(Notice, match="'food' as 'meals'"):
        assert model.score(*later) == score
    model.partial_fit(*later, classes=sorted(set(labels))).relabel(*later).forget(*later)
    assert model.classes_.tolist() == ["meals", "sport", "weather"]
    model.rename({"food": "food"}).partial_fit(*later)
    assert model.classes_.tolist() == ["food", "meals", "sport", "weather"]


def test_numbers_that_became_names_can_still_be_announced():
    model = TextNB().fit(TINY.texts, [1, 1, 0]).rename({0: "sport", 1: "weather"})
    model.partial_fit(TINY.texts, [1, 1, 0], classes=[0, 1])
    assert_same_model(model, TextNB().fit(*TINY).partial_fit(*TINY))
