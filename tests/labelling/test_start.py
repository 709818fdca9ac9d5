"""Files as people fill them in, and commands as they mistype them."""

from pathlib import Path

import pytest

from guileless.errors import InputError

CLASSES = ["card", "pin", "urgent"]
TEXTS = ["lost card", "forgot pin", "help now", "new card"]


def keys(page):
    return {each["name"]: each["key"] for each in page("status")["classes"]}


@pytest.mark.parametrize(
    "columns",
    [
        {"label": ["card", "pin, urgent", "", ""]},
        {"label": ["Card", "pin|urgent", "?", "N/A"]},
        {"label": ["card", "pin;urgent", "-", ""]},
        {"card": ["x", "", "", ""], "pin": ["", "x", "", ""], "urgent": ["", "x", "", ""]},
        {
            "assigned": ["card", "pin;urgent", "urgent", "card"],
            "assigned_by": ["label", "label", "prediction", "prediction"],
        },
    ],
)
def test_every_way_to_write_the_labels_gives_the_same_start(write, start, columns):
    write(text=TEXTS, **columns)
    page = start(CLASSES, several=True)
    assert page.labels() == {"lost card": ["card"], "forgot pin": ["pin", "urgent"]}
    assert list(keys(page)) == CLASSES
    assert page("next")["cells"] == []


def test_several_labels_in_a_cell_are_not_taken_for_a_class(write, start):
    write(text=TEXTS, label=["card", "pin;urgent", "", ""])
    with pytest.raises(InputError, match="add --several"):
        start(CLASSES)


def test_a_column_with_none_of_the_classes_is_left_alone(write, start, capsys):
    write(text=TEXTS, Labels=["Inbox", "Inbox", "Archived", "Inbox"])
    assert start(CLASSES).labels() == {}
    assert "add --label Labels" in capsys.readouterr().err


def test_it_names_a_slip_in_the_file_and_a_label_that_the_page_overrules(write, start, capsys):
    write(text=TEXTS, label=["card", "pni", "", ""])
    start(CLASSES).give("lost card", "urgent")
    assert "'pni' (1 row)" in capsys.readouterr().err
    assert start(CLASSES).labels()["lost card"] == ["urgent"]
    assert "disagree on 1 text" in capsys.readouterr().err


def test_copies_with_different_labels_are_counted_as_the_file_has_them(write, start):
    write(text=["ok"] * 4 + ["forgot pin"], label=["card", "card", "card", "pin", "pin"])
    page = start(["card", "pin"])
    assert page.labels()["ok"] == ["card"]
    assert [each["count"] for each in page.measured()["counts"].values()] == [3, 2]


def test_a_class_that_is_a_digit_has_that_key(write, start):
    write(text=TEXTS)
    assert keys(start(["other", "3", "0", "1"])) == {"0": "0", "1": "1", "3": "3", "other": "2"}


def test_a_mistyped_command_can_be_mended_until_the_page_is_used(write, start):
    write(text=TEXTS)
    start(["card", "pni"])
    page = start(["card", "pin"], several=True)
    assert list(keys(page)) == ["card", "pin"]
    page.give("lost card", "card")
    assert list(keys(start(CLASSES))) == CLASSES


def test_the_text_column_may_be_renamed_but_not_swapped(write, start):
    write(text=TEXTS, note=TEXTS[:1] * 4)
    start(CLASSES).give("forgot pin", "pin")
    with pytest.raises(InputError, match="are for the text in 'text'"):
        start(CLASSES, text=("note",))
    write(message=TEXTS)
    assert start(CLASSES, text=("message",)).labels() == {"forgot pin": ["pin"]}


def test_a_flag_that_was_left_out_is_missed(write, start, command, capsys):
    write(text=TEXTS, lang=["en", "en", "de", "en"])
    start(CLASSES, where=("lang=en",)).give("forgot pin", "pin")
    start.stop()
    command("label inbox.csv --classes card,pin --where lang=en -o inbox.model --export out.csv")
    assert len(Path("out.csv").read_text().splitlines()) == 4
    start(CLASSES)
    assert "had --where lang=en" in capsys.readouterr().err
