"""The page as a reader meets it."""

import pytest
from corpora import topics

from guileless import TextNB, TextNBCV, evaluate
from guileless.report.html import render_page

HOSTILE = "<script>alert(1)</script><img src=x>\"'&amp;$x^2$ {{ 7 * 7 }}"
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
# Text that leaves its card, its cell or its curve. What is meant to scroll may.
OVERFLOWING = """() => {
  const wide = [document.documentElement, ...document.querySelectorAll('.card, li, th, td')]
    .filter(each => each.scrollWidth > each.clientWidth + 1);
  const cut = [...document.querySelectorAll('svg text')].filter(each => {
    const text = each.getBoundingClientRect(), svg = each.ownerSVGElement.getBoundingClientRect();
    return text.left < svg.left - 1 || text.right > svg.right + 1;
  });
  return [...wide, ...cut].map(each => each.textContent.trim().slice(0, 60));
}"""


def first_row_of_matrix(page):
    return page.locator(".matrix tbody tr").first.locator("td").all_inner_texts()


@pytest.fixture
def views(data):
    counts = data["test"]["confusion"]["counts"]
    cells = list(zip(counts[0], map(sum, zip(*counts, strict=True)), strict=True))
    return {
        "Counts": [str(rows or "") for rows, _ in cells],
        "Row shares": [f"{rows / sum(counts[0]):.0%}" if rows else "" for rows, _ in cells],
        "Column shares": [f"{rows / column:.0%}" if rows else "" for rows, column in cells],
    }


def test_the_first_screen_has_the_forecast_the_test_score_and_a_finding(show, data):
    page = show(render_page(data))
    for key, role in (("forecast", "the score to expect"), ("test", "the score to report")):
        card = page.inner_text(f"#{key}")
        assert role in card
        assert "{score:.3f} 90% interval {low:.3f} to {high:.3f}".format(**data[key]) in card
        assert "always the largest class" in card
    finding = page.locator(".findings li").first
    assert data["findings"][0]["advice"] in finding.inner_text()
    assert finding.evaluate("each => each.getBoundingClientRect().bottom < innerHeight")


def test_the_matrix_switches_by_mouse(show, data, views):
    page = show(render_page(data))
    assert first_row_of_matrix(page) == views["Counts"]
    for name in reversed(views):
        page.get_by_role("radio", name=name).click()
        assert first_row_of_matrix(page) == views[name]


def test_the_matrix_switches_by_keyboard(show, data, views):
    page = show(render_page(data))
    page.get_by_role("link", name="Confusion").press("Enter")
    page.keyboard.press("Tab")
    for name in ("Row shares", "Column shares", "Counts"):
        page.keyboard.press("ArrowRight")
        assert first_row_of_matrix(page) == views[name]


def test_markup_in_a_text_label_or_file_name_shows_as_text(show):
    texts, labels = topics(90, shares={HOSTILE: 3, "plain": 1})
    texts = [f"{HOSTILE} {text}" for text in texts]
    model = TextNBCV("classic", estimator=TextNB(tokenizer="whitespace")).fit(texts, labels)
    data = model.report_.to_dict() | {"command": f"guileless train {HOSTILE}", "notices": [HOSTILE]}
    page = show(render_page(data, dict(enumerate(texts, 1))))
    for place in (".matrix", ".classes", "#words", "#findings ul", "blockquote", ".command"):
        assert HOSTILE in page.locator(place).first.inner_text()
    assert page.locator("script, img").count() == 0


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        ["体育", "财经新闻与评论", "Miljöpartiet de gröna", "עברית", "x" * 500],
        [f"a_rather_long_name_for_intent_{number}" for number in range(77)],
    ],
    ids=["two", "scripts", "many"],
)
def test_nothing_is_cut_off_on_a_phone_or_a_desktop(show, labels):
    texts, truth = topics(200 + 8 * len(labels), shares=dict.fromkeys(labels, 1))
    days = [f"20{10 + row // 28:02}-03-{1 + row % 28:02}" for row in range(len(texts))]
    report = TextNBCV("classic", calibrate=False).fit(texts, truth, times=days).report_
    html = render_page(report.to_dict(), dict.fromkeys(range(len(texts) + 1), "y" * 999))
    for width in (340, 1200):
        page = show(html, width)
        page.evaluate(OPEN_ALL)
        assert page.evaluate(OVERFLOWING) == []


