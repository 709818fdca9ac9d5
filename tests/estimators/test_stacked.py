"""`TextClassifier` keeps every promise that Naive Bayes alone makes."""

import copy
import pickle

import numpy as np
import pytest
from corpora import inflected, tickets, topics
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score
from sklearn.utils import get_tags

from guileless import TextClassifier, TextNBCV, evaluate, load
from guileless.errors import InputError, Notice

TRAIN, MORE, TEST = inflected(600), inflected(150, seed=2), inflected(500, seed=1)


@pytest.fixture(scope="module")
def trained():
    return TextClassifier().fit(*TRAIN)


@pytest.fixture
def model(trained):
    return copy.copy(trained)


@pytest.fixture(scope="module")
def naive_bayes():
    return TextNBCV().fit(*TRAIN)


def members(model):
    return {each["name"]: each for each in model.report_.to_dict()["members"]}


def test_it_beats_naive_bayes_where_spelling_tells_and_says_so(model, naive_bayes):
    assert model.score(*TEST) > naive_bayes.score(*TEST) + 0.05
    listed = members(model)
    assert list(listed) == ["Naive Bayes", "word SVM", "character SVM", "NBSVM"]
    assert listed["character SVM"]["score"] > listed["Naive Bayes"]["score"]
    assert sum(each["weight"] for each in listed.values()) == pytest.approx(1)
    forecast = model.report_.to_dict()["forecast"]
    assert forecast["low"] < model.score(*TEST) < forecast["high"]


def test_its_search_is_that_of_naive_bayes_alone(model, naive_bayes):
    assert model.best_params_ == naive_bayes.best_params_
    assert model.best_score_ == naive_bayes.best_score_
    assert model.best_estimator_.predict_proba(TEST.texts) == pytest.approx(
        naive_bayes.best_estimator_.predict_proba(TEST.texts)
    )


def test_a_member_that_earns_nothing_is_not_in_the_model(model):
    kept = {name for name, each in members(model).items() if each["kept"]} - {"Naive Bayes"}
    assert {name for family in model._model.others for name in family.names} == kept
    assert 0 < len(kept) < 3


def test_held_out_probabilities_are_those_of_a_model_that_lacks_the_rows():
    """But for the stack's own weights, which a refit chooses afresh."""
    rows = np.arange(600)
    folds = [(rows[rows % 5 != fold], rows[rows % 5 == fold]) for fold in range(5)]
    held = TextClassifier(cv=folds).fit(*TRAIN).oof_proba_[folds[0][1]]
    refit = TextClassifier().fit(*TRAIN.take(folds[0][0]))
    assert np.abs(refit.predict_proba(TRAIN.take(folds[0][1]).texts) - held).mean() < 0.05


def test_probabilities_mean_what_they_say(model):
    assert evaluate(model, *inflected(3000, seed=3)).to_dict()["test"]["calibration_error"] < 0.05


def test_an_explanation_adds_up(model):
    for text in [*TEST.texts[:20], "", "never seen"]:
        why, scores = model.explain(text), np.sort(model.decision_function([text])[0])
        assert why.prediction == model.predict([text])[0]
        assert why.margin == pytest.approx(scores[-1] - scores[-2], abs=1e-5)
        assert why.prior + sum(each.push for each in why.words) == pytest.approx(why.margin)


def test_threads_change_nothing():
    corpus = inflected(4000)
    one, three = (TextClassifier(n_jobs=n, audit=False).fit(*corpus) for n in (1, 3))
    assert np.array_equal(one.predict_proba(TEST.texts), three.predict_proba(TEST.texts))


def test_it_saves_pickles_and_clones(model, tmp_path):
    model.save(tmp_path / "stack.model")
    loaded = load(tmp_path / "stack.model")
    assert type(loaded) is TextClassifier
    assert isinstance(loaded, TextNBCV)
    assert loaded.get_params() == model.get_params() == clone(model).get_params()
    assert loaded.report_.to_dict() == model.report_.to_dict()
    for again in (loaded, pickle.loads(pickle.dumps(model))):
        assert again.predict_proba(TEST.texts) == pytest.approx(
            model.predict_proba(TEST.texts), abs=1e-6
        )
    assert cross_val_score(TextClassifier(audit=False), *MORE, cv=2).min() > 0.4


def test_a_correction_sticks(model):
    wrong = [i for i, label in enumerate(model.predict(TEST.texts)) if label != TEST.labels[i]]
    for i in wrong[:10]:
        corrected = copy.copy(model).partial_fit(*TEST.take([i]))
        assert corrected.predict([TEST.texts[i]])[0] == TEST.labels[i]


@pytest.mark.slow
def test_on_random_labels_the_forecast_is_chance():
    forecasts = [
        TextClassifier(scoring="accuracy")
        .fit(inflected(200, seed).texts, np.random.default_rng(seed).permutation(200) % 2)
        .report_.to_dict()["forecast"]["score"]
        for seed in range(16)
    ]
    assert np.mean(forecasts) == pytest.approx(0.5, abs=0.025)


def test_columns_count_apart_and_fields_count_too(tmp_path):
    (table, labels), (test, truth) = tickets(800, 0), tickets(1000, 1)
    model = TextClassifier(fields=["tier", "amount"]).fit(table, labels)
    model.save(tmp_path / "tickets.model")
    loaded = load(tmp_path / "tickets.model")
    assert loaded.fields == ["tier", "amount"]
    assert loaded.score(test[test.columns[::-1]], truth) == model.score(test, truth) > 0.87
    assert {each.column for each in model.explain(test.iloc[:1]).words} >= {"title", "amount"}

    with pytest.warns(Notice, match="bare texts"):
        assert len(model.predict(["crash n1"])) == 1
    with pytest.raises(InputError, match="lack 'title'"):
        model.partial_fit(["crash n1"], [0])
    with pytest.raises(InputError, match="no column 'amount'"):
        model.predict(test.drop(columns="amount"))
    before = model.predict_proba(test)
    model.partial_fit(test[:50], truth[:50]).forget(test[:50], truth[:50])
    assert model.predict_proba(test) == pytest.approx(before, abs=1e-6)


def test_score_counts_a_withheld_answer_as_a_miss():
    train, (texts, labels) = topics(600), topics(300, seed=1)
    model = TextClassifier(precision=0.85, audit=False).fit(*train)
    answers = [answer or "withheld" for answer in model.predict(texts)]
    assert 30 < answers.count("withheld") < 270
    expected = f1_score(labels, answers, labels=model.classes_, average="macro")
    assert model.score(texts, labels) == pytest.approx(expected)
    model.set_params(scoring="accuracy")
    assert model.score(texts, labels) == pytest.approx(np.mean(np.array(answers) == labels))
    assert (cross_val_score(model, *topics(600, signal=0.6), cv=2) > 0.5).all()


def test_tags_and_feature_names():
    texts, labels = topics()
    model = TextClassifier(fields=["desk"], audit=False)
    assert get_tags(model).classifier_tags.multi_label
    assert not hasattr(model, "feature_names_in_")
    model.fit({"body": texts, "desk": labels}, labels)
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (["body", "desk"], 2)
    assert not hasattr(model.set_params(fields=None).fit(texts, labels), "feature_names_in_")
