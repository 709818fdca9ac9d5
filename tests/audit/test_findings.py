"""Each finding fires where its fault is planted, and none does on clean data."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from audit import planted
from audit.planted import findings, report, report_on

from guileless.audit.findings import CODES
from guileless.audit.findings.data import giveaway_field
from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.features.texts import Texts

PLANTS = [
    ("one-group-class", planted.lone_group),
    ("untested-class", planted.early_class),
    ("all-picked", planted.nearly_all_picked),
    ("copies-across-folds", planted.copied_across_folds),
    ("late-class", planted.late_class),
    ("duplicates", planted.resent),
    ("no-skill", planted.unrelated_labels),
    ("giveaway-word", planted.leftover_header),
    ("row-order", planted.undeclared_groups),
    ("row-order", planted.undeclared_times),
    ("test-overlap", planted.overlapping),
    ("drift", planted.drifting),
    ("group-leak", planted.grouped),
    ("class-mix-shift", planted.shifted_mix),
    ("unknown-words", planted.new_words),
    ("sink-class", planted.sink),
    ("rare-class", planted.rare),
    ("doubtful-labels", planted.slipped),
    ("conflicting-labels", planted.disputed),
    ("imbalance", planted.uneven),
    ("duplicates", planted.copied),
    ("grid-edge", planted.oversmoothed),
    ("tie", planted.needless_bigrams),
]
# These two judge the grid, and can be true of any data.
ABOUT_THE_GRID = {"tie", "grid-edge"}


def test_every_finding_is_planted_and_documented():
    page = (Path(__file__).parents[2] / "docs" / "findings.md").read_text("utf-8")
    tested_elsewhere = {"giveaway-field", "precision-out-of-reach", "unmeasured-class"}
    assert set(CODES) - set(dict(PLANTS)) == tested_elsewhere
    assert tuple(re.findall(r"^## `(.+)`$", page, re.MULTILINE)) == CODES


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("code", "plant"), PLANTS)
def test_it_fires_where_its_fault_is_planted(code, plant, seed):
    assert code in findings(report(plant, seed))


@pytest.mark.parametrize(
    ("code", "plant", "expected"),
    [
        ("one-group-class", planted.lone_group, {"labels": [2]}),
        ("untested-class", planted.early_class, {"labels": [1], "rows": 300}),
        ("giveaway-word", planted.leftover_header, {"words": ["xspam"], "labels": [1]}),
        ("test-overlap", planted.overlapping, {"rows": 50, "other_label": 0}),
        ("sink-class", planted.sink, {"label": 2}),
        ("rare-class", planted.rare, {"labels": [2]}),
        ("conflicting-labels", planted.disputed, {"rows": 2, "example_rows": [7, 301]}),
        ("imbalance", planted.uneven, {"largest": 0, "smallest": 1}),
        ("duplicates", planted.copied, {"copies": 800, "rows": 1200}),
        ("duplicates", planted.resent, {"near_copies": 200, "example_rows": [1, 601]}),
        ("all-picked", planted.nearly_all_picked, {"picked": 290, "rows": 300}),
        ("late-class", planted.late_class, {"labels": [2]}),
        ("grid-edge", planted.oversmoothed, {"parameter": "alpha", "value": 100}),
    ],
)
def test_the_evidence_points_at_the_fault(code, plant, expected):
    assert findings(report(plant, 0))[code]["evidence"].items() >= expected.items()


@pytest.mark.slow
def test_clean_data_all_but_never_has_a_finding():
    """These are statistical checks: of sixty clean data sets, chance may trip a couple."""
    cases = product(planted.SHAPES, planted.ARRANGEMENTS, range(2))
    found = {c: findings(report_on(planted.clean(*c))).keys() - ABOUT_THE_GRID for c in cases}
    alarms = {case: codes for case, codes in found.items() if codes}
    assert len(alarms) <= 2, alarms


def test_a_weak_model_needs_more_rows_to_doubt_the_labels():
    few, many = (findings(report(planted.slipped_for_a_weak_model, n)) for n in (900, 4000))
    assert "doubtful-labels" not in few
    assert many["doubtful-labels"]["evidence"]["share"] == pytest.approx(0.2, abs=0.04)


def test_random_labels_pass_for_skill_as_rarely_as_the_interval_allows():
    found = ["no-skill" in findings(report(planted.random_labels, seed)) for seed in range(20)]
    assert sum(found) >= 18


@pytest.mark.parametrize("seed", range(3))
def test_a_grid_that_brackets_the_best_value_has_no_edge(seed):
    grid = {"alpha": [1e-6, 1, 3, 10000]}
    case = planted.oversmoothed(seed)._replace(options={"param_grid": grid})
    assert "grid-edge" not in findings(report_on(case))


def test_luck_alone_rarely_makes_an_edge():
    found = ["grid-edge" in findings(report(planted.random_labels, seed)) for seed in range(20)]
    assert sum(found) <= 3


def test_a_clear_winner_is_no_tie():
    assert "tie" not in findings(report_on(planted.bigrams_against_unigrams(20, 1)))


@pytest.mark.parametrize("plant", [planted.grouped, planted.drifting])
def test_naming_the_column_ends_row_order(plant):
    assert "row-order" not in findings(report(plant, 0))


def test_a_language_that_the_tokenizer_cannot_split_needs_no_test_set():
    texts, labels = planted.draw(planted.Source(0), 100)
    case = planted.Case([text.replace(" ", "") for text in texts], labels)
    assert findings(report_on(case))["unknown-words"]["evidence"]["share"] == 1


@pytest.mark.parametrize("plant", [planted.lone_group, planted.early_class])
def test_a_class_that_could_not_be_tested_is_named_once_and_the_columns_are_not_blamed(plant):
    found = findings(report(plant, 0))
    assert len(found.keys() & {"one-group-class", "untested-class"}) == 1
    assert not any("columns" in each["advice"] for each in found.values())


def fields_that_give_away(labels, **fields):
    columns = {name: Texts(list(map(str, cells))) for name, cells in fields.items()}
    classes = np.unique(labels)
    rows = Rows(Inputs(Texts(["text"] * len(labels)), fields=columns), classes, labels)
    finding = giveaway_field(rows, classes.tolist())
    return set(finding["evidence"]["fields"]) if finding else set()


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.95, 0.05), (0.4, 0.3, 0.2, 0.1)])
def test_only_a_field_that_gives_the_label_away_is_named(shares):
    random = np.random.default_rng(0)
    labels, rows = random.choice(len(shares), 2000, p=shares), np.arange(2000)

    def agreeing(share):
        return np.where(random.random(2000) < share, labels, (labels + 1) % len(shares))

    leaks = {
        "renamed": [f"queue {label}" for label in agreeing(0.999)],
        "filled_in_later": np.where(labels == 1, "refunded", ""),
    }
    harmless = {
        "hint": agreeing(0.8),
        "number": rows,
        "id": [f"T-{row}" for row in rows],
        "thread": [f"T-{label}-{row // 3}" for row, label in enumerate(labels)],
        "constant": ["x"] * 2000,
        "blank": [""] * 2000,
    }
    assert fields_that_give_away(labels, **leaks, **harmless) == set(leaks)