@pytest.mark.parametrize("length", [2, 9, 14, 45])
@pytest.mark.parametrize("classes", [5, 8, 11, 16])
def test_a_desktop_shows_every_column_of_the_matrix(show, classes, length):
    labels = [
        f"{n:x}_PAYMENT_WAS_NOT_RECOGNISED_BY_THE_MERCHANT_BANK"[:length] for n in range(classes)
    ]
    corpus = topics(20 * classes, shares=dict.fromkeys(labels, 1))
    page = show(render_page(TextNBCV("classic").fit(*corpus).report_.to_dict(), None))
    page.evaluate(OPEN_ALL)
    table = page.locator(".matrix .scrolls")
    assert table.evaluate("each => each.scrollWidth <= each.clientWidth")


def test_a_notebook_and_the_page_keep_their_own_styles(show, full_report):
    notebook = "<!doctype html><style>h1 { display: none }</style><p>A cell</p>"
    page = show(notebook + full_report._repr_html_())
    frame = page.frame_locator("iframe")
    assert frame.locator("h1").inner_text().startswith("Expect macro-F1")
    assert frame.locator("h1").is_visible()
    assert page.evaluate("getComputedStyle(document.body).maxWidth") == "none"
    frame.get_by_role("radio", name="Row shares").click()
    assert "%" in "".join(first_row_of_matrix(frame))


def test_a_saved_page_quotes_and_highlights_the_right_row(show, tuned, test_set, tmp_path):
    report, file = evaluate(tuned, *test_set), tmp_path / "saved.html"
    report.save(file, texts=test_set.texts)
    error = report.to_dict()["test"]["confident_errors"][0]
    quote = show(file.read_text("utf-8")).locator("blockquote").first
    assert quote.inner_text() == test_set.texts[error["row"] - 1]
    assert error["words"][0] in " ".join(quote.locator("mark").all_inner_texts())


def test_what_to_act_on_comes_before_tuning_and_only_that_is_a_warning(show, data):
    calm = {"code": "imbalance", "message": "Uneven.", "advice": "None.", "evidence": {}}
    page = show(render_page(data | {"findings": [calm]}))
    order = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert order[:5] == ["summary", "findings", "classes", "confusion", "errors"]
    assert order[-3:] == ["gap", "tuning", "run"]
    assert page.locator(".findings li").count() == 0
    assert "Uneven." in page.inner_text("#findings")


@pytest.mark.parametrize(("metric", "sign"), [("f1_macro", 1), ("neg_log_loss", -3)])
def test_members_and_the_learning_curve_fit_the_page_under_any_metric(show, data, metric, sign):
    member = {"score": 0.6 * sign, "earned": 0.012, "weight": 0.5}
    data |= {
        "metric": metric,
        "members": [member | {"name": n, "kept": n != HOSTILE} for n in ("NBSVM", "x", HOSTILE)],
        "learning_curve": [{"rows": 50 * 2**i, "score": sign * (0.5 + i / 20)} for i in range(3)],
        "gain_from_doubling": 0.03,
    }
    for width in (340, 1200):
        page = show(render_page(data), width)
        page.evaluate(OPEN_ALL)
        assert page.evaluate(OVERFLOWING) == []
    rows = page.locator("#members tbody tr").all_inner_texts()
    assert "+0.012" in rows[0]
    assert HOSTILE in rows[2]
    assert "dropped" in rows[2]
    assert "would add about 0.03" in page.inner_text("#learning")
    assert page.locator("#learning svg").count() == 1
