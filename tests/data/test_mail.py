import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guileless.data import Columns
from guileless.data.mail import parse_mail
from guileless.errors import InputError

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


def test_a_model_trained_on_a_subject_column_still_sees_the_whole_message(load):
    found = load("a.eml", MIME, labelled=False, remembered=Columns(("subject",)))
    assert "cake" in found.texts[0]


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
