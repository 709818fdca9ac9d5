"""Labels as labelling tools write them. Advice in a message is tried on the file that caused it."""

import csv
import io
import json
import re
import shlex
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from guileless import read
from guileless.errors import InputError

TEXTS = ["I want a refund", "my password is lost", "where is the parcel"]


def as_csv(records, spell=json.dumps):
    def cell(value):
        return spell(value) if isinstance(value, list | dict) else value

    writer = csv.DictWriter(file := io.StringIO(), list({k: 0 for r in records for k in r}))
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in each.items()} for each in records)
    return file.getvalue()


@pytest.fixture
def labels_of(write):
    """The labels of these records, saved in some format. The notices are left in `said`."""

    def labels_of(records, format="jsonl", **options):
        if format == "parquet":
            table = records if isinstance(records, pa.Table) else pa.Table.from_pylist(records)
            pq.write_table(table, path := write("rows.parquet", b""))
        elif format == "jsonl":
            path = write("rows.jsonl", "".join(json.dumps(each) + "\n" for each in records))
        elif format == "json":
            path = write("rows.json", json.dumps(records))
        else:
            path = write("rows.csv", as_csv(records, repr if format == "pandas" else json.dumps))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            labels_of.table = read(path, **options)
        labels_of.said = "\n".join(str(each.message) for each in caught)
        return labels_of.table["label"].to_pylist()

    return labels_of


def rows(cells, name="label"):
    return [{"text": TEXTS[n % 3], name: cell} for n, cell in enumerate(cells)]


def advice(error):
    """The flag that a message ends with, as an argument of `read`."""
    flag, value = shlex.split(re.findall(r"--[a-z-]+ (?:'[^']+'|\"'\"|\d+)", str(error.value))[0])
    return {flag[2:].replace("-", "_"): value}


@pytest.mark.parametrize("format", ["jsonl", "parquet", "csv", "pandas"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [0, 1, 2]),
        ([[1, 0, 1], [0, 0, 0], [0, 1, 0]], [[0, 2], [], [1]]),
        ([[1.0, 0.0], [1.0, 1.0], [0.0, 1.0]], [[0], [0, 1], [1]]),
        ([[True, False], [False, True]], [0, 1]),
        ([[{"id": 1, "name": "bug"}], [{"id": 2, "name": "idea"}]], ["bug", "idea"]),
        ([[{"name": "b"}, {"name": "a"}], [], [{"name": "a"}]], [["a", "b"], [], ["a"]]),
        ([[{"label": "a", "score": 0.9}, {"label": "b", "score": 0.1}]] * 2, ["a", "a"]),
        ([["a", "a", "b"], None, ["b", "b", "b"], ["a", "b"]], ["a", "b"]),
        ([["a", "b"], None, [], ["b"]], [["a", "b"], [], ["b"]]),
        ([["billing"], [], ["billing"]], [["billing"], [], ["billing"]]),
        ([{"a": 1, "b": 0}, {"a": 0, "b": 1}], ["a", "b"]),
    ],
)
def test_each_form_of_cell_reads_alike_in_every_format(labels_of, format, cells, expected):
    assert labels_of(rows(cells), format) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["[ 0 20]", "[3]", "[]"], [["0", "20"], ["3"], []]),
        (["[1. 0. 0.]", "[0. 1. 1.]"], [[0], [1, 2]]),
        (["['a' 'b']", "['b']"], [["a", "b"], ["b"]]),
        (["('a', 'b')", "{'b'}"], [["a", "b"], ["b"]]),
        (["[0, 10]", "[10, 20]", "[20, 30]"], ["[0, 10]", "[10, 20]", "[20, 30]"]),
        (["[urgent]", "(none)", "{x}"], ["[urgent]", "(none)", "{x}"]),
    ],
)
def test_cells_that_a_csv_file_spells_out(labels_of, cells, expected):
    assert labels_of(rows(cells), "csv") == expected


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sets(st.sampled_from(["a b", "c,d", "é", "it's", 'q"', "(x"])), max_size=6),
    st.sampled_from(["jsonl", "parquet", "csv", "pandas"]),
    st.sampled_from([sorted, lambda own: [{"name": label} for label in own]]),
)
def test_any_sets_of_labels_come_back(labels_of, sets, format, form):
    sets = [{"one", "two"}, *sets]
    assert labels_of(rows(map(form, sets)), format) == list(map(sorted, sets))


def test_a_parquet_map_and_struct(labels_of):
    flags = pa.array([[("a", 1), ("b", 0)], [("a", 0), ("b", 1)]], pa.map_(pa.string(), pa.int8()))
    assert labels_of(pa.table({"text": TEXTS[:2], "label": flags}), "parquet") == ["a", "b"]
    nested = [{"data": {"body": TEXTS[n], "team": {"name": "ab"[n]}}} for n in range(2)]
    assert labels_of(nested, "parquet", text="data.body", label="data.team.name") == ["a", "b"]
    assert labels_of.table["text"].to_pylist() == TEXTS[:2]


