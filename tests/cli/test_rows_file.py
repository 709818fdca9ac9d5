"""The commands on a model that keeps its rows."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from corpora import Corpus, inflected, tagged, tickets, topics

from guileless import load

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
TRAIN, MORE = topics(), topics(40, seed=1)
ROWS = Path("m.rows.parquet")
EDITS = ["learn m test.csv", "forget m train.csv", "learn m --retrain", "learn m --rename food=x"]


@pytest.fixture
def trained(run):
    assert "m.rows.parquet holds the training text" in run("train train.csv -o m").err


def assert_is_trained_on(run, data, flags="", X=MORE.texts, model="m"):
    run(f"train {data} -o fresh {flags}")
    assert load(model).predict_proba(X) == pytest.approx(load("fresh").predict_proba(X), abs=1e-6)


def test_an_edit_says_what_it_did_and_what_became_of_the_forecast(run, trained):
    before = load("m").report_.to_dict()["forecast"]["score"]
    lines = run("learn m test.csv").out.splitlines()
    after = load("m").report_.to_dict()["forecast"]["score"]
    assert lines[0] == "Learned 40 rows."
    assert f"was {before:.3f}, and is now {after:.3f}" in lines[1]
    assert lines[2] == "The model holds 160 rows in 3 classes."
    assert_is_trained_on(run, "train.csv test.csv")
    assert f"is now {before:.3f}" in run("forget m test.csv").out


def test_a_few_rows_are_an_update_until_it_is_asked_to_train(run, trained):
    result = run("learn m - --label-as food", stdin="soup and bread\n")
    assert "Trained again" not in result.out
    assert "changed a little" in result.err
    assert "Trained again" in run("learn m --retrain").out
    assert_is_trained_on(run, ROWS)


@pytest.mark.parametrize("edit", ["learn m test.csv", "forget m some.csv", "learn m --retrain"])
def test_an_output_leaves_the_old_pair_alone(run, write, trained, edit):
    write("some.csv", *TRAIN.take(range(9)))
    before = Path("m").read_bytes(), ROWS.read_bytes()
    for _ in range(2):
        run(f"{edit} -o new")
        assert (Path("m").read_bytes(), ROWS.read_bytes()) == before
        assert_is_trained_on(run, "new.rows.parquet", model="new")


@pytest.mark.parametrize(
    "flags",
    [
        "--folds 3 --seed 7 --scoring accuracy --precision 0.7",
        "--positive Food --max-false-positives 0.1 --members nb",
        "--precision 0.7 --grid default --set ngram_range=1-1,1-3 --set weighting=binary",
        "--precision 0.7 --set penalty_ratio=auto --set weighting=tfidf --no-calibrate",
        "--precision 0.7 --grid classic --set prior=food:0.2,sport:0.3,weather:0.5",
    ],
)
def test_it_trains_again_with_every_option(run, flags):
    run(f"train train.csv -o m {flags}")
    run("learn m test.csv")
    assert_is_trained_on(run, ROWS, flags)
    assert load("m").predict(MORE.texts).tolist() == load("fresh").predict(MORE.texts).tolist()


def test_the_rows_keep_the_users_columns_groups_and_times(run):
    table, labels = tickets(260, 0)
    days = pd.date_range("2024-01-01", periods=260)
    table = table.assign(
        body=table.body + days.strftime(" d%j"),
        Team=labels,
        who=range(260),
        opened=days.strftime("%d/%m/%Y"),
    )
    table[:220].to_csv("old.csv", index=False)
    table[220:].to_csv("new.csv", index=False)
    table[220:222].to_csv("unclear.csv", index=False)  # 8 and 9 August, or 8 August and September
    flags = "--text title --text body --field tier --label Team --group who --time opened"
    run(f"train old.csv -o m {flags}")
    run("learn m unclear.csv")
    run("learn m new.csv --skip-seen")
    saved = pd.read_parquet(ROWS)
    assert list(saved) == ["title", "body", "tier", "Team", "who", "opened"]
    assert saved["opened"].tolist() == days.tolist()
    assert saved["who"].tolist() == list(map(str, range(260)))
    assert_is_trained_on(run, ROWS, flags, table)


def test_times_of_another_kind_are_refused_and_ids_come_last(run, write, refusal):
    write("dated.csv", *TRAIN, when=[f"2024-01-{1 + row // 5:02}" for row in range(120)])
    run("train dated.csv --time when -o m")
    write("new.csv", *MORE, when=range(40))
    assert "times are dates, and these rows' are plain numbers" in refusal("learn m new.csv")
    write("new.csv", *MORE, when=[f"BUG-{n}" for n in range(40)])
    run("learn m new.csv")
    assert pd.read_parquet(ROWS)["when"].is_monotonic_increasing


def test_a_column_for_each_label_stays_one(run, write):
    texts, labels = tagged(150)
    write("tags.csv", texts, **{t: [int(t in row) for row in labels] for t in ("docs", "bug")})
    run("train tags.csv --label docs --label bug -o m")
    run("learn m --rename bug=fault --retrain")
    assert list(pd.read_parquet(ROWS)) == ["text", "docs", "fault"]
    assert_is_trained_on(run, ROWS, "--label docs --label fault", texts)


def test_merging_gives_each_new_label_a_column(run, write):
    texts, labels = tagged(150)
    write("tags.csv", texts, **{t: [int(t in row) for row in labels] for t in ("docs", "bug")})
    write("more.csv", texts, **{t: [int(t in row) for row in labels] for t in ("windows", "bug")})
    run("train tags.csv --label docs --label bug -o a")
    run("train more.csv --label windows --label bug -o b")
    run("merge a b -o m")
    assert list(pd.read_parquet(ROWS)) == ["text", "bug", "docs", "windows", "not_asked"]
    assert "Learned 0 rows" in run(f"learn m {ROWS} --skip-seen").out


def test_a_merge_says_what_it_leaves_out(run, write, refusal, trained):
    write("desks.csv", *MORE, desk=[*"ab" * 20])
    run("train desks.csv --field desk --precision 0.7 -o other")
    assert "another's precision and separate column 'desk'" in run("merge m other -o sum").err
    run("train test.csv --no-keep-rows -o bare")
    assert "model 2 of the 2 keeps none" in refusal("merge m bare -o sum")


def test_rows_train_again_where_one_column_is_a_field_and_the_group(run, write):
    write("mail.csv", *TRAIN, sender=[f"s{row % 9}" for row in range(120)])
    run("train mail.csv --group sender --field sender -o m")
    run(f"train {ROWS} --group sender --field sender -o m")
    assert list(pd.read_parquet(ROWS)) == ["text", "sender", "label", "sender_2"]


def test_a_large_file_is_kept_whole_and_trains_again_alike(run, write, monkeypatch):
    monkeypatch.setattr("guileless.cli.inputs.ROWS_IN_MEMORY", 100)
    monkeypatch.setattr("guileless.data.table.CHUNK_ROWS", 170)
    monkeypatch.setattr("guileless.features.row_store.BATCH_ROWS", 400)
    monkeypatch.setattr("guileless.storage.rows_file._ROWS_OF_GROUP", 250)
    corpus, test = inflected(1500), inflected(1000, seed=1)
    write("large.csv", *corpus)
    write("gone.csv", *corpus.take(range(0, 1500, 5)))
    run("train large.csv --tune-rows 300 -o m")
    before = load("m").score(*test)
    assert "sample of 300 of the 1,200 rows" in run("forget m gone.csv").err
    assert_is_trained_on(run, ROWS, "--tune-rows 300", test.texts)
    assert load("m").score(*test) > before - 0.03


def test_rows_that_were_set_aside_are_not_kept(run):
    aside = run("train train.csv --hold-out 0.25 -o m --json").json["set_aside"]
    assert len(pd.read_parquet(ROWS)) == 120 - aside


@pytest.mark.parametrize("edit", [*EDITS, "merge other m -o sum"])
@pytest.mark.parametrize("fault", ["foreign", "cut short", "empty"])
def test_a_rows_file_that_is_not_the_models_stops_edits_only(run, refusal, trained, edit, fault):
    run("train test.csv -o other")
    content = Path("other.rows.parquet" if fault == "foreign" else ROWS).read_bytes()
    ROWS.write_bytes({"foreign": content, "cut short": content[:-9], "empty": b""}[fault])
    assert "m.rows.parquet isn't the rows file of m" in refusal(edit)
    assert len(run("predict m test.csv").rows) == 40


def test_an_edit_never_replaces_rows_that_it_cannot_account_for(run, refusal, trained):
    run("train test.csv -o new")
    shutil.copy("new.rows.parquet", "gone.rows.parquet")
    assert "a model that is gone" in refusal("learn m test.csv -o gone")
    Path("new.rows.parquet").write_bytes(b"changed")
    assert "new.rows.parquet isn't the rows file of new" in refusal("learn m test.csv -o new")
    shutil.copy("m", "alone")
    assert "has lost its own" in refusal("learn alone test.csv -o m")


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize("command", [*EDITS, "train test.csv -o m"])
def test_a_read_only_rows_file_is_refused(refusal, trained, command):
    ROWS.chmod(0o400)
    assert "m.rows.parquet: it is read-only" in refusal(command)


def test_no_keep_rows_leaves_no_text(run, trained, refusal, write):
    write("train.csv", *inflected(300))
    assert "Removed m.rows.parquet" in run("train train.csv --no-keep-rows -o m").err
    assert "no forecast applies" in run("learn m test.csv").err
    assert not ROWS.exists()
    assert "needs its rows" in refusal("learn m - --label-as art", stdin="oil canvas\n")


def test_a_lost_model_comes_back_from_its_rows(run, refusal, trained):
    expected = load("m").predict_proba(MORE.texts)
    for flags in ("--hold-out 0.2", "--no-keep-rows", "--members nb"):
        assert "would replace m.rows.parquet" in refusal(f"train {ROWS} -o m {flags}")
    os.remove("m")
    run(f"train {ROWS} -o m")
    assert load("m").predict_proba(MORE.texts) == pytest.approx(expected)


@pytest.mark.parametrize(
    "command",
    [
        "freeze tiny.model -o m",
        "freeze tiny.model -o m.rows.parquet",
        "predict tiny.model test.csv -o m",
        "predict tiny.model test.csv -o m.rows.parquet",
        "explain tiny.model --table m.rows.parquet",
        "evaluate tiny.model tiny.csv --report m",
        "train test.csv --doubts m.rows.parquet",
        "train test.csv -o m.rows.parquet",
    ],
)
def test_no_other_output_replaces_a_model_or_its_rows(refusal, trained, command):
    assert "Won't" in refusal(command)


def test_rename_takes_labels_as_a_file_would_spell_them(run, refusal, trained, write):
    assert "Renamed 'food' to 'a=b'." in run("learn m --rename", "FOOD=a=b").out
    assert "Renamed 'sport' to 'Sport'." in run("learn m --rename sport=Sport").out
    result = run("learn m --rename a=b=sport")
    assert "Joined 'a=b' to 'Sport'.\nTrained again" in result.out
    names = {"food": "Sport", "sport": "Sport", "weather": "weather"}
    write("joined.csv", TRAIN.texts, [names[label] for label in TRAIN.labels])
    assert_is_trained_on(run, "joined.csv")
    for flags, message in [
        ("--rename art=x", "doesn't start with one of them"),
        ("--rename weather", "takes OLD=NEW"),
        ("--rename weather=", "can't be empty"),
        ("--rename weather=a --rename Weather=b", "two names"),
        ("--rename weather=sport", "two classes"),
        ("--retrain --label-as x", "no DATA"),
        ("", "--rename or --retrain"),
    ]:
        assert message in refusal(f"learn m {flags}")


def test_a_mistyped_class_is_named_and_can_be_joined(run, trained):
    result = run("learn m - --label-as wether", stdin="rain and hail\n")
    assert "If 'wether' is a slip for 'weather'" in result.err
    assert "in 3 classes" in run("learn m --rename wether=weather").out


@pytest.mark.parametrize("filler", ["w1 w2 ", "cafe\u0301 😀 \r\n"])
def test_a_text_that_a_sheet_cut_short_is_recognised(run, refusal, write, filler):
    corpus = topics(300, signal=0.8)
    sport = corpus.texts[corpus.labels.index("sport")]
    write("long.csv", *corpus.plus(Corpus([f"{sport} {filler}" * 4000], ["food"])))
    run("train long.csv --doubts d.xlsx -o m")
    shutil.copy("m", "alone")
    assert "new row" not in run("learn m d.xlsx --relabel --label suggested").out
    saved = pd.read_parquet(ROWS)
    assert (len(saved), len(saved["text"][300]) > 40_000) == (301, True)
    assert saved["label"][300] != "food"
    assert "seems to be cut" in refusal("learn alone d.xlsx --relabel --label suggested")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.parametrize(
    "command",
    ["learn m test.csv --text text --label label", "train test.csv --text text --label label -o m"],
)
def test_the_status_says_whether_the_model_changed(trained, command, stream):
    before = Path("m").read_bytes()
    with open("/dev/full", "w") as full:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: full}
        ended = subprocess.run([sys.executable, "-m", "guileless", *command.split()], **streams)
    assert ended.returncode == (2 if Path("m").read_bytes() == before else 0)


def test_several_files_train_as_one(run, write):
    Path("more.jsonl").write_text(
        "".join(
            json.dumps({"id": 7, "message": text, "category": label.upper()}) + "\n"
            for text, label in zip(*MORE, strict=True)
        )
    )
    write("all.csv", *TRAIN.plus(MORE))
    run("train train.csv more.jsonl -o m --doubts d.csv --report page.html --out-of-fold oof.csv")
    assert_is_trained_on(run, "all.csv")
    assert pd.read_csv("oof.csv")["row"].tolist() == list(range(1, 161))
    doubts = pd.read_csv("d.csv")
    assert set(doubts["source"]) == {"train.csv", "more.jsonl"}
    assert f"Moved {len(doubts)} rows" in run("learn m d.csv --relabel --label suggested").out


def test_files_that_cannot_be_read_as_one_are_refused(refusal, write):
    write("ids.csv", *TRAIN, when=[f"BUG-{n}" for n in range(120)])
    write("days.csv", *TRAIN, when=["2024-01-01"] * 120)
    write("numbers.csv", *TRAIN, when=range(120))
    assert "within one file only" in refusal("train days.csv ids.csv --time when")
    assert "Give them in one form" in refusal("train days.csv numbers.csv --time when")
    assert "test.csv" in refusal("train days.csv test.csv --time when")
    assert "one file" in refusal("train train.csv test.csv --skip-rows 2")
