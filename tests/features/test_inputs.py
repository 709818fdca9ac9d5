"""A table in memory gives the inputs that its file does."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from guileless.data import ReadOptions, open_dataset
from guileless.errors import InputError
from guileless.features.inputs import as_inputs, text_columns

COLUMNS = {
    "body": ["cafe\u0301 shut", None, "", "late"],
    "tier": [3, None, 10, 3],
    "title": ["Help", "Only a title", None, "Bus"],
    "paid": [True, False, None, True],
}
TEXT, FIELDS = ("title", "body"), ("tier", "paid")


def plain(inputs):
    apart = {**inputs.columns, **inputs.fields}
    return inputs.texts.strings(), [(name, column.strings()) for name, column in apart.items()]


@pytest.mark.parametrize(
    "make", [dict, pd.DataFrame, lambda c: pd.DataFrame(c).convert_dtypes(), pl.DataFrame, pa.table]
)
def test_every_library_gives_what_the_file_does(make, tmp_path):
    pd.DataFrame(COLUMNS).to_csv(path := tmp_path / "rows.csv", index=False)
    options = ReadOptions(text=TEXT, fields=FIELDS)
    (batch,) = open_dataset(str(path), options, labelled=False, notify=print).batches()
    assert plain(as_inputs(make(COLUMNS), TEXT, FIELDS)) == plain(batch.inputs)
    assert text_columns(make(COLUMNS), FIELDS) == ("body", "title")


def test_names_match_whatever_their_case_and_a_lone_column_whatever_its_name():
    assert as_inputs({" Title": ["a"], "id": [1]}, ["title"]).texts.strings() == ("a",)
    assert as_inputs(pd.DataFrame({0: ["a"]}), ["title"]).texts.strings() == ("a",)
    assert plain(as_inputs(pd.DataFrame({"joined": ["a b"]}), TEXT)) == (("a b",), [])


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ({"title": ["a"], "other": ["b"]}, TEXT, "no column 'body'. It has 'title', 'other'"),
        ({"title": ["a"], "body": []}, TEXT, "differ in length"),
        ({"title": "a", "body": "b"}, TEXT, "must be a list"),
        (pd.DataFrame([["a", "b", "c"]], columns=[*TEXT, "body"]), TEXT, "'body' 2 times"),
        (COLUMNS, None, "one column of texts"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(table, text, message):
    with pytest.raises(InputError, match=message):
        as_inputs(table, text)
