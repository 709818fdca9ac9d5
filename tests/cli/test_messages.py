"""What the commands say, where a newcomer once misread it."""

import re
import subprocess
import sys

import pytest
from corpora import topics

from guileless.report.terminal import plain_text
from guileless.report.terminal.against import render_against


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize(("size", "listed"), [(1, 1), (7, 7), (24, 24), (25, 5)])
def test_a_small_grid_is_listed_whole_and_a_wide_one_says_that_it_is_cut(run, size, listed):
    out = run(f"train train.csv --set alpha={','.join(map(str, range(1, size + 1)))}").out
    assert len(re.findall(r"^\d\.\d{3} +ngram_range", out, re.MULTILINE)) == listed
    assert ("and 20 more" in out) == (listed < size)
    assert ("the settings that you gave" in squeezed(out)) == (size == 1)


@pytest.mark.parametrize("depth", ["", "--details"])
def test_the_baselines_are_said_to_have_no_limit(run, write, tmp_path, depth):
    write("two.csv", *topics(300, shares={"food": 3, "sport": 1}))
    note = "No baseline is held to the limit"
    limit = "--positive sport --max-false-positives 0.05"
    assert note in squeezed(run(f"train two.csv {limit} --report r.html {depth}").out)
    assert note in (tmp_path / "r.html").read_text("utf-8")
    assert note not in run(f"train two.csv {depth}").out


def test_a_comparison_names_each_models_answer_and_no_change_that_rounds_away(run):
    run("train train.csv -o m")
    against = run("evaluate m test.csv --against tiny.model --json").json["against"]
    against["per_class"] = [
        {"label": "cash", "rows": 9, "old": 0.953, "new": 0.949},
        {"label": "cards", "rows": 9, "old": 0.95, "new": 0.9},
    ]
    shown = plain_text(lambda width: render_against(against, None, width))
    assert "F1 of cards 0.95 to 0.90." in shown
    assert re.search(r"Row \d+: the old model says \w+, and this one \w+\.", shown)


def test_an_edit_tells_only_what_it_did(run):
    def first_line(flags):
        return run(f"learn tiny.model - {flags}", stdin="a new text\n").out.splitlines()[0]

    assert first_line("--label-as sport --relabel") == "Learned 1 new row."
    assert first_line("--label-as sport --relabel") == "1 row already had its label."
    assert first_line("--label-as weather --relabel") == "Moved 1 row to another label."
    assert first_line("--label-as weather --skip-seen") == (
        "Learned 0 rows. Left out 1 that had been learned before."
    )
    assert "1 had been learned before, and now counts again." in first_line("--label-as weather")


def test_forgetting_under_the_wrong_label_names_the_right_one(run, refusal):
    run("learn tiny.model - --label-as sport", stdin="a new text\n")
    message = refusal("forget tiny.model - --label-as weather", stdin="a new text\n")
    assert "holds it as 'sport'" in message


def test_a_file_that_was_written_is_named(run):
    assert "Wrote 40 rows to p.csv." in run("predict tiny.model test.csv -o p.csv").err
    assert "Wrote" not in run("predict tiny.model test.csv").err
    assert "Wrote 120 rows to o.csv." in run("train train.csv --out-of-fold o.csv").err
    assert "Picked 1 row, not 3" in run("predict tiny.model --pick 3", stdin="a new text\n").err


@pytest.mark.parametrize("how", ["", "--test", "--text text", "--unlabelled"])
def test_a_further_file_with_other_columns_is_not_sent_to_a_flag(refusal, tmp_path, how):
    (tmp_path / "other.csv").write_text("asked,answered,team\nrain today,it is wet,weather\n")
    message = refusal(f"train train.csv {how} other.csv")
    assert "Rename its columns to match" in message
    assert "--text" not in message


def test_the_way_to_keep_a_rows_files_dates_is_named(run, refusal, write):
    write("dated.csv", *topics(), day=range(120), author=[n % 12 for n in range(120)])
    run("train dated.csv --time day --group author -o m")
    assert "Add --group author --time day, or" in refusal("train m.rows.parquet -o m")
    with open("m.rows.parquet", "rb") as rows:
        command = [sys.executable, "-m", "guileless", "train", "-", "--format=parquet", "-o", "m"]
        done = subprocess.run(command, stdin=rows, capture_output=True, text=True)
    assert "Add --group author --time day, or" in done.stderr
    run("train m.rows.parquet --group author --time day -o m")


@pytest.mark.parametrize(
    "usage", ["train [DATA...]", "learn MODEL [DATA]", "merge MODEL... -o MODEL", "serve MODEL"]
)
def test_help_has_no_python_in_it(run, usage):
    out = run(f"{usage.split()[0]} --help").out
    assert out.startswith(f"Usage: guileless {usage}")
    assert not re.search(r"[<{]|\[\[", out)
