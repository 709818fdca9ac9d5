import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from corpora import tagged
from scipy import sparse
from sklearn import metrics
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

import guileless
from guileless import Predictor, TextClassifier, TextNB, TextNBCV
from guileless.errors import InputError, Notice
from guileless.storage import save_model

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")

TRAIN, TEST = tagged(200), tagged(300, 1)
BINARIZER = MultiLabelBinarizer().fit(TRAIN.labels)
NAMES, BACKWARDS = BINARIZER.classes_.tolist(), slice(None, None, -1)


def columns(matrix):
    return dict(zip(NAMES[BACKWARDS], matrix.T[BACKWARDS], strict=True))


MATRICES = {
    "dense": lambda matrix: matrix,
    "sparse matrix": sparse.csr_matrix,
    "sparse array": sparse.csr_array,
    "pandas": lambda matrix: pd.DataFrame(columns(matrix)),
    "polars": lambda matrix: pl.DataFrame(columns(matrix)),
    "pyarrow": lambda matrix: pa.table(columns(matrix)),
}


@pytest.fixture(scope="module")
def model():
    return TextClassifier().fit(*TRAIN)


@pytest.mark.parametrize("form", MATRICES)
def test_a_matrix_gives_the_same_model_which_answers_in_its_form(model, form, tmp_path):
    shaped = MATRICES[form]
    TextClassifier(audit=False).fit(TRAIN.texts, shaped(BINARIZER.transform(TRAIN.labels))).save(
        tmp_path / "m"
    )
    other = guileless.load(tmp_path / "m")
    found, expected = (
        other.predict(TEST.texts),
        shaped(BINARIZER.transform(model.predict(TEST.texts))),
    )
    assert type(found) is type(expected)
    assert np.array_equal(*(m.toarray() if sparse.issparse(m) else m for m in (found, expected)))
    order = BACKWARDS if form in ("pandas", "polars", "pyarrow") else slice(None)
    assert other.classes_.tolist() == (NAMES[order] if order is BACKWARDS else [0, 1, 2, 3])
    assert other.predict_proba(TEST.texts) == pytest.approx(
        model.predict_proba(TEST.texts)[:, order]
    )
    truth = shaped(BINARIZER.transform(TEST.labels))
    assert other.score(TEST.texts, truth) == pytest.approx(model.score(*TEST))


@pytest.mark.parametrize(
    "shaped",
    [
        pd.Series,
        pl.Series,
        pa.array,
        lambda rows: (set(row) for row in rows),
        lambda rows: pd.Series([np.array(row, object) for row in rows]),
        lambda rows: [{name: name in row for name in NAMES} for row in rows],
        lambda rows: BINARIZER.transform(rows).tolist(),
    ],
)
def test_any_container_of_labels_is_read_alike(model, shaped):
    assert model.score(TEST.texts, shaped(TEST.labels)) == model.score(*TEST)


def test_the_scores_are_scikit_learns_and_the_forecast_holds(model):
    labels = [[*row, "new"] if number < 3 else row for number, row in enumerate(TEST.labels)]
    binarizer = MultiLabelBinarizer(classes=[*NAMES, "new"]).fit([])
    truth, given = map(binarizer.transform, (labels, model.predict(TEST.texts)))
    test = guileless.evaluate(model, TEST.texts, labels).to_dict()["test"]
    assert test["accuracy"] == pytest.approx(metrics.accuracy_score(truth, given))
    for average in ("macro", "micro"):
        assert test[f"f1_{average}"] == pytest.approx(
            metrics.f1_score(truth, given, average=average)
        )
    table = [
        [each[key] for each in test["per_class"]] for key in ("precision", "recall", "f1", "rows")
    ]
    plain = metrics.precision_recall_fscore_support(truth, given, zero_division=0)
    assert np.array(table) == pytest.approx(np.array(plain))
    every = np.ones_like(truth) * [1, 1, 1, 1, 0]
    assert test["baselines"]["every_label"] == pytest.approx(
        metrics.f1_score(truth, every, average="macro")
    )
    weights = np.arange(300) % 3
    weighted = metrics.f1_score(truth, given, average="macro", sample_weight=weights)
    assert model.score(TEST.texts, labels, weights) == pytest.approx(weighted)
    forecast = model.report_.to_dict()["forecast"]
    assert forecast["low"] < model.score(*tagged(3000, 2)) < forecast["high"]


def test_thresholds_decide_and_explanations_add_up(model):
    thresholds = [each["threshold"] for each in model.report_.tables()["per_class"]]
    given, scores = (
        BINARIZER.transform(model.predict(TEST.texts)),
        model.decision_function(TEST.texts),
    )
    assert np.array_equal(given, model.predict_proba(TEST.texts) > thresholds)
    assert np.array_equal(given, scores > 0)
    for text, row in zip(TEST.texts[:20], scores, strict=False):
        first = model.explain(text)
        assert 1 + len(first.others) == max(1, (row > 0).sum())
        for each in [first, *first.others]:
            total = each.prior + sum(word.push for word in each.words)
            assert total == pytest.approx(row[NAMES.index(each.prediction)], abs=1e-4)


