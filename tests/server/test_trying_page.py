import pytest
from corpora import TINY, topics

from guileless import TextNB

MARKUP = "<img src=x onerror=alert(1)></script>&amp;"


@pytest.fixture
def visit(browser):
    """Any error, dialog or request to another address fails the test."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.set_default_timeout(30_000)
    page.on(
        "console", lambda m: m.type == "error" and "401" not in m.text and faults.append(m.text)
    )
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))

    def visit(server):
        home = f"http://127.0.0.1:{server.port}/"
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
        page.goto(home)
        return page

    yield visit
    page.close()
    assert faults == []


def classify(page, **values):
    for name, value in values.items():
        page.get_by_label(name, exact=True).fill(value)
    page.get_by_role("button", name="Classify").click()
    page.locator("#answer").wait_for()


def test_it_shows_the_answer_with_the_typed_words_highlighted(server, visit):
    page, text = visit(server), "  Größe 🌧️ RAIN,\nｃｌｏｕｄ and a goal " + "x" * 200
    classify(page, text=text)
    assert page.inner_text("#prediction") == "weather"
    assert page.text_content("#highlighted") == text
    assert page.locator("#highlighted .for").all_text_contents() == ["RAIN", "ｃｌｏｕｄ"]
    assert page.locator("#highlighted .against").all_text_contents() == ["goal"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_texts_and_labels_stay_text(serve, visit):
    model = TextNB(tokenizer="whitespace").fit([MARKUP, *TINY.texts[1:]], [MARKUP, MARKUP, "<b>"])
    page = visit(serve(model))
    classify(page, text=MARKUP)
    assert page.text_content("#prediction") == page.text_content("#highlighted") == MARKUP
    assert page.locator("main img, main b, main script").count() == 0


def test_it_shows_several_labels(several, serve, visit):
    page = visit(serve(several))
    text = next(text for text in topics().texts if len(several.predict([text])[0]) > 1)
    classify(page, text=text)
    assert page.inner_text("#prediction") == ", ".join(several.predict([text])[0])
    assert page.inner_text("#rival") == "against it"
    assert page.locator("#suggestions tr").count() == 3


def test_it_asks_for_the_token_and_has_a_box_for_each_column(tabled, serve, visit):
    page = visit(serve(tabled, token="s3cret"))
    page.fill("#token", "wrong")
    page.press("#token", "Enter")
    page.get_by_text("That is not the token.").wait_for()
    page.fill("#token", "s3cret")
    page.press("#token", "Enter")
    row = {"title": "w1 w5", "body": "w2", "desk": "s"}
    classify(page, **row)
    assert page.inner_text("#prediction") == tabled.explain(row).prediction
    pushing = {word.word for word in tabled.explain(row).words if word.push} - {"w1 w5", "w5 w2"}
    assert set(page.locator("#highlighted mark").all_text_contents()) == pushing >= {"w1", "s"}
