"""Containers of texts, types of labels, and what is refused."""

import datetime
import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_close, assert_same_model
from corpora import TINY

from guileless import TextNB, TextNBCV
from guileless.errors import InputError
from guileless.limits import MAX_CLASSES, MAX_TEXT_CHARACTERS

CONTAINERS = {
    "tuple": tuple,
    "generator": iter,
    "numpy objects": lambda v: np.array(v, object),
    "numpy column": lambda v: np.array(v, object)[:, None],
    "numpy strings": lambda v: np.array(v, np.dtypes.StringDType(na_object=None)),
    "pandas objects": lambda v: pd.Series(v, range(len(v), 0, -1), object),
    "pandas strings": lambda v: pd.Series(v, dtype="string[python]"),
    "pandas arrow": lambda v: pd.Series(v, dtype="string[pyarrow]"),
    "pandas arrow type": lambda v: pd.Series(v, dtype=pd.ArrowDtype(pa.string())),
    "pandas categories": lambda v: pd.Series(v, dtype="category"),
    "pandas index": pd.Index,
    "pandas frame": lambda v: pd.DataFrame({"only": v}),
    "polars": pl.Series,
    "polars categories": lambda v: pl.Series(v, dtype=pl.Categorical),
    "polars frame": lambda v: pl.DataFrame({"only": v}),
    "arrow": pa.array,
    "arrow large": lambda v: pa.array(v, pa.large_string()),
    "arrow view": lambda v: pa.array(v, pa.string_view()),
    "arrow slice": lambda v: pa.array([None, "pad"] * 5 + v + ["pad"], pa.large_string())[10:-1],
    "arrow chunks": lambda v: pa.chunked_array([v[:1], [], v[1:]], pa.string()),
    "arrow dictionary": lambda v: pa.array(v).dictionary_encode(),
    "arrow table": lambda v: pa.table({"only": v}),
}
each_container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)


@each_container
def test_texts_and_labels_in_any_container(container):
    model = TextNB().fit(container(TINY.texts), container(TINY.labels))
    assert_same_model(model, TextNB().fit(*TINY))
    p = model.predict_proba(container(["rain", None, "", "goal é"]))[:, 1]
    assert_close(p, [21 / 26, 2 / 3, 2 / 3, 7 / 17])


@each_container
def test_a_missing_label_is_refused_in_any_container(container):
    with pytest.raises(InputError, match=r"no label.*index 1"):
        TextNB().fit(TINY.texts, container(["weather", None, "sport"]))


@pytest.mark.parametrize(
    "texts",
    [[None, np.nan, pd.NA], pd.Series([np.nan] * 3), pa.nulls(3), pl.Series([None] * 3)],
    ids=["list", "pandas", "arrow", "polars"],
)
def test_a_column_with_nothing_but_missing_texts(texts):
    assert_close(TextNB().fit(*TINY).predict_proba(texts), [[1 / 3, 2 / 3]] * 3)


@pytest.mark.parametrize("estimator", [TextNB, TextNBCV])
@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("abc", "single string"),
        (b"abc", "single string"),
        (None, "NoneType"),
        ({"a", "b", "c"}, "set"),
        (["a", 1, "c"], "index 1 is int"),
        ([b"a", b"b", b"c"], "bytes"),
        ([["a"], ["b"], ["c"]], "list"),
        (np.eye(3), "shape"),
        (pd.DataFrame({"text": TINY.texts, "label": TINY.labels}), "text column"),
        (["a", "b"], "2 texts but 3"),
    ],
)
def test_what_is_not_a_column_of_texts_is_refused(estimator, texts, message):
    with pytest.raises(InputError, match=message):
        estimator().fit(texts, TINY.labels)


def test_a_bare_string_is_refused_by_predict():
    with pytest.raises(InputError, match="single string"):
        TextNB().fit(*TINY).predict("rain")


class Topic(enum.IntEnum):
    SPORT = 1
    WEATHER = 2


@pytest.mark.parametrize(
    ("sport", "weather"),
    [
        (-1, 1),
        (9, 10),
        (False, True),
        (0.0, 1.0),
        (2**62, 2**62 + 1),
        (1, 2**70),
        ("007", "7"),
        ("a", "a\x00"),
        ("", "None"),
        (Topic.SPORT, Topic.WEATHER),
        (datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)),
    ],
)
def test_labels_come_back_as_they_were(sport, weather):
    model = TextNB().fit(TINY.texts, [weather, weather, sport])
    predicted = model.predict(["goal", "rain"]).tolist()
    assert predicted == model.classes_.tolist() == [sport, weather]
    assert list(map(type, predicted)) == [type(sport), type(weather)]


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float32", "bool", "U3", "S3", "O", "M8[ns]"])
def test_numpy_labels_keep_their_dtype(dtype):
    labels = np.array([1, 1, 0]).astype(dtype)
    predicted = TextNB().fit(TINY.texts, labels).predict(TINY.texts)
    assert predicted.dtype == labels.dtype
    assert predicted.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "one value for each"),
        (7, "one value for each"),
        ("abc", "one value for each"),
        ({"a", "b", "c"}, "one value for each"),
        ([0.5, 1.5, 1.0], "continuous"),
        ([0.0, np.inf, 1.0], "continuous"),
        ([1, np.nan, 0], "no label"),
        (["a", 1, "a"], "mix int and str"),
        ([["a"], ["a", "b"], ["b"]], "one label"),
        (np.eye(3), "one column"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        TextNB().fit(TINY.texts, labels)


@pytest.mark.parametrize("estimator", [TextNB, TextNBCV])
def test_no_rows(estimator):
    with pytest.raises(InputError, match="no rows"):
        estimator().fit([], [])


def test_one_class_can_be_learned_but_neither_tuned_nor_scored():
    texts, labels = [f"rain {n}" for n in range(10)], ["weather"] * 10
    model = TextNB().fit(texts, labels)
    assert model.predict_proba(["goal"]).tolist() == [[1]]
    with pytest.raises(InputError, match="'weather'"):
        model.score(texts, labels)
    with pytest.raises(InputError, match="'weather'"):
        TextNBCV().fit(texts, labels)


def test_the_limit_on_classes():
    texts = [f"w{n}" for n in range(MAX_CLASSES + 1)]
    assert TextNB().fit(texts[1:], texts[1:]).predict(texts[-3:]).tolist() == texts[-3:]
    with pytest.raises(InputError, match=f"limit is {MAX_CLASSES:,}"):
        TextNB().fit(texts, texts)
    with pytest.raises(InputError, match=f"limit is {MAX_CLASSES:,}"):
        TextNB().fit(texts[1:], texts[1:]).partial_fit(texts[:1], texts[:1])


@pytest.mark.parametrize("container", [list, pa.array])
def test_the_limit_on_one_text(container):
    with pytest.raises(InputError, match=f"index 1 .*limit is {MAX_TEXT_CHARACTERS:,}"):
        TextNB().fit(*TINY).predict(container(["rain", "a" * (MAX_TEXT_CHARACTERS + 1)]))
