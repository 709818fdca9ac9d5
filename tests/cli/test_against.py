"""`evaluate --against`, and rounds of `predict --pick`."""

import csv
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from simulated import Source

from guileless import TextClassifier, load

SOURCE = Source(0, (3, 2, 2), signal=0.5, words=2000)


def draw(rows):
    texts, labels, _ = SOURCE.draw(rows)
    return texts, np.array(["bill", "ship", "<b>x</b>"])[labels].tolist()


MANY, FEW, TEST = draw(1000), draw(90), draw(600)


@cache
def good_and_poor():
    return {"good": TextClassifier().fit(*MANY), "poor": TextClassifier().fit(*FEW)}


@pytest.fixture(autouse=True)
def models(folder, write):
    write("new.csv", [f"{text} <script>" for text in TEST[0]], TEST[1], who=np.arange(600) % 12)
    for name, model in good_and_poor().items():
        model.save(f"{name}.model")
        model.freeze(f"{name}.frozen")


@pytest.mark.parametrize("new", ["model", "frozen"])
@pytest.mark.parametrize("old", ["model", "frozen"])
def test_the_terminal_json_and_the_page_agree(run, new, old):
    command = f"evaluate good.{new} new.csv --against poor.{old}"
    found = run(f"{command} --json --check").json["against"]
    shown = " ".join(run(f"{command} --report page.html").out.split())
    page, example = Path("page.html").read_text("utf-8"), found["broken_examples"][0]
    assert found["verdict"] == "better"
    for each in (shown, page):
        assert "clearly better" in each
        assert f"{found['difference']:+.3f}" in each
        assert TEST[0][example["row"] - 1][:20] in each
    assert "<script>" not in page
    assert "<b>x" not in page


def test_check_fails_only_a_model_that_is_clearly_worse(run):
    assert "clearly worse" in run("evaluate poor.model new.csv --against good.model").out
    run("evaluate poor.model new.csv --against good.model --check", status=1)
    run("evaluate good.frozen new.csv --against good.model --check")


def test_no_excerpts_quotes_no_row(run):
    command = "evaluate good.model new.csv --against poor.model"
    opening = TEST[0][run(f"{command} --json").json["against"]["broken_examples"][0]["row"] - 1][
        :20
    ]
    assert opening not in run(f"{command} --no-excerpts --report page.html").out
    assert opening not in Path("page.html").read_text("utf-8")


def test_a_group_column_changes_the_interval_alone(run):
    command = "evaluate good.model new.csv --against poor.model --json"
    by_row, by_group = (run(command + flag).json["against"] for flag in ("", " --group who"))
    assert by_group["difference"] == pytest.approx(by_row["difference"])
    assert by_group["low"] != by_row["low"]


def test_each_model_reads_its_own_columns(run, write):
    write("a.csv", *MANY)
    write("b.csv", ["none"] * 1000, MANY[1], summary=MANY[0])
    run("train a.csv --members nb -o a.model")
    run("train b.csv --text summary --members nb -o b.model")
    write("both.csv", *TEST, summary=TEST[0][::-1])
    found = run("evaluate a.model both.csv --against b.model --json").json["against"]
    assert found["score"] == pytest.approx(load("b.model").score(TEST[0][::-1], TEST[1]))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--check", "Add --against"),
        ("--against missing.model", "missing.model"),
        ("--against poor.model --report poor.model", "poor.model"),
    ],
)
def test_refusals(refusal, flags, cause):
    assert cause in refusal(f"evaluate good.model new.csv {flags}")


@pytest.mark.parametrize(
    "way", ["learn poor.model picks.csv", "train few.csv picks.csv -o poor.model"]
)
def test_picked_rows_are_known_by_their_column(run, write, way):
    write("few.csv", *FEW)
    write("pool.csv", TEST[0])
    run("predict poor.model pool.csv --pick 60 -o picks.csv")
    label_of = dict(zip(*TEST, strict=True))
    picks = [
        row | {"label": label_of[row["text"]]}
        for row in csv.DictReader(Path("picks.csv").read_text().splitlines())
    ]
    write("picks.csv", **{name: [row[name] for row in picks] for name in picks[0]})
    run(way)
    data = load("poor.model").report_.to_dict()["data"]
    assert (data["rows"], data["picked_rows"]) == (150, 60)
