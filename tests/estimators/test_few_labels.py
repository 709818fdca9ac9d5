"""`descriptions` and `unlabelled`, judged on rows that the model never saw."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from corpora import HELP_DESK, KINDS, NEW_OF_EACH_KIND, WORDS_OF_KIND, help_desk, topics
from sklearn.base import clone
from sklearn.preprocessing import MultiLabelBinarizer

from guileless import Predictor, TextClassifier, evaluate, load, survey
from guileless.errors import InputError, Notice

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
NAMES, POOL, TEST = list(HELP_DESK), help_desk(500), help_desk(300, 1)
FEW = help_desk(30, 2)


def from_nothing(**params):
    return TextClassifier(descriptions=NAMES, **params).fit([], [], unlabelled=POOL.texts)


def from_few(corpus=FEW, **params):
    return TextClassifier(descriptions=NAMES, **params).fit(*corpus, unlabelled=POOL.texts)


def reopened(model, folder):
    model.save(folder / "m")
    return load(folder / "m")


def test_names_help_and_the_pool_teaches_the_words_that_go_with_them():
    names_alone = TextClassifier(descriptions=NAMES).fit([], []).score(*TEST)
    assert 0.4 < names_alone < 0.75
    assert from_nothing().score(*TEST) > 0.9


def test_a_description_stands_in_for_a_name_that_is_a_number():
    numbered = dict(enumerate(HELP_DESK.values()))
    model = TextClassifier(descriptions=numbered).fit([], [])
    assert model.score(TEST.texts, [NAMES.index(label) for label in TEST.labels]) > 0.95
    with pytest.raises(InputError, match="a name that is a number has no words"):
        TextClassifier(descriptions=[0, 1, 2]).fit([], [], unlabelled=POOL.texts)
    with pytest.warns(Notice, match="Nothing says what 2 means"):
        TextClassifier(descriptions={**numbered, 2: ""}).fit([], [])


@pytest.mark.parametrize("labels", [3, 9, 10, 30])
def test_a_few_labels_do_better_with_them_than_without(labels):
    few = help_desk(labels, 4)
    assert from_few(few).score(*TEST) > max(0.85, TextClassifier().fit(*few).score(*TEST))


@pytest.mark.parametrize("labels", [40, 400])
def test_codes_for_names_and_a_pool_of_other_things_do_no_harm(labels):
    gains = []
    for seed in range(3):
        train, test = (topics(size, seed + size, signal=0.5) for size in (labels, 600))
        hinted = TextClassifier(descriptions=["weather", "sport", "food"])
        hinted.fit(*train, unlabelled=POOL.texts)
        gains.append(hinted.score(*test) - TextClassifier().fit(*train).score(*test))
    assert np.mean(gains) > -0.03


def test_a_described_class_without_rows_is_predicted_and_called_unmeasured():
    without = FEW.take([i for i, label in enumerate(FEW.labels) if label != "billing"])
    model = from_few(without)
    report = model.report_.to_dict()
    assert model.score(*TEST) > 0.85
    assert report["data"] | {"classes": 0} == {
        "rows": len(without.texts),
        "tuned_rows": len(without.texts),
        "unlabelled_rows": 500,
        "classes": 0,
    }
    assert report["data"]["classes"]["billing"] == 0
    (finding,) = (each for each in report["findings"] if each["code"] == "unmeasured-class")
    assert finding["evidence"]["labels"] == ["billing"]
    assert report["forecast"]["low"] <= 2 / 3  # It might never be right about that class.
    assert model.oof_proba_.shape == (len(without.texts), 3)


def test_with_no_labels_nothing_is_claimed(tmp_path):
    model = reopened(from_nothing(), tmp_path)
    assert "forecast" not in (report := model.report_.to_dict())
    assert report["unmeasured"]
    assert "Label 10 more rows" in " ".join(str(model.report_).split())
    model.report_.save(tmp_path / "report.html")
    assert "unmeasured" in (tmp_path / "report.html").read_text()
    with pytest.warns(Notice, match="confidences are unmeasured"):
        model.predict_proba(["a refund"])
    counted = survey(model, TEST.texts).to_dict()
    assert counted["shares"]["billing"]["low"] is None
    assert "Don't rely on these" in counted["notices"][0]
    for promise in ({"precision": 0.9}, {"positive": "billing", "max_false_positives": 0.1}):
        with pytest.raises(InputError, match="rests on held-out labels"):
            from_nothing(**promise)
    test = evaluate(model, *TEST).to_dict()["test"]
    assert test["score"] == pytest.approx(model.score(*TEST))
    assert test["baselines"]["class_share"] == pytest.approx(1 / 3, abs=0.01)


def test_with_few_the_interval_is_wide_and_says_how_many_more_to_label():
    def report_of(labels):
        return TextClassifier().fit(*topics(labels), unlabelled=topics(300, 1).texts).report_

    few = report_of(60).to_dict()
    assert few["forecast"]["high"] - few["forecast"]["low"] > 0.2
    assert f"Label about {few['labels_needed']} more rows" in str(report_of(60))
    enough = report_of(60 + few["labels_needed"]).to_dict()["forecast"]
    assert (enough["high"] - enough["low"]) / 2 == pytest.approx(0.05, abs=0.02)


def test_the_forecast_allows_for_classes_that_have_a_row_or_two():
    shares = {f"class{n}": 1 for n in range(40)}
    pool, test = (topics(1500, seed, shares=shares, signal=0.7) for seed in (0, 1))
    names = dict.fromkeys(shares, "")
    errors = []
    for seed in range(2, 6):
        train = topics(100, seed, shares=shares, signal=0.7)
        model = TextClassifier(descriptions=names).fit(*train, unlabelled=pool.texts)
        errors.append(model.report_.to_dict()["forecast"]["score"] - model.score(*test))
    assert abs(np.mean(errors)) < 0.05


@pytest.mark.parametrize("make", [from_nothing, from_few])
def test_it_is_saved_frozen_pickled_and_explained(make, tmp_path):
    model = make()
    model.freeze(tmp_path / "frozen")
    expected = model.predict_proba(TEST.texts)
    copies = reopened(model, tmp_path), pickle.loads(pickle.dumps(model))
    for each in (*copies, Predictor.load(tmp_path / "frozen")):
        assert each.predict_proba(TEST.texts) == pytest.approx(expected, abs=1e-4)
        why = each.explain("w3 courier w7")
        assert (why.prediction, why.words[0].word) == ("late_shipping", "courier")
        assert why.prior + sum(word.push for word in why.words) == pytest.approx(why.margin, 1e-4)
    assert clone(copies[0]).get_params()["descriptions"] == dict.fromkeys(NAMES, "")
    assert POOL.texts[0].encode() not in pickle.dumps(model) + (tmp_path / "m").read_bytes()


def test_learning_carries_on_from_no_labels_and_ends_as_training_afresh_would(tmp_path):
    model = from_nothing()
    for start, stop in [(0, 1), (1, 4), (4, 12), (12, 40)]:
        model = reopened(model, tmp_path).partial_fit(*POOL.take(range(start, stop)))
        afresh = from_few(POOL.take(range(stop)))
        assert model.predict_proba(TEST.texts) == pytest.approx(afresh.predict_proba(TEST.texts))
        assert model.report_.to_dict()["data"] == afresh.report_.to_dict()["data"]
    assert "forecast" in model.report_.to_dict()


def test_a_forgotten_text_leaves_no_copy_in_the_pool_and_its_class_stays(tmp_path):
    secret = "invoice for zebedee"
    model = TextClassifier(descriptions=NAMES).fit([], [], unlabelled=[*POOL.texts, secret])
    model.partial_fit([secret], ["billing"]).forget([secret], ["billing"]).save(tmp_path / "m")
    assert secret not in pq.read_table(tmp_path / "m.rows.parquet")["text"].to_pylist()
    assert b"zebedee" not in (tmp_path / "m").read_bytes()
    assert model.classes_.tolist() == sorted(NAMES)
    assert model.score(*TEST) > 0.9


@pytest.mark.parametrize("labels", [0, 30])
def test_without_its_rows_it_still_learns_and_forgets(labels):
    model = from_few(FEW.take(range(labels)), keep_rows=False)
    odd = ["parcel w1 courier w2 w3 zebedee"] * 40
    before = model.predict_proba(odd[:1])[0, 1]
    assert model.partial_fit(odd, ["billing"] * 40).predict(odd[:1]) == ["billing"]
    model.forget(odd, ["billing"] * 40)
    assert model.score(*TEST) > 0.8
    if not labels:  # An SVM keeps a trace, but the prototypes take the rows out again.
        assert model.predict_proba(odd[:1])[0, 1] == pytest.approx(before, abs=0.05)
    assert b"zebedee" not in pickle.dumps(model)


def test_renaming_joining_and_merging_keep_the_evidence(tmp_path):
    model = from_nothing().rename({"billing": "7"})
    assert model.descriptions["7"] == "billing"
    renamed = ["7" if label == "billing" else label for label in TEST.labels]
    assert model.score(TEST.texts, renamed) > 0.9
    assert reopened(model, tmp_path).retrain().score(TEST.texts, renamed) > 0.9
    joined = from_few().rename({"billing": "LoginProblem"})
    assert joined.predict(["an invoice", "my password", "the parcel"]).tolist() == [
        *["LoginProblem"] * 2,
        "late_shipping",
    ]
    merged = TextClassifier().fit(*FEW).merge(from_nothing())
    assert merged.predict_proba(TEST.texts) == pytest.approx(from_few().predict_proba(TEST.texts))


@pytest.mark.parametrize("labels", [1, 15, 100])
def test_several_labels(labels, tmp_path):
    pool, test = help_desk(500, several=True), help_desk(300, 1, several=True)
    few = help_desk(labels, 2, several=True)
    model = TextClassifier(descriptions=NAMES).fit(*few, unlabelled=pool.texts)
    assert model.score(*test) > 0.8
    if labels > 1:
        assert model.score(*test) > TextClassifier().fit(*few).score(*test) - 0.02
    assert reopened(model, tmp_path).predict(test.texts) == model.predict(test.texts)


def test_a_described_label_gets_a_column_to_the_right_of_a_table_of_flags():
    few = help_desk(60, 2, several=True)
    flags = MultiLabelBinarizer(classes=NAMES).fit_transform(few.labels)
    y = pd.DataFrame(flags, columns=NAMES)[["late_shipping", "billing"]]
    model = TextClassifier(descriptions=NAMES).fit(few.texts, y, unlabelled=POOL.texts)
    assert model.predict(["a parcel"]).columns.tolist() == ["late_shipping", "billing", NAMES[1]]


def test_tables_groups_times_and_weights(tmp_path):
    def table(texts):
        title, body = zip(*(text.split(" ", 1) for text in texts), strict=True)
        return {"title": title, "body": body, "desk": ["a"] * len(texts)}

    few, params = help_desk(60, 2), {"descriptions": NAMES, "fields": ["desk"]}
    beside = {"groups": np.arange(60) % 9, "times": np.arange(60), "sample_weight": [5, 9] * 30}
    pool = table(POOL.texts)
    for model in (
        TextClassifier(**params).fit(table(few.texts), few.labels, unlabelled=pool, **beside),
        TextClassifier(**params).fit([], [], unlabelled=pool),
    ):
        model = reopened(model, tmp_path).partial_fit(table(FEW.texts), FEW.labels)
        assert model.score(table(TEST.texts), TEST.labels) > 0.9
        assert model.report_.to_dict()["data"]["unlabelled_rows"] == 500


def test_one_row_a_class_is_no_slip_when_the_classes_are_named():
    names = [f"class{n}" for n in range(30)]
    texts = [f"about thing{n}" for n in range(30)]
    assert TextClassifier(descriptions=names).fit(texts, names).predict(texts).tolist() == names
    with pytest.raises(InputError, match="name the classes with descriptions"):
        TextClassifier().fit(texts, names)


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="name the classes"):
        TextClassifier().fit([], [], unlabelled=POOL.texts)
    with pytest.raises(InputError, match="at least two classes"):
        TextClassifier(descriptions=["billing"]).fit([], [])
    with pytest.raises(InputError, match="mix int and str"):
        TextClassifier(descriptions=[1, 2]).fit(*FEW)
    with pytest.raises(InputError, match="single string"):
        TextClassifier().fit(*FEW, unlabelled="a text")


def test_picking_starts_from_no_labels():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(set(from_nothing().pick(POOL.texts, 10).tolist())) == 10


@pytest.mark.parametrize("rows", [[0, 20, 40], [0, 1, 20, 21, 40, 41]])
def test_an_encoder_is_kept_at_a_row_or_two_a_class(rows, minilm):
    few = KINDS.take(rows)
    assert TextClassifier(encoder=minilm).fit(*few).score(*KINDS) > 0.7
    assert TextClassifier().fit(*few).score(*KINDS) < 0.5


def test_an_encoder_knows_what_the_names_mean(minilm, tmp_path):
    model = TextClassifier(descriptions=list(WORDS_OF_KIND), encoder=minilm)
    model = reopened(model.fit([], [], unlabelled=KINDS.texts), tmp_path)
    assert model.predict(NEW_OF_EACH_KIND).tolist() == list(WORDS_OF_KIND)
    model.partial_fit(*KINDS.take(range(0, 60, 4))).freeze(tmp_path / "frozen")
    frozen = Predictor.load(tmp_path / "frozen")
    assert frozen.predict(NEW_OF_EACH_KIND).tolist() == list(WORDS_OF_KIND)
    assert "earns" in str(model.report_)
