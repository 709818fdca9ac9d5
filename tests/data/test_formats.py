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
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import guileless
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
        *(FRAME.set_axis(["x", "y"]).to_json(orient=o) for o in ("columns", "index")),
        json.dumps(FRAME.to_dict("list")),
        json.dumps(FRAME.to_dict("list") | {"meta": [{"a": 1}, {"a": 2}]}),
        json.dumps([["text", "label"], *PAIRS]),
        json.dumps([record | {"x": float("nan")} for record in RECORDS]),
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
        ('{"text": "a", "label": [1, [2]]}', "line 3, column 'label': expected labels"),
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
    assert [list(batch.cells) for batch in found.batches] == [["text", "label"]] * 2


def test_parquet_text_stays_in_arrow(load):
    found = load("a.parquet", parquet(text=["rain", "x", "“goal”"], label=[1.0, None, 2.0]))
    assert isinstance(found.batches[0].texts.arrow, pa.Array)
    assert repr(found.pairs) == repr([("rain", 1), ("“goal”", 2)])
    assert "(row 2)" in found.said


def test_parquet_text_of_other_kinds(write):
    for text in (pa.array(["cafe\u0301", None]), pa.array(["café", None]).dictionary_encode()):
        path = write("a.parquet", parquet(text=text, label=[1, 2]))
        assert guileless.read(path)["text"].to_pylist() == ["café", None]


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
    assert "without a label (sheet row 6): data row 2." in found.said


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
    found = load(
        "a.txt", "\n".join(lines), labelled=False, remembered=Columns(("text",), ("label",))
    )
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
                writer.write(batch.cells)
print({"pyarrow", "pandas", "chardet", "dateutil", "xlsxwriter"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script, *paths], text=True)
    assert output.splitlines()[-1] == "set()"


@pytest.mark.parametrize("rows", [RECORDS, PAIRS])
def test_one_array_in_a_jsonl_file(load, rows):
    assert load("a.jsonl", json.dumps(rows)).pairs == PAIRS


@pytest.mark.parametrize("rows", [PAIRS, RECORDS, FRAME.to_dict("list")])
def test_sheet_picks_a_split(load, rows):
    content = json.dumps({"test": [["soup", 3], ["stew", 3]], "train": rows})
    with pytest.raises(InputError, match=r"'test', 'train'.*--sheet"):
        load("a.json", content)
    assert load("a.json", content, sheet="train").pairs == PAIRS


def test_an_object_of_flags_is_a_label(load):
    names = ["sport", "weather", "food"]
    rows = [{"text": "x", "cats": {n: int(n == name) for n in names}} for name in [*names, None]]
    assert load("a.jsonl", "\n".join(map(json.dumps, rows)), label="cats").labels == names


def test_keys_that_collide_when_flattened_both_stay(load):
    (batch,) = load("a.jsonl", '{"text": "a", "u": {"n": 1}, "u.n": 2}', labelled=False).batches
    assert batch.cells == {"text": ["a"], "u.n": [1], "u.n (3)": [2]}


def test_rare_fields_share_a_column(load):
    rows = [{"text": "a", "by": {f"u{n}": n}} for n in range(300)]
    (batch,) = load("a.json", json.dumps(rows), labelled=False).batches
    assert list(batch.cells) == ["text", "other fields"]
    assert batch.cells["other fields"][7] == '{"by.u7": 7}'


def test_parquet_of_views_and_categories_with_gaps(load):
    labels = pa.array(["a", None, "b"] * 500).dictionary_encode()
    texts = pa.array(["rain", "lost", " "] * 500, pa.string_view())
    tags = pa.array([["x"]] * 1500, pa.large_list(pa.string_view()))
    found = load("a.parquet", parquet(text=texts, label=labels, tags=tags))
    assert found.pairs == [("rain", "a"), (" ", "b")] * 500
    assert "no text in 500 rows" in found.said


def test_parquet_times_that_python_cannot_hold(write):
    times = {"far": pa.array([3_000_000], pa.date32()), "fine": pa.array([1], pa.timestamp("ns"))}
    script = """
import sys
class NoPandas:
    def find_spec(name, *_):
        if name == "pandas":
            raise ImportError
sys.meta_path.insert(0, NoPandas)
from guileless.data import ReadOptions, open_dataset, open_writer
options = ReadOptions(time="far")
for batch in open_dataset(sys.argv[1], options, labelled=False, notify=len).batches():
    with open_writer(None, notify=len) as writer:
        writer.write(batch.cells | {"days": batch.times / 86400})
"""
    path = write("a.parquet", parquet(text=["rain"], **times))
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert output.splitlines()[1] == "rain,10183-09-21,1970-01-01 00:00:00.000000001,3000000.0"


@pytest.mark.parametrize("encode", [pa.array, lambda texts: pa.array(texts).dictionary_encode()])
def test_long_parquet_texts_keep_to_the_batch_size(load, monkeypatch, encode):
    monkeypatch.setattr("guileless.data.parquet.CHUNK_CHARACTERS", 10_000)
    found = load("a.parquet", parquet(text=encode(["x" * 1000] * 300)), labelled=False)
    assert len(found.texts) == 300
    assert max(map(len, found.batches)) <= 20


