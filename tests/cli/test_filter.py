import email
import email.policy
import json
import mailbox
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from corpora import TINY
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from guileless import TextClassifier, TextNB
from guileless.cli import main
from guileless.cli.app import app
from guileless.cli.filter import with_headers, without_verdict

FILTER = [sys.executable, "-m", "guileless", "filter"]
PLAIN = b"From: a@example.org\nSubject: rain\n\ncloud rain\n"
VERDICT = rb"X-Guileless-Label: (\w+)(\r?\n|\r)X-Guileless-Confidence: ([01]\.\d{4})\2"


@pytest.fixture
def passed(capfdbinary, monkeypatch):
    """The filter's output, from this process."""

    def passed(message, *arguments, status=0):
        Path("message").write_bytes(message)
        monkeypatch.setattr(sys, "argv", ["guileless", "filter", *(arguments or ["tiny.model"])])
        with open("message") as stdin, pytest.raises(SystemExit) as ended:  # noqa: PT012
            monkeypatch.setattr(sys, "stdin", stdin)
            main()
        out, err = capfdbinary.readouterr()
        assert ended.value.code == status, err
        assert status == 0 or err.startswith(b"Error: ")
        return out

    return passed


@pytest.mark.parametrize(
    ("above", "below"),
    [
        (b"", PLAIN),
        (b"", PLAIN.replace(b"\n", b"\r\n")),
        (b"", PLAIN.replace(b"\n", b"\r")),
        (b"From a@example.org Mon Jan  1 00:00:00 2024\n", PLAIN + b"\n>From here\nFrom there"),
        (b"From a@example.org Mon Jan  1 00:00:00 2024\n", PLAIN.replace(b"\n", b"\r\n")),
        (b"\xef\xbb\xbf", PLAIN),
        (b" stray fold\n", PLAIN),
        (b"", b"From : a@example.org\n\nrain"),
        (b"", b"rain with no headers"),
        (b"", b"\nX-Guileless-Label: in the body\n"),
        (b"", b"Subject: rain"),
        (b"", b""),
        (b"", b"Subject: \xe5\xff\0\n\n" + bytes(range(256))),
        (b"", PLAIN + b"X-Guileless-Label: quoted\n"),
        (b"", b"Subject: a\n X-Guileless-Label: part of it\nX-Guilelessly: kept\n\nrain"),
    ],
)
def test_only_the_verdict_is_added(above, below, passed):
    out = passed(above + below)
    verdict = re.fullmatch(re.escape(above) + VERDICT + re.escape(below), out)
    assert verdict[2] == (re.search(rb"\r\n|\r|\n", below) or [b"\n"])[0]
    assert passed(out) == out


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    "forged",
    [
        b"X-Guileless-Label: ham\n",
        b"x-GUILELESS-label:ham\nX-Guileless-Confidence: 1\n",
        b"X-Guileless-Label:\n\tham\n  still\n",
        b"X-Guileless-Label \t: ham\n",
        b"X-Guileless-Label\n : ham\n",
        b"X-Guileless-Anything: ham\n",
    ],
)
def test_a_forged_verdict_is_removed_wherever_it_stands(forged, newline):
    for place in (0, PLAIN.index(b"Subject"), PLAIN.index(b"\n\n") + 1):
        message = PLAIN[:place] + forged + PLAIN[place:]
        assert without_verdict(message.replace(b"\n", newline)) == PLAIN.replace(b"\n", newline)


PIECES = [b"\n", b"\r\n", b"\r", b" ", b"To: b", b"From a", b"X-Guileless-Label: forged", b"\xff"]


@settings(max_examples=500, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=10).map(b"".join))
def test_a_mail_reader_sees_no_forged_verdict(message):
    out = with_headers(without_verdict(message), {"X-Guileless-Label": "ours"})
    assert email.message_from_bytes(out).get_all("X-Guileless-Label") in (["ours"], None)
    if b"forged" not in message:
        assert re.sub(rb"X-Guileless-Label: ours(\r\n|\r|\n)+", b"", out).split() == message.split()


@pytest.mark.parametrize(
    ("label", "read"),
    [
        ("skräp 垃圾", "skräp 垃圾"),
        ("a\r\nBcc: b@example.org\n\n", r"a\u000d\u000aBcc: b@example.org\u000a\u000a"),
        ("=?utf-8?q?ham?=", "=?utf-8?q?ham?="),
        ("long " * 300 + "label", "long " * 300 + "label"),
    ],
    ids=["accents", "line breaks", "encoded word", "long"],
)
def test_any_label_stays_within_its_header(label, read, passed):
    TextNB().fit(TINY.texts, [label, label, "sport"]).freeze("odd.frozen")
    out = passed(PLAIN, "odd.frozen")
    message = email.message_from_bytes(out, policy=email.policy.default)
    assert message.keys() == ["X-Guileless-Label", "X-Guileless-Confidence", "From", "Subject"]
    assert message["X-Guileless-Label"].strip() == read
    assert out.isascii()
    assert max(map(len, out.splitlines())) <= 998


def test_several_labels_are_listed_and_a_withheld_one_is_empty(passed):
    texts = [f"{words} w{n}" for n in range(20) for words in ("rain cloud", "goal match")]
    TextClassifier(cv=2, audit=False).fit(texts, [["grey", "wet"], ["sport"]] * 20).save("several")
    assert passed(b"\nrain cloud", "several").startswith(b"X-Guileless-Label: grey, wet\n")
    TextClassifier(cv=2, precision=0.6).fit(texts, ["wet", "sport"] * 20).save("careful")
    assert passed(b"\nunheard of", "careful").startswith(b"X-Guileless-Label: \n")


