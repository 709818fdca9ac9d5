"""The confusion matrix read by row and by column, on matrices written out in full."""

import pytest
from audit.planted import findings

from guileless import TextNB, evaluate


def report_with(counts):
    """Each text is the label that the model will give it."""
    labels = list("abcde")[: len(counts)]
    rows = [
        (f"{said} ?", truth)
        for truth, line in zip(labels, counts, strict=True)
        for said, count in zip(labels, line, strict=True)
        for _ in range(count)
    ]
    return evaluate(TextNB().fit(labels, labels), *zip(*rows, strict=True)).to_dict()


def kinds(report):
    pairs = report["test"]["confused_pairs"]
    return {pair["label"] + pair["taken_for"]: pair["kind"] for pair in pairs}


def test_rows_say_where_a_class_goes_and_columns_what_a_prediction_really_is():
    a, b, c = report_with([[5, 4, 1], [0, 20, 0], [3, 6, 21]])["test"]["per_class"]
    assert (a["most_taken_for"], a["taken_for_share"]) == ("b", 4 / 10)
    assert (a["most_often_really"], a["really_share"]) == ("c", 3 / 8)
    assert (b["most_taken_for"], b["taken_for_share"]) == (None, 0)
    assert (b["most_often_really"], b["really_share"]) == ("c", 6 / 30)
    assert (c["rows"], c["predicted"]) == (30, 22)


def test_a_pair_is_named_once_in_its_busier_direction():
    pairs = report_with([[5, 4, 1], [0, 20, 0], [3, 6, 21]])["test"]["confused_pairs"]
    assert [tuple(pair.values()) for pair in pairs] == [
        ("c", "b", 6, 0.2, 0, "one-way"),
        ("a", "b", 4, 0.4, 0, "one-way"),
        ("c", "a", 3, 0.1, 1, "alike"),
    ]


def test_a_class_predicted_too_often_is_told_from_a_pair_that_is_alike():
    report = report_with(
        [
            [60, 15, 0, 0, 25],
            [14, 61, 0, 0, 25],
            [0, 0, 75, 0, 25],
            [0, 0, 0, 75, 25],
            [1, 1, 1, 1, 96],
        ]
    )
    assert kinds(report) == {"ab": "alike"} | dict.fromkeys(
        ["ae", "be", "ce", "de"], "over-predicted"
    )
    assert findings(report)["sink-class"]["evidence"] == {
        "label": "e",
        "share_of_errors": pytest.approx(100 / 133),
    }


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([[60, 40, 0], [38, 62, 0], [0, 0, 100]], {"ab": "alike"}),
        ([[60, 40, 0], [0, 100, 0], [0, 0, 100]], {"ab": "one-way"}),
        ([[8, 0, 2], [0, 8, 2], [0, 0, 10]], {"ac": "one-way", "bc": "one-way"}),
        ([[600, 400], [150, 850]], {"ab": "alike"}),
        ([[9, 0], [0, 9]], {}),
    ],
    ids=["both ways", "from one class only", "too few to tell", "two alike", "no errors"],
)
def test_other_patterns_are_no_sink(counts, expected):
    report = report_with(counts)
    assert kinds(report) == expected
    assert "sink-class" not in findings(report)


def test_one_of_two_classes_can_be_a_sink():
    report = report_with([[60, 40], [2, 98]])
    assert kinds(report) == {"ab": "over-predicted"}
    assert findings(report)["sink-class"]["evidence"]["label"] == "b"
