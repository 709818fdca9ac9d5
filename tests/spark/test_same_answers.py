"""Spark against one machine."""

import warnings

import numpy as np
import pyarrow as pa
import pytest
from common import Rows
from copies import augmented
from simulated import Source
from sklearn.model_selection import PredefinedSplit

from guileless import TextNB, TextNBCV
from guileless.errors import Notice

pytest.importorskip("pyspark", reason="needs the extra 'spark'")


from guileless.spark import TextNBClassifier

GRID = [
    {"weighting": ["count", "log-tfidf"], "ngram_range": [(1, 1), (1, 3)], "min_df": [1, 2]},
    {"weighting": ["tf"], "ngram_range": [(2, 2)], "complement": [True], "lowercase": [False]},
    {"weighting": ["binary"], "penalty_ratio": ["auto"], "balance": ["none", "reweight"]},
]


def cells(model):
    found = model.ratio_table().to_pylist()
    return {(cell["word"], cell["label"], cell["documents"]): cell["count"] for cell in found}


def split_scores(model):
    results = model.cv_results_
    return np.array([scores for key, scores in results.items() if key.startswith("split")])


def ratios(model):
    return [params.get("penalty_ratio", 0) for params in model.cv_results_["params"]]


def assert_same(ours, theirs, table, tolerance=1e-9):
    assert ours.best_index_ == theirs.best_index_
    assert ratios(ours) == pytest.approx(ratios(theirs), rel=1e-9)
    np.testing.assert_allclose(split_scores(ours), split_scores(theirs), rtol=0, atol=1e-9)
    assert cells(ours) == pytest.approx(cells(theirs), abs=1e-9)
    np.testing.assert_allclose(
        ours.predict_proba(table["text"]), theirs.predict_proba(table["text"]), atol=tolerance
    )


@pytest.fixture(scope="module")
def on_given_folds(table):
    folds = PredefinedSplit(table["fold"].to_numpy())
    return TextNBCV(GRID, cv=folds, calibrate=False).fit(table["text"], table["label"])


def fit_on_given_folds(frame):
    return TextNBClassifier(paramGrid=GRID, foldCol="fold", calibrate=False).fit(frame).to_local()


PARTITIONINGS = {
    "one": lambda frame: frame.coalesce(1),
    "by label, some empty": lambda frame: frame.repartition(5, "label"),
    "null texts alone": lambda frame: frame.where("text is null").union(
        frame.where("text is not null")
    ),
}


@pytest.mark.parametrize("partitioning", PARTITIONINGS)
def test_any_partitioning_equals_one_machine(frame, table, on_given_folds, partitioning):
    ours = fit_on_given_folds(PARTITIONINGS[partitioning](frame))
    assert_same(ours, on_given_folds, table)
    for name, values in on_given_folds.penalty_curve_.items():
        np.testing.assert_allclose(ours.penalty_curve_[name], values, rtol=1e-9)


def test_a_retried_task_changes_nothing(frame, table, on_given_folds, fail_once, tmp_path):
    assert_same(
        fit_on_given_folds(frame.mapInArrow(fail_once, frame.schema)), on_given_folds, table
    )
    assert len(list(tmp_path.iterdir())) >= 4  # in each pass


def test_the_defaults_equal_one_machine(frame, table):
    ours = TextNBClassifier().fit(frame).to_local()
    theirs = TextNBCV().fit(table["text"], table["label"])
    assert_same(ours, theirs, table, tolerance=1e-5)  # calibration stops at a tolerance
    reports = ours.report_.to_dict(), theirs.report_.to_dict()
    # Spark has no learning curve, which is the last step to one machine's forecast.
    steps = [rung["score"] for rung in reports[1]["gap"] if rung["step"] != "more-rows"]
    assert reports[0]["forecast"]["score"] == pytest.approx(steps[-1])
    assert reports[0]["out_of_fold"]["confusion"] == reports[1]["out_of_fold"]["confusion"]
    assert "forecast" in str(ours.report_).lower()


