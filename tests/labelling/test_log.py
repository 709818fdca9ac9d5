"""No label is ever lost, and nothing else is written over."""

import random
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from corpora import HELP_DESK, help_desk
from labeller import Labeller
from labelling import labels_lost

from guileless import load
from guileless.errors import InputError

LOG = Path("inbox.model.labels.sqlite")
RELEASED = Path(__file__).parents[1] / "released"
LABEL = f"label inbox.csv --classes {','.join(HELP_DESK)} -o inbox.model"


def test_the_log_is_private_and_takes_no_update(inbox, start):
    start().give(next(iter(inbox)), "billing")
    assert stat.S_IMODE(LOG.stat().st_mode) == 0o600
    with closing(sqlite3.connect(LOG)) as log:
        assert log.execute("PRAGMA user_version").fetchone() == (1,)
        for change in ("DELETE FROM events", "UPDATE events SET how = 'check'"):
            with pytest.raises(sqlite3.IntegrityError, match="append only"):
                log.execute(change)


def test_it_resumes_after_the_file_is_sorted_and_has_grown(inbox, write, start):
    page = start()
    page.label(66, lambda text: inbox[text["text"]], wait_every=22)
    before, checks = page.labels(), page.measured()["checks"]
    write(new=range(900), text=sorted([*inbox, *help_desk(300, seed=3).texts]))
    page = start([])
    status = page.measured()
    assert page.labels() == before
    assert (status["texts"], status["checks"]) == (900, checks)
    assert not {each["text"] for each in page.label(30, lambda text: "billing")} & set(before)


def test_a_labelled_text_that_left_the_file_still_teaches(write, start, capsys):
    write(text=["zebra stripes", "an invoice"])
    start().give("zebra stripes", "LoginProblem")
    write(text=["an invoice"])
    page = start()
    assert "no longer has 1 text" in capsys.readouterr().err
    assert load(page("finish", {})["model"]).predict(["zebra"]) == ["LoginProblem"]


@pytest.mark.parametrize("seed", range(3))
def test_any_labels_skips_and_undoings_read_as_if_done_in_order(write, start, seed):
    texts, rng, done = [f"text {n}" for n in "abcdef"], random.Random(seed), {}
    write(text=texts)
    page = start()

    def expected():
        found = {}
        for text, label in done.values():
            if label is None and found.get(text):
                del found[text]
            elif label == "skip":
                found.setdefault(text, None)
            elif label is None:
                found.pop(text, None)
            else:
                found[text] = [label]
        return found

    for _ in range(40):
        text, label = rng.choice(texts), rng.choice([*HELP_DESK, None, "skip", "undo"])
        if label == "undo" and done:
            page("undo", {"action": (action := rng.choice(list(done)))})
            del done[action]
        elif label == "skip" and not expected().get(text):
            done[page("skip", {"id": page.id_of(text)})["action"]] = text, label
        elif label not in ("undo", "skip"):
            done[page.give(text, label)] = text, label
        assert page.labels() == expected()
    assert start().labels() == expected()


def test_two_tabs_get_different_texts_and_dont_undo_each_other(inbox, start):
    page = start()
    one, other = page("next?tab=one"), page("next?tab=other")
    assert page("next?tab=one") == one != other
    first = page.give(one["text"], "billing", was=[None])
    page.give(other["text"], "LoginProblem", was=[None])
    late = page.send("/api/labels", {"id": one["id"], "label": "LoginProblem", "was": [None]})
    assert (late.status, page.labels()[one["text"]]) == (409, ["billing"])
    page("undo", {"action": first})
    assert page.labels() == {other["text"]: ["LoginProblem"]}


