import csv
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpora import tagged
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import guileless
from guileless.data import table
from guileless.errors import Notice

NAMES = {"bug": 0.4, "docs": 0.25, "windows": 0.1}
TRAIN, TEST = tagged(150, tags=NAMES), tagged(60, 1, tags=NAMES)


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def write_lists(name, corpus):
    write_lines(name, ({"text": text, "labels": row} for text, row in zip(*corpus, strict=True)))


def flags(corpus, yes=1, no=0):
    return {name: [yes if name in row else no for row in corpus.labels] for name in NAMES}


@pytest.fixture(scope="module")
def fitted():
    return guileless.TextClassifier().fit(*TRAIN)


@pytest.fixture
def model(fitted):
    fitted.save("m.model")
    write_lists("train.jsonl", TRAIN)
    write_lists("test.jsonl", TEST)
    return fitted


@pytest.fixture
def forms(write):
    """Each file, with the flags that read it."""
    texts, labels = TRAIN
    write_lists("lists.jsonl", TRAIN)
    pq.write_table(pa.table({"text": texts, "labels": labels}), "lists.parquet")
    objects = [{name: float(name in row) for name in NAMES} for row in labels]
    write_lines(
        "objects.jsonl", ({"text": t, "cats": c} for t, c in zip(texts, objects, strict=True))
    )
    pq.write_table(pa.table({"text": texts, "label": objects}), "objects.parquet")
    write("joined.csv", texts, [" ; ".join(row[::-1] + row[:1]) for row in labels])
    write("spelled.csv", texts, list(map(str, labels)))
    write("numpy.csv", texts, [str(np.array(row)) for row in labels])
    write("flags.csv", texts, **flags(TRAIN))
    write("marks.csv", texts, **flags(TRAIN, "X", ""))
    write(
        "codes.csv",
        texts,
        **{f"code{n}": [[*row, "", "", ""][n] for row in labels] for n in range(3)},
    )
    marks = ["".join(f"__label__{label} " for label in row) for row in labels]
    Path("fast.txt").write_text("".join(f"{m}{t}\n" for m, t in zip(marks, texts, strict=True)))
    names = ["lists.jsonl", "lists.parquet", "objects.jsonl", "objects.parquet", "spelled.csv"]
    return {name: {} for name in [*names, "numpy.csv", "fast.txt"]} | {
        "joined.csv": {"label_separator": ";"},
        "flags.csv": {"label": list(NAMES)},
        "marks.csv": {"label": list(NAMES)[::-1]},
        "codes.csv": {"label": ["code0", "code1", "code2"]},
    }


@pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
@pytest.mark.parametrize("chunk_rows", [7, 1000])
def test_every_form_reads_as_the_same_rows(forms, chunk_rows, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_ROWS", chunk_rows)
    for name, options in forms.items():
        read = guileless.read(name, **options).to_pydict()
        assert read == {"text": TRAIN.texts, "label": TRAIN.labels}, name


@pytest.mark.parametrize(
    "arguments",
    [
        "fast.txt",
        "joined.csv --label-separator ;",
        "flags.csv --label windows --label docs --label bug",
    ],
)
def test_a_file_gives_the_model_that_python_does(run, forms, fitted, arguments):
    run(f"train {arguments} -o m.model")
    found = guileless.load("m.model")
    assert found.predict_proba(TEST.texts) == pytest.approx(fitted.predict_proba(TEST.texts))
    assert found.predict(TEST.texts) == fitted.predict(TEST.texts)
    # The model remembers how to read such a file.
    assert run(f"evaluate m.model {arguments.split()[0]} --json").json["test"]["rows"] == 150
    written = run("predict m.model flags.csv").rows
    assert [row["prediction"] for row in written] == list(map(";".join, found.predict(TRAIN.texts)))


@pytest.mark.parametrize("name", ["late.jsonl", "late.txt"])
def test_one_late_row_with_two_labels_makes_all_of_them_lists(name, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_ROWS", 4)
    labels = [["a"], ["b"]] * 10 + [["a", "b"]]
    write_lists("late.jsonl", (["some words"] * 21, labels))
    Path("late.txt").write_text("".join(f"__label__{' __label__'.join(r)} words\n" for r in labels))
    assert guileless.read(name)["label"].to_pylist() == labels


@pytest.mark.parametrize(
    ("labels", "separator"),
    [
        (["bug", "bug;windows", "docs"], ";"),
        (["bug, docs", "docs, bug"], ","),
        (["bug", "docs", "bug docs"], " "),
        (["Food, drink", "Travel", "Sport"], None),
        (["Food, drink", "Food, other", "Travel"], None),
        (["Hardware/Printer", "Hardware/Mouse", "Hardware"], None),
        (["very good", "good", "bad", "very bad"], None),
    ],
)
def test_a_notice_names_the_flag_only_for_joined_labels(write, labels, separator, recwarn):
    write("d.csv", ["some words"] * 3 * len(labels), labels * 3)
    assert guileless.read("d.csv")["label"].to_pylist() == labels * 3
    said = [str(each.message) for each in recwarn if "--label-separator" in str(each.message)]
    assert [line.endswith(f"--label-separator '{separator}'.") for line in said] == [True] * bool(
        separator
    )


def test_a_stray_value_among_flags_is_refused_with_its_place(run, write):
    columns = flags(TRAIN)
    columns["docs"][9] = 2
    write("d.csv", TRAIN.texts, **columns)
    said = run("train d.csv --label bug --label docs", status=2).err
    assert "line 11, column 'docs'" in said
    assert "expected 0 or 1" in said


def test_rows_without_a_label_are_kept_and_counted(forms):
    with pytest.warns(Notice, match=f"Took {TRAIN.labels.count([])} rows without a label to mean"):
        guileless.read("joined.csv", label_separator=";")


def test_predictions_are_lists_where_the_format_has_them(run, model):
    expected, p = model.predict(TEST.texts), model.predict_proba(TEST.texts)
    run("freeze m.model -o m.frozen")
    for name in ("m.model", "m.frozen"):
        rows = list(map(json.loads, run(f"predict {name} test.jsonl --json").out.splitlines()))
        assert [row["prediction"] for row in rows] == expected
    given = MultiLabelBinarizer(classes=model.classes_).fit_transform(expected)
    chance = np.where(given, p, 1 - p).prod(1)
    assert [row["confidence"] for row in rows] == pytest.approx(chance, abs=1e-4)
    run("predict m.model test.jsonl -o out.parquet --min-confidence 0.8 --top 2 --probabilities")
    written = pq.read_table("out.parquet")
    assert written["prediction"].type == pa.list_(pa.string())
    kept = [row if sure >= 0.8 else None for row, sure in zip(expected, chance, strict=True)]
    assert written["prediction"].to_pylist() == kept
    rows = run("predict m.model test.jsonl --label-separator |").rows
    assert [row["prediction"] for row in rows] == list(map("|".join, expected))
    run("predict m.model test.jsonl -o out.xlsx")
    streamed = run("predict m.model --stream", stdin=TEST.texts[0] + "\n").json
    assert streamed["prediction"] == expected[0]
    assert len(run("predict m.model test.jsonl --pick 5").rows) == 5


def test_the_report_has_a_table_of_labels_and_scikit_learns_scores(run, model):
    test = run("evaluate m.model test.jsonl --json --report page.html").json["test"]
    truth, given = map(
        MultiLabelBinarizer().fit(TRAIN.labels).transform, (TEST.labels, model.predict(TEST.texts))
    )
    for average in ("macro", "micro"):
        assert test[f"f1_{average}"] == pytest.approx(f1_score(truth, given, average=average))
    run("freeze m.model -o m.frozen")
    assert run("evaluate m.frozen test.jsonl --json").json["test"]["intervals"] == test["intervals"]
    page = Path("page.html").read_text()
    assert "Label by label" in page
    assert "Threshold" in page
    assert 'id="confusion"' not in page
    assert f"micro-F1 is {test['f1_micro']:.3f}" in run("evaluate m.model test.jsonl").out
    details = run("evaluate m.model test.jsonl --details").out
    assert details.partition("Labels on test rows")[2].count("\n") == 2 + len(NAMES)


def test_explain_has_a_part_for_each_label_given(run, model):
    found = run("explain m.model --json", "t0x1 t0x2 t1x1 t1x2").json
    assert {each["prediction"] for each in [found, *found["others"]]} == {"bug", "docs"}
    assert run("explain m.model", "t0x1 t0x2 t1x1 t1x2").out.count("over its absence") == 2
    assert "No label passes" in run("explain m.model", "w1 w2 w3").out
    assert "t2x" in run("explain m.model").out


def test_learning_and_forgetting_restores_the_model(run, model):
    assert "holds 210 rows with 3 labels" in run("learn m.model test.jsonl").out
    assert "Learned 0 rows" in run("learn m.model test.jsonl --skip-seen").out
    assert "Learned 1 row" in run("learn m.model - --label-as bug;docs", stdin="one more\n").out
    assert (
        "with these labels"
        in run("forget m.model - --label-as bug", stdin="one more\n", status=2).err
    )
    run("forget m.model - --label-as docs;bug", stdin="one more\n")
    write_lists("none.jsonl", (["no tag here"], [[]]))
    assert "holds 211 rows" in run("learn m.model none.jsonl").out
    run("forget m.model none.jsonl")
    run("forget m.model test.jsonl")
    after = guileless.load("m.model").predict_proba(TEST.texts)
    assert after == pytest.approx(model.predict_proba(TEST.texts), abs=1e-6)


def test_hold_out_out_of_fold_fields_and_times_work_together(run, write):
    texts, labels = tagged(300, tags=NAMES)
    system = ["pc" if "windows" in row else "mac" for row in labels]
    write("d.csv", texts, list(map("|".join, labels)), system=system, day=range(300))
    report = run(
        "train d.csv --label-separator | --field system --time day --hold-out 0.2 --json "
        "--out-of-fold oof.csv --report page.html"
    ).json
    assert (report["data"]["rows"], report["test"]["rows"], report["cv"]["scheme"]) == (
        240,
        60,
        "time",
    )
    assert report["test"]["per_class"][2]["f1"] == 1
    with open("oof.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == list(map("|".join, labels[:240]))
    assert [bool(row["p_bug"]) for row in rows] == [False] * 120 + [True] * 120


@pytest.mark.parametrize("name", ["doubts.csv", "doubts.xlsx", "doubts.jsonl", "doubts.parquet"])
def test_doubts_go_out_to_a_file_and_mend_the_model(run, name):
    texts, labels = tagged(400, tags=NAMES, signal=1)
    spoiled = [sorted({*row} ^ {"docs"}) if n % 20 == 0 else row for n, row in enumerate(labels)]
    write_lists("spoiled.jsonl", (texts, spoiled))
    run(f"train spoiled.jsonl --doubts {name} -o m")
    assert "new row" not in run(f"learn m {name} --relabel --label suggested").out
    mended = pq.read_table("m.rows.parquet")["labels"].to_pylist()
    is_wrong = [found != true for found, true in zip(mended, labels, strict=True)]
    assert sum(is_wrong[::20]) <= 3
    assert sum(is_wrong) < 20


def test_a_streamed_file_counts_every_row_and_sets_thresholds_at_full_size(run, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_ROWS", 400)
    corpus = tagged(2000, tags=NAMES)
    write_lists("big.jsonl", corpus)
    write_lists("test.jsonl", tagged(1000, 1, tags=NAMES))
    report = run("train big.jsonl --tune-rows 400 --test test.jsonl --json -o m.model").json
    assert report["data"]["classes"] == {n: sum(n in row for row in corpus.labels) for n in NAMES}
    assert (report["data"]["rows"], report["data"]["tuned_rows"]) == (2000, 400)
    assert report["forecast"]["low"] < report["test"]["score"] < report["forecast"]["high"]
    assert report["test"]["score"] > 0.85
    write_lists("some.jsonl", corpus.take(range(1990, 2000)))
    assert "Forgot 10 rows" in run("forget m.model some.jsonl").out


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("train train.jsonl --grid classic", "search for one label a row"),
        ("train train.jsonl --no-calibrate", "search for one label a row"),
        ("train train.jsonl --positive bug --max-false-positives 0.1", "A false-positive limit"),
        ("train train.jsonl --scoring accuracy", "use f1_macro or f1_weighted"),
        ("survey tiny.model test.jsonl --label labels", "only one label"),
        ("survey m.model test.csv --label label", "None of the labels"),
        ("evaluate m.model test.csv", "None of the test labels"),
        ("explain m.model --table ratios.csv", "classes that exclude each other"),
        ("merge tiny.model m.model -o both.model", "can't be merged"),
        ("evaluate tiny.model test.jsonl --label labels", "only one label"),
        ("learn tiny.model tiny.csv --label-separator ;", "gives one label a row"),
    ],
)
def test_what_does_not_apply_is_refused_with_the_reason(run, model, command, reason):
    before = Path("m.model").read_bytes()
    assert reason in run(command, status=2).err
    assert Path("m.model").read_bytes() == before


def test_a_survey_gives_each_labels_share_and_takes_labels_in_any_form(run, model, write):
    new = tagged(1500, 2, tags={"bug": 0.1, "docs": 0.6, "windows": 0.5})
    some = [row if number < 200 else None for number, row in enumerate(new.labels)]
    write_lines(
        "new.jsonl", ({"text": t, "tags": row} for t, row in zip(new.texts, some, strict=True))
    )
    write("new.csv", new.texts, [row if row is None else ";".join(row) or "[]" for row in some])
    marks = {name: cells[:200] + [None] * 1300 for name, cells in flags(new).items()}
    write("marks.csv", new.texts, **marks)

    alone = json.loads(run("survey m.model new.csv --json").out)
    labelled = json.loads(run("survey m.model new.jsonl --label tags --json").out)
    assert (alone["labelled"], labelled["labelled"]) == (0, 200)
    mean = dict(zip(model.classes_, model.predict_proba(new.texts).mean(0), strict=True))
    for name in NAMES:
        actual = np.mean([name in row for row in new.labels])
        assert alone["training_shares"][name] == np.mean([name in row for row in TRAIN.labels])
        assert abs(alone["shares"][name]["share"] - actual) < abs(mean[name] - actual)
        assert labelled["shares"][name]["low"] <= actual <= labelled["shares"][name]["high"]
    for form in ("new.csv --label label", "marks.csv --label bug --label docs --label windows"):
        assert json.loads(run(f"survey m.model {form} --json").out) == labelled
    with pytest.warns(Notice, match="An empty cell"):
        in_python = guileless.survey(model, new.texts, labels=some).to_dict()
    assert in_python["shares"]["docs"] == pytest.approx(labelled["shares"]["docs"], abs=1e-5)


def test_learn_adds_a_label_to_columns_of_flags(run, write):
    write("old.csv", TRAIN.texts, **{n: cells for n, cells in flags(TRAIN).items() if n != "bug"})
    write("new.csv", TEST.texts, **flags(TEST))
    run("train old.csv --label docs --label windows -o m.model")
    said = run("learn m.model new.csv --label bug --label docs --label windows").err
    assert "New labels: 'bug'" in said
    report = json.loads(run("evaluate m.model new.csv --json").out)
    assert {each["label"] for each in report["test"]["per_class"]} == set(NAMES)
