"""From no labels to a measured model, and what comes of it."""

import csv
import io
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from corpora import HELP_DESK, KINDS, NEW_OF_EACH_KIND, help_desk, topics
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from guileless import TextClassifier, load, read
from guileless.labelling.figures import share_mended

TEST = help_desk(1000, seed=1)


def exported(page):
    return list(csv.DictReader(io.StringIO(page.send("/api/export").content.decode("utf-8-sig"))))


def test_a_sitting_gives_a_model_as_good_as_one_trained_afresh(inbox, start, command):
    before, page = Path("inbox.csv").read_bytes(), start(learns=True)
    shown = page.label(75, lambda text: inbox[text["text"]], wait_every=25)
    assert page.caught_up()["learned"] == 75
    written, status = page("finish", {}), page("status")

    texts = [each["text"] for each in shown]
    afresh = TextClassifier(descriptions=list(HELP_DESK))
    afresh.fit(texts, [inbox[text] for text in texts], unlabelled=list(inbox))
    model = load(written["model"])
    score = f1_score(TEST.labels, model.predict(TEST.texts), average="macro")
    assert score >= f1_score(TEST.labels, afresh.predict(TEST.texts), average="macro") - 0.01
    assert status["score"]["low"] <= score <= status["score"]["high"]
    assert status["score"]["score"] == model.report_.to_dict()["forecast"]["score"]
    for name, count in Counter(inbox.values()).items():
        assert status["counts"][name]["low"] <= count <= status["counts"][name]["high"]
    assert Path("inbox.csv").read_bytes() == before
    assert "guileless" in Path(written["report"]).read_text("utf-8")

    command("learn inbox.model more.csv", more=help_desk(40, seed=2))
    assert load("inbox.model").score(*TEST) >= score - 0.01
    assert len(command("predict inbox.model inbox.csv").splitlines()) == len(inbox) + 1


def test_it_seeks_a_row_of_each_class_and_then_close_calls(inbox, start):
    shown = start().label(18, lambda text: inbox[text["text"]], wait_every=1)
    picked = [each for each in shown if each["how"] != "check"]
    assert [each["how"] for each in picked] == ["first"] * 3 + ["close"] * 9
    assert {inbox[each["text"]] for each in picked[:3]} == set(HELP_DESK)
    for each in shown:
        assert bool(each["suggestions"]) == (each["how"] != "check")
    likeliest = picked[0]["suggestions"][0]
    assert likeliest["label"] == inbox[picked[0]["text"]]
    assert likeliest["words"][0] in HELP_DESK[likeliest["label"]].split()
    assert picked[0]["cells"] == [["ticket", f"T-{list(inbox).index(picked[0]['text'])}"]]


def test_the_log_says_how_each_row_was_chosen(inbox, start):
    page = start()
    shown = page.label(6, lambda text: inbox[text["text"]])
    hit = page("search?q=refund")["items"][0]
    page("labels", {"id": hit["id"], "label": "billing", "how": "search"})
    with closing(sqlite3.connect("inbox.model.labels.sqlite")) as log:
        logged = log.execute("SELECT text, how FROM events WHERE kind = 'label'").fetchall()
    assert logged == [*((each["text"], each["how"]) for each in shown), (hit["text"], "search")]


def test_only_check_rows_measure(write, start):
    """Every other label is easy to predict, and the check rows' are noise."""
    texts, labels = help_desk(900)
    write(text=texts)
    truth, rng, page = dict(zip(texts, labels, strict=True)), np.random.default_rng(0), start()
    page.label(
        150,
        lambda text: truth[text["text"]] if text["suggestions"] else rng.choice(list(HELP_DESK)),
        wait_every=30,
    )
    status = page.measured()
    assert status["checks"] == 50
    assert status["score"]["low"] <= 1 / 3 <= status["score"]["high"]
    assert status["score"]["score"] < 0.5


