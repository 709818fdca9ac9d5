"""`predict` and `explain`."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import xlsxwriter
from checks import assert_close
from corpora import TINY, topics

from guileless import TextNB, load, read


def column(rows, name, kind=str):
    return [kind(row[name]) for row in rows]


def test_one_row_for_each_input_row_with_its_own_columns_first(run, write):
    write("new.csv", ["rain", "", "zzz qqq", "goal zzz"], id=["007", "2", "3", "4"])
    rows = run("predict tiny.model new.csv").rows
    assert list(rows[0]) == ["text", "id", "prediction", "confidence", "known_words"]
    assert column(rows, "id") == ["007", "2", "3", "4"]
    assert column(rows, "prediction") == ["weather", "weather", "weather", "sport"]
    assert_close(column(rows, "confidence", float), [21 / 26, 2 / 3, 2 / 3, 10 / 17])
    assert column(rows, "known_words", int) == [1, 0, 0, 1]


@pytest.mark.parametrize("source", ["", "-"])
def test_plain_lines_on_standard_input(run, source):
    rows = run(f"predict tiny.model {source}", stdin="rain, cloud\n\ngoal\n").rows
    assert column(rows, "text") == ["rain, cloud", "", "goal"]
    assert column(rows, "prediction") == ["weather", "weather", "sport"]


def test_json_lines_keep_the_labels_type_and_can_hold_probabilities(run):
    TextNB().fit(TINY.texts, [1, 1, -1]).save("numbers.model")
    out = run("predict numbers.model --json --probabilities", stdin="rain\n").out
    expected = {"text": "rain", "prediction": 1, "confidence": 21 / 26, "known_words": 1}
    assert json.loads(out) == pytest.approx(expected | {"p_-1": 5 / 26, "p_1": 21 / 26})


@pytest.mark.parametrize(
    ("least", "expected"), [(0.5, ["weather", "sport"]), (0.7, ["weather", ""]), (1, ["", ""])]
)
def test_min_confidence_leaves_the_prediction_empty(run, least, expected):
    rows = run(f"predict tiny.model --min-confidence {least}", stdin="rain\ngoal\n").rows
    assert column(rows, "prediction") == expected
    assert_close(column(rows, "confidence", float), [21 / 26, 10 / 17])


def test_a_tuned_model_over_many_batches(run, monkeypatch):
    run("train train.csv -o out.model --positive food --max-false-positives 0.01")
    monkeypatch.setattr("guileless.data.table.CHUNK_ROWS", 7)
    rows = run("predict out.model test.csv --probabilities").rows
    model, texts = load("out.model"), topics(40, seed=1).texts
    assert column(rows, "prediction") == model.predict(texts).tolist()
    assert_close(
        [column(rows, f"p_{c}", float) for c in model.classes_], model.predict_proba(texts).T
    )
    assert all(row["confidence"] == row[f"p_{row['prediction']}"] for row in rows)


def test_an_input_column_is_never_overwritten(run, write):
    write("new.csv", ["rain"], Prediction=["mine"], prediction_2=["also mine"])
    result = run("predict tiny.model new.csv")
    row = result.rows[0]
    assert (row["Prediction"], row["prediction_2"], row["prediction_3"]) == (
        "mine",
        "also mine",
        "weather",
    )
    assert "prediction_3" in result.err


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
def test_the_outputs_extension_names_its_format(run, suffix):
    assert run(f"predict tiny.model tiny.csv -o out.{suffix}").out == ""
    assert read(f"out.{suffix}", label="prediction").to_pydict() == {
        "text": TINY.texts,
        "label": TINY.labels,
    }


def test_declined_predictions_in_the_first_batch_leave_the_column_its_type(run, write, monkeypatch):
    monkeypatch.setattr("guileless.data.table.CHUNK_ROWS", 2)
    TextNB().fit(TINY.texts, [1, 1, 0]).save("numbers.model")
    write("new.csv", ["goal"] * 4 + ["rain"])
    run("predict numbers.model new.csv --min-confidence 0.7 -o out.parquet")
    assert pq.read_table("out.parquet")["prediction"].to_pylist() == [None] * 4 + [1]
    command = "predict numbers.model new.csv --min-confidence 0.7"
    assert column(run(command).rows, "prediction") == [""] * 4 + ["1"]
    lines = run(command, "--json").out.splitlines()
    assert [json.loads(line)["prediction"] for line in lines] == [None] * 4 + [1]


def test_formulas_stay_text_unless_told_otherwise(run):
    TextNB().fit(TINY.texts, ["-1", "-1", "=cmd"]).save("odd.model")
    for flag, quote in [("", "'"), ("--no-escape", "")]:
        rows = run(f"predict odd.model {flag}", stdin="=rain\ngoal\n").rows
        assert column(rows, "text") == [f"{quote}=rain", "goal"]
        assert column(rows, "prediction") == ["-1", f"{quote}=cmd"]
        run(f"explain odd.model --table ratios.csv {flag}")
        assert f"goal,{quote}=cmd," in Path("ratios.csv").read_text()


def test_rows_seen_in_training_get_a_notice(run):
    assert "trained on 3 of these rows" in run("predict tiny.model tiny.csv").err
    assert "trained on" not in run("predict tiny.model test.csv").err


def test_a_model_remembers_its_columns(run):
    rows = [f"{n},{word} {n},more {n},{word}s\n" for n in range(10) for word in ("rain", "goal")]
    Path("wide.csv").write_text("id,title,body,kind\n" + "".join(rows))
    run("train wide.csv --text title --text body --label kind --grid classic -o out.model")
    Path("new.csv").write_text(
        "text,BODY,title,kind\nrain rain,goal,more,goals\ngoal,rain,,rains\n"
    )
    row = run("predict out.model new.csv").rows[0]
    assert (row["prediction"], row["known_words"]) == ("goals", "2")
    assert run("evaluate out.model new.csv --json").json["test"]["accuracy"] == 1


def test_the_reading_flags_reach_the_reader(run):
    Path("odd.dat").write_bytes("weather~rain é\nsport~goal\n".encode("cp437"))
    flags = "--format csv --delimiter ~ --encoding cp437 --no-header --text 2"
    assert [list(row.values())[:3] for row in run(f"predict tiny.model odd.dat {flags}").rows] == [
        ["weather", "rain é", "weather"],
        ["sport", "goal", "sport"],
    ]
    with xlsxwriter.Workbook("book.xlsx") as book:
        for word in ("rain", "goal"):
            book.add_worksheet(word).write_column(0, 0, ["text", word])
    assert column(run("predict tiny.model book.xlsx --sheet goal").rows, "prediction") == ["sport"]


def test_explain_a_text(run):
    expected = load("tiny.model").explain("rain zzz").to_dict()
    assert run("explain tiny.model --json", "rain zzz").json == expected
    assert run("explain tiny.model --json -", stdin="rain zzz").json == expected
    lines = [line.split() for line in run("explain tiny.model", "rain zzz").out.splitlines()]
    for line in ("+0.742 rain", "+0.000 zzz unknown", "+0.693 (the prior)", "+1.435 (the margin)"):
        assert line.split() in lines


def test_explain_standard_input_that_is_not_utf8(run):
    assert run("explain tiny.model --json -", stdin=b"goal caf\xe9").json["prediction"] == "sport"


def test_explain_a_model(run):
    model = TextNB(smoothing="penalty").fit(*topics())
    model.save("out.model")
    result = run("explain out.model --json --table ratios.parquet")
    assert pq.read_table("ratios.parquet").to_pylist() == model.ratio_table().to_pylist()
    assert f"K = {model.penalty_k_:.6g}" in result.err
    shown = run("explain out.model").out
    for listed in result.json["telling_words"]:
        words = [each["word"] for each in listed["words"]]
        assert words[:3] == model.explain()[listed["label"]][:3]
        assert "{word} ({rows}:{other_rows}), ".format(**listed["words"][0]) in shown
