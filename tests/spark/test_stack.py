"""The stack on a cluster, beside one machine's."""

import numpy as np
import pyarrow as pa
import pytest
from corpora import inflected, tagged, tickets

pytest.importorskip("pyspark", reason="needs the extra 'spark'")

from pyspark import TaskContext
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import functions

import guileless
from guileless.errors import InputError
from guileless.spark import TextClassifier

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
TRAIN, TEST = inflected(2400), inflected(2000, seed=1)


@pytest.fixture(autouse=True)
def several_shards(monkeypatch):
    monkeypatch.setattr("guileless.features.shuffling.BLOCK_ROWS", 500)


@pytest.fixture(scope="module")
def rows(spark):
    table = pa.table({"text": TRAIN.texts, "label": TRAIN.labels, "day": np.arange(2400) // 10})
    return spark.createDataFrame(table).repartition(2).cache()


def test_neither_order_nor_partitions_nor_a_retried_task_change_it(rows, fail_once, tmp_path):
    by_label = rows.repartitionByRange(3, "label").sortWithinPartitions("label")
    usual, troubled = (
        TextClassifier(tuneRows=400).fit(frame).to_local()
        for frame in (rows, by_label.mapInArrow(fail_once, rows.schema))
    )
    assert len(list(tmp_path.iterdir())) >= 3
    np.testing.assert_allclose(*(m.predict_proba(TEST.texts) for m in (usual, troubled)), atol=1e-6)
    assert usual.score(*TEST) > guileless.TextClassifier().fit(*TRAIN).score(*TEST) - 0.015
    assert usual.report_.to_dict()["data"]["rows"] == 2400
    usual.save(tmp_path / "model")
    assert not (tmp_path / "model.rows.parquet").exists()


def test_a_descent_that_fails_is_simply_run_again(rows, tmp_path, monkeypatch):
    from guileless.spark import frame_part

    usual = TextClassifier(tuneRows=900).fit(rows).to_local()

    class Failing(frame_part.ShuffledRows):
        def blocks(self):
            yield from super().blocks()
            if TaskContext.get().attemptNumber() == 0:
                (tmp_path / "failed").touch()
                raise RuntimeError("lost with its sums half made")

    monkeypatch.setattr(frame_part, "ShuffledRows", Failing)
    retried = TextClassifier(tuneRows=900).fit(rows).to_local()
    assert (tmp_path / "failed").exists()
    np.testing.assert_allclose(*(m.predict_proba(TEST.texts) for m in (usual, retried)), atol=1e-6)


def test_a_frame_that_fits_the_sample_gives_one_machines_model(rows):
    ours, theirs = TextClassifier().fit(rows).to_local(), guileless.TextClassifier().fit(*TRAIN)
    np.testing.assert_allclose(*(m.predict_proba(TEST.texts) for m in (ours, theirs)), atol=1e-3)


def test_times_and_pruning(rows):
    model = TextClassifier(tuneRows=400, timeCol="day", minDF=2).fit(rows).to_local()
    assert "period" in model.report_.to_dict()["forecast"]["speaks_for"]
    assert model.score(*TEST) > guileless.TextClassifier().fit(*TRAIN).score(*TEST) - 0.03


def test_columns_and_fields_in_a_saved_pipeline(spark, tmp_path):
    (table, labels), (new, truth) = tickets(1500, 0), tickets(1000, 1)
    fields = ["tier", "amount"]
    stage = TextClassifier(textCols=["title", "body"], fieldCols=fields, tuneRows=500)
    Pipeline(stages=[stage]).save(str(tmp_path / "unfitted"))
    frame = spark.createDataFrame(table.assign(label=labels))
    Pipeline.load(str(tmp_path / "unfitted")).fit(frame).save(str(tmp_path / "fitted"))
    fitted = PipelineModel.load(str(tmp_path / "fitted"))
    predicted = fitted.transform(spark.createDataFrame(new)).toPandas()["prediction"]
    assert predicted.tolist() == fitted.stages[0].to_local().predict(new).tolist()
    on_one_machine = guileless.TextClassifier(fields=fields).fit(table, labels)
    assert np.mean(predicted == truth) > np.mean(on_one_machine.predict(new) == truth) - 0.015


def test_several_labels_are_an_array_and_a_rare_one_is_kept(spark):
    texts, labels = tagged(1500)
    labels[7] = [*labels[7], "rare", "rare", None]
    frame = spark.createDataFrame(pa.table({"body": texts, "label": labels}))
    stage = TextClassifier(textCol="body", tuneRows=600).fit(frame)
    assert "rare" in stage.to_local().classes_
    found = stage.transform(frame.limit(200)).collect()
    expected = stage.to_local().predict([row.body for row in found])
    assert [row.prediction for row in found] == list(map(list, expected))
    assert {0, 1, 2} <= {len(row.prediction) for row in found}


def test_your_own_folds(rows):
    frame = rows.withColumn("fold", (functions.col("day") % 3).cast("int"))
    model = TextClassifier(foldCol="fold").fit(frame).to_local()
    assert "split2_test_score" in model.cv_results_
    assert "split3_test_score" not in model.cv_results_


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"numFolds": 0}, "can't be 0"),
        ({"tuneRows": 0}, "1 or more"),
        ({"fieldCols": ["text"]}, "only once"),
        ({"fieldCols": ["label"]}, "only once"),
        ({"textCols": ["text", "day"]}, "textCols must hold raw strings"),
        ({"fieldCols": ["nothing"]}, "fieldCols is 'nothing'"),
        ({"tuneRows": 400, "maxCells": 100}, "maxCells"),
    ],
)
def test_refusals(rows, params, cause):
    with pytest.raises(InputError, match=cause):
        TextClassifier(**params).fit(rows)