@pytest.mark.parametrize("dated", [False, True])
def test_groups_and_times_equal_one_machine(frame, table, dated):
    estimator = TextNBClassifier(
        paramGrid="classic", groupCol="author", timeCol="day" if dated else None, calibrate=False
    )
    with pytest.warns(Notice) as our_notices:
        ours = estimator.fit(frame).to_local()
    with pytest.warns(Notice) as their_notices:
        theirs = TextNBCV("classic", calibrate=False).fit(
            table["text"],
            table["label"],
            groups=table["author"].to_pylist(),
            times=table["day"].to_numpy() if dated else None,
        )
    assert_same(ours, theirs, table)
    assert {str(each.message) for each in our_notices} >= {str(n.message) for n in their_notices}
    forecasts = [model.report_.to_dict()["forecast"] for model in (ours, theirs)]
    assert forecasts[0].get("unseen_groups") == forecasts[1].get("unseen_groups")


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("sampled", [False, True])
def test_near_copies_do_not_fool_the_forecast(spark, monkeypatch, sampled, dated):
    """With a sample, most of a held-out row's copies are among the rows that it lacks."""
    if sampled:
        monkeypatch.setattr("guileless.training.large_files.TUNE_ROWS", 900)
    source = Source(0, signal=0.2, words=3000)
    texts, labels, _ = source.draw(1000)
    chosen, copies = augmented(Rows(texts, labels, None), np.random.default_rng(0))
    rows = {"text": texts + copies, "label": np.append(labels, labels[chosen]).astype(str)}
    frame = spark.createDataFrame(pa.table(rows | {"day": np.arange(3000.0)})).repartition(2)
    with warnings.catch_warnings(action="ignore", category=Notice):
        estimator = TextNBClassifier(paramGrid="classic", timeCol="day" if dated else None)
        model = estimator.fit(frame).to_local()
    fresh = source.draw(3000)
    truth = model.score(fresh.texts, fresh.labels.astype(str))
    assert model.report_.to_dict()["forecast"]["score"] == pytest.approx(truth, abs=0.07)
    assert truth < 0.85


def test_shards_add_up_and_pruning_changes_no_score(frame, table, monkeypatch):
    monkeypatch.setattr("guileless.spark.frame.ROWS_PER_REDUCER", 200)
    grid = {"weighting": ["count", "log-tfidf"], "ngram_range": [(1, 3)]}
    estimator = TextNBClassifier(paramGrid=grid, minDF=3, foldCol="fold", calibrate=False)
    ours = estimator.fit(frame).to_local()
    folds = PredefinedSplit(table["fold"].to_numpy())
    theirs = TextNBCV(grid, estimator=TextNB(min_df=3), cv=folds, calibrate=False)
    assert_same(ours, theirs.fit(table["text"], table["label"]), table)
    assert len(ours._model.counts.vocabulary) == len(ours.best_estimator_.get_feature_names_out())


def test_the_sample_does_not_depend_on_partitions(frame, table, monkeypatch):
    monkeypatch.setattr("guileless.training.large_files.TUNE_ROWS", 300)
    fitted = []
    for partitioned in (frame, frame.repartition(3, "author")):
        with pytest.warns(Notice, match="sample of"):
            fitted.append(TextNBClassifier(paramGrid=GRID).fit(partitioned).to_local())
    assert_same(*fitted, table, tolerance=1e-6)
    first, second = (model.report_.to_dict() for model in fitted)
    assert first["forecast"] == pytest.approx(second["forecast"])
    assert first["data"]["rows"] == 600
    assert 250 < first["out_of_fold"]["rows"] < 350


def test_no_folds_gives_a_plain_model_that_can_forget(frame, table):
    estimator = TextNBClassifier(paramGrid={"ngram_range": [(1, 2)]}, numFolds=0)
    ours = estimator.fit(frame).to_local().forget(table["text"][:100], table["label"][:100])
    theirs = TextNB(ngram_range=(1, 2)).fit(table["text"][100:], table["label"][100:])
    assert cells(ours) == cells(theirs)
