"""The estimator and its model as pipeline stages."""

import re
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from corpora import inflected

import guileless
from guileless import TextClassifier, TextNB, TextNBCV
from guileless.errors import InputError, Notice

pytest.importorskip("pyspark", reason="needs the extra 'spark'")

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import SQLTransformer

from guileless.spark import TextNBClassifier, TextNBModel
from guileless.spark.columns import ColumnNames, training_columns


def assert_predicts_like(predicted, local, table):
    found = predicted.toArrow().sort_by("id")
    assert found["prediction"].to_pylist() == local.predict(table["text"]).tolist()
    places = np.searchsorted(local.classes_, local.predict(table["text"]))
    confidence = local.predict_proba(table["text"])[np.arange(len(table)), places]
    np.testing.assert_allclose(found["confidence"].to_numpy(), confidence, atol=1e-9)


def test_a_pipeline_saves_and_loads_before_and_after_fitting(frame, table, tmp_path):
    grid = {"ngram_range": [(1, 2)], "prior": [{0: 0.7, 1: 0.3}], "alpha": np.array([0.1, 1])}
    prepare = SQLTransformer(
        statement="SELECT id, text AS `the.text`, INT(label = 'spam') AS y FROM __THIS__"
    )
    estimator = TextNBClassifier(textCol="the.text", labelCol="y", paramGrid=grid, numFolds=3)
    Pipeline(stages=[prepare, estimator]).save(str(tmp_path / "unfitted"))
    fitted = Pipeline.load(str(tmp_path / "unfitted")).fit(frame)
    fitted.save(str(tmp_path / "fitted"))
    predicted = PipelineModel.load(str(tmp_path / "fitted")).transform(frame)
    assert predicted.dtypes[-2:] == [("prediction", "int"), ("confidence", "double")]

    fitted.stages[1].to_local().save(tmp_path / "ordinary.model")
    local = guileless.load(tmp_path / "ordinary.model")
    assert isinstance(local, TextNBCV)
    assert local.best_params_["prior"] == {0: 0.7, 1: 0.3}
    assert_predicts_like(predicted, local, table)


def test_an_ordinary_model_file_predicts_on_spark(frame, table, tmp_path):
    local = TextNB(weighting="tfidf").fit(table["text"], table["label"])
    local.save(tmp_path / "ordinary.model")
    predicted = TextNBModel.from_local(tmp_path / "ordinary.model").transform(frame)
    assert predicted.columns == [*frame.columns, "prediction", "confidence"]
    assert_predicts_like(predicted, local, table)


@pytest.mark.parametrize(("labels", "kind"), [((0.0, 1.0), "double"), ((False, True), "boolean")])
def test_labels_keep_their_type(spark, labels, kind):
    rows = spark.createDataFrame([*zip(["rain", "goal"], labels, strict=True)], ["text", "label"])
    model = TextNBClassifier(paramGrid={}, numFolds=0, predictionCol="guess").fit(rows)
    predicted = model.transform(rows)
    assert dict(predicted.dtypes)["guess"] == kind
    assert tuple(row.guess for row in predicted.collect()) == labels


@pytest.mark.parametrize(
    ("kind", "make"), [("date", date), ("timestamp", datetime), ("timestamp_ntz", datetime)]
)
def test_times_of_any_type_keep_their_order(spark, kind, make):
    moments = [make(1969, 5, 1), make(2024, 2, 29), None]
    rows = spark.createDataFrame([("", 0, t) for t in moments], f"a string, b int, c {kind}")
    early, late, missing = training_columns(rows, ColumnNames("a", "b", None, "c", None)).collect()
    assert early.time < 0 < late.time
    assert missing.time is None


def test_the_example_in_the_docs_runs(spark, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "spark.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert re.search(r"heavy rain\|\s*weather\|", capsys.readouterr().out)


def test_executors_need_no_scikit_learn():
    check = "import sys, guileless.spark; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "False"


def test_a_stack_with_columns_and_a_precision_scores_a_frame(spark, tmp_path):
    texts, labels = inflected(400)
    tiers = [len(label) if row % 3 else None for row, label in enumerate(labels)]
    table = pa.table({"title": [text[:15] for text in texts], "body": texts, "tier": tiers})
    local = TextClassifier(fields=["tier"], precision=0.9).fit(table[:300], labels[:300])
    local.save(tmp_path / "stack.model")
    stage, rows = TextNBModel.from_local(tmp_path / "stack.model"), table[300:]
    found = stage.transform(spark.createDataFrame(rows).coalesce(1)).toArrow()
    assert found["prediction"].to_pylist() == local.predict(rows).tolist()
    assert 0 < found["prediction"].null_count < 100
    with pytest.raises(InputError, match="'tier', but the columns are"):
        stage.transform(spark.createDataFrame(rows).drop("tier"))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_field_of_timestamps_is_read_as_on_one_machine(spark, zone):
    labels = ["early", "late"] * 40
    hours = pa.array([datetime(2024, 1, 1, len(y)) for y in labels], pa.timestamp("us", zone))
    table = pa.table({"text": [f"note n{row}" for row in range(80)], "shift": hours})
    stage = TextNBModel.from_local(TextClassifier(fields=["shift"]).fit(table, labels))
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        rows = spark.createDataFrame(table, f"text string, shift timestamp{'' if zone else '_ntz'}")
        assert stage.transform(rows.coalesce(1)).toArrow()["prediction"].to_pylist() == labels
    finally:
        spark.conf.unset("spark.sql.session.timeZone")


def test_bytes_that_are_not_utf8_spoil_only_their_own_character(spark):
    rows = spark.sql(
        "SELECT CAST(bytes AS string) AS text, label FROM VALUES "
        "(X'636166E9207261696E', 'weather'), (X'676F616C', 'sport') AS t(bytes, label)"
    )
    model = TextNBClassifier(paramGrid={}, numFolds=0).fit(rows)
    predicted = model.transform(rows).select("prediction").collect()
    assert [row.prediction for row in predicted] == ["weather", "sport"]


def test_labels_that_mllib_treats_specially_get_a_message(spark):
    rows = spark.createDataFrame([("rain", 0), ("goal", 1)], ["text", "label"])
    estimator = TextNBClassifier(paramGrid={}, numFolds=0)
    with pytest.warns(Notice, match="cast the label column to double"):
        estimator.fit(rows)
    doubles = rows.selectExpr("text", "double(label) AS label")
    predicted = estimator.fit(doubles).transform(doubles)
    assert MulticlassClassificationEvaluator().evaluate(predicted) == 1
    with pytest.raises(InputError, match="collation UTF8_LCASE"):
        estimator.fit(rows.selectExpr("text", "collate(text, 'UTF8_LCASE') AS label"))
