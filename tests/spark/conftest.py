"""The rows that the tests here share."""

import numpy as np
import pyarrow as pa
import pytest


@pytest.fixture(scope="session")
def table():
    """Three uneven, overlapping classes, with rare words, copies and missing values."""
    rng = np.random.default_rng(0)
    size = 600
    label = rng.choice(3, size, p=[0.5, 0.3, 0.2])
    texts = []
    for c in label:
        ranks = rng.zipf(1.3, rng.integers(3, 15)) % 900
        texts.append(" ".join(f"w{r}é{c if rng.random() < 0.15 else r % 3}" for r in ranks))
    for row in range(0, size, 40):
        texts[row], label[row] = texts[row + 1].upper(), label[row + 1]
    texts[5:8] = None, "", None
    authors = [f"author {n}" for n in range(25)] + [None, " "]
    return pa.table(
        {
            "id": np.arange(size),
            "text": texts,
            "label": np.array(["ham", "news", "spam"])[label],
            "author": [authors[n] for n in rng.integers(len(authors), size=size)],
            "day": pa.array(rng.integers(0, 200, size) ** 2.0, mask=rng.random(size) < 0.05),
            "fold": rng.integers(0, 3, size) * 10,
        }
    )


@pytest.fixture(scope="session")
def frame(spark, table):
    return spark.createDataFrame(table).repartition(2).cache()


@pytest.fixture
def fail_once(tmp_path):
    """For `mapInArrow`. In each stage one task fails once, and leaves a file in `tmp_path`."""
    from pyspark import TaskContext

    def fail_once(batches):
        yield from batches
        task = TaskContext.get()
        if task.partitionId() == 1 and task.attemptNumber() == 0:
            (tmp_path / str(task.stageId())).touch()
            raise RuntimeError("lost after handing over its rows")

    return fail_once
