"""A model with several text columns takes every file that one from 0.1.0 took."""

import json
import shutil

import pandas as pd
import pytest
from corpora import tickets

from guileless import TextClassifier, load
from guileless.errors import Notice

TABLE, LABELS = tickets(300, 0)
TABLE = TABLE[["title", "body"]]
ROWS = TABLE[:20].assign(label=LABELS[:20])
JOINED = (ROWS.title + "\n" + ROWS.body).tolist()
NEW = pd.DataFrame({"text": ["zebra crash", "yak wish"], "label": [0, 1]})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("columns") / "m"
    TextClassifier(audit=False).fit(TABLE, LABELS).save(path)
    return path


@pytest.fixture(autouse=True)
def model(folder, trained):
    shutil.copy(trained, "m")
    return load("m")


def confidences(result):
    return [float(row["confidence"]) for row in result.rows]


@pytest.mark.parametrize(
    ("names", "flags"),
    [
        (["Title", "BODY"], ""),
        (["subject", "details"], "--text subject --text details"),
    ],
)
def test_columns_under_other_names_stand_in_for_its_own(run, model, names, flags):
    ROWS.set_axis([*names, "label"], axis=1).to_csv("a.csv", index=False)
    expected = model.predict_proba(ROWS).max(1)
    assert confidences(run(f"predict m a.csv {flags}")) == pytest.approx(expected, abs=1e-4)
    assert "Forgot 20 rows" in run(f"forget m a.csv {flags}").out


def test_another_number_of_columns_is_joined(run, model):
    ROWS.assign(more="").to_csv("a.csv", index=False)
    with pytest.warns(Notice, match="bare texts"):
        expected = model.predict_proba(JOINED).max(1)
    result = run("predict m a.csv --text title --text body --text more")
    assert result.err.startswith("The model also reads")
    assert confidences(result) == pytest.approx(expected, abs=1e-4)


def test_bare_texts_are_learned_and_forgotten(model):
    before = model.predict_proba(ROWS)
    assert "zebra" in model.partial_fit(NEW.text, NEW.label).ratio_table()["word"].to_pylist()
    assert model.forget(NEW.text, NEW.label).predict_proba(ROWS) == pytest.approx(before, abs=1e-4)


def test_a_row_is_forgotten_without_its_columns(run, write, model):
    write("a.csv", JOINED, LABELS[:20])
    assert "Forgot 20 rows" in run("forget m a.csv").out
    test = tickets(500, 1)
    assert load("m").score(*test) > model.score(*test) - 0.02


def test_a_lone_column_is_the_text_whatever_its_name(run):
    NEW[["text"]].set_axis(["Meinung"], axis=1).to_parquet("a.parquet")
    assert "Learned 2 rows" in run("learn m a.parquet --label-as 0").out


def test_explain_takes_a_row_as_json(run, model):
    row = ROWS.iloc[0][["title", "body"]].to_dict()
    for result in (
        run("explain m --json", json.dumps(row)),
        run("explain m - --json", stdin=json.dumps(row)),
    ):
        assert (result.json, result.err) == (model.explain(row).to_dict(), "")
    assert "no key 'body'" in run("explain m", '{"title": "crash"}', status=2).err
    for text in ("{crash}", '{"error": "crash"}'):
        assert "crash" in run("explain m", text).out
    assert "text" in [
        each["word"] for each in run("explain tiny.model --json", '{"text": "rain"}').json["words"]
    ]
