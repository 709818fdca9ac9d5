"""The quick way through a large CSV file gives what the `csv` module does."""

import csv
import io

import pytest
from corpora import topics
from hypothesis import given, settings
from hypothesis import strategies as st

from guileless import read
from guileless.data import ReadOptions, delimited, open_dataset, plain_csv
from guileless.errors import InputError
from guileless.features.cells import as_list

CELLS = st.lists(st.sampled_from([*'ab é",\n', "\r\n", "text", "NA", "null"]), max_size=5).map(
    "".join
)
ODD = ['"', '""', ",", "\n", "\r", "\n\n", "\0", "\ufeff", "text,label\n", " , \n", "Total,3\n"]


def outcome(path, is_large):
    notices, found = [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("guileless.data.source._LARGE", 0 if is_large else 1e18)
        patch.setattr(plain_csv, "CHUNK_CHARACTERS", 70)
        patch.setattr(plain_csv, "_LONG_CELL", 8)
        try:
            options = ReadOptions(text=("text",), delimiter=",", encoding="utf-8")
            for rows in open_dataset(
                path, options, labelled=False, notify=notices.append
            ).batches():
                cells = map(as_list, rows.cells.values())
                found += zip(rows.origin.lines.tolist(), rows.texts.strings(), *cells, strict=True)
        except InputError as error:
            return str(error)
    # A stray quote is judged by the cells near it, and these chunks are far too small for that.
    return found, [notice for notice in notices if "stray quote" not in notice]


def as_csv(rows, ending="\n"):
    csv.writer(text := io.StringIO(), lineterminator=ending).writerows([("text", "label"), *rows])
    return text.getvalue()


@settings(max_examples=300)
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=25),
    st.sampled_from(["\n", "\r\n"]),
    st.lists(st.tuples(st.integers(0, 300), st.sampled_from(ODD)), max_size=2),
    st.sampled_from(["", "\n", "\n\n"]),
)
def test_any_file_reads_alike_both_ways(tmp_path_factory, rows, ending, faults, last):
    text = as_csv(rows, ending).removesuffix(ending) + last
    for place, fault in faults:
        text = text[: 12 + place] + fault + text[12 + place :]
    path = tmp_path_factory.getbasetemp() / "either.csv"
    path.write_bytes(text.encode())
    assert outcome(path, True) == outcome(path, False)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_well_formed_file_never_needs_the_slow_way(tmp_path, monkeypatch, ending):
    rows = [(f'row {n} says "no",\nand é', "a") for n in range(50)]
    (path := tmp_path / "plain.csv").write_bytes(f"A title{ending}{as_csv(rows, ending)}".encode())
    monkeypatch.setattr(delimited, "in_chunks", None)
    found, _ = outcome(path, True)
    assert found == [(3 + 2 * n, text, text, label) for n, (text, label) in enumerate(rows)]


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_predictions_are_written_alike_both_ways(command, monkeypatch, output):
    command("train rows.csv --members nb -o model", rows=topics(100, longest=30))
    tables = []
    for large in (1e18, 0):
        monkeypatch.setattr("guileless.data.source._LARGE", large)
        command(f"predict model rows.csv -o {output}")
        tables.append(read(output, text="text", label="prediction").to_pylist())
    assert tables[0] == tables[1]
    assert len(tables[0]) == 100