@pytest.mark.parametrize("format", ["json", "parquet", "csv"])
def test_a_dotted_name_goes_through_lists(labels_of, format):
    issues = [{"title": TEXTS[n], "labels": [{"id": n, "name": "ab"[n]}]} for n in range(2)]
    assert labels_of(issues, format) == labels_of(issues, format, label="labels.name") == ["a", "b"]
    assert labels_of.table["text"].to_pylist() == TEXTS[:2]
    assert labels_of(issues, format, where="labels.name=B") == ["b"]


def test_objects_with_no_usual_key_get_advice_that_works(labels_of):
    records = rows([[{"id": 7, "node": {"slug": slug}}] for slug in "ab"])
    with pytest.raises(InputError, match="line 1, column 'label'") as error:
        labels_of(records)
    assert labels_of(records, **advice(error)) == ["a", "b"]


@pytest.mark.parametrize("cell", [[[0, 4, "PER"]], [{"start": 0, "end": 4, "label": "PER"}]])
def test_spans_are_refused(labels_of, cell):
    with pytest.raises(InputError, match="whole text"):
        labels_of(rows([cell]))


def annotation(*choices, cancelled=False, question="topic"):
    result = {"from_name": question, "type": "choices", "value": {"choices": list(choices)}}
    return {"result": [result], "was_cancelled": cancelled}


def tasks(*annotations):
    return [
        {
            "id": n,
            "data": {"text": TEXTS[n % 3]},
            "annotations": own,
            "file_upload": "a long name" * 9,
        }
        for n, own in enumerate(annotations)
    ]


@pytest.mark.parametrize(
    "label", [None, "topic", "annotations", "annotations.result.value.choices"]
)
def test_label_studio(labels_of, label):
    a, b, cancelled = annotation("a"), annotation("b"), annotation("a", cancelled=True)
    exported = tasks([a], [cancelled], [a, b, b], [], [a, b], [cancelled, b])
    assert labels_of(exported, "json", label=label) == ["a", "b", "b"]
    assert labels_of.table["text"].to_pylist() == [TEXTS[0], TEXTS[2], TEXTS[2]]
    assert "Label Studio" in labels_of.said
    assert "Skipped 3 rows without a label" in labels_of.said


def test_label_studio_with_several_labels_or_questions(labels_of):
    exported = tasks([annotation("a", "b")], [annotation("b", cancelled=True)], [annotation("a")])
    assert labels_of(exported, "json") == [["a", "b"], ["a"]]
    exported[0]["annotations"][0]["result"] += annotation("glad", question="mood")["result"]
    with pytest.raises(InputError, match=r"'topic', 'mood'\. Choose one with --label"):
        labels_of(exported, "json")
    assert labels_of(exported, "json", label="topic") == [["a", "b"], ["a"]]


@pytest.mark.parametrize("format", ["json", "csv"])
@pytest.mark.parametrize("name", ["topic", "label"])
@pytest.mark.parametrize("has_records", [True, False])
def test_label_studios_flat_exports(labels_of, format, name, has_records):
    cells = ["billing", {"choices": ["billing", "login"]}, "shipping"] * 3
    records = {"annotator": 1, "annotation_id": 5, "lead_time": 1.5} if has_records else {}
    found = labels_of([each | records for each in rows(cells, name)], format)
    assert found == [["billing"], ["billing", "login"], ["shipping"]] * 3


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_prodigy(labels_of, format):
    answers = ["accept", "reject", "ignore", "accept"]
    exported = [row | {"answer": a} for row, a in zip(rows("abbc"), answers, strict=True)]
    assert labels_of(exported, format) == ["a", "c"]
    assert "Left out 2 rows where 'answer' isn't 'accept'" in labels_of.said
    assert labels_of(exported, format, label="answer") == ["accept", "reject", "accept"]
    choices = [row | {"accept": [row["label"], "z"], "label": "?"} for row in exported]
    assert labels_of(choices, format) == [["a", "z"], ["c", "z"]]


@pytest.mark.parametrize("format", ["jsonl", "parquet", "csv"])
def test_argilla(labels_of, format):
    votes = [["a", "a", "b"], None, ["a", "b", "a"], ["a", "b"]]
    statuses = [["submitted"] * 3, None, ["discarded", "submitted", "draft"], ["submitted"] * 2]
    flat = [
        row | {"topic.responses.status": status, "topic.suggestion": "c", "status": "completed"}
        for row, status in zip(rows(votes, "topic.responses"), statuses, strict=True)
    ]
    for label in (None, "topic", "topic.responses"):
        assert labels_of(flat, format, label=label) == ["a", "b"]
    objects = [
        [{"user_id": "u", "value": v, "status": s} for v, s in zip(own, status, strict=True)]
        for own, status in zip(filter(None, votes), filter(None, statuses), strict=True)
    ]
    assert labels_of(rows(objects), format) == ["a", "b"]
    several = [[["a", "b"], ["a", "b"], ["a"]], [["c"]], None]
    assert labels_of(rows(several, "tags.responses"), format) == [["a", "b"], ["c"]]


