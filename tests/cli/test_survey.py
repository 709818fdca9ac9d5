from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from corpora import topics

import guileless
from guileless import TextClassifier, survey
from guileless.errors import InputError, Notice
from guileless.surveying import surveyor

RELEASED = str(Path(__file__).parents[1] / "released" / "format-1-tuned.model")
SHIFTED = topics(1000, seed=1, shares={"weather": 1, "sport": 2, "food": 7})
OPENED = [f"2024-{1 + row // 250:02}-{1 + row % 28:02}" for row in range(1000)]
STRANGERS = [f"refund voucher{n} w1" for n in range(100)]


@pytest.fixture(scope="module")
def model():
    return TextClassifier(cv=3).fit(*topics(1500))


@pytest.fixture(autouse=True)
def _files(folder, model, write):
    model.save("m.model")
    write("new.csv", *SHIFTED, opened=OPENED)


def test_the_shares_follow_a_new_mix_where_counting_would_not(run, model):
    found = run("survey m.model new.csv --json --check").json
    assert (found["labelled"], found["findings"]) == (0, [])
    food, actual = found["shares"]["food"], SHIFTED.labels.count("food") / 1000
    assert food["low"] < actual < food["high"] < food["low"] + 0.2
    counted = (model.predict(SHIFTED.texts) == "food").mean()
    assert abs(food["share"] - actual) < abs(counted - actual) / 2
    assert "intervals assume" in run("survey m.model new.csv").out


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_python_gives_what_the_command_does(run, model, write, table):
    labels = [label if row % 5 == 0 else None for row, label in enumerate(SHIFTED.labels)]
    write("some.csv", SHIFTED.texts, labels, opened=OPENED)
    expected = run("survey m.model some.csv --json --label label --by opened:month").json
    assert list(expected["by"]) == ["2024-01", "2024-02", "2024-03", "2024-04"]
    assert [(part["rows"], part["labelled"]) for part in expected["by"].values()] == [(250, 50)] * 4
    given = table({"label": labels, "opened": pd.to_datetime(OPENED).to_pydatetime().tolist()})
    with pytest.warns(Notice):
        found = survey(model, SHIFTED.texts, by=given["opened"], labels=given["label"]).to_dict()
    assert found["shares"] == expected["shares"]
    assert sum(part["rows"] for part in found["by"].values()) == 1000


def test_columns_can_be_named_in_python(run):
    run("train train.csv --set alpha=1 -o named.model")
    table = {"text": SHIFTED.texts, "label": SHIFTED.labels, "opened": OPENED}
    found = survey(guileless.load("named.model"), table, by="opened:month", labels="label")
    expected = run("survey named.model new.csv --json --label label --by opened:month").json
    assert found.to_dict() == expected
    assert expected["shares"]["food"]["high"] == pytest.approx(SHIFTED.labels.count("food") / 1000)
    assert "2024-04" in repr(found)


def test_check_fails_on_strangers_and_names_their_words(run, write):
    write("odd.csv", SHIFTED.texts[:400] + STRANGERS)
    assert run("survey m.model odd.csv").out.count("Watch out") == 1
    found = run("survey m.model odd.csv --check --json", status=1).json
    assert found["unfamiliar"] == pytest.approx(0.24, abs=0.04)
    assert [finding["code"] for finding in found["findings"]] == ["unfamiliar-texts"]
    assert found["new_words"][0] == {"word": "refund", "rows": 100}


def test_check_finds_drift_in_one_group_and_none_in_many_small_ones(run, write):
    write("odd.csv", SHIFTED.texts + STRANGERS[:20], week=[n // 20 for n in range(1020)])
    run("survey m.model odd.csv --check")
    found = run("survey m.model odd.csv --check --json --by week", status=1).json
    assert found["findings"][0]["evidence"] == {"groups": ["50"]}


def test_labels_show_a_fall_in_accuracy_an_unfair_sample_and_a_new_class(model):
    def codes(labels):
        return [
            f["code"] for f in survey(model, SHIFTED.texts, labels=labels).to_dict()["findings"]
        ]

    assert codes([{"food": "sport"}.get(c, c) for c in SHIFTED.labels]) == ["accuracy-fell"]
    picked = set(model.pick(SHIFTED.texts, 50).tolist())
    unfair = [label if row in picked else None for row, label in enumerate(SHIFTED.labels)]
    assert codes(unfair) == ["labels-not-random"]
    with pytest.warns(Notice, match="doesn't know 'art'"):
        found = survey(model, SHIFTED.texts, labels=["art", "food"] * 100 + [None] * 800)
    assert found.to_dict()["shares"]["art"]["share"] == pytest.approx(0.5, abs=0.01)


def test_a_file_too_large_to_hold_gives_nearly_the_same(model, monkeypatch):
    by = ["rare"] * 5 + ["common"] * 995
    whole = survey(model, SHIFTED.texts, by=by).to_dict()
    monkeypatch.setattr(surveyor, "MAX_SURVEY_SCORES", 900)
    sampled = survey(model, SHIFTED.texts, by=by).to_dict()
    assert (sampled["by"]["rare"], sampled["rows"]) == (whole["by"]["rare"], 1000)
    for label, share in sampled["shares"].items():
        exact = whole["shares"][label]
        assert share["low"] < exact["share"] < share["high"]
        assert share["high"] - share["low"] > exact["high"] - exact["low"]


@pytest.mark.parametrize("name", ["tiny.model", RELEASED])
def test_a_model_without_held_out_scores_goes_as_far_as_it_can(run, refusal, name):
    result = run("survey --json --by opened --report s.html", name, "new.csv")
    assert result.json["unfamiliar"] is None
    assert {share["low"] for share in result.json["shares"].values()} == {None}
    assert "no held-out scores" in result.err
    assert "may be far off" in run("survey", name, "new.csv").out
    assert "Train it again" in refusal("survey --check", name, "new.csv")


def test_the_page_charts_each_class_and_keeps_values_as_text(run, write):
    run("survey m.model new.csv --by opened:month --report s.html")
    assert Path("s.html").read_text("utf-8").count("<polyline") == 4
    write("odd.csv", ["w1", "w2"], kind=["<b>x</b>", "\x1b[31m"])
    assert "\x1b" not in run("survey m.model odd.csv --by kind --report s.html").out
    assert "&lt;b&gt;x" in Path("s.html").read_text("utf-8")


def test_refusals(refusal, model):
    assert "no column 'when' for --by" in refusal("survey m.model new.csv --by when")
    assert "None of the labels" in refusal("survey m.model new.csv --label opened")
    with pytest.raises(InputError, match="no rows"):
        survey(model, [])
    with pytest.raises(InputError, match="2 texts but 1 value in by"):
        survey(model, ["a", "b"], by=[1])
