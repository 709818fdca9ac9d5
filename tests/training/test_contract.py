"""What every trained model promises, under each head and from each backend."""

import copy
import json
import sys
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpora import Corpus, tagged, topics
from sklearn.metrics import f1_score

from guileless import Predictor, TextClassifier, TextNBCV, evaluate, load, survey
from guileless.cli import main
from guileless.schema import ReportData

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
CORPORA = {"softmax": topics, "sigmoid": lambda rows, seed: tagged(rows, seed, signal=0.7)}
ROWS = 3000


class Case(NamedTuple):
    model: TextNBCV
    fresh: TextNBCV  # unfitted, of the same kind, for one machine's memory
    train: Corpus
    test: Corpus


def as_table(corpus):
    return pa.table({"text": corpus.texts, "label": corpus.labels})


def in_memory(corpus, request):
    return TextClassifier().fit(*corpus), TextClassifier()


def large_file(corpus, request):
    folder = request.getfixturevalue("tmp_path_factory").mktemp("large")
    pq.write_table(as_table(corpus), folder / "rows.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("guileless.features.row_store.BATCH_ROWS", 700)
        patch.setattr("guileless.features.shuffling.BLOCK_ROWS", 1200)
        patch.setattr(
            sys, "argv", ["guileless", "train", "rows.parquet", "--tune-rows=1200", "-om"]
        )
        with pytest.raises(SystemExit, match="0"):
            main()
    model = load(folder / "m")
    assert model.report_.to_dict()["data"]["tuned_rows"] < ROWS / 2
    return model, TextClassifier()


def spark(corpus, request):
    session = request.getfixturevalue("spark")
    from guileless.spark import TextNBClassifier

    frame = session.createDataFrame(as_table(corpus)).repartition(2)
    return TextNBClassifier().fit(frame).to_local(), TextNBCV()


def spark_stack(corpus, request):
    session = request.getfixturevalue("spark")
    from guileless.spark import TextClassifier as OnSpark

    frame = session.createDataFrame(as_table(corpus)).repartition(2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("guileless.features.shuffling.BLOCK_ROWS", 1200)
        return OnSpark(tuneRows=1200).fit(frame).to_local(), TextClassifier()


BACKENDS = in_memory, large_file, spark_stack


@pytest.fixture(
    scope="module",
    params=[*((head, each) for head in CORPORA for each in BACKENDS), ("softmax", spark)],
    ids=lambda pair: f"{pair[0]}-{pair[1].__name__}",
)
def case(request):
    head, backend = request.param
    train, test = CORPORA[head](ROWS, 0), CORPORA[head](3000, 1)
    return Case(*backend(train, request), train, test)


def as_matrix(labels, classes):
    return np.array([[c in (r if isinstance(r, list) else [r]) for c in classes] for r in labels])


def macro_f1(model, corpus):
    sides = corpus.labels, model.predict(corpus.texts)
    return f1_score(*(as_matrix(side, model.classes_) for side in sides), average="macro")


def test_it_scores_as_one_trained_in_memory_and_as_it_forecast(case):
    score = macro_f1(case.model, case.test)
    assert score == pytest.approx(macro_f1(case.fresh.fit(*case.train), case.test), abs=0.015)
    forecast = case.model.report_.to_dict()["forecast"]
    assert forecast["low"] - 0.01 < score < forecast["high"] + 0.01


def test_every_front_gives_scikit_learns_score(case):
    expected = pytest.approx(macro_f1(case.model, case.test))
    assert case.model.score(*case.test) == expected
    assert evaluate(case.model, *case.test).to_dict()["test"]["score"] == expected


def test_its_probabilities_mean_what_they_say(case):
    p = case.model.predict_proba(case.test.texts).ravel()
    truth = as_matrix(case.test.labels, case.model.classes_).ravel()
    bins = np.minimum(10 * p, 9).astype(int)
    assert np.abs(np.bincount(bins, p - truth)).sum() / len(p) < 0.02


def test_its_report_is_json_of_the_documented_types_and_counts_every_row(case):
    report = evaluate(case.model, *case.test).to_dict()
    assert msgspec.json.decode(json.dumps(report, allow_nan=False), type=ReportData) == report
    class_rows = as_matrix(case.train.labels, case.model.classes_).sum(0)
    assert report["data"]["rows"] == ROWS
    assert report["data"]["classes"] == dict(zip(case.model.classes_, class_rows, strict=True))


def test_saved_and_frozen_it_predicts_the_same(case, tmp_path):
    case.model.save(tmp_path / "m")
    case.model.freeze(tmp_path / "frozen")
    expected = case.model.predict_proba(case.test.texts)
    for opened in (
        load(tmp_path / "m"),
        *map(Predictor.load, (tmp_path / "m", tmp_path / "frozen")),
    ):
        assert np.abs(opened.predict_proba(case.test.texts) - expected).max() < 1e-5


def test_an_explanation_adds_up(case):
    for text in case.test.texts[:10]:
        why = case.model.explain(text)
        assert sum(word.push for word in why.words) + why.prior == pytest.approx(
            why.margin, abs=1e-4
        )


def test_a_survey_finds_the_shares(case):
    found = survey(case.model, case.test.texts).to_dict()
    actual = as_matrix(case.test.labels, case.model.classes_).mean(0)
    assert [found["shares"][c]["share"] for c in case.model.classes_] == pytest.approx(
        actual, abs=0.025
    )
    assert found["findings"] == []


def test_strangers_are_unfamiliar(case):
    assert np.mean(case.model.familiarity(case.test.texts) < 0.05) < 0.1
    assert case.model.familiarity(["ett helt annat språk"])[0] < 0.05


def test_it_learns_and_forgets_without_harm(case):
    before, few = macro_f1(case.model, case.test), case.test.take(range(30))
    rest = case.test.take(range(30, 3000))
    model = copy.deepcopy(case.model).partial_fit(*few)
    assert macro_f1(model, rest) == pytest.approx(before, abs=0.01)
    assert macro_f1(model.forget(*few), case.test) == pytest.approx(before, abs=0.005)