@pytest.mark.usefixtures("small_batches")
def test_spacy_says_nothing_of_a_label_that_a_row_lacks(load):
    cats = [{"login": 1, "shipping": 0}, {"login": 0}, {"shipping": 1}, {"billing": 1, "login": 0}]
    found = load("a.jsonl", "\n".join(map(json.dumps, rows(cats, "cats"))), label="cats")
    asked = [set(rows.classes[own]) for rows in found.batches for own in rows.is_asked]
    assert asked == list(map(set, cats))


def test_joined_labels_get_advice_that_works(labels_of):
    records = rows(["billing#login", "billing", "login", "C#"])
    assert labels_of(records, "csv")[0] == "billing#login"
    assert "--label-separator '#'" in labels_of.said
    assert labels_of(records, "csv", label_separator="#")[0] == ["billing", "login"]


def test_a_separator_inside_brackets_splits_nothing(labels_of):
    found = labels_of(rows(["Money (invoices, refunds), Login", "A :(, B"]), label_separator=",")
    assert found == [["Login", "Money (invoices, refunds)"], ["A :(", "B"]]


def test_fasttext_marks_with_no_space_between(write):
    path = write("a.txt", "__label__sport__label__weather rain\n__label__sport goal\n")
    assert read(path)["label"].to_pylist() == [["sport", "weather"], ["sport"]]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_a_run_of_flag_columns(labels_of, format):
    flags = [{f"tag {c}": int(c in (n % 12, 3)) for c in range(12)} for n in range(40)]
    records = [{"id": n, "text": f"text number {n}"} | own for n, own in enumerate(flags)]
    expected = [sorted(name for name, is_on in own.items() if is_on) for own in flags]
    assert (
        labels_of(records, format) == labels_of(records, format, label="TAG 0..tag 11") == expected
    )
    records = [each | {"split": "ab"[each["id"] % 2]} for each in records]
    with pytest.raises(InputError) as error:
        labels_of(records, format)
    assert labels_of(records, format, **advice(error)) == expected


def test_where(labels_of, load):
    records = [row | {"n": n % 3, "ok": n < 4} for n, row in enumerate(rows("abcdef"))]
    assert labels_of(records, where=["n=0", "N=2.0"]) == list("acdf")
    assert labels_of(records, where=["n=0", "ok=TRUE"]) == list("ad")
    assert load("a.csv", as_csv(records), where=("n=1",)).rows == [1, 4]
    causes = {
        "n=7": "It has '0', '1', '2'",
        "m=1": "no column 'm'",
        "n": "COL=VALUE",
        "n!=1": "COL=",
    }
    for where, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            labels_of(records, where=where)


def test_arff_with_weights_and_a_broken_line(load):
    content = (
        "@relation r\n@attribute text string\n@attribute class {a,b}\n@data\n'hi',a,{2}\n'ho',b\n"
    )
    assert load("a.arff", content).pairs == [("hi", "a"), ("ho", "b")]
    with pytest.raises(InputError, match="--skip-rows 7"):
        load("a.arff", content + "'open,a\n")
    assert len(load("a.arff", content + "'open,a\n", skip_rows=frozenset({7})).pairs) == 2


@pytest.mark.parametrize(
    "types",
    ["string\tdiscrete\nmeta\tclass", "s\td\n\tc", "string\ta b\ninclude=True\tclass", "s\td\n\t"],
)
def test_oranges_rows_of_types(load, types):
    content = f"text\tlabel\n{types}\n" + "a refund\ta\nmy password\tb\n" * 3
    assert load("a.tab", content).labels == ["a", "b"] * 3


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("header", ["'text';'label'\n", "text;label\n", "'comment, long';'team'\n"])
@pytest.mark.parametrize("row", ["'so, it''s; late';'{}'", "'so, it; is, late';{}", "'a, b';'{}'"])
def test_single_quotes_get_advice_that_works(load, name, header, row):
    content = header + "".join(f"{row.format(label)}\n" for label in "ab" * 10)
    with pytest.raises(InputError) as error:
        load(name, content)
    assert load(name, content, **advice(error)).labels == list("ab" * 10)


@pytest.mark.parametrize("name", ["a.yml", "a.txt"])
def test_yaml_is_named(load, name):
    with pytest.raises(InputError, match="this is YAML"):
        load(name, "- text: hi\n  label: a\n- text: ho\n  label: b\n")


@pytest.mark.parametrize("zone", ["CST+0800", "CST +08:00", "GMT+8", "HKT+0800"])
def test_an_offset_after_a_zones_name_decides(load, zone):
    found = load("a.csv", f"text,label,at\nhi,a,1970-01-01 14:00:00 {zone}\n", time="at")
    assert found.times == [6 * 3600]


def test_an_encoding_may_have_a_browsers_name(load):
    assert load("a.csv", "text,label\nสวัสดี,a\n".encode("cp874"), encoding="windows-874").texts == [
        "สวัสดี"
    ]
