"""The examples in the README, the manual and the docstrings run, and the links lead somewhere."""

import bz2
import doctest
import json
import re
import shlex
import sys
from datetime import datetime, timedelta
from email.message import EmailMessage
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from corpora import topics

from guileless.cli import main
from guileless.estimators import fixed, tuned

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
START = datetime(2024, 1, 1)


def examples(page):
    """Python blocks whole, and the `guileless` lines of shell blocks."""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            yield language, code
        elif language == "sh":
            yield from (
                (language, line) for line in code.splitlines() if line.startswith("guileless ")
            )


def write_message(path, text, day):
    message = EmailMessage()
    message["From"], message["Subject"] = "someone@example.org", text[:20]
    message["Date"] = START + timedelta(days=day)
    message.set_content(text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(message))


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """The files that the pages suppose their reader to have."""
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train", 0), ("test", 1)):
        texts, labels = topics(200, seed)
        sittings = [row // 10 for row in range(200)]
        pq.write_table(
            pa.table({"text": texts, "label": labels, "sitting": sittings}), f"{name}.parquet"
        )
    speeches = [
        {"id": f"H6-{row // 10:03}-{row % 10:03}", "words": text, "party": label}
        for row, (text, label) in enumerate(zip(*topics(200), strict=True))
    ]
    Path("speeches-201819.json.bz2").write_bytes(bz2.compress(json.dumps(speeches).encode()))
    for day, (text, label) in enumerate(
        zip(*topics(80, shares={"ham": 2, "spam": 1}), strict=True)
    ):
        write_message(Path("mail", label, f"{day}.eml"), text, day)
    for name in ("message.eml", "inbox/1.eml"):
        write_message(Path(name), "w1 w2 a new message", 90)
    for name, seed in (("tickets", 0), ("new", 1)):
        with xlsxwriter.Workbook(f"{name}.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_row(0, 0, ["title", "body", "team", "opened"])
            for row, (text, label) in enumerate(zip(*topics(seed=seed), strict=True), 1):
                day = f"{START + timedelta(days=row):%F}"
                sheet.write_row(row, 0, [text[:9], text, "" if seed and row % 4 else label, day])
    Path("words.txt").write_text("w0\nw1\n")


# The Spark page's example runs with the Spark tests.
RUNNABLE = [page for page in PAGES if page.name != "spark.md" and any(examples(page))]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
@pytest.mark.usefixtures("users_files")
def test_examples_run(page, monkeypatch, request):
    if page.name == "encoder.md":
        request.getfixturevalue("minilm")
    namespace = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        monkeypatch.setattr(sys, "argv", shlex.split(code, comments=True))
        with pytest.raises(SystemExit) as ended:
            main()
        assert not ended.value.code, code


@pytest.mark.parametrize("module", [fixed, tuned])
def test_docstring_examples_give_what_they_show(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_merge_conflict_is_left(page):
    assert not re.search(r"^(<{7}|>{7}) ", page.read_text("utf-8"), re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
