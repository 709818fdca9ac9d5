import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guileless.data import Columns, read
from guileless.errors import InputError, Notice
from guileless.features.cells import compose


def tickets(header, row):
    words = "printer on fire", "my card was charged twice", "cannot log in"
    lines = (row.format(n=n, text=f"{words[n % 3]} {n}", kind="ab"[n % 2]) for n in range(30))
    return "\n".join([header, *lines])


def labelled(*labels):
    return json.dumps([{"text": "rain", "label": label} for label in labels])


@pytest.mark.parametrize(
    ("header", "row", "text", "label"),
    [
        ("v1,v2", "{kind},{text}", "v2", "v1"),
        ("id,words,party", "H{n},{text},{kind}", "words", "party"),
        ("Nr,Tag,Meinung,Sparte", "{n},2024-01-01,{text},{kind}", "Meinung", "Sparte"),
        (
            "text_id,ReviewText,stars,Top Category",
            "t{n},{text},1,{kind}",
            "ReviewText",
            "Top Category",
        ),
        ("note,team,remarks", "{text},{kind},", "note", "team"),
        (",0,1", "{n},{text},{kind}", "0", "1"),
    ],
)
def test_obvious_columns_are_found_and_named(load, header, row, text, label):
    found = load("a.csv", tickets(header, row))
    assert found.dataset.columns == Columns((text,), (label,))
    assert len(found.texts) == 30
    assert f"text from column '{text}', labels from '{label}'" in found.said


@pytest.mark.parametrize(
    ("header", "row", "options", "message"),
    [
        ("ask,reply,label", "{text},{text},{kind}", {}, "'ask', 'reply', 'label'.*--text"),
        ("text,team,shift", "{text},{kind},{kind}", {}, "'text', 'team', 'shift'.*--label"),
        ("text,Text,label", "{text},{text},{kind}", {}, "--text"),
        ("score,label", "{n},{kind}", {}, "--text"),
        ("text,label", "{text},{kind}", {"group": "who"}, "no column 'who' for --group"),
        ("text,label", "{text},{kind}", {"text": ("text",), "label": "text"}, "both"),
        ("text,label", "{text},{n}", {}, "30 rows have 30 different labels"),
        ("text,label", "{text},", {}, "no row has a label"),
        ("text,label", ",{kind}", {}, "no text"),
    ],
)
def test_unclear_or_wrong_columns_are_refused(load, header, row, options, message):
    with pytest.raises(InputError, match=message):
        load("a.csv", tickets(header, row), **options)


def test_named_columns(load):
    content = "Title,Body,Team,Who\nHi,there,a, Ann\n,alone,b,\n"
    found = load("a.csv", content, text=("title", " BODY"), label="3", group="who")
    assert found.pairs == [("Hi\nthere", "a"), ("alone", "b")]
    assert found.groups == ["Ann", None]
    assert found.batches[0].cells["Who"] == [" Ann", ""]


def test_text_columns_and_fields_come_apart(load):
    options = {"text": ("title", "body"), "fields": ("size", "new"), "labelled": False}
    as_json = [{"title": "Hi", "body": "there", "size": 2.0, "new": True}, {"size": 0.5}]
    as_csv = "title,body,size,new\nHi,there,2.0,TRUE\n\n,,0.50,\n"
    for name, content in [("a.json", json.dumps(as_json)), ("a.csv", as_csv)]:
        (batch,) = load(name, content, **options).batches
        assert {name: part.at(0) for name, part in batch.inputs.columns.items()} == {
            "title": "Hi",
            "body": "there",
        }
        fields = {name: cells.strings() for name, cells in batch.inputs.fields.items()}
        assert fields == {"size": ("2", "0.5"), "new": ("true", "")}
    assert batch.origin.lines.tolist() == [2, 4]


@pytest.mark.parametrize(("name", "content"), [("a.txt", "rain\n"), ("a.csv", "id,text\n1,rain\n")])
def test_bare_texts_have_no_parts_or_fields(load, name, content):
    model = Columns(("title", "body"), ("team",), fields=("size",))
    (batch,) = load(name, content, labelled=False, remembered=model).batches
    assert (batch.texts.strings(), batch.inputs.columns, batch.inputs.fields) == (("rain",), {}, {})


def test_a_models_columns_are_preferred_but_not_required(load):
    model = Columns(("ask", "reply"), ("team",), "who", "when")
    assert load("a.csv", "text,ask,reply,team\na,b,c,d\n", remembered=model).pairs == [
        ("b\nc", "d")
    ]
    assert load("a.csv", "text,label\na,b\n", remembered=model).pairs == [("a", "b")]
    with pytest.raises(InputError, match="trained on the columns 'ask', 'reply'"):
        load("a.csv", "ask,team\na,b\n", remembered=model)


@pytest.mark.parametrize(
    ("labels", "known", "expected"),
    [
        (["SPAM", "spam ", "spam"], [], ["spam"] * 3),
        (["cafe\u0301", "café"], [], ["café"] * 2),
        (["1", "1.0", "1"], [], ["1"] * 3),
        (["7", "007", "1.1", "1.10"], [], ["7", "007", "1.1", "1.10"]),
        ([1, 1.0, 2.0], [], [1, 1, 2]),
        ([True, False], [], [True, False]),
        ([1, "other", True], [], ["1", "other", "True"]),
        (["1.0", " 2", "3"], [1, 2], [1, 2, 3]),
        (["1", "0.5"], [0.5, 1.0], [1.0, 0.5]),
        (["TRUE", "false"], [False, True], [True, False]),
        ([0, 2], ["0", "1"], ["0", "2"]),
        (["spam", "Spam", "HAM"], ["Spam", "ham", "spam"], ["spam", "Spam", "ham"]),
    ],
)
def test_label_spellings_and_types(load, labels, known, expected):
    assert repr(load("a.json", labelled(*labels), known=known).labels) == repr(expected)


