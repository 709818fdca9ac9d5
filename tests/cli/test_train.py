"""`train` and `evaluate` give what the library gives."""

import json
from pathlib import Path

import numpy as np
import pytest
from checks import assert_close, assert_same_model, combinations
from corpora import Corpus, bulk, topics

from guileless import TextClassifier, TextNB, TextNBCV, evaluate, load

TRAIN, TEST = topics(), topics(40, seed=1)


def without_command(report):
    return {key: value for key, value in report.items() if key != "command"}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--members nb", {}),
        ("--grid classic --scoring accuracy", {"param_grid": "classic", "scoring": "accuracy"}),
        ("--grid default --folds 3 --seed 5", {"cv": 3, "random_state": 5}),
        ("--no-calibrate", {"calibrate": False}),
        ("--no-blend", {"blend": False}),
        (
            "--positive FOOD --max-false-positives 0.1",
            {"positive": "food", "max_false_positives": 0.1},
        ),
        ("--set penalty_k=1e-9,1e-4", {"param_grid": {"penalty_k": [1e-9, 1e-4]}}),
        ("--set penalty_ratio=auto", {"param_grid": {"penalty_ratio": ["auto"]}}),
        (
            "--set balance=undersample --seed 3",
            {"param_grid": {"balance": ["undersample"]}, "random_state": 3},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_flag_is_the_librarys_option(run, flags, options):
    report = run(f"train train.csv -o out.model --json {flags}").json
    estimator = TextClassifier if flags[:10] in ("", "--positive") else TextNBCV
    expected, saved = estimator(**options).fit(*TRAIN), load("out.model")
    assert type(saved) is estimator
    assert without_command(report) == expected.report_.to_dict()
    tolerance = 1e-6 if estimator is TextClassifier else 1e-9  # its members hold 32 bits
    assert saved.predict_proba(TEST.texts) == pytest.approx(
        expected.predict_proba(TEST.texts), abs=tolerance
    )
    for name in ("cv", "scoring", "calibrate", "blend", "random_state", "positive"):
        assert saved.get_params().get(name) == expected.get_params().get(name)


@pytest.mark.parametrize(
    ("flags", "columns", "scheme"),
    [
        ("--group author", ["groups"], "groups"),
        ("--time day --date-format day-first", ["times"], "time"),
        ("--group author --time day --date-format %d/%m/%Y", ["groups", "times"], "time"),
    ],
)
def test_groups_and_times(run, write, flags, columns, scheme):
    authors, days = (
        [f"a{n % 11}" for n in range(120)],
        [(n % 12 + 1, n % 5 + 1) for n in range(120)],
    )
    write("dated.csv", *TRAIN, author=authors, day=[f"{d}/{m}/2020" for d, m in days])
    given = {"groups": authors, "times": [f"2020-{m:02}-{d:02}" for d, m in days]}
    expected = TextNBCV("classic").fit(*TRAIN, **{name: given[name] for name in columns})
    report = run(f"train dated.csv --test test.csv --grid classic --json {flags}").json
    assert report["cv"]["scheme"] == scheme
    assert report["forecast"] == expected.report_.to_dict()["forecast"]


def test_a_test_set_is_scored_as_evaluate_scores_it_and_touches_no_choice(run):
    alone = run("train train.csv --grid classic --json -o out.model").json
    tested = run("train train.csv --grid classic --json --test test.csv").json
    evaluated = run("evaluate out.model test.csv --json").json
    assert "test" not in alone
    assert all(tested[key] == alone[key] for key in ("data", "settings", "cv", "forecast"))
    for report in (evaluated, evaluate(load("out.model"), *TEST).to_dict()):
        assert report["test"]["confusion"] == tested["test"]["confusion"]
        assert_close(
            [rung["score"] for rung in report["gap"]], [rung["score"] for rung in tested["gap"]]
        )
    right = load("out.model").predict(TEST.texts) == TEST.labels
    assert_close(tested["test"]["accuracy"], right.mean())
    assert tested["data"]["classes"] == {c: TRAIN.labels.count(c) for c in set(TRAIN.labels)}


def test_the_summary_labels_its_scores_and_notices_go_to_standard_error(run):
    report = run("train train.csv --grid classic --test test.csv --json").json
    result = run("train train.csv --grid classic --test test.csv -o out.model")
    for key in ("cv", "forecast", "test"):
        assert f"{report[key]['score']:.3f}" in result.out
    assert "for choosing" in result.out
    assert "to report" in result.out
    assert "out.model" in result.err
    assert "Saved" not in result.out


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            "--set alpha=1,0.1 --set ngram_range=1-1,1-2",
            combinations(alpha=[1, 0.1], ngram_range=[(1, 1), (1, 2)]),
        ),
        ("--set alpha=2 --set alpha=3", combinations(alpha=[2, 3])),
        ("--set min_df=2,0.05", combinations(min_df=[2, 0.05])),
        (
            "--set complement=true,False --set balance=none",
            combinations(balance=["none"], complement=[True, False]),
        ),
        ("--set stop_words=none,@words.txt", combinations(stop_words=[None, ["w0", "w1"]])),
        ("--set mix=0.5", [{"mix": 0.5, "smoothing": "interpolated"}]),
        (
            "--set prior=Food:0.5,sport:0.25,weather:0.25",
            [{"prior": {"food": 0.5, "sport": 0.25, "weather": 0.25}}],
        ),
        (
            "--grid classic --set alpha=3 --set tokenizer=sklearn",
            combinations(
                alpha=[3],
                ngram_range=[(1, 1), (1, 2)],
                tokenizer=["sklearn"],
                weighting=["count", "binary"],
            ),
        ),
        (
            "--grid classic --set mix=0.5 --set ngram_range=1-1",
            combinations(
                mix=[0.5],
                ngram_range=[(1, 1)],
                smoothing=["interpolated"],
                weighting=["count", "binary"],
            ),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_set_spells_out_or_overrides_the_grid(run, flags, expected):
    Path("words.txt").write_text("w0\nw1\n")
    run(f"train train.csv -o out.model --no-calibrate --folds 2 {flags}")
    assert load("out.model").cv_results_["params"] == expected


def test_out_of_fold_rows_are_numbered_as_in_the_file(run, write):
    write("gappy.csv", *Corpus(["unlabelled"], [""]).plus(TRAIN))
    run("train gappy.csv --grid classic --out-of-fold held.jsonl")
    rows = [json.loads(line) for line in Path("held.jsonl").read_text().splitlines()]
    assert [(row["row"], row["label"]) for row in rows] == list(enumerate(TRAIN.labels, 2))
    p = [[row[f"p_{label}"] for label in ("food", "sport", "weather")] for row in rows]
    assert_close(p, TextNBCV("classic").fit(*TRAIN).oof_proba_)
    assert all(row["confidence"] == row[f"p_{row['prediction']}"] for row in rows)


def test_rows_that_no_fold_held_out_are_empty(run, write):
    write("dated.csv", *bulk(120), day=range(120))
    run("train dated.csv --time day --grid classic --out-of-fold held.jsonl")
    rows = [json.loads(line) for line in Path("held.jsonl").read_text().splitlines()]
    assert [row["prediction"] is None for row in rows] == [True] * 60 + [False] * 60


@pytest.mark.parametrize(
    "command", ["train train.csv --grid classic --test wrong.csv", "evaluate tiny.model wrong.csv"]
)
def test_the_page_quotes_mistakes_unless_told_not_to(run, write, command):
    write("wrong.csv", ["rain w1 as quoted here", "goal"], ["art", "sport"])
    run(f"{command} --report page.html")
    assert "as quoted here" in Path("page.html").read_text("utf-8")
    run(f"{command} --report page.html --no-excerpts")
    assert "as quoted here" not in Path("page.html").read_text("utf-8")


LARGE = topics(700).plus(Corpus(["oil canvas"] * 2, ["art"] * 2))


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--grid classic --group author",
        "--grid classic --time day",
        "--set weighting=log-tfidf --set min_df=0.01 --set ngram_range=1-2 --set mix=0.5",
        "--set weighting=tfidf --set min_df=2",
        "--set balance=undersample",
    ],
)
def test_tuning_on_a_sample_still_counts_every_row(run, write, monkeypatch, flags):
    monkeypatch.setattr("guileless.data.table.CHUNK_ROWS", 97)
    write("large.csv", *LARGE, author=np.arange(702) % 31, day=range(702))
    result = run(f"train large.csv --text text --tune-rows 150 -o out.model --json {flags}")
    model = load("out.model")
    assert "sample of 150 of the 702 rows" in result.err
    assert (result.json["data"]["rows"], result.json["data"]["tuned_rows"]) == (702, 150)
    assert_same_model(model.best_estimator_, TextNB(**model.best_params_).fit(*LARGE))
    assert evaluate(model, *LARGE).to_dict()["test"]["overlap"]["rows"] == 702


def test_a_file_within_tune_rows_is_not_sampled(run):
    whole = run("train train.csv --grid classic --json").json
    limited = run("train train.csv --grid classic --json --tune-rows 120").json
    assert without_command(limited) == without_command(whole)


def test_standard_input_can_be_read_twice(run):
    run("train - --grid classic --tune-rows 50 -o out.model", stdin=Path("train.csv").read_text())
    model = load("out.model")
    assert_same_model(model.best_estimator_, TextNB(**model.best_params_).fit(*TRAIN))
