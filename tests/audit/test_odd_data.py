"""On tiny or odd data the audit finishes, without a warning, in a report that is valid JSON."""

import json

import numpy as np
import pytest
from audit.planted import draw, fit
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from simulated import Source
from sklearn.model_selection import LeaveOneOut, RepeatedStratifiedKFold, ShuffleSplit

from guileless import evaluate
from guileless.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

METRICS = ["f1_macro", "accuracy", "balanced_accuracy", "f1_weighted", "matthews_corrcoef"]
TEXTS, LABELS = draw(Source(0, (2, 1)), 60)
ODD = {
    "three rows": (["rain", "rain cloud", "goal"], [0, 0, 1], {}, {}),
    "a class for each row": (TEXTS[:6], range(6), {}, {}),
    "two groups": (TEXTS, LABELS, {"groups": np.arange(60) % 2}, {}),
    "a group for each class": (TEXTS, LABELS, {"groups": LABELS}, {}),
    "two times": (TEXTS, LABELS, {"times": np.arange(60) // 30}, {}),
    "a time for each class": (TEXTS, LABELS, {"times": LABELS}, {}),
    "times and one group": (TEXTS, LABELS, {"times": range(60), "groups": [1] * 60}, {}),
    "a class only in the last block": (TEXTS, [*LABELS[:57], 2, 2, 2], {"times": range(60)}, {}),
    "mostly empty texts": (TEXTS[:6] + ["", " ", None] * 18, LABELS, {}, {}),
    "two texts": (["rain", "rain goal"] * 30, LABELS, {}, {}),
    "repeated folds": (TEXTS, LABELS, {}, {"cv": RepeatedStratifiedKFold(random_state=0)}),
    "one split": (TEXTS, LABELS, {}, {"cv": ShuffleSplit(1, random_state=0)}),
    "one row held out": (TEXTS, LABELS, {}, {"cv": [(range(59), [59])]}),
    "leave one out": (TEXTS[:12], LABELS[:12], {}, {"cv": LeaveOneOut()}),
}


def check(model, texts, labels):
    report = evaluate(model, texts, labels)
    data = report.to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    lowest = -1 if data["metric"] == "matthews_corrcoef" else 0
    for interval in (data["forecast"], data["test"]):
        assert lowest <= interval["low"] <= interval["score"] <= interval["high"] <= 1
    assert all(lowest <= rung["score"] <= 1 for rung in data["gap"]), data["gap"]
    assert str(report).startswith("Forecast")
    assert model.predict_proba(texts).sum(1) == pytest.approx(1)


@pytest.mark.parametrize("name", ODD)
def test_odd_shapes_under_the_default_search(name):
    texts, labels, columns, options = ODD[name]
    check(fit(texts, list(labels), columns, "default", **options), texts, list(labels))


def test_repeating_the_folds_does_not_narrow_the_interval():
    texts, labels = draw(Source(0), 300)
    folds = list(RepeatedStratifiedKFold(n_repeats=1, random_state=0).split(texts, labels))
    once, often = (fit(texts, labels, cv=folds * n).report_.to_dict()["forecast"] for n in (1, 4))
    assert often["high"] - often["low"] == pytest.approx(once["high"] - once["low"], rel=0.1)


rows = st.lists(
    st.tuples(
        st.lists(st.sampled_from("abcde"), max_size=4).map(" ".join),
        st.sampled_from("xyz"),
        st.sampled_from([None, 1, 2, 3]),
        st.sampled_from([None, 1.0, 2.0, 3.0, 4.0]),
    ),
    min_size=3,
    max_size=25,
)
grids = st.sampled_from(
    [
        "classic",
        {"penalty_ratio": ["auto"]},
        {"balance": ["undersample", "reweight"], "min_df": [1, 2]},
        {"ngram_range": [(2, 2)], "complement": [True]},
        {"mix": [0.1, 0.9], "prior": ["uniform"]},
    ]
)


columns_used = st.sets(st.sampled_from(["groups", "times"]))


@pytest.mark.slow
@settings(max_examples=80)
@given(rows, rows, columns_used, grids, st.sampled_from(METRICS), st.booleans())
def test_any_tiny_table(rows, test_rows, used, grid, metric, is_filter):
    texts, labels, groups, times = map(list, zip(*rows, strict=True))
    columns = {name: {"groups": groups, "times": times}[name] for name in used}
    limit = {"positive": labels[0], "max_false_positives": 0.1} if is_filter else {}
    try:
        model = fit(texts, labels, columns, grid, scoring=metric, **limit)
    except InputError:  # one class, one time or no word: refusals have tests of their own
        assume(False)
    test = [row[:2] for row in test_rows if row[1] in labels] + [("a", y) for y in model.classes_]
    check(model, *zip(*test, strict=True))
