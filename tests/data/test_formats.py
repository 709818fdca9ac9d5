import io
import json
import subprocess
import sys
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from guileless.data import Columns
from guileless.errors import InputError

FRAME = pd.DataFrame({"text": ["rain", "goal"], "label": [1, 2]})
RECORDS = FRAME.to_dict("records")
PAIRS = [("rain", 1), ("goal", 2)]


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.json", "export"])
@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_json(orient=o) for o in ("records", "columns", "index", "split", "table")),
        FRAME.to_json(orient="records", lines=True),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"count": 2, "items": RECORDS}, indent=2),
        json.dumps([{"post": record} for record in RECORDS]),
        json.dumps([{"text": text, "label": [label]} for text, label in PAIRS]),
    ],
)
def test_json_layouts(load, name, content):
    assert load(name, content).pairs == PAIRS


@pytest.mark.parametrize("block", [1, 7])
def test_json_values_may_straddle_reads(load, monkeypatch, block):
    monkeypatch.setattr("guileless.data.json_values._BLOCK", block)
    records = [{"text": "é😀" * n, "label": n % 2 == 0, "x": -1.5e-9} for n in range(1, 9)]
    found = load("a.json", json.dumps(records, indent=1))
    assert found.pairs == [(record["text"], record["label"]) for record in records]


def test_a_line_that_is_an_array_is_one_row(load):
    content = '["rain", 1]\n["goal", 2]\n'
    assert load("a.jsonl", content).pairs == PAIRS
    with pytest.raises(InputError, match=r"line 2.*--format jsonl"):
        load("a.json", '["rain", "a"]\n["goal", "b"]\n')


def test_half_an_emoji_is_replaced(load):
    assert load("a.jsonl", r'{"text": "a\ud83d", "label": 1}').texts == ["a\ufffd"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a", "label": }', "line 3: this is not valid JSON"),
        ('{"text": "a', "line 3: this is not valid JSON"),
        ('{"text": "a", "text": "b"}', "line 3: .* 'text' twice"),
        ('{"text": "a", "label": [1, 2]}', "line 3, column 'label': .* only one label"),
        ('{"text": ' + "[" * 150 + "]" * 150 + "}", "line 3: JSON is nested"),
        ("[" * 100_000, "line 3: JSON is nested"),
        ("17", "line 3: expected an object"),
    ],
    ids=range(7),
)
def test_bad_json(load, line, message):
    with pytest.raises(InputError, match=message):
        load("a.jsonl", '{"text": "fine", "label": 1}\n\n' + line)


def test_a_field_that_appears_late_is_reported(load, small_batches):
    found = load("a.json", json.dumps([*RECORDS, {**RECORDS[0], "extra": 1}]))
    assert "'extra'" in found.said
    assert [list(batch.columns) for batch in found.batches] == [["text", "label"]] * 2


def test_parquet_text_stays_in_arrow(load):
    found = load("a.parquet", parquet(text=["rain", "x", "“goal”"], label=[1.0, None, 2.0]))
    assert isinstance(found.batches[0].texts, pa.ChunkedArray)
    assert repr(found.pairs) == repr([("rain", 1), ("“goal”", 2)])
    assert "(row 2)" in found.said


def test_parquet_text_of_other_kinds(load):
    for text in (pa.array(["cafe\u0301", None]), pa.array(["café", None]).dictionary_encode()):
        assert load("a.parquet", parquet(text=text, label=[1, 2])).texts == ["café", None]


def test_a_sheet_with_a_title_gaps_and_dates(load):
    rows = [
        [],
        [None, "Tickets"],
        [],
        [None, "Text", "Label", "Day"],
        [None, "rain", 1, date(1970, 1, 2)],
        [None, "wind", None, date(1970, 1, 2)],
        [],
        [None, 42, 2.0, date(1970, 1, 3)],
    ]
    found = load("a.xlsx", workbook(Data=rows), time="day")
    assert repr(found.pairs) == repr([("rain", 1), ("42", 2)])
    assert found.times == [86400, 172800]
    assert "without a label (row 6)" in found.said


def test_choosing_a_sheet(load):
    data, other = [["text", "label"], *PAIRS], [["text", "label"], ["soup", 3]]
    assert load("a.xlsx", workbook(Notes=[["Read me"]], Empty=[], Data=data)).pairs == PAIRS
    content = workbook(Old=other, New=data)
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet"):
        load("a.xlsx", content)
    assert load("a.xlsx", content, sheet="new").pairs == PAIRS


@pytest.mark.parametrize(
    ("name", "content"), [("a.xlsx", workbook(A=PAIRS)), ("a.parquet", parquet(a=[1]))], ids=[0, 1]
)
def test_a_binary_file_cut_short(load, name, content):
    with pytest.raises(InputError, match="can't be read as"):
        load(name, content[:-40])


def test_fasttext(load):
    found = load("a.txt", "__label__a rain, cloud\n\nno label\ngoal __label__b\n")
    assert found.pairs == [("rain, cloud", "a"), ("goal ", "b")]
    assert "(line 3)" in found.said
    with pytest.raises(InputError, match=r"line 1.*only one label"):
        load("a.txt", "__label__a __label__b rain\n")


@pytest.mark.parametrize(
    "lines",
    [
        ["hello, there", "fine, thanks"],
        ['"open', "", "[urgent] {x}"],
        ["text"],
        ["Subject: win", "Subject: lunch"],
        ["From here on", "it rains"],
    ],
)
def test_each_plain_line_is_a_row(load, lines):
    found = load("a.txt", "\n".join(lines), labelled=False, remembered=Columns(("text",), "label"))
    assert found.texts == lines


@pytest.mark.parametrize(
    "content",
    [b"id,text\n1,rain\n2,goal\n", b"rain\ngoal\n", parquet(text=["rain", "goal"])],
    ids=["csv", "lines", "parquet"],
)
def test_standard_input_can_be_read_twice(load, monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    found = load("-", labelled=False)
    assert found.texts == ["rain", "goal"]
    assert sum(map(len, found.dataset.batches())) == 2


def test_a_missing_file(load, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        load(tmp_path / "absent.csv")


def test_small_jobs_load_no_heavy_library(write):
    paths = [write("a.csv", "text\nrain"), write("a.txt", "rain"), write("a.eml", "To: a\n\nrain")]
    script = """
import sys
from guileless.data import ReadOptions, open_dataset, open_writer
for path in sys.argv[1:]:
    for batch in open_dataset(path, ReadOptions(), labelled=False, notify=len).batches():
        for json_lines in (False, True):
            with open_writer(None, json_lines=json_lines, notify=len) as writer:
                writer.write(batch.columns)
print({"pyarrow", "pandas", "chardet", "dateutil", "xlsxwriter"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script, *paths], text=True)
    assert output.splitlines()[-1] == "set()"
