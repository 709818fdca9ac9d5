import base64
import gzip
import plistlib

import pytest
from checks import output_of, python
from hypothesis import given, settings
from hypothesis import strategies as st

from guileless.data import Columns
from guileless.errors import InputError
from guileless.mail import parse_mail

MIME = b"""From: =?utf-8?q?Zo=C3=A9?= <Zoe@Example.org>
Subject: =?iso-8859-1?q?Caf=E9?=
 =?iso-8859-1?q?_news?= today
Date: Fri, 2 Jan 1970 01:00:00 +0100
Content-Type: multipart/mixed; boundary=outer

--outer
Content-Type: multipart/alternative; boundary=inner

--inner

See HTML
--inner
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: quoted-printable

<style>p {}</style><![odd]><p>Fr<b>e</b>e cr=C3=A8me</p><p>tea &amp; cake</p>
--inner--
--outer
Content-Type: text/plain
Content-Disposition: attachment

secret
--outer
Content-Type: image/png

pixels
--outer--
"""


def message(body, date="Tue, 5 Mar 2002 10:00:00 +0000"):
    return f"From: a@example.org\nDate: {date}\n\n{body}\n"


def mbox(*bodies):
    return "".join(f"From a Tue Mar  5 10:00:00 2002\n{message(body)}\n" for body in bodies)


def bodies(found):
    return [text.removeprefix("a@example.org\n") for text in found.texts]


@pytest.mark.parametrize("name", ["a.eml", "message"])
def test_a_message(load, name):
    found = load(name, MIME, labelled=False, time="date", group="sender")
    assert found.texts == ["Café news today\nZoé <Zoe@Example.org>\nFree crème\ntea & cake"]
    assert (found.groups, found.times) == (["zoe@example.org"], [86400])


def test_a_model_reads_the_part_that_it_was_trained_on_or_else_the_whole_message(load):
    def text_for(*columns):
        forged = b"Body: nothing to see\n" + MIME
        return load("a.eml", forged, labelled=False, remembered=Columns(columns)).texts[0]

    assert text_for("subject") == "Café news today"
    assert "cake" in text_for("body") == text_for("subject", "body")


@pytest.mark.parametrize(
    "sender",
    [
        "Doe, John <j@b.example>",
        "Shop [Deals] <J@b.example>",
        '"x <x@y.example>" <j@b.example>',
        "x@y.example <j@b.example>",
        "j@b.example (John (the) Doe)",
        "(x@y.example) j@b.example",
        "Team: j@b.example, k@b.example;",
        'O"Neil <j@b.example>',
    ],
)
def test_the_sender_is_the_address_whatever_the_name(sender):
    assert parse_mail(f"From: {sender}\n\nhi".encode()).sender == "j@b.example"


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("windows-874", "cp874", "สวัสดี"),
        ("x-sjis", "cp932", "①こんにちは"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("x-mac-cyrillic", "mac-cyrillic", "привет"),
        ("gb2312", "gb18030", "你好𠀀"),
        ("iso-2022-kr", "iso2022_kr", "안녕"),
        ("utf-7", "utf-7", "café"),
    ],
)
def test_a_charset_means_what_it_does_to_a_mail_program(charset, codec, text):
    encoded = base64.b64encode(text.encode(codec)).decode()
    message = (
        f"Subject : =?{charset}?b?{encoded}?=\n"
        f'Content-Type: text/plain (a; comment); charset="{charset}" (another)\n'
        f"Content-Transfer-Encoding: base64 (too)\n\n{encoded}\n"
    )
    assert parse_mail(message.encode()).text == f"{text}\n{text}"


@pytest.mark.parametrize("name", ["box.mbox", "box"])
def test_a_quoted_separator_under_each_separator(load, name):
    line = "From a@b.example Mon Jan  1 10:00:00 2024\n"
    box = "".join(f"{line}>{line}Subject: s{n}\n\nbody\n\n" for n in range(3))
    assert load(name, box, labelled=False).texts == [f"s{n}\nbody" for n in range(3)]