def test_every_copy_of_the_model_answers_alike(model, tmp_path):
    model.save(tmp_path / "whole")
    model.freeze(tmp_path / "frozen")
    copies = [Predictor.load(tmp_path / name) for name in ("whole", "frozen")]
    for copy in [*copies, pickle.loads(pickle.dumps(model))]:
        assert copy.predict(TEST.texts) == model.predict(TEST.texts)
        assert copy.predict([]) == []
    model.freeze(tmp_path / "small", (tmp_path / "frozen").stat().st_size / 3e6)
    small = Predictor.load(tmp_path / "small").predict(TEST.texts)
    assert np.mean([a == b for a, b in zip(small, model.predict(TEST.texts), strict=True)]) > 0.85


def test_learning_sticks_and_a_label_with_no_rows_left_is_never_given(model, tmp_path):
    model = pickle.loads(pickle.dumps(model))
    texts = ["zebra crossing", "zebra stripes", "a zebra"]
    assert model.predict(texts) == [[]] * 3
    assert (
        model.partial_fit(texts, [["docs", "windows"]] * 3).predict(texts)
        == [["docs", "windows"]] * 3
    )
    model.forget(texts, [["windows", "docs"]] * 3)
    model.forget(*TRAIN.take([i for i, row in enumerate(TRAIN.labels) if "windows" in row]))
    model.save(tmp_path / "m")
    assert not guileless.load(tmp_path / "m").predict_proba(TEST.texts)[:, 3].any()


def test_labels_that_are_noise_show_no_skill():
    report = TextClassifier().fit(TRAIN.texts, tagged(200, 5).labels).report_.to_dict()
    assert "no-skill" in {finding["code"] for finding in report["findings"]}


@pytest.mark.parametrize("seed", range(8))
def test_tiny_and_lopsided_data_train_save_and_report(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(3, 14))
    texts, y = tagged(rows, seed).texts, rng.random((rows, 4)) < [0, 0.2, 0.5, 1]
    texts[0] = ""
    extra = [
        {},
        {"times": range(rows)},
        {"groups": np.arange(rows) % 2},
        {"sample_weight": np.arange(rows) / 2},
    ]
    TextClassifier().fit(texts, y, **extra[seed % 4]).save(tmp_path / "m")
    model = guileless.load(tmp_path / "m")
    assert model.predict(texts)[:, [0, 3]].tolist() == [[0, 1]] * rows
    forecast = model.report_.to_dict()["forecast"]
    assert 0 <= forecast["low"] <= forecast["score"] <= forecast["high"] <= 1
    assert "Forecast" in repr(guileless.evaluate(model, texts, y))


def test_joined_labels_get_a_notice():
    joined = [";".join(row) or "none" for row in TRAIN.labels]
    with pytest.warns(Notice, match=r"look like several.*split\(';'\)"):
        TextClassifier(audit=False).fit(TRAIN.texts, joined)


def test_an_encoder_and_a_table_of_texts_join_the_stack():
    class Telling:
        """Knows what the words don't: the tags of each row, by its number."""

        def encode(self, texts):
            rows = [int(text.split()[0]) for text in texts]
            noise = np.random.default_rng(0).normal(0, 0.1, (len(y), 4))
            return np.column_stack([y + noise, np.ones(len(y))])[rows]

    y = BINARIZER.transform(TRAIN.labels)
    table = pd.DataFrame({"title": list(map(str, range(200))), "body": TEST.texts[:200]})
    model = TextClassifier(encoder=Telling()).fit(table[:150], y[:150])
    assert model.partial_fit(table[150:160], y[150:160]).score(table[160:], y[160:]) > 0.9
    assert model.forget(table[150:160], y[150:160]).report_.to_dict()["data"]["rows"] == 150


@pytest.mark.parametrize("form", ["lists", "dense"])
def test_a_precision_is_that_of_the_labels_given(form, tmp_path):
    train, test = tagged(1500, signal=0.45), tagged(3000, 1, signal=0.45)
    y = train.labels if form == "lists" else BINARIZER.transform(train.labels)
    truth, found = BINARIZER.transform(test.labels), {}
    for target in (None, 0.95):
        model = TextClassifier(precision=target).fit(train.texts, y)
        given = model.predict(test.texts)
        found[target] = BINARIZER.transform([g or [] for g in given]) if form == "lists" else given
    precision = {t: metrics.precision_score(truth, m, average="micro") for t, m in found.items()}
    assert precision[None] < 0.95 <= precision[0.95]
    assert (found[0.95] <= found[None]).all()

    figures = guileless.evaluate(model, test.texts, test.labels if form == "lists" else truth)
    routed = figures.to_dict()["routing"]["test"]
    assert routed["precision"] == pytest.approx(precision[0.95])
    assert routed["answered"] == pytest.approx(found[0.95].sum() / found[None].sum())
    assert routed["answered"] > 0.3
    assert "of the labels that it would otherwise give" in " ".join(str(figures).split())
    model.freeze(tmp_path / "frozen")
    frozen = Predictor.load(tmp_path / "frozen").predict(test.texts)
    assert [len(row or []) for row in frozen] == found[0.95].sum(1).tolist()
    lost_all = found[None].any(1) & ~found[0.95].any(1)
    assert [row is None for row in frozen] == lost_all.tolist()