def test_a_folder_of_parts_is_one_table(load, write, tmp_path):
    write("t/_SUCCESS", "")
    write("t/label=a%2Fb/.part-0.parquet.crc", "crc")
    write("t/label=a%2Fb/part-0.snappy.parquet", parquet(text=["rain"]))
    write("t/label=a%2Fb/part-1.snappy.parquet", parquet(text=pa.array([], pa.string())))
    write("t/label=c/part-0.snappy.parquet", parquet(text=["goal"]))
    assert load(tmp_path / "t").pairs == [("rain", "a/b"), ("goal", "c")]
    write("t/label=c/part-1.parquet", parquet(body=["wind"]))
    with pytest.raises(InputError, match=r"part-1.*only some of the parts"):
        load(tmp_path / "t")
    for number, content in enumerate(["text,label\nrain,a\n", "", "label,text\nb,goal\n"]):
        write(f"c/part-{number}.csv", content)
    assert load(tmp_path / "c").pairs == [("rain", "a"), ("goal", "b")]


def test_a_folder_of_splits_is_not_one_table(load, write, tmp_path):
    for name in ("train", "test"):
        write(f"t/{name}.parquet", parquet(text=["rain"], label=[1]))
    with pytest.raises(InputError, match="both training and test rows"):
        load(tmp_path / "t")


def sheet_with(rows, change):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        change(sheet, book)
    return file.getvalue()


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("00000", "00712"),
        ("00", "712"),
        ('"A-"0000', "A-0712"),
        (r"00\-000", "00-712"),
        ("0.00", 712),
    ],
)
def test_codes_and_errors_in_a_sheet_pass_through(load, code, shown):
    def change(sheet, book):
        sheet.write(1, 1, 712, book.add_format({"num_format": code}))
        sheet.write_formula(2, 1, "=NA()", None, "#N/A")

    content = sheet_with([["text", "id"], ["rain"], ["goal"]], change)
    assert load("a.xlsx", content, labelled=False).batches[0].cells["id"] == [shown, "#N/A"]


def test_a_merged_cell_stands_for_each_of_its_rows(load):
    def change(sheet, book):
        sheet.merge_range("B1:C1", "Tickets")
        sheet.merge_range("C3:C5", "a")

    rows = [
        [],
        [None, "text", "label"],
        [None, "rain"],
        [],
        [None, "wind"],
        [None, "lost"],
        [None, "goal", "b"],
    ]
    assert load("a.xlsx", sheet_with(rows, change)).pairs == [
        ("rain", "a"),
        ("wind", "a"),
        ("goal", "b"),
    ]


@pytest.mark.parametrize("cell", ["XFD2001", "XFD1048576", "C1048576"])
def test_a_stray_cell_far_away_is_left_out(load, cell):
    found = load("a.xlsx", sheet_with([["text", "label"], *PAIRS], lambda s, _: s.write(cell, "x")))
    assert found.pairs == PAIRS
    assert f"(cell {cell})" in found.said


def test_a_fasttext_label_before_a_comma(load):
    found = load("a.txt", "__label__sport,goal match\n__label__sky,rain, wind\n")
    assert found.pairs == [("goal match", "sport"), ("rain, wind", "sky")]
    found = load("a.txt", "__label__a x\n__label__b y\n__label__sport,goal match\n")
    assert "separator in 1 row (line 3)" in found.said


def test_a_label_and_then_the_text(load):
    content = "LOC:city Where is the tallest tower ?\nHUM:ind Who won , and why ?\n"
    pairs = [("Where is the tallest tower ?", "LOC:city"), ("Who won , and why ?", "HUM:ind")]
    assert load("train.label", content).pairs == pairs
    to_predict = load("test.label", content, labelled=False, known=["LOC:city", "HUM:ind"])
    assert to_predict.texts == [text for text, _ in pairs]


def test_ordinary_first_words_are_labels_only_if_asked(load):
    content = "what is it\nwho is it\n" * 10
    with pytest.raises(InputError, match="--format fasttext"):
        load("a.txt", content)
    assert load("a.txt", content, format="fasttext").pairs[0] == ("is it", "what")


ARFF = r"""% Reviews
@RELATION reviews
@attribute 'the text' string
@attribute @@class@@ {pos,neg}

@data
'it\'s good,\nreally', pos
% A comment
"50% off",neg % Another
plain,?
"""


def test_arff(load):
    found = load("a.arff", ARFF)
    assert found.pairs == [("it's good,\nreally", "pos"), ("50% off", "neg")]
    assert "without a label (line 10)" in found.said
    for line, message in [("'open,pos", "expected 2 values"), ("{0 a, 1 pos}", "sparse")]:
        with pytest.raises(InputError, match=f"line 11: {message}"):
            load("a.arff", ARFF + line)


def test_a_model_takes_no_first_word_on_a_guess(load):
    lines = ["weather in Oslo", "sport on TV"] * 5
    assert (
        load("a.txt", "\n".join(lines), labelled=False, known=["weather", "sport"]).texts == lines
    )
    with pytest.raises(InputError, match="no labels"):
        load("a.txt", "FREE prize\nWIN now\n" * 5, known=["spam", "ham"])


def test_a_broken_json_line_can_be_skipped(load):
    content = '# export\n{"text": "rain", "label": 1}\n{"text": "cut sho'
    assert load("a.jsonl", content, skip_rows=frozenset({1, 3})).pairs == [("rain", 1)]


KEYS = st.sampled_from(["text", "label", "train", "test", "data", "columns", "0", "a.b", "a", ""])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.floats() | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)


@settings(
    max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(ANY_JSON, st.sampled_from(["a.json", "a.jsonl"]), st.sampled_from([None, "train"]))
def test_any_json_is_read_or_refused(load, document, name, sheet):
    try:
        found = load(name, json.dumps(document), sheet=sheet)
    except InputError:
        return
    assert len(found.texts) == len(found.labels) > 0
