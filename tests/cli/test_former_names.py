"""Files that still use a class's old name after `learn --rename`."""

import shutil

import pytest
from corpora import tagged, topics

from guileless import load

NOTICE = "Read the label 'food' as 'meals'"
CLASSES = ["meals", "sport", "weather"]


@pytest.fixture(autouse=True)
def renamed(folder, run):
    run("train train.csv -o old")
    run("learn old --rename food=meals -o m")


def classes(path="m"):
    return load(path).classes_.tolist()


@pytest.mark.parametrize("flags", ["", "--relabel", "--skip-seen", "--retrain"])
def test_learning_under_the_old_name_adds_no_class(run, flags):
    for _ in range(2):  # The first time trains again, which must not lose the name.
        result = run(f"learn m test.csv {flags}")
        assert result.err.count(NOTICE) == 1
        assert classes() == CLASSES


def test_rows_are_forgotten_under_the_old_name_in_any_case(run, write):
    texts, labels = topics()
    write("gone.csv", texts[:20], [label.upper() for label in labels[:20]])
    result = run("forget m gone.csv")
    assert "Forgot 20 rows" in result.out
    assert "'FOOD' as 'meals'" in result.err


@pytest.mark.parametrize("model", ["m", "m.frozen"])
def test_a_rename_changes_no_score(run, model):
    run("freeze m -o m.frozen")
    before = run("evaluate old test.csv --json").json["test"]["intervals"]["f1_macro"]["score"]
    result = run(f"evaluate {model} test.csv --json")
    assert result.json["test"]["intervals"]["f1_macro"]["score"] == pytest.approx(before)
    assert result.err.count(NOTICE) == 1
    against = run(f"evaluate {model} test.csv --against old --check --json").json["against"]
    assert (against["changed"], against["difference"]) == (0, 0)


def test_a_frozen_file_does_not_spell_the_old_name(run, tmp_path):
    run("freeze m -o m.frozen")
    content = (tmp_path / "m.frozen").read_bytes()
    assert b"meals" in content
    assert b"food" not in content


def test_a_survey_counts_the_old_name_with_the_new(run):
    assert list(run("survey m test.csv --label label --json").json["shares"]) == CLASSES


def test_names_follow_a_second_rename_and_a_join(run):
    run("learn m --rename meals=sport")
    assert "'food' as 'sport'" in run("learn m test.csv").err
    assert classes() == ["sport", "weather"]


def test_renaming_back_turns_the_names_round(run):
    run("learn m --rename meals=food")
    assert "Read the label" not in run("learn m test.csv").err
    assert "'meals' as 'food'" in run("learn m - --label-as meals", stdin="soup\n").err


def test_a_name_renamed_to_itself_can_be_a_class_again(run, tmp_path):
    assert "'food' no longer stands for 'meals'" in run("learn m --rename food=food -o free").out
    assert b"food" not in (tmp_path / "free").read_bytes()
    run("learn m test.csv --rename food=food")
    assert classes() == ["food", *CLASSES]


def test_training_on_the_rows_file_keeps_the_names(run, write):
    write("more.csv", *topics(40, seed=2))
    result = run("train m.rows.parquet more.csv --test test.csv -o m --json")
    assert [each["label"] for each in result.json["test"]["per_class"]] == CLASSES
    assert NOTICE in run("learn m test.csv").err


def test_a_fresh_training_has_no_former_names(run):
    run("train train.csv -o m")
    assert "Read the label" not in run("learn m test.csv").err


def test_a_merge_goes_by_the_first_models_names_or_is_refused(run, refusal):
    assert "'food' as 'meals'" in run("merge m old -o both").err
    assert classes("both") == CLASSES
    assert NOTICE in run("learn both test.csv").err
    assert "which another has renamed 'meals'" in refusal("merge old m -o other")


def test_a_model_without_its_rows_remembers_too(run):
    shutil.copy("m", "alone")
    assert NOTICE in run("learn alone test.csv").err
    assert classes("alone") == CLASSES


def test_numbers_that_became_names(run, write):
    texts, labels = topics()
    write("coded.csv", texts, [int(label == "food") for label in labels])
    run("train coded.csv -o coded")
    run("learn coded --rename 0=other --rename 1=meals")
    assert "as 'meals'" in run("learn coded coded.csv").err
    assert classes("coded") == ["meals", "other"]


def test_several_labels_a_row(run, write):
    texts, labels = tagged(200)
    write("tags.csv", texts, [";".join(row) for row in labels])
    run("train tags.csv --label-separator ; -o tags")
    run("learn tags --rename bug=fault")
    assert "Learned 0 rows" in run("learn tags tags.csv --skip-seen").out
    assert "bug" not in classes("tags")
