"""The parsers of our own give back what was written, and meet damage with a plain error."""

import contextlib
import io
import json
import random
import zipfile

import pytest
import xlsxwriter

from guileless.data.json_values import json_values
from guileless.data.mailboxes import _split_mbox
from guileless.data.source import Source
from guileless.errors import InputError

SEEDS = range(100)
PIECES = [*"\"'\\,%?{}[]: \t\né😀", "rain", "\\u00", "From "]


def phrase(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(8)))


def damaged(content, rng):
    for _ in range(rng.randint(1, 3)):
        at, source = rng.randrange(len(content)), rng.randrange(len(content))
        piece = content[source : source + rng.randrange(6)]
        content = content[:at] + piece + content[at + rng.randrange(4) :]
    return content


def test_json_is_scanned_as_the_standard_library_reads_it(write, monkeypatch):
    for rng in map(random.Random, SEEDS):
        monkeypatch.setattr("guileless.data.json_values._BLOCK", rng.randint(1, 40))
        rows = [{"text": phrase(rng), "n": [rng.random(), None, True]} for _ in range(4)]
        text = json.dumps(rows, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))
        found = json_values(Source(write("a.json", text), "utf-8", print), False)
        assert [value for _, value, _ in found] == rows
        with contextlib.suppress(InputError):
            list(json_values(Source(write("a.json", damaged(text, rng)), "utf-8", print), False))


def test_arff_gives_back_any_quoted_text(load):
    head = "@relation r\n@attribute text string\n@attribute label {a,b}\n@data\n"
    for rng in map(random.Random, SEEDS):
        pairs, quote = [("x" + phrase(rng), label) for label in "aab"], rng.choice("'\"")
        escapes = str.maketrans({"\\": "\\\\", "\n": "\\n", quote: "\\" + quote})
        text = head + "".join(f"{quote}{t.translate(escapes)}{quote},{y}\n" for t, y in pairs)
        assert load("a.arff", text, encoding="utf-8").pairs == pairs
        with contextlib.suppress(InputError):
            load("a.arff", damaged(text, rng), encoding="utf-8")


def test_splitting_a_mailbox_loses_no_byte():
    opening = "From a@b.c Mon Jan  1 10:00:00 2024\nSubject: s\n\n"
    for rng in map(random.Random, SEEDS):
        messages = [f"{opening}{phrase(rng)}\n{phrase(rng)}\n\n".encode() for _ in range(3)]
        content = b"".join(messages)
        assert list(_split_mbox(io.BytesIO(content))) == messages
        content = damaged(content, rng)
        assert b"".join(_split_mbox(io.BytesIO(content))).strip() == content.strip()


@pytest.mark.parametrize("part", ["xl/worksheets/sheet1.xml", "xl/styles.xml"])
def test_a_damaged_sheet_is_read_or_refused(load, part):
    with xlsxwriter.Workbook(whole := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["text", "label", "id"], ["rain", "a"], ["goal", "b"]]):
            sheet.write_row(number, 0, row)
        sheet.write(1, 2, 712, book.add_format({"num_format": "00000"}))
        sheet.write_formula(2, 2, "=NA()", None, "#N/A")
    refused, original = 0, zipfile.ZipFile(whole)
    for rng in map(random.Random, SEEDS):
        with zipfile.ZipFile(changed := io.BytesIO(), "w") as copy:
            for name in original.namelist():
                content = original.read(name)
                copy.writestr(name, damaged(content, rng) if name == part else content)
        try:
            load("a.xlsx", changed.getvalue())
        except InputError:
            refused += 1
    assert 0 < refused < len(SEEDS)