def test_doubts_lead_with_labels_that_were_dropped_or_added():
    texts, labels = tagged(600, signal=1)
    spoiled = range(0, 600, 30)
    for row in spoiled:
        labels[row] = sorted({*labels[row]} ^ {"docs"})
    doubts = TextClassifier().fit(texts, labels).doubts_
    assert len({*doubts[:20]} & {*spoiled}) >= 17


def test_a_label_that_is_rightly_predicted_is_not_doubted():
    texts, labels = tagged(1000, signal=0.3)
    model = TextClassifier().fit(texts, labels)
    thresholds = [each["threshold"] for each in model.report_.to_dict()["out_of_fold"]["per_class"]]
    truth, p = BINARIZER.transform(labels), model.oof_proba_
    is_right = ((p > thresholds) == truth).all(1)
    assert (is_right & ((p > 0.5) != truth).any(1)).any()
    assert not is_right[model.doubts_].any()


def test_strange_texts_are_unfamiliar_and_usual_ones_are_not(model):
    strange = [f"w1 quux{n} blorp{n} zim{n} vap{n} tor{n} w2" for n in range(50)]
    assert (model.familiarity(strange) < 0.05).mean() > 0.9
    assert (model.familiarity(TEST.texts) < 0.05).mean() < 0.12


@pytest.mark.parametrize(
    ("y", "reason"), [([[], []], "No test row has a label"), ([["x"], ["y"]], "None of the test")]
)
def test_rows_that_give_no_score_are_refused(model, y, reason):
    with pytest.raises(InputError, match=reason):
        model.score(TEST.texts[:2], y)


def test_scikit_learn_can_cross_validate_it():
    y = BINARIZER.transform(TRAIN.labels)
    scores = cross_val_score(TextClassifier(audit=False), TRAIN.texts, y, cv=2, scoring="f1_micro")
    assert scores.min() > 0.7


@pytest.mark.parametrize(
    ("estimator", "y", "reason"),
    [
        (TextNB(), [["a"], ["a", "b"], []], "fit a TextClassifier"),
        (TextNBCV(), np.eye(3), "fit a TextClassifier"),
        (TextNBCV(), sparse.csr_array(np.eye(3)), "fit a TextClassifier"),
        (TextClassifier(), [["a"], "b", []], "Put it in a list"),
        (TextClassifier(), [["a"], None, ["b"]], r"Give \[\] for a row"),
        (TextClassifier(), [["a"], [None], ["b"]], "index 1 hold a gap"),
        (TextClassifier(), [["a"], [1], []], "mix int and str"),
        (TextClassifier(), [["a"], ["b"]], "3 texts but 2 rows"),
        (TextClassifier(), [[], [], []], "No row has a label"),
        (TextClassifier(), 2 * np.eye(3), "index 0 has 2"),
        (TextClassifier(), pd.DataFrame({"a": [1, None, 0], "b": 1}), "index 1 has nan"),
        (TextClassifier(), np.array([["a", "b"]] * 3), "give a list for each row"),
        (TextClassifier(scoring="roc_auc"), np.eye(3), "one label a row"),
    ],
)
def test_bad_labels_are_refused_with_the_reason(estimator, y, reason):
    with pytest.raises(InputError, match=reason):
        estimator.fit(["one text", "another", "a third"], y)


def test_a_file_that_contradicts_its_head_is_refused(model, tmp_path):
    whole = model._model
    rows = whole.counts.class_rows.copy()
    rows[0] = rows[-1] + 1
    miscounted = replace(whole.counts, class_rows=rows)
    for damaged in (
        replace(whole, stack=replace(whole.stack, log_factors=None)),
        replace(whole, stack=replace(whole.stack, head="softmax")),
        replace(whole, text_stack=replace(whole.stack, head="softmax")),
        replace(whole, naive_bayes=replace(whole.naive_bayes, counts=miscounted)),
        whole.noting(label_form={"kind": "dense", "order": [0, 1, 2, 7]}),
    ):
        save_model(damaged, tmp_path / "m")
        with pytest.raises(InputError, match="damaged"):
            guileless.load(tmp_path / "m")