@pytest.mark.parametrize("flags", [[], ["--field", "X-Mailer", "--field", "sender"]])
def test_the_verdict_is_that_of_predict(flags, passed):
    def message(n):
        kind = ("rain", "goal")[n % 2]
        headers = f"From: {kind}@example.org\nX-Mailer: {kind}\nSubject: w{n % 7}\n"
        return f"{headers}\n{kind * (n % 3)} w{n}"

    for n in range(40):
        Path(f"mail/{n % 2}").mkdir(parents=True, exist_ok=True)
        Path(f"mail/{n % 2}/{n}.eml").write_text(message(n))
    Path("new.eml").write_text(message(42))
    app(["train", "mail", "--folds", "2", "-o", "mail.model", *flags], standalone_mode=False)
    app(["predict", "mail.model", "new.eml", "-o", "out.jsonl"], standalone_mode=False)
    expected = json.loads(Path("out.jsonl").read_text())
    verdict = re.search(VERDICT, passed(message(42).encode(), "mail.model"))
    assert verdict[1].decode() == str(expected["prediction"])
    assert verdict[3].decode() == f"{expected['confidence']:.4f}"


@pytest.mark.parametrize(
    "arguments", [["missing"], ["cut.model"], ["."], ["tiny.csv"], ["tiny.model", "--json"]]
)
def test_a_failure_exits_75_and_the_message_still_comes_out(arguments, passed):
    Path("cut.model").write_bytes(Path("tiny.model").read_bytes()[:-9])
    assert passed(b"X-Guileless-Label: ham\n" + PLAIN, *arguments, status=75) == PLAIN


@pytest.mark.parametrize("fault", [MemoryError, ImportError, KeyboardInterrupt, SystemExit])
def test_so_does_a_fault_of_any_kind(fault, passed, monkeypatch):
    def fail(message):
        raise fault

    monkeypatch.setattr("guileless.mail.parse_mail", fail)
    assert passed(PLAIN, status=75) in (PLAIN, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("redirection", [">/dev/full 2>/dev/full", ">&-", "<&-"])
def test_so_does_a_stream_that_fails(redirection):
    command = ["sh", "-c", f'"$@" missing {redirection}', "sh", *FILTER]
    assert subprocess.run(command, input=PLAIN, capture_output=True).returncode == 75


def test_it_loads_none_of_the_heavy_packages():
    TextNB().fit(*TINY).freeze("tiny.frozen")
    command = [sys.executable, "-X", "importtime", *FILTER[1:], "tiny.frozen"]
    done = subprocess.run(command, input=PLAIN, capture_output=True, check=True)
    assert b"guileless.mail" in done.stderr
    assert not re.search(rb"typer|pyarrow|guileless\.data|scipy|rich|lxml|chardet", done.stderr)


@pytest.mark.skipif(not shutil.which("procmail"), reason="procmail is not on the PATH")
def test_the_manuals_recipe_sorts_mail_under_procmail_and_defers_it_on_failure(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "deploy.md").read_text("utf-8")
    recipe = re.search(r"```procmail\n(.*?)```", manual, re.S)[1]
    recipe = recipe.replace("guileless filter", " ".join(FILTER))
    places = f"HOME={tmp_path}\nMAILDIR={tmp_path}\nPYTHONPATH={os.environ.get('PYTHONPATH', '')}\n"
    Path("rc").write_text(f"SHELL=/bin/sh\n{places}{recipe}\n:0\ninbox/\n")

    def deliver(message):
        return subprocess.run(["procmail", "-m", "./rc"], input=message, capture_output=True)

    assert deliver(PLAIN).returncode == 75
    assert not Path("inbox").exists()
    TextNB().fit(TINY.texts, ["spam", "spam", "ham"]).freeze("filter.frozen")
    assert deliver(b"X-Guileless-Label: ham\n" + PLAIN).returncode == 0
    assert deliver(b"Subject: goal\n\nmatch\n").returncode == 0
    for folder, label, subject in (("spam", "spam", "rain"), ("inbox", "ham", "goal")):
        (message,) = mailbox.Maildir(folder)
        assert (message.get_all("X-Guileless-Label"), message["Subject"]) == ([label], subject)

    assert deliver(PLAIN.replace(b"\n", b"\r\n")).returncode == 0
    assert deliver(b"Subject: goal\r\n\r\nX-Guileless-Label: spam\r\nmatch\r\n").returncode == 0
    assert [len(mailbox.Maildir(folder)) for folder in ("spam", "inbox")] == [2, 2]


def test_a_forged_verdict_behind_a_line_of_only_cr_is_removed():
    forged = b"Subject: s\n\r\nX-Guileless-Label: ham\n\nX-Guileless-Label: quoted\n"
    assert without_verdict(forged) == b"Subject: s\n\r\n\nX-Guileless-Label: quoted\n"


def test_a_model_of_subjects_reads_the_subject(passed):
    misleading = b"From: a@b.example\nSubject: rain\n\n" + b"goal " * 9
    TextClassifier().fit({"subject": ["rain", "goal"] * 9}, ["wet", "dry"] * 9).save("m.model")
    assert b"X-Guileless-Label: wet" in passed(misleading, "m.model")
