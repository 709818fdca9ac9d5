import pytest
from corpora import topics

from guileless import TextNBCV, evaluate

GRID = [
    {"weighting": ["count", "binary"], "ngram_range": [(1, 1), (1, 2)], "alpha": [0.1, 1, 3]},
    {"penalty_ratio": ["auto"]},
]


@pytest.fixture(scope="session")
def test_set():
    return topics(150, seed=1)


@pytest.fixture(scope="session")
def tuned():
    return TextNBCV(GRID).fit(*topics(400), times=range(400))


@pytest.fixture(scope="session")
def full_report(tuned, test_set):
    return evaluate(tuned, *test_set)


@pytest.fixture
def data(full_report):
    """A report with every section, which a test may change."""
    return full_report.to_dict()


@pytest.fixture
def show(browser, tmp_path):
    """Opens HTML from a file. Any console error, or request for anything else, fails the test."""
    page, file, faults = browser.new_page(), tmp_path / "report.html", []
    page.set_default_timeout(10_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url != file.as_uri() and faults.append(request.url))

    def open_page(html, width=1200):
        file.write_text(html, "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []
