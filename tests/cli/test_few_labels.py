"""`train --classes` and `--unlabelled`."""

import json
from pathlib import Path

import pandas as pd
import pytest
from corpora import HELP_DESK, help_desk

from guileless import load
from guileless.data.class_list import read_classes
from guileless.errors import InputError

POOL, TEST = help_desk(400), help_desk(200, 1)
CLASSES = f"--classes {','.join(HELP_DESK)}"
DESCRIBED = {"billing": "invoices and refunds", "login": "passwords"}


@pytest.fixture(autouse=True)
def files(folder, write):
    write("pool.csv", POOL.texts)
    write("some.csv", POOL.texts, POOL.labels[:30] + [""] * 370)
    write("few.csv", *POOL.take(range(30)))
    write("test.csv", *TEST)


def score(run, model="m"):
    return run(f"evaluate {model} test.csv --json").json["test"]["score"]


def test_from_no_labels_to_a_measured_model(run):
    out = run(f"train {CLASSES} --unlabelled pool.csv -o m --report r.html").out
    assert "unmeasured" in out
    assert "400 unlabelled rows" in out
    assert score(run) > 0.9
    predicted = run("predict m test.csv")
    assert "confidences are unmeasured" in predicted.err
    assert min(int(row["known_words"]) for row in predicted.rows) > 5
    run("freeze m -o frozen")
    assert "unmeasured" in run("explain frozen", "my parcel").err
    assert "unmeasured" in run("predict frozen --stream", stdin="my parcel\n").err
    assert "is now" in run("learn m few.csv").out
    assert "unmeasured" not in run("predict m test.csv").err
    assert load("m").report_.to_dict()["data"]["unlabelled_rows"] == 370
    assert score(run) > 0.9


def test_a_file_can_be_its_own_pool_and_train_suggests_that(run):
    assert "add --unlabelled some.csv" in run("train some.csv").err
    same = run("train some.csv --unlabelled some.csv --json")
    assert "Skipped" not in same.err
    apart = run("train few.csv --unlabelled pool.csv --json").json
    assert same.json["data"] == apart["data"]
    assert same.json["data"]["unlabelled_rows"] == 370
    assert same.json["forecast"] == apart["forecast"]


def test_its_label_column_may_be_empty_so_far(run, write):
    write("none.csv", POOL.texts, [""] * 400)
    report = run(f"train none.csv --unlabelled none.csv {CLASSES} --test test.csv --json").json
    assert report["unmeasured"]
    assert report["test"]["score"] > 0.9


def test_rows_that_are_held_out_stay_out_of_the_pool(run):
    data = run("train some.csv --unlabelled some.csv --hold-out 0.3 --json").json["data"]
    assert data["unlabelled_rows"] == 370


def test_the_rows_file_is_plain_and_trains_the_model_again(run, refusal):
    first = run(f"train few.csv --unlabelled pool.csv {CLASSES} -o m --json").json
    rows = pd.read_parquet(beside := "m.rows.parquet")
    assert (len(rows), rows["label"].count()) == (400, 30)
    assert "lose rows of it" in refusal(f"train {beside} {CLASSES} -o m")
    assert "descriptions" in refusal(f"train {beside} --unlabelled {beside} -o m")
    again = run(f"train {beside} --unlabelled {beside} {CLASSES} -o m --json").json
    assert again["forecast"] == first["forecast"]


@pytest.mark.parametrize("form", ["cells", "flags"])
def test_with_several_labels_an_empty_cell_is_unlabelled_not_none(form, run, write):
    texts, labels = help_desk(300, several=True)
    if form == "cells":
        write("tags.csv", texts, [";".join(row) for row in labels[:40]] + [""] * 260)
        flags = "--label-separator ;"
    else:
        columns = {n: [int(n in row) for row in labels[:40]] + [""] * 260 for n in HELP_DESK}
        write("tags.csv", texts, **columns)
        flags = "--label billing..late_shipping"
    data = run(f"train tags.csv --unlabelled tags.csv {flags} -o m --json").json["data"]
    assert (data["rows"], data["unlabelled_rows"]) == (40, 260)
    assert load("m").retrain().score(*help_desk(200, 1, several=True)) > 0.85
    assert run("train m.rows.parquet --json").json["data"]["rows"] == 40


def test_several_labels_from_none(run, write):
    (texts, labels), test = help_desk(300, several=True), help_desk(200, 1, several=True)
    write("pool.csv", texts)
    run(f"train {CLASSES} --unlabelled pool.csv --label-separator ; -o m")
    assert load("m").score(*test) > 0.8
    write("tags.csv", texts[:40], [";".join(row) for row in labels[:40]])
    run("learn m tags.csv")
    assert load("m").score(*test) > 0.85


def test_columns_that_are_named_before_any_label_are_used_after(run, write):
    days = [f"2024-01-{1 + n % 28:02}" for n in range(400)]
    write("pool.csv", POOL.texts, desk=["a"] * 400, day=days)
    write("few.csv", POOL.texts[:60], POOL.labels[:60], desk=["a"] * 60, day=days[:60])
    run(f"train {CLASSES} --unlabelled pool.csv --text text --field desk --time day -o m")
    run("learn m few.csv")
    assert load("m").report_.to_dict()["cv"]["scheme"] == "time"
    assert str(pd.read_parquet("m.rows.parquet")["day"][0]).startswith("2024-01-01")


def test_names_match_the_files_labels_whatever_their_case_or_type(run, write):
    classes = run("train few.csv --json --classes", "BILLING, sales").json["data"]["classes"]
    assert sorted(classes) == sorted([*HELP_DESK, "sales"])
    codes = [list(HELP_DESK).index(label) for label in POOL.labels[:30]]
    pd.DataFrame({"text": POOL.texts[:30], "label": codes}).to_parquet("codes.parquet")
    Path("classes.csv").write_text("id,description\n0,invoices\n3,discounts on sales\n")
    run("train codes.parquet --classes classes.csv -o m")
    assert load("m").classes_.tolist() == [0, 1, 2, 3]
    assert load("m").descriptions == {0: "invoices", 3: "discounts on sales"}


def test_a_sample_of_a_large_file_still_knows_a_class_without_rows(run, write):
    write("many.csv", *help_desk(1200, 5))
    Path("classes.txt").write_text("sales: discount coupon offer\n")
    result = run("train many.csv --classes classes.txt --unlabelled pool.csv --tune-rows 100 -o m")
    assert "unlabelled rows aren't used" in result.err
    assert load("m").predict(["a discount coupon offer"]) == ["sales"]
    assert load("m").report_.to_dict()["data"]["rows"] == 1200
    assert score(run) > 0.95


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", "name,description\nbilling,invoices and refunds\nlogin,passwords\n"),
        ("c.csv", "billing,invoices and refunds\nlogin,passwords\n"),
        ("c.csv", "\ufeffDescription;Class\r\n\r\ninvoices and refunds;billing\r\npasswords;login"),
        ("c.csv", "Our classes,\n,\nLabel,Notes\nbilling,invoices and refunds\nlogin,passwords\n"),
        ("c.csv", "id,name,description\n1,billing,invoices and refunds\n2,login,passwords\n"),
        ("c.csv", "name,words\nbilling,invoices and\nlogin,passwords\nBilling,refunds\n"),
        ("c.tsv", "billing\tinvoices and refunds\nlogin\tpasswords\n"),
        ("c.txt", "billing\tinvoices and refunds\nlogin\tpasswords\n"),
        ("c.txt", "billing: invoices and refunds\n\nlogin: passwords\n"),
        ("c.json", json.dumps(DESCRIBED)),
        ("c.json", json.dumps([{"name": n, "description": d} for n, d in DESCRIBED.items()])),
    ],
)
def test_a_file_of_classes_as_people_write_it(name, content):
    Path(name).write_text(content, newline="")
    assert read_classes(name, print) == DESCRIBED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", "team\nreview\ncard arrival\n"),
        ("c.csv", "team\nreview\ncard arrival\n"),
        ("c.csv", "Class\nteam\nreview\ncard arrival\n"),
        ("c.json", '["team", "review", "card arrival"]'),
    ],
)
def test_a_file_of_names_alone(name, content):
    Path(name).write_text(content)
    assert read_classes(name, print) == dict.fromkeys(["team", "review", "card arrival"], "")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train", "labelled DATA or"),
        ("train --unlabelled pool.csv", "--classes"),
        ("train --classes billing", "at least two classes"),
        ("train --classes ,", "from 1 to"),
        ("train --classes missing.csv", "missing.csv"),
        (f"train {CLASSES} --precision 0.9", "rests on held-out labels"),
        (f"train {CLASSES} --positive billing --max-false-positives 0.1", "rests on held-out"),
        (f"train {CLASSES} --doubts d.csv", "need held-out rows"),
        (f"train {CLASSES} --hold-out 0.2", "there are none"),
        (f"train few.csv {CLASSES} --members nb", "--classes needs all the members"),
        ("train few.csv --unlabelled pool.csv --grid classic", "--unlabelled needs all"),
        ("train few.csv --unlabelled pool.csv -o pool.csv", "pool.csv"),
        ("train - --unlabelled -", "only once"),
    ],
)
def test_refusals(command, cause, refusal):
    assert cause in refusal(command)


def test_a_class_file_with_a_column_of_descriptions_takes_no_other_as_one(tmp_path):
    (path := tmp_path / "classes.csv").write_text("name,owner,description\nbilling,Ann,invoices\n")
    assert read_classes(str(path), print) == {"billing": "invoices"}
    path.write_text("name,description\n")
    with pytest.raises(InputError, match="no class"):
        read_classes(str(path), print)
