"""How much `train` and `evaluate` print."""

import shlex
from pathlib import Path

import pytest
from corpora import topics

from guileless import load


def test_by_default_both_streams_together_fit_25_lines(run, write):
    corpus = topics(300, shares={"ham": 30, "spam": 10, "rare": 0.5})
    write("mail.csv", corpus.texts + corpus.texts[:30], corpus.labels + corpus.labels[::-1][:30])
    limit = "--positive spam --max-false-positives 0.001"
    for command in (
        f"train mail.csv --test mail.csv {limit} -o my.model --report r.json",
        f"train mail.csv --hold-out 0.2 {limit} -o my.model --report r.json",
        "evaluate my.model mail.csv --report r.json",
    ):
        result = run(command)
        assert len((result.out + result.err).splitlines()) <= 25
        assert "guileless predict my.model NEW_DATA" in result.out
        assert "Best of" not in result.out


@pytest.mark.parametrize("flags", ["--details", "--grid default", "--set penalty_ratio=auto"])
def test_details_and_a_spelled_out_search_show_candidates_k_and_the_matrix(run, write, flags):
    write("train.csv", *topics(shares={"ham": 3, "spam": 1}))
    shown = run(f"train train.csv {flags}").out
    for part in ("a score for choosing", "(K = ", "Uneven classes", "true class by row", "Shipped"):
        assert part in shown
    assert ("The gap" in shown) == (flags == "--details")


def test_a_set_that_costs_the_blend_says_so(run):
    result = run("train train.csv --grid default --set alpha=0.5 --json")
    assert "blend" not in [each["step"] for each in result.json["additions"]]
    assert "No blend was tried" in result.err
    assert any("No blend" in notice for notice in result.json["notices"])
    assert "No blend" not in run("train train.csv --grid default --set min_df=2").err
    assert "No blend" not in run("train train.csv --grid default --set alpha=0.5 --no-blend").err


def test_the_report_says_what_is_shipped_and_its_command_gives_that_again(run, write):
    write("train.csv", *topics(400, longest=24))
    shown = " ".join(run("train train.csv --details -o first.model").out.split())
    assert "The winning settings alone give another model" in shown
    first, texts = load("first.model"), topics(50, seed=5).texts
    Path("first.model").unlink()
    run("", *shlex.split(first.report_.to_dict()["command"])[1:])
    assert (load("first.model").predict_proba(texts) == first.predict_proba(texts)).all()
    assert "nothing added" in run("train train.csv --grid classic --no-calibrate").out
