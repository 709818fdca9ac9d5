import json
import os
import sys
import unicodedata
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from guileless.atomic import replacing
from guileless.data import open_writer, refuse_overwriting
from guileless.errors import InputError

AWKWARD = st.sampled_from([*',;|\t"\r\n =\\é', "text", "label", "_x0041_", "<r>", "</r>"])
TEXTS = st.lists(st.lists(AWKWARD | st.characters(codec="utf-8")).map("".join), max_size=6)


def save(path, *batches, **options):
    notices = []
    with open_writer(path, notify=notices.append, **options) as writer:
        for batch in batches:
            writer.write(batch)
    return notices


def cells(path):
    return (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )


@pytest.mark.parametrize(
    "suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "csv.gz", "json.bz2", "jsonl.zst"]
)
@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(texts=TEXTS)
@example(texts=["<r>&</r>", "\r", "=1+1", " "])
def test_any_text_survives_a_round_trip(load, tmp_path, suffix, texts):
    texts = ["first", *(unicodedata.normalize("NFC", text) for text in texts)]
    labels = ["ab"[i % 2] for i in range(len(texts))]
    path = tmp_path / f"out.{suffix}"
    halves = ({"text": texts[part], "label": labels[part]} for part in (slice(1), slice(1, None)))
    save(path, *halves, escape_formulas=False)
    found = load(path, encoding="utf-8", format="csv" if suffix == "tsv" else None)
    assert [text or "" for text in found.texts] == texts
    assert found.labels == labels


def test_formulas_are_escaped_but_numbers_are_not(capsys):
    save(None, {"=a": ["=1+1", "+a", "-1", "@b", "-1+1", "\tc", -2.5, None, "a;=1"]})
    expected = ["'=a", "'=1+1", "'+a", "-1", "'@b", "'-1+1", "'\tc", "-2.5", '""', '"a;=1"']
    assert capsys.readouterr().out.splitlines() == expected


@pytest.mark.parametrize("json_lines", [False, True])
def test_control_characters_do_not_reach_a_terminal(capsys, monkeypatch, json_lines):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    save(None, {"text": ["\x1b[31m\x9b\u202e"]}, json_lines=json_lines)
    assert r"\u001b[31m\u009b\u202e" in capsys.readouterr().out


def test_json_lines_hold_only_valid_json(capsys):
    columns = {"p": np.array([np.nan]), "day": pa.array([date(2024, 3, 1)]), "n": [np.int64(2)]}
    save(None, columns, json_lines=True)
    assert json.loads(capsys.readouterr().out) == {"p": None, "day": "2024-03-01", "n": 2}


def test_xlsx_keeps_types_and_reports_what_it_cuts(tmp_path):
    row = {"a": ["=1+1"], "b": [-1], "c": [2**60], "d": [date(2024, 3, 1)], "e": ["😀" * 20_000]}
    notices = save(tmp_path / "a.xlsx", row)
    assert cells(tmp_path / "a.xlsx")[1] == ["=1+1", -1, str(2**60), row["d"][0], "😀" * 16_383]
    assert notices == ["Cut 1 cell to the 32,767 characters that xlsx can hold (row 2)."]


def test_parquet_columns_keep_one_type(tmp_path):
    path = tmp_path / "a.parquet"
    save(path, {"a": [None, None], "b": [1, "x"], "c": [1, 2]}, {"a": [1], "b": [2], "c": [None]})
    expected = {"a": [None, None, "1"], "b": ["1", "x", "2"], "c": [1, 2, None]}
    assert pq.read_table(path).to_pydict() == expected
    with pytest.raises(InputError, match="'c' changes from int64 to double"):
        save(path, {"c": [1]}, {"c": [1.5]})


@pytest.mark.parametrize("name", ["a.csv", "a.json.zst", "a.parquet", "a.xlsx"])
def test_a_failed_run_leaves_the_old_file(write, tmp_path, name):
    path = write(name, "old")
    with pytest.raises(AttributeError):
        save(path, {"a": [1]}, None)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.doc", "what format"), ("a.xlsx.gz", "what format"), ("no/a.csv", "exist"), ("", "folder")],
)
def test_bad_destinations(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        save(tmp_path / name)


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_replacing_keeps_links_permissions_and_pipes(write, tmp_path):
    path, link, pipe = write("a", "old"), tmp_path / "link", tmp_path / "pipe"
    path.chmod(0o640)
    link.symlink_to(path)
    with replacing(link) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o640,
        True,
    )
    os.mkfifo(pipe)
    with replacing(pipe) as same:
        assert same == pipe
    assert pipe.is_fifo()


def test_an_input_is_never_the_output(write, tmp_path):
    path = write("mail/a.csv", "x")
    os.link(path, tmp_path / "same.csv")
    with pytest.raises(InputError, match="also an input"):
        refuse_overwriting(tmp_path / "same.csv", [None, path])
    with pytest.raises(InputError, match="inside the input folder"):
        refuse_overwriting(tmp_path / "mail/new.csv", [path.parent])
    refuse_overwriting(tmp_path / "mail.csv", [path, path.parent, "-", tmp_path / "absent"])
