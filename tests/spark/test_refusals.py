"""Bad input gets an error that names its cause."""

import pytest

from guileless import TextNB
from guileless.errors import InputError, Notice

pytest.importorskip("pyspark", reason="needs the extra 'spark'")

from pyspark import TaskContext
from pyspark.sql import functions

from guileless.spark import TextNBClassifier, TextNBModel, scoring


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"paramGrid": {"weighting": ["tfidf"]}}, "'log-tfidf' adds up"),
        ({"paramGrid": {"weighting": ["tf"]}, "minDF": 2}, "'tf' with min_df"),
        ({"paramGrid": {"balance": ["undersample"]}}, "undersampling"),
        ({"paramGrid": {"tokenizer": [str.split]}}, "built-in tokenizers"),
        ({"paramGrid": {"min_df": [2]}, "minDF": 5}, "prunes features"),
        ({"minDF": 0}, "minDF must be 1 or more"),
        ({"numFolds": 1}, "number of folds"),
        ({"numFolds": 0}, "one value for each setting"),
        ({"numFolds": 0, "paramGrid": {}, "groupCol": "author"}, "no effect"),
        ({"scoring": "auc"}, "scoring must be one of"),
        ({"textCol": "body"}, "the columns are id, text"),
        ({"textCol": "id"}, "textCol must hold raw strings"),
        ({"timeCol": "author"}, "to_timestamp"),
        ({"timeCol": "day", "foldCol": "fold"}, "Set only one"),
        ({"numFolds": 0, "paramGrid": {}, "maxCells": 100}, "over maxCells=100.*Raise minDF"),
    ],
)
def test_bad_params(frame, params, cause):
    with pytest.raises(InputError, match=cause):
        TextNBClassifier(**params).fit(frame)


@pytest.mark.parametrize(
    ("column", "value", "params", "cause"),
    [
        ("label", "IF(id < 7, NULL, label)", {}, "7 rows have no label"),
        ("label", "IF(id < 2, DOUBLE('nan'), 1D)", {}, "2 rows have no label"),
        ("label", "id / 7", {}, "continuous"),
        ("label", "'ham'", {}, "at least two classes"),
        ("fold", "IF(id < 7, NULL, fold)", {"foldCol": "fold"}, "foldCol is null"),
        ("fold", "1", {"foldCol": "fold"}, "has only one"),
        ("day", "1", {"timeCol": "day"}, "two different times"),
        ("day", "DOUBLE(NULL)", {"timeCol": "day"}, "two different times"),
        ("day", "IF(id = 0, DOUBLE('inf'), day)", {"timeCol": "day"}, "infinite"),
        ("text", "''", {"numFolds": 0, "paramGrid": {}}, "hold no words"),
    ],
)
def test_bad_rows(frame, column, value, params, cause):
    with pytest.raises(InputError, match=cause):
        TextNBClassifier(**params).fit(frame.withColumn(column, functions.expr(value)))


def test_no_rows(frame):
    with pytest.raises(InputError, match="no rows"):
        TextNBClassifier().fit(frame.limit(0))


def test_rows_that_change_between_passes(frame):
    def lose_some_rows(batches):
        for batch in batches:
            yield batch.slice(TaskContext.get().stageId() % 50)

    changing = frame.mapInArrow(lose_some_rows, frame.schema)
    with pytest.raises(InputError, match="different rows in different passes"):
        TextNBClassifier(paramGrid={}, numFolds=0).fit(changing)


def test_too_many_crossings_over_several_reducers(frame, monkeypatch):
    monkeypatch.setattr("guileless.spark.frame.ROWS_PER_REDUCER", 300)
    monkeypatch.setattr(scoring, "MAX_CROSSINGS", 5)
    with pytest.raises(InputError, match="lists ratios in place of 'auto'"):
        TextNBClassifier(paramGrid={"penalty_ratio": ["auto"]}, foldCol="fold").fit(frame)


def test_the_default_grid_lists_ratios_when_crossings_are_too_many(frame, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_CROSSINGS", 5)
    with pytest.warns(Notice, match="too many rows to search every penalty ratio"):
        model = TextNBClassifier(foldCol="fold").fit(frame).to_local()
    assert model.penalty_curve_ is None
    assert 1e-3 in model.cv_results_["param_penalty_ratio"].compressed()


def test_transform_overwrites_no_column(frame, table):
    local = TextNB().fit(table["text"], table["label"])
    with pytest.raises(InputError, match="Set predictionCol"):
        TextNBModel.from_local(local, predictionCol="Label").transform(frame)
