"""The examples in the README, the manual and the docstrings run, and the links lead somewhere."""

import bz2
import doctest
import io
import json
import re
import shlex
import sys
from datetime import datetime, timedelta
from email.message import EmailMessage
from pathlib import Path

import make_reference
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import typer.main
import xlsxwriter
from corpora import topics

from guileless.cli import main
from guileless.cli.app import app
from guileless.estimators import fixed, stacked, tuned

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
START = datetime(2024, 1, 1)
TEAMS = {"cards": 5, "cash": 3, "top-ups": 2}


def examples(page):
    """Python blocks whole, and the `guileless` lines of shell blocks."""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language in ("python", "pycon"):
            yield language, code
        elif language == "sh":
            lines = code.replace("\\\n", "").splitlines()
            yield from ((language, line) for line in lines if line.startswith("guileless "))


def write_message(path, text, day):
    message = EmailMessage()
    message["From"], message["Subject"] = "someone@example.org", text[:20]
    message["Date"] = START + timedelta(days=day)
    message.set_content(text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(message))


def write_sheet(name, rows, header=("body", "team", "opened")):
    with xlsxwriter.Workbook(name) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate([header, *rows]):
            sheet.write_row(number, 0, row)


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
    sheets = {"tickets": 120, "new": 120, "week": 6, "month": 40, "fresh": 40, "corrections": 4}
    for seed, (name, size) in enumerate(sheets.items()):
        rows = enumerate(zip(*topics(size, seed, shares=TEAMS, signal=0.6), strict=True))
        write_sheet(
            f"{name}.xlsx",
            (
                [text, "" if name == "new" and row % 4 else team, f"{START + timedelta(row):%F}"]
                for row, (text, team) in rows
            ),
        )
    write_sheet("inbox.xlsx", ([text] for text in topics(40).texts), ["body"])
    sms = zip(*topics(120, shares={"ham": 2, "spam": 1}), strict=True)
    Path("SMSSpamCollection").write_text("".join(f"{label}\t{text}\n" for text, label in sms))
    Path("words.txt").write_text("w0\nw1\n")


def run_command(line, monkeypatch):
    line, _, piped = line.partition(" < ")
    _, name, *arguments = words = shlex.split(line, comments=True)
    if name in ("label", "serve"):  # They wait for a user, so only their flags are checked.
        typer.main.get_command(app).commands[name].make_context(name, arguments)
        return
    monkeypatch.setattr(sys, "argv", words)
    if piped:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(piped).read_bytes())))
    with pytest.raises(SystemExit) as ended:
        main()
    assert not ended.value.code, line


# The Spark page's example runs with the Spark tests, and the reference's with the docstrings.
RUNNABLE = [
    page
    for page in PAGES
    if page.name != "spark.md" and page.parent != make_reference.FOLDER and any(examples(page))
]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
@pytest.mark.usefixtures("users_files")
def test_examples_run(page, monkeypatch, request):
    if page.name == "encoder.md":
        request.getfixturevalue("minilm")
    namespace = {}
    for language, code in examples(page):
        if language == "sh":
            run_command(code, monkeypatch)
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            session = doctest.DocTestParser().get_doctest(code, namespace, page.name, None, None)
            assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            namespace = session.globs


def test_the_reference_is_up_to_date():
    written = {page.name: page.read_text("utf-8") for page in make_reference.FOLDER.iterdir()}
    assert written == make_reference.pages(), "Run: .venv/bin/python docs/make_reference.py"


def test_the_first_page_lists_every_other():
    listed = re.findall(r"^- \[.*?\]\((.*?)\)", (ROOT / "docs/index.md").read_text("utf-8"), re.M)
    pages = {page.name for page in (ROOT / "docs").glob("*.md")} - {"index.md", "changelog.md"}
    assert sorted(listed) == sorted({*pages, "../CHANGELOG.md"})


@pytest.mark.parametrize("module", [fixed, stacked, tuned])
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
