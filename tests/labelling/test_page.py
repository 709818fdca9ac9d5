"""The page in a real browser, by keyboard alone."""

import csv
from collections import Counter

import pytest
from corpora import HELP_DESK, help_desk
from labeller import TOKEN

from guileless import load

MARKUP = "<img src=x onerror=alert(1)></script>&amp;"
KEYS = dict(zip(HELP_DESK, "123", strict=True))


class Tab:
    def __init__(self, page):
        self.page = page

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.page.wait_for_selector("body[aria-busy=false]")

    def type(self, text):
        self.page.keyboard.type(text)

    def __getitem__(self, id):
        return self.page.text_content(f"#{id}")


@pytest.fixture
def visit(browser):
    """Any script error, dialog or request to another address fails the test."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(60_000)

    def visit(server, token=TOKEN, width=1200):
        page, home = context.new_page(), f"http://127.0.0.1:{server.port}/"
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda sent: home in sent.url or faults.append(sent.url))
        page.goto(f"{home}#token={token}")
        page.wait_for_selector("body[aria-busy=false]")
        return Tab(page)

    yield visit
    context.close()
    assert faults == []


def test_from_an_empty_start_to_a_finished_model(inbox, start, visit):
    server = start(learns=True)
    server.status_once(lambda status: server.session.background.lookahead.picks)
    tab, seen = visit(server), Counter()
    assert TOKEN not in tab.page.url
    for _ in range(75):
        seen["Check row" in tab["why"], tab.page.locator("#suggestions button").count()] += 1
        tab.press(KEYS[inbox[tab["text"]]])
    assert set(seen) == {(True, 0), (False, 3)}
    tab.page.wait_for_selector("#curve svg")
    assert "90% interval" in tab["score"]

    tab.press("Shift+F", "Enter")
    assert "The model is written" in tab["written"]
    assert load("inbox.model").score(*help_desk(500, seed=1)) > 0.95
    with tab.page.expect_download() as download:
        tab.press("Tab", "Tab", "Enter")
    with open(download.value.path(), encoding="utf-8-sig") as file:
        sources = Counter(row["assigned_by"] for row in csv.DictReader(file))
    assert sources == {"label": 75, "prediction": 525}


def test_skip_undo_type_ahead_and_history(inbox, start, visit):
    server = start()
    tab = visit(server)
    first = tab["text"]
    tab.press("1", "Backspace")
    assert (tab["text"], server.labels()) == (first, {})
    tab.press("/")
    tab.type("ship")
    tab.press("Enter")
    second = tab["text"]
    tab.press("Space")
    assert server.labels() == {first: ["late_shipping"], second: None}
    tab.press("Shift+H", "ArrowDown", "Enter")
    assert tab["text"] == first
    tab.press("2", "Escape")
    assert server.labels() == {first: ["LoginProblem"], second: None}
    third = tab["text"]
    tab.page.reload()
    tab.page.wait_for_selector("body[aria-busy=false]")
    assert tab["text"] == third not in (first, second)


def test_a_search_labels_the_hits_that_stay_ticked(write, start, visit):
    write(text=["refund one", "refund two", "refund three", "a parcel"])
    server = start()
    tab = visit(server)
    tab.press("Shift+S")
    tab.type("refund")
    tab.press("Enter")
    hits = tab.page.locator("#hits .snippet").all_text_contents()
    tab.press("Space", "Enter", "1")
    assert len(hits) == 3
    assert server.labels() == {text: ["billing"] for text in hits[1:]}


def test_classes_change_and_markup_stays_text(write, start, visit):
    write(**{"text": [MARKUP], "<b>": [MARKUP]})
    server = start()
    tab = visit(server, width=360)
    assert (tab["text"], tab["cells"]) == (MARKUP, f"<b>{MARKUP}")
    tab.press("Shift+C")
    tab.type(MARKUP)
    tab.press("Enter", "Tab", "Tab", "Tab")
    tab.type("money")
    tab.press("Enter", "Escape", "4", "Shift+H")
    assert server.labels() == {MARKUP: [MARKUP]}
    assert list(server("status")["counts"]) == ["money", *list(HELP_DESK)[1:], MARKUP]
    assert tab["past"] == MARKUP * 2
    assert tab.page.locator("img, main script").count() == 0
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360


def test_several_labels_and_keys_of_two_strokes(write, start, visit):
    write(text=["one text", "another"])
    server = start([f"class {n:02}" for n in range(77)], several=True)
    tab = visit(server)
    first = tab["text"]
    tab.press("1", "2", "1", ";", "1", "Enter")
    second = tab["text"]
    tab.press("Enter")
    assert server.labels() == {first: ["class 01", "class 36"], second: []}
    assert "Every text has been seen" in tab["text"]


def test_it_says_when_the_link_is_wrong_or_the_server_has_gone(inbox, start, visit):
    server = start()
    assert "Open the link" in visit(server, token="wrong")["error"]
    tab = visit(server)
    shown = tab["text"]
    start.stop()
    tab.press("1")
    assert ("isn't answering" in tab["error"], tab["text"]) == (True, shown)


def test_hits_keep_their_other_labels(write, start, visit):
    write(text=["refund one", "refund two"])
    server = start(several=True)
    server.give("refund one", "LoginProblem")
    tab = visit(server)
    tab.press("Shift+S")
    tab.type("refund")
    tab.press("Enter", "ArrowDown", "Space", "Enter", "1", "Enter")
    assert server.labels() == {"refund one": ["billing", "LoginProblem"], "refund two": ["billing"]}


def test_undo_takes_back_a_rename_and_a_removed_class_can_be_restored(write, start, visit):
    write(text=["an invoice", "a parcel"])
    server = start()
    tab = visit(server)
    tab.press("1", "Shift+C", "Tab", "Tab", "Tab")
    tab.type("money")
    tab.press("Enter", "Escape", "Backspace")
    assert list(server.labels().values()) == [["billing"]]
    server("classes", {"do": "remove", "name": "billing"})
    tab = visit(server)
    tab.press("Shift+C")
    tab.page.get_by_label("Restore billing").focus()
    tab.press("Enter")
    assert list(server.labels().values()) == [["billing"]]