@pytest.mark.parametrize(
    "headers",
    [
        "Content-Type: text/plain; charset=made-up",
        "Content-Type: text/plain; charset=us-ascii",
        "Content-Type: text/plain; charset=hex",
        "Content-Type: multipart/mixed; boundary=absent",
        "Content-Type: multipart/mixed",
        "Subject: =?made-up?b?!!!a?=",
        "Date: the day after tomorrow",
        "Date: Tue, 5 Mar 2002 10:00:00 +9999",
        "From: " + "(" * 3000,
        "Content-Type: message/rfc822\n\n" * 1500 + "To: b",
    ],
    ids=range(10),
)
def test_a_broken_message_keeps_its_body(headers):
    assert parse_mail(f"{headers}\n\nun café très bon".encode()).text.endswith("un café très bon")


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.integers(0, len(MIME)), st.binary(max_size=4)), max_size=8))
def test_any_damage_still_gives_valid_text(edits):
    raw = MIME
    for position, replacement in edits:
        raw = raw[:position] + replacement + raw[position + 2 :]
    text = parse_mail(raw).text
    assert text.encode().decode() == text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_mbox_splits_only_between_messages(load, end):
    content = mbox("one\n\nFrom here on\nit rains", ">From two").replace("\n", end)
    found = load("a.mbox", content, label_as="spam")
    assert bodies(found) == ["one\n\nFrom here on\nit rains", "From two"]
    assert found.labels == ["spam", "spam"]


def test_each_kind_of_class_in_a_folder(load, write, tmp_path):
    write("a.mbox", mbox("one", "two"))
    write("b.mbox.gz", gzip.compress(mbox("three").encode()))
    write("c/2002/1.eml", message("four"))
    write("c/note.txt", "five".encode("utf-16"))
    write("c/photo.png", b"\x89PNG\0\0")
    write("c/.DS_Store", b"\0")
    write("d/cur/1.host:2,S", message("six"))
    write("d/new/2.host", message("seven"))
    write("d/tmp/3.host", message("unfinished"))
    write("d/dovecot-uidlist", "3 V1")
    write("e", mbox("eight"))
    write("README.md", "About this folder")
    found = load(tmp_path)
    assert " ".join(bodies(found)) == "one two three four five six seven eight"
    assert "".join(found.labels) == "aabccdde"
    assert "(file c/photo.png)" in found.said
    assert "without a label (file README.md)" in found.said


def test_a_maildir_with_folders_of_its_own(load, write, tmp_path):
    for name in ("cur/1", "new/2", ".Spam/cur/3", ".Spam/new/4"):
        write(name, message(name))
    assert load(tmp_path).labels == ["inbox", "inbox", "Spam", "Spam"]


def test_a_flat_folder_has_no_labels(load, write, tmp_path):
    write("1.txt", "rain\ncloud")
    assert load(tmp_path, labelled=False).texts == ["rain\ncloud"]
    with pytest.raises(InputError, match="no labels"):
        load(tmp_path)


def test_a_date_in_the_year_102_is_reported(load, write, tmp_path):
    write("ham.mbox", mbox(*"abcdef"))
    write("spam/old.eml", message("g", date="Tue, 5 Mar 0102 10:00:00 +0000"))
    found = load(tmp_path, time="date")
    assert len(found.texts) == 7
    assert "1 row dated years away from the rest (file spam/old.eml)" in found.said


@pytest.mark.parametrize(
    "lines",
    [
        "From the desk of Bob\nNote: pay me",
        "From Bob\nSubject: pay me\nDate: today",
        "From Monday, at 10:30 or 11:30 in 2024\nPlace: here",
        "From bob@example.org I hear\nhttp://example.org",
        "From a Tue Mar  5 10:00:00 2002\nis how a mailbox starts",
    ],
)
def test_a_paragraph_that_starts_with_from_is_no_new_message(load, lines):
    found = load("a.mbox", mbox(f"one\n\n{lines}", "two"), labelled=False)
    assert bodies(found) == [f"one\n\n{lines}", "two"]