def test_labels_from_a_search_neither_measure_nor_sway_the_counts(write, start):
    texts, labels = topics(1500, signal=0.5)
    texts = [f"{text} n{row}" for row, text in enumerate(texts)]
    write(text=texts)
    truth, page = dict(zip(texts, labels, strict=True)), start(set(labels))
    of_food = [page.id_of(text) for text in texts if truth[text] == "food"][:200]
    page("labels", {"id": of_food, "label": "food", "how": "search"})
    assert page.measured()["score"] is None
    page.label(150, lambda text: truth[text["text"]], wait_every=40)
    status = page.measured()
    for name, count in Counter(labels).items():
        assert status["counts"][name]["low"] <= count <= status["counts"][name]["high"]
    assert status["counts"]["food"]["high"] < 450
    assert status["curve"][-1] == {"rows": 350, "score": status["score"]["score"]}
    assert 0 <= status["gain"] < 0.05


def test_labels_stop_paying_only_once_enough_check_rows_say_so(write, start):
    texts, labels = help_desk(2000)
    write(text=texts)
    truth, page = dict(zip(texts, labels, strict=True)), start()
    for more, has_stopped in ((60, False), (240, True)):
        page.label(more, lambda text: truth[text["text"]], wait_every=60)
        status = page.measured()
        assert (status["gain"] < 0.01, status["has_stopped_paying"]) == (True, has_stopped)


def test_the_check_rows_correct_the_count_of_a_model_that_is_far_out(write, start):
    """The words say nothing, and a search has filled the labels with the rare class."""
    texts, labels = topics(1500, shares={"usual": 9, "rare": 1}, signal=0)
    texts = [f"{text} n{row}" for row, text in enumerate(texts)]
    write(text=texts)
    truth, page = dict(zip(texts, labels, strict=True)), start(["usual", "rare"])
    rare = [page.id_of(text) for text in texts if truth[text] == "rare"]
    page("labels", {"id": rare[:120], "label": "rare", "how": "search"})
    page.label(180, lambda text: truth[text["text"]], wait_every=60)
    assert page.measured()["counts"]["rare"]["count"] == pytest.approx(len(rare), abs=75)


def test_a_copy_is_never_shown_and_a_file_labelled_whole_is_counted_exactly(write, start):
    texts, labels = help_desk(30)
    write(text=[*texts, "", *(f" {text.upper()}" for text in texts[:10])], n=range(41))
    truth, page = dict(zip(texts, labels, strict=True)), start()
    shown = page.label(100, lambda text: truth[text["text"].strip().lower()])
    assert sorted(each["text"].strip().lower() for each in shown) == sorted(texts)
    assert page("next") == {"id": None, "text": None, "suggestions": []}
    assert page.measured()["counts"] == {
        name: {"count": count, "low": count, "high": count}
        for name, count in Counter(labels + labels[:10]).items()
    }


def test_the_table_comes_back_with_a_label_or_a_prediction_on_every_row(inbox, start, command):
    page = start()
    page.label(30, lambda text: inbox[text["text"]])
    odd = next(text for text in inbox if inbox[text] != "billing")
    page.give(odd, "billing")
    given, rows = page.labels(), exported(page)
    model = load(page("finish", {})["model"])
    assert [(row["text"], row["ticket"]) for row in rows] == [
        (text, f"T-{n}") for n, text in enumerate(inbox)
    ]
    for row, predicted in zip(rows, model.predict(list(inbox)), strict=True):
        is_given = row["text"] in given
        assert row["assigned"] == (given[row["text"]][0] if is_given else predicted)
        assert row["assigned_by"] == ("label" if is_given else "prediction")
        assert (row["confidence"] == "") == is_given

    start.stop()
    command("label inbox.csv -o inbox.model --export done.xlsx")
    table = read("done.xlsx", text="text", label="assigned")
    assert table["label"].to_pylist() == [row["assigned"] for row in rows]


def test_a_formula_stays_text_in_the_table(write, start):
    write(text=["=1+1 invoice", "login", "parcel"])
    assert exported(start())[0]["text"] == "'=1+1 invoice"