def test_a_second_pass_changes_nothing(load, small_batches):
    found = load("a.json", labelled("Ham", "spam", None, " ", "ham", "ham"))
    notices = list(found.notices)
    for _ in range(3):
        next(found.dataset.batches())
    again = list(found.dataset.batches())
    assert [batch.labels.tolist() for batch in again] == [[0, 1], [0, 0]]
    assert [batch.positions.tolist() for batch in again] == [[0, 1], [4, 5]]
    assert found.dataset.classes == ["ham", "spam"]
    assert found.notices == notices
    assert "'Ham' as 'ham'" in found.said
    assert "Skipped 2 rows without a label (records 3, 4)" in found.said


def test_limits(load, monkeypatch):
    monkeypatch.setattr("guileless.data.labels.MAX_CLASSES", 2)
    with pytest.raises(InputError, match="more than 2 different labels"):
        load("a.json", labelled(1, 2, 3))
    monkeypatch.setattr("guileless.data.dataset.MAX_TEXT_CHARACTERS", 3)
    with pytest.raises(InputError, match=r"record 1.*limit of 3 characters"):
        load("a.json", labelled(1, 2))


def test_read(write):
    path = write("a.csv", "text,label,who,day\nrain,a,x,2024-03-01\nwind,,x,\ngoal,b,,\n")
    with pytest.warns(Notice, match="line 3") as caught:
        table = read(path, group="who", time="day").to_pydict()
    assert len(caught) == 1
    assert [day and day.isoformat() for day in table.pop("time")] == ["2024-03-01T00:00:00", None]
    assert table == {"text": ["rain", "goal"], "label": ["a", "b"], "group": ["x", None]}


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", "rain\ngoal\n"), ("a.csv", "id,text\n1,rain\n2,goal\n")]
)
def test_read_without_labels(write, name, content):
    assert read(write(name, content)).to_pydict() == {"text": ["rain", "goal"]}


MODEL = {"remembered": Columns(("ask",), ("team",)), "known": ["a", "b"]}


@pytest.mark.parametrize(
    ("header", "row", "flag"),
    [
        ("ask,shift", "{text},night {kind}", "--label"),
        ("ask,category,guess", "{text},night {kind},{kind}", "--label"),
        ("id,agent,team", "{n},Ann Lee {n},{kind}", "--text"),
        ("notes,team", "{text},{kind}", "--text"),
    ],
)
def test_a_model_never_gets_a_guessed_column(load, header, row, flag):
    with pytest.raises(InputError, match=f"is missing.*{flag}"):
        load("a.csv", tickets(header, row), **MODEL)


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("ask,shift,squad", "{text},night {kind},{kind}", Columns(("ask",), ("squad",))),
        ("message,category", "{text},new {kind}", Columns(("message",), ("category",))),
        ("", "{kind},{text}", Columns(("2",), ("1",))),
    ],
)
def test_a_model_takes_a_usual_name_or_its_own_classes(load, header, row, expected):
    assert load("a.csv", tickets(header, row), **MODEL).dataset.columns == expected


def test_a_model_without_column_names_follows_its_classes(load):
    swapped = {"remembered": Columns(("1",), ("2",)), "known": ["a", "b"]}
    assert load("a.csv", tickets("", "{kind},{text}"), **swapped).labels[:2] == ["a", "b"]


def test_scores_are_not_classes(load):
    with pytest.raises(InputError, match=r"43 different values.*number to predict"):
        load("a.json", labelled(*[n / 42 for n in range(43)] * 5))
    assert "number to predict" in load("a.json", labelled(*[n / 10 for n in range(43)] * 5)).said
    assert "to predict" not in load("a.json", labelled(*[n / 2 for n in range(11)] * 5)).said


def test_a_spreadsheets_error_is_no_label(load):
    assert load("a.json", labelled("a", "#N/A", "#REF!")).labels == ["a"]


def test_rows_without_text_are_counted_and_located(load):
    content = '{"text": "a", "label": 1}\n\n{"label": 1}\n{"text": " ", "label": 2}\n'
    assert "no text in 2 rows (lines 3, 4): data rows 2, 3." in load("a.jsonl", content).said


def test_skipping_rows_in_any_format(write):
    path = write("a.jsonl", '{"text": "a"}\n\n{"text": "b"}\n{"text": "c"}\n')
    with pytest.warns(Notice, match="line 3"):
        assert read(path, skip_rows=[3])["text"].to_pylist() == ["a", "c"]
    with pytest.raises(InputError, match="--skip-rows takes"):
        read(path, skip_rows=[-1])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.text("a\u0301\u0316\u0344\u0f73\u0f71\u0b47\u0b3e\u1100\u1161≠", min_size=40),
    st.integers(13, 20),
)
def test_composing_long_texts_is_nfc(piece, repeats):
    text = piece * repeats + piece.translate(dict.fromkeys(map(ord, "a\u1100\u1161"))) * repeats
    assert compose(text) == unicodedata.normalize("NFC", text)


@pytest.mark.parametrize("other", ["food.", "ｆｏｏｄ"])
def test_labels_that_look_alike_are_reported(load, other):
    assert f"'food', '{other}' look alike" in load("a.json", labelled("food", other)).said