def test_a_label_that_the_disk_refuses_is_not_acknowledged(inbox, start):
    page, (first, second) = start(), list(inbox)[:2]
    page.session.log._connect().execute("PRAGMA query_only = ON")
    refused = page.send("/api/labels", {"id": page.id_of(first), "label": "billing"})
    assert (refused.status, page.labels()) == (507, {})
    page.session.log._connect().execute("PRAGMA query_only = OFF")
    page.give(second, "billing")
    assert start().labels() == {second: ["billing"]}


@pytest.mark.slow
def test_kills_lose_no_label(write):
    write(text=help_desk(3000).texts)
    acknowledged, lost = labels_lost(LABEL.split()[1:], lambda text: "billing", kills=6)
    assert (acknowledged > 0, lost) == (True, 0)


def test_a_kill_leaves_no_temporary_folder(inbox, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path_factory.mktemp("temporary")))
    Labeller(*LABEL.split()[1:]).close()
    assert list(temporary.glob("guileless-*")) == []


def test_a_second_process_is_refused(inbox, start):
    start()
    with pytest.raises(AssertionError, match="Another guileless label is using"):
        Labeller(*LABEL.split()[1:])


def test_another_model_is_not_written_over(inbox, command):
    command("train rows.csv --members nb -o inbox.model", rows=help_desk(40))
    before = Path("inbox.model").read_bytes()
    with pytest.raises(AssertionError, match="wasn't made from these labels"):
        command(LABEL)
    assert (Path("inbox.model").read_bytes(), LOG.exists()) == (before, False)


def test_its_own_model_is_replaced_until_that_has_learned_elsewhere(inbox, start, command):
    page = start()
    for count in (12, 3):
        page.label(count, lambda text: inbox[text["text"]])
        page("finish", {})
    command("learn inbox.model more.csv", more=help_desk(3, seed=2))
    before, refused = Path("inbox.model").read_bytes(), page.send("/api/finish", {})
    assert (refused.status, Path("inbox.model").read_bytes()) == (409, before)
    assert "edited since" in refused.json["error"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o inbox.model", "Name the classes"),
        ("--classes a,b -o inbox.csv", "inbox.csv"),
        ("--classes a,b -o inbox.model --export inbox.csv", "inbox.csv"),
        ("--classes a,b -o inbox.model --export inbox.model", "same name"),
        ("--classes a,b -o nowhere/inbox.model", "nowhere"),
        ("--classes a,b -o inbox.model --text body", "body"),
    ],
)
def test_a_bad_command_writes_nothing(inbox, command, flags, cause):
    before = Path("inbox.csv").read_bytes()
    with pytest.raises(AssertionError, match=cause):
        command(f"label inbox.csv --no-browser {flags}")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"inbox.csv": before}


def test_no_other_output_replaces_the_log(inbox, start, command):
    start()("finish", {})
    before = LOG.read_bytes()
    with pytest.raises(AssertionError, match="label"):
        command(f"freeze inbox.model -o {LOG}")
    assert LOG.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [("user_version = 2", "newer guileless"), ("application_id = 7", "another program")],
)
def test_a_log_that_it_cant_read_is_left_alone(inbox, start, change, cause):
    start()
    with closing(sqlite3.connect(LOG)) as log:
        log.execute(f"PRAGMA {change}")
    before = LOG.read_bytes()
    with pytest.raises(InputError, match=cause):
        start()
    assert LOG.read_bytes() == before


def test_a_log_of_format_1_opens_whole(write, start):
    shutil.copy(RELEASED / "log-1.labels.sqlite", LOG)
    write(text=["Rain all day", "A late goal", "Größe 🌧️", "Soup of the day", "Who knows", "New"])
    page = start([])
    assert page.labels() == {
        "Rain all day": ["weather"],
        "A late goal": ["sports"],
        "Größe 🌧️": ["weather"],
        "Who knows": None,
    }
    assert [(c["name"], c["key"], c["description"]) for c in page("status")["classes"]] == [
        ("weather", "1", "rain and sun"),
        ("sports", "2", ""),
    ]
    assert page.session.snapshot().measures.sum() >= 1