def test_labels_in_the_file_are_the_start(write, start):
    texts, labels = help_desk(300)
    cells = [label.upper() if row < 40 else "" for row, label in enumerate(labels)]
    write(text=texts, team=cells)
    page = start()
    assert page.labels() == {text: [label] for text, label in zip(texts, labels[:40], strict=False)}
    # Nothing says that they were a random sample.
    assert page.measured()["score"] is None
    assert not {each["text"] for each in page.label(30, lambda text: "billing")} & {*texts[:40]}


def test_search_finds_words_and_phrases_and_lists_the_unlabelled_first(write, start):
    write(text=["Late PARCEL", "parcel is late", "late invoice", "a.*b"])
    page = start()

    def found(query):
        return [each["text"] for each in page(f"search?q={query}")["items"]]

    page.give("Late PARCEL", "late_shipping")
    assert found("parcel+LATE") == ["parcel is late", "Late PARCEL"]
    assert found("%22late+parcel%22") == ["Late PARCEL"]
    assert found(".*") == ["a.*b"]
    assert found("") == []


def test_review_lists_wrong_labels_until_they_are_looked_at(inbox, start):
    page, texts = start(), list(inbox)[:80]
    for name in HELP_DESK:
        ids = [page.id_of(text) for text in texts if inbox[text] == name]
        page("labels", {"id": ids, "label": name, "how": "search"})
    wrong = [text for text in texts if inbox[text] != "billing"][:2]
    for text in wrong:
        page.give(text, "billing")
    doubted = {each["text"]: each["likelier"] for each in page("doubts")["items"]}
    assert doubted == {text: [inbox[text]] for text in wrong}
    page.give(wrong[0], "billing", how="review")
    assert [each["text"] for each in page("doubts")["items"]] == wrong[1:]


def test_several_labels_a_row(write, start):
    texts, labels = help_desk(600, several=True)
    write(text=texts)
    truth, page = dict(zip(texts, labels, strict=True)), start(several=True)
    page.label(120, lambda text: truth[text["text"]], wait_every=20)
    model, status = load(page("finish", {})["model"]), page("status")
    assert model.score(*help_desk(500, seed=1, several=True)) > 0.85
    for name, count in Counter(name for row in labels for name in row).items():
        assert status["counts"][name]["low"] <= count <= status["counts"][name]["high"]
    page.give(texts[0], [])
    assert page.labels()[texts[0]] == []
    assert exported(page)[0]["assigned_by"] == "label"


def test_an_encoder_works_in_the_background_and_reaches_the_model(minilm, write, start):
    write(text=KINDS.texts)
    page = start(set(KINDS.labels), encoder=str(minilm), learns=True)
    assert page("next")["text"] in KINDS.texts
    assert page.status_once(lambda status: status["embedded"] is None)["problems"] == []
    model = load(page("finish", {})["model"])
    assert model.predict(NEW_OF_EACH_KIND).tolist() == ["animal", "city", "tool"]


def test_labelling_goes_on_when_the_encoder_fails(inbox, start):
    page = start(encoder="./nowhere", learns=True)
    page.session.background._embedding.join()
    page.give(next(iter(inbox)), "billing")
    assert page("status")["labelled"] == 1
    refused = page.send("/api/finish", {})
    assert (refused.status, [refused.json["error"]]) == (422, page("status")["problems"])
    assert "nowhere" in refused.json["error"]


@given(st.floats(0.05, 0.6), st.floats(0.3, 0.9))
def test_with_many_check_rows_the_gain_follows_the_curve(power, first_error):
    def score(rows):
        return 1 - first_error * (rows / 12) ** -power

    curve = [{"rows": rows, "score": score(rows)} for rows in (12, 24, 48, 96, 200)]
    assert share_mended(curve, 10**7) * (1 - score(200)) == pytest.approx(
        score(300) - score(200), abs=1e-3
    )
