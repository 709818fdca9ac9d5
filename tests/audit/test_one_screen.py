"""The printed report stays short, whatever the number of classes."""

from functools import cache

import numpy as np
import pytest
from audit.planted import draw, fit
from simulated import Source

from guileless import evaluate


@cache
def report_on(classes):
    """Uneven classes with long names, times and a test set: every section has something to say."""
    source = Source(0, np.linspace(4, 1, classes), signal=0.6, length=12)
    names = np.array([f"{c}_card_payment_not_recognised" for c in range(classes)])
    (texts, labels), (fresh, truth) = (draw(source, 600 + 30 * classes) for _ in range(2))
    grid = [{"alpha": [0.1, 1]}, {"penalty_ratio": ["auto"]}]
    model = fit(texts, names[labels], {"times": np.arange(len(texts))}, grid)
    return evaluate(model, fresh, names[truth])


@pytest.mark.parametrize("classes", [2, 8, 77])
def test_it_is_about_one_screen_with_the_forecast_first(classes):
    lines = str(report_on(classes)).splitlines()
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 100
    assert [line.split()[0] for line in lines[:2]] == ["Forecast", "Test"]


def test_of_many_classes_it_lists_the_weakest():
    report = report_on(77)
    listed = str(report).split("The weakest 5 of 77 classes on test rows\n")[1].splitlines()[1:6]
    by_f1 = sorted(report.to_dict()["test"]["per_class"], key=lambda each: each["f1"])
    assert [line.split()[0] for line in listed] == [each["label"] for each in by_f1[:5]]


def test_of_few_classes_it_shows_the_matrix():
    report = report_on(2)
    rows = str(report).split("predicted by column)\n")[1].splitlines()[1:3]
    counts = [[int(cell) for cell in row.split()[-2:]] for row in rows]
    assert counts == report.to_dict()["test"]["confusion"]["counts"]
