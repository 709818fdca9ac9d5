"""A gap in a coded column is a gap, as it is among plain strings."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from guileless import TextNB
from guileless.errors import InputError
from guileless.features.labels import as_column
from guileless.tuning.ties import encode_groups

VALUES = ["a", None, "b"]
CODED = pa.array(VALUES).dictionary_encode()
COLUMNS = {
    "dictionary": CODED,
    "chunked": pa.chunked_array([CODED]),
    "null in the dictionary": pa.chunked_array([pa.DictionaryArray.from_arrays([0, 1, 2], VALUES)]),
    "table": pa.table({"label": CODED}),
    "categorical": pd.Series(VALUES, dtype="category"),
    "pandas on arrow": pd.Series(pd.arrays.ArrowExtensionArray(CODED)),
    "enum": pl.Series(VALUES, dtype=pl.Enum(["a", "b"])),
    "masked": np.ma.array(["a", "b", "b"], mask=[0, 1, 0]),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=list(COLUMNS))
def test_as_labels_and_as_groups(column):
    with pytest.raises(InputError, match="no label, the first at index 1"):
        TextNB().fit(["x", "y", "z"], column)
    assert encode_groups(as_column(column, 3, "groups")).tolist() == [0, -1, 1]