@pytest.mark.parametrize(
    "separators",
    [
        ["From - Tue Mar 05 10:00:00 2002", "From ", "From - "],
        ["From 17@xxx Tue Mar 05 10:00:00 +0000 2002", "From MAILER-DAEMON", "From a@b.org"],
        ["From a at b.org  Tue Mar  5 10:00:00 2002", "From a Tue, 5 Mar 2002 10:00:00"] * 2,
        ["From anna", "From bob 5. März"],
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_separators_as_programs_write_them(load, separators, end):
    content = "".join(f"{line}\n{message(n)}\n" for n, line in enumerate(separators))
    found = load("Inbox", content.replace("\n", end), labelled=False)
    assert bodies(found) == [str(n) for n in range(len(separators))]


@pytest.mark.parametrize(
    ("mark", "is_deleted"),
    [
        ("X-Mozilla-Status: 0009", True),
        ("X-Mozilla-Status: 101B", True),
        ("X-Mozilla-Status2: 00200000", True),
        ("X-Status: AD", True),
        ("X-Mozilla-Status: 8001\nX-Mozilla-Status2: 10010000", False),
        ("X-Status: Delivered", False),
    ],
)
def test_thunderbirds_folder_with_a_moved_message(load, write, tmp_path, mark, is_deleted):
    moved = mbox("offer").replace("From:", f"{mark}\nFrom:")
    write("Inbox", moved + mbox("X-Mozilla-Status: 0009"))
    write("Inbox.sbd/Empty", "")
    write("Inbox.sbd/Old", mbox("older"))
    write("Junk v1.2", mbox("offer"))
    for name in ("Inbox", "Inbox.sbd/Empty", "Inbox.sbd/Old", "Junk v1.2"):
        write(f"{name}.msf", "// <!-- <mdb:mork:z v='1.4'/> -->")
    found = load(tmp_path)
    assert list(zip(bodies(found), found.labels, strict=True)) == [
        *[("offer", "Inbox")] * (not is_deleted),
        ("X-Mozilla-Status: 0009", "Inbox"),
        ("older", "Inbox"),
        ("offer", "Junk v1.2"),
    ]
    notice = "Skipped 1 message that the mail program marked as deleted (message Inbox:1)."
    assert found.said == notice * is_deleted


def test_maildirs_within_maildirs(load, write, tmp_path):
    live = ["ham/.Home/cur/1:2,S", "ham/Work/Old/cur/2:2,", "ham/Work/cur/3", "ham/Work/new/4"]
    live += ["ham/cur/5", "ham/new/6", "spam/.Old/cur/7:2,S"]
    for name in [*live, "ham/cur/8:2,ST", "ham/Work/tmp/9", "ham/Work/dovecot.index.log"]:
        write(name, message(name))
    found = load(tmp_path)
    assert (bodies(found), found.labels) == (live, ["ham"] * 6 + ["spam"])
    assert "1 message that the mail program marked as deleted" in found.said
    assert load(tmp_path / "ham").labels == ["inbox", "inbox", "Home", "Work", "Work", "Work"]


def emlx(body, flags=1):
    return f"{len(message(body)):<10}\n{message(body)}".encode() + plistlib.dumps({"flags": flags})


def test_apple_mail_live_and_exported(load, write, tmp_path):
    write("A.mbox/Info.plist", plistlib.dumps({"MailboxName": "A"}))
    write("A.mbox/Messages/1.emlx", emlx("one"))
    write("A.mbox/Messages/2.emlx", emlx("deleted", flags=3))
    write("B.mbox/Info.plist", plistlib.dumps({}))
    write("B.mbox/0F3A/Data/1/Messages/3.partial.emlx", emlx("two"))
    write("B.mbox/0F3A/Data/1/Attachments/3/2/notes.txt", "attached")
    write("C.mbox/mbox", mbox("three"))
    write("C.mbox/table_of_contents", b"\0\r")
    found = load(tmp_path)
    assert (bodies(found), found.labels) == (["one", "two", "three"], ["A", "B", "C"])
    assert len(found.notices) == 1
    assert bodies(load(tmp_path / "A.mbox/Messages/1.emlx", labelled=False)) == ["one"]
    for name in ("A.mbox", "C.mbox"):
        with pytest.raises(InputError, match="no labels"):
            load(tmp_path / name)


REPORTED = "Subject: Prize\nFrom: x@spam.example\n\nclaim it\n"


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [
        ("message/rfc822", "7bit"),
        ("message/rfc822", "base64"),
        ("application/octet-stream; name=Prize.EML", "base64"),
    ],
)
def test_an_attached_message_is_read(kind, encoding):
    content = base64.encodebytes(REPORTED.encode()).decode() if encoding == "base64" else REPORTED
    raw = (
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nsee attached\n--b\n"
        f"Content-Type: {kind}\nContent-Disposition: attachment\n"
        f"Content-Transfer-Encoding: {encoding}\n\n{content}\n--b--\n"
    )
    assert parse_mail(raw.encode()).text == "see attached\nPrize\nx@spam.example\nclaim it"


@pytest.mark.parametrize(
    ("charset", "content", "expected"),
    [
        ("utf-8", "très bon ".encode() + b"\xa9 2002", "très bon \ufffd 2002"),
        ("ISO-2022-JP", b"\x1b$B2q5D-!$G$9\x1b(B", "会議\ufffdです"),
        ("iso-8859-1", "“café”".encode("cp1252"), "“café”"),
        ("gb2312", "朱镕基".encode("gbk"), "朱镕基"),
        ("shift_jis", "会議①".encode("cp932"), "会議①"),
        ("ks_c_5601-1987", "똠방".encode("cp949"), "똠방"),
    ],
)
def test_the_declared_charset_is_kept_for_one_odd_character(charset, content, expected):
    subject = f"=?{charset}?B?{base64.b64encode(content).decode()}?="
    headers = f"Subject: {subject}\nContent-Type: text/plain; charset={charset}\n\n"
    assert parse_mail(headers.encode() + content).text == f"{expected}\n{expected}"


def test_any_header_is_a_column(load):
    content = mbox("none", "one", "two")
    for body, value in [("one", "Inbox,\n Work"), ("two", "=?utf-8?q?Re=C3=A7us?=")]:
        content = content.replace(f"\n\n{body}", f"\nX-Gmail-Labels: {value}\n\n{body}")
    found = load("All.mbox", content, label="x-gmail-labels")
    assert (bodies(found), found.labels) == (["one", "two"], ["Inbox, Work", "Reçus"])
    assert load("All.mbox", content, remembered=found.dataset.columns).pairs == found.pairs
    with pytest.raises(InputError, match="no column 'X-Gmail-Label'"):
        load("All.mbox", content, label="X-Gmail-Label")


@pytest.mark.parametrize(
    "names", [("neg.txt", "pos.txt"), ("rt.neg", "rt.pos"), ("neg/1.txt", "pos/1.txt")]
)
def test_a_file_for_each_class_with_a_text_a_line(load, write, tmp_path, names):
    write(names[0], "dull\r\n\r\nslow\r\n")
    write(names[1], "fine")
    write("README.txt", "About these reviews")
    found = load(tmp_path, format="lines")
    assert found.pairs == [("dull", "neg"), ("slow", "neg"), ("fine", "pos")]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("", ""),
        ("<html><body>a</body></html>footer", "a\nfooter"),
        ("<BODY>a</BODY></HTML >\n<p>b</p><html>c</html>d", "a\nb\nc\nd"),
        ("<meta charset=koi8-r>é<script>if (a<b) c</script>", "é"),
        ("vi<!-- x -->ag<b></b>ra a < b<br>c", "viagra a < b\nc"),
        ("a " + "<a " * 3000, "a"),
        ("<div><font>é " * 3000, "\n".join("é" * 3000)),
        ("<b>" * 9000 + "</i>" * 9000 + "deep", "deep"),
    ],
    ids=range(8),
)
def test_html(html, expected):
    assert parse_mail(f"Content-Type: text/html; charset=utf-8\n\n{html}".encode()).text == expected


def test_a_plain_message_is_read_with_the_standard_library_alone():
    script = """
        import sys
        from guileless.mail import parse_mail

        print(parse_mail(b"Subject: a\\nContent-Type: text/plain; charset=utf-8\\n\\nb").text)
        print({"chardet", "guileless.data", "lxml", "numpy", "pyarrow"} & set(sys.modules))
    """
    assert output_of(python(script)).split() == ["a", "b", "set()"]
