import bz2
import gzip
import lzma
import unicodedata

import pyarrow as pa
import pytest

from guileless.data import Columns
from guileless.errors import InputError

PAIRS = [
    ("Café au lait, très bon", "food"),
    ('She said "goal"; we cheered', "sport"),
    ("A naïve crème brûlée", "food"),
    ("Two red cards", "sport"),
]


def table(delimiter=",", header=("text", "label"), end="\n"):
    rows = [delimiter.join(header)] if header else []
    rows += ['"' + text.replace('"', '""') + '"' + delimiter + label for text, label in PAIRS]
    return end.join(rows) + end


CLEAN = table()
LIKE_CLEAN = {
    "semicolons": table(";"),
    "tabs": table("\t"),
    "bars": table("|"),
    "spaces after commas": table(", "),
    "Excel's hint": "sep=;\n" + table(";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": table(end="\r\n"),
    "CR": table(end="\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + table(end="\n\n,\n  \n"),
    "title": "Tickets\n" + CLEAN,
    "padded title": "Tickets,\n,\n" + CLEAN,
    "title with a comma": "Tickets, March\n\n" + table(";"),
    "title as wide as the header": "Exported,2024-03-01\n\n" + CLEAN,
    "title over unusual names": "Tickets\n" + table(header=("Meinung", "Sparte")),
    "trailing empty columns": table(end=",,\n"),
    "trailing delimiter on rows only": table(end=",\n").replace("label,", "label"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "padded capital names": table(header=(" TEXT ", "Label ")),
    "no header": table(header=None),
    "repeated header": CLEAN.replace("sport\n", "sport\ntext,label\n", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "pzstd": b"\x50\x2a\x4d\x18\4\0\0\0size" + pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", ["a.csv", "export"])
@pytest.mark.parametrize("form", LIKE_CLEAN)
def test_reads_like_the_clean_file(load, form, name):
    assert load(name, LIKE_CLEAN[form]).pairs == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_ascii_for_megabytes_and_accents_after(load, monkeypatch, encoding):
    monkeypatch.setattr("guileless.data.source._ENCODING_SAMPLE", 1 << 20)
    content = "text,label\n" + ("plain " * 200 + ",a\n") * 2000 + "Un café très naïve,b\n"
    assert load("a.csv", content.encode(encoding)).texts[-1] == "Un café très naïve"


def test_a_stray_zero_byte_is_not_utf16(load):
    assert load("a.csv", "text,label\nrain cloud\0,a\ngoal match,b\n").labels == ["a", "b"]


def test_words_for_missing_are_ordinary_strings(load):
    pairs = load("a.csv", "text,label\nnull,None\nrain,NA\ngoal,007\n").pairs
    assert pairs == [("null", "None"), ("rain", "NA"), ("goal", "007")]


def test_a_long_field_is_read_whole(load):
    assert load("a.csv", f"text,label\n{'x' * 150_000},a\nb,b\n").texts[0] == "x" * 150_000


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('"open,b\nmore,a\n', "line 4: a quote opens"),
        ('"open,b\n"more",a\n', "line 4: a quote opens"),
        ('"so" he said,b\n', "line 4: text follows a closing quote"),
        ("one, two,b\n", "line 4: expected 2 fields but found 3"),
        ("alone\n", "line 4: expected 2 fields but found 1"),
        ("a,b,c\n" * 50, "line 4: expected 2 fields but found 3"),
    ],
)
def test_a_broken_row_is_an_error_with_its_line(load, rows, message):
    with pytest.raises(InputError, match=message):
        load("a.csv", 'text,label\n"two\nlines",a\n' + rows)


@pytest.mark.parametrize(
    "content",
    [
        'text,label\nrain,a\n"goal,a\nwind,b\nnail 5",b\n',
        'label,text\na,rain\na,"goal\nb,wind\na,nail 5"\n',
    ],
)
def test_two_stray_quotes_that_merge_rows_are_reported(load, content):
    assert "other rows seem to be inside 1 row (line 3)" in load("a.csv", content).said


def test_whatever_is_left_out_is_reported(load):
    found = load("a.csv", "Tickets\ntext,label,\na,x,\nb,y,spill\ntext,label,\nc,,\nd,x,\n")
    assert found.pairs == [("a", "x"), ("b", "y"), ("d", "x")]
    assert found.rows == [0, 1, 3]
    for part in ("header (line 1)", "1 row (line 4)", "header (line 5)", "label (line 6)"):
        assert part in found.said


def test_raw_tsv_keeps_its_quotes(load):
    texts = ['"Hi" she said', '"never closed', "plain", '"whole"']
    content = "".join(f"ham\t{text}\n" for text in texts)
    assert load("SMSSpamCollection", content).texts == texts


def test_quoted_tsv_may_span_lines(load):
    assert load("a.tsv", 'text\tlabel\n"a\nb ""c"""\tx\nd\ty\n').texts == ['a\nb "c"', "d"]


def test_tsv_that_reads_both_ways_needs_a_format(load):
    content = 'label\ttext\na\t"one\nb\ttwo"\n'
    with pytest.raises(InputError, match=r"line 2.*--format raw-tsv"):
        load("a.tsv", content)
    assert load("a.tsv", content, format="raw-tsv").texts == ['"one', 'two"']
    assert load("a.tsv", content, format="csv").texts == ["one\nb\ttwo"]


def test_an_unclear_first_row_needs_a_flag(load):
    content = "it will rain all day,weather\nwhat a goal that was,sport\n"
    with pytest.raises(InputError, match=r"line 1.*--no-header"):
        load("a.csv", content)
    assert load("a.csv", content, header=False).labels == ["weather", "sport"]
    assert (
        len(load("a.csv", content, labelled=False, remembered=Columns(("1",), ("2",))).texts) == 2
    )


def test_a_header_taken_without_evidence_is_reported(load):
    assert "Took line 1" in load("a.csv", "goal match,sport\nrain and cloud,sky\nwindy,sky\n").said


def test_a_header_may_name_one_of_its_labels(load):
    assert load("a.csv", "text,spam\nwin,spam\nhello,ham\n").labels == ["spam", "ham"]


def test_a_single_column_keeps_empty_texts_and_semicolons(load):
    assert load("a.csv", 'text\na; b\n""\nc; d\n', labelled=False).texts == ["a; b", "", "c; d"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "no rows"),
        ("text,label\n", {}, "no rows"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "damaged or cut short"),
        (pa.compress(CLEAN.encode(), "zstd", asbytes=True)[:-12], {}, "damaged or cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not a text file"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "line 2: this is not utf-8.*--encoding"),
        (CLEAN, {"encoding": "utf-16"}, "line 1: this is not utf-16"),
        (CLEAN, {"encoding": "klingon"}, "Unknown --encoding"),
        (CLEAN, {"delimiter": ";;"}, "one character"),
        (CLEAN, {"format": "doc"}, "Choose from csv"),
        (CLEAN, {"sheet": "1"}, "for workbooks"),
    ],
)
def test_refusals(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load("a.csv", content, **options)


def test_text_that_starts_like_a_picture(load):
    assert load("a.csv", "BMI,text,label\n21,Un café,a\n").texts == ["Un café"]


def test_a_line_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr("guileless.data.source.MAX_LINE_CHARACTERS", 100)
    for name in ("a.csv.gz", "a.txt.gz"):
        with pytest.raises(InputError, match=r"line 2.*limit of 100"):
            load(name, gzip.compress(b"text\n" + b"a" * 200), labelled=False)


def test_single_quotes_need_the_flag(load):
    content = "'text';'label'\n'rain; it''s wet';'a'\n'a \"goal\"';'b'\n"
    with pytest.raises(InputError, match="--quote"):
        load("a.csv", content)
    assert load("a.csv", content, quote="'").pairs == [("rain; it's wet", "a"), ('a "goal"', "b")]
    with pytest.raises(InputError, match=r"line 4.*--quote"):
        load("a.csv", "text;label\nrain;a\ngoal;b\n'wet; cold';a\n")


def test_quotes_can_be_ordinary_characters(load):
    assert load("a.csv", 'text,label\n"open,a\nshut",b\n', quote="none").texts == ['"open', 'shut"']


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("column", range(4))
def test_stray_quotes_are_reported_in_any_column(load, column, end):
    rows = [[f"3{n}", f"words {n}", "ab"[n % 2], f"day {n}"] for n in range(4)]
    rows[1][column], rows[3][column] = '"' + rows[1][column], rows[3][column] + '"'
    content = end.join(["id,text,label,when", *map(",".join, rows)])
    assert "seem to be inside 1 row (line 3)" in load("a.csv", content).said


def test_a_letter_with_commas_is_no_stray_quote(load):
    content = 'id,text,label,when\n1,"Hi, Bob, thanks\nBest, Ann",a,May\n2,rain,b,June\n'
    assert "stray" not in load("a.csv", content).said


def test_a_flag_that_names_a_first_cell_settles_the_header(load):
    content = "comments\thate\nyou are awful people\thate\nnice day today all\tnone\n"
    assert load("a.tsv", content, label="hate").labels == ["hate", "none"]


ANSWERS = "".join(f"it went wrong {n} times,{'ab'[n % 2]},{n}\n" for n in range(40))
ANSWER_COLUMNS = {"text": ("Q1",), "label": "Q2"}


@pytest.mark.parametrize(
    ("above", "below", "where"),
    [
        (
            "What went wrong?,Which team?,Age?\n" + ",".join(['"{""ImportId"":""Q""}"'] * 3) + "\n",
            "",
            "lines 2, 3",
        ),
        ("string,category,int64\n", "", "line 2"),
        ("[words],[team],(years)\n", "", "line 2"),
        ("-----,---,---\n", "", "line 2"),
        ("", "Total,40,780\n", "line 42"),
        ("", "TOTAL:,,780\n", "line 42"),
    ],
)
def test_rows_about_the_columns_are_skipped(load, above, below, where):
    found = load("a.csv", "Q1,Q2,Q3\n" + above + ANSWERS + below, **ANSWER_COLUMNS)
    assert (len(found.texts), found.dataset.classes) == (40, ["a", "b"])
    assert f"({where})" in found.said


def test_an_odd_row_at_an_edge_is_named_with_the_flag_that_drops_it(load):
    content = (
        'Q1,Q2,Q3\n"What went\nwrong?",Which team?,Age?\n' + ANSWERS + "All answers,2 teams,\n"
    )
    assert "--skip-rows 2,44." in load("a.csv", content, **ANSWER_COLUMNS).said
    found = load("a.csv", content, skip_rows=frozenset({2, 44, 99}), **ANSWER_COLUMNS)
    assert (len(found.texts), found.dataset.classes) == (40, ["a", "b"])
    assert "No row starts at 1 number of --skip-rows (line 99)" in found.said


def test_a_text_may_be_the_word_total(load):
    content = "text,label\n" + "rain,1\ngoal,2\n" * 3 + "total,1\n"
    assert load("a.csv", content).texts[-1] == "total"
    assert load("a.csv", content + "Total,9\n", skip_rows=frozenset({0})).texts[-1] == "Total"


def test_columns_of_one_name_are_reported(load):
    content = "Summary,Comment,Comment,label\na,b,c,d\n"
    assert "not 'Comment (3)'" in load("a.csv", content, text=("Comment",)).said
    both = load("a.csv", content, text=("Comment", "Comment (3)"))
    assert both.texts == ["b\nc"]
    assert "Several" not in both.said


def test_backslashes_escape_only_where_nothing_else_reads(load):
    assert load("a.csv", 'text,label\n"a \\"goal\\", yes",b\n').texts == ['a "goal", yes']
    assert load("a.csv", 'text,label\n"in C:\\temp\\",b\n').texts == ["in C:\\temp\\"]
