"""What the page says, and what rendering it leaves alone."""

import os
import re
import subprocess
import sys
from html import unescape

import matplotlib
import pytest
from corpora import topics

from guileless import TextNB, TextNBCV, evaluate
from guileless.report.html import render_page
from guileless.report.html.formats import name, percent, word
from guileless.schema import ReportData

SECTIONS = "summary findings classes confusion errors confidence learning time gap tuning run"


def sections(html):
    return " ".join(re.findall(r'<section id="(\w+)"', html))


def prose(html):
    return " ".join(unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", "", html)).split())


@pytest.fixture
def untuned(test_set):
    return evaluate(TextNB().fit(*topics()), *test_set).to_dict()


def test_a_full_report_has_every_section_in_order_and_is_repeatable(data):
    html = render_page(data)
    assert sections(html) == SECTIONS
    assert html.count("<svg") == 6
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert len(html.encode()) < 300_000
    assert render_page(data) == html


def test_an_untuned_model_has_only_its_test_score(untuned):
    html = render_page(untuned)
    assert sections(html) == "summary findings classes confusion errors confidence run"
    assert "Forecast" not in prose(html)


def test_without_an_audit_the_only_score_is_for_choosing():
    html = render_page(TextNBCV("classic", audit=False).fit(*topics()).report_.to_dict())
    assert sections(html) == "summary tuning run"
    assert "Cross-validation a score for choosing, not to report" in prose(html)


def test_any_optional_key_may_be_the_only_one(data):
    required = {key: data[key] for key in ReportData.__required_keys__}
    for key in ReportData.__optional_keys__ & data.keys():
        assert sections(render_page(required | {key: data[key]})).startswith("summary"), key


def test_it_says_which_rows_it_describes(data):
    assert "On the 150 test rows" in prose(render_page(data))
    del data["test"]
    assert f"On the {data['out_of_fold']['rows']} held-out rows" in prose(render_page(data))


def test_the_version_for_sharing_has_no_deciding_words(untuned):
    error = untuned["test"]["confident_errors"][0]
    error["words"] = ["secret"]
    assert "<mark>Secret</mark>" in render_page(untuned, {error["row"]: "A Secret plan"})
    shared = render_page(untuned)
    assert "secret" not in shared.lower()
    assert f"Row {error['row']} " in prose(shared)


def test_caveats_are_spelled_out(data):
    data["data"]["rows"] = 9000
    data["forecast"]["unseen_groups"] = 0.321
    data["test"]["averaged_labels"].remove("food")
    data["test"]["false_positives"] = {
        "positive": "sport",
        "limit": 0.001,
        "rate": 0.002,
        "missed": 0.25,
        "negatives": 100,
        "negatives_needed": 3000,
    }
    text = prose(render_page(data))
    assert "tuned on a sample of 400" in text
    assert "never seen, the model scores 0.321" in text
    assert "It leaves out food." in text
    assert "25.0% of sport gets through, and 0.20% of the other rows" in text
    assert "100, where it takes 3,000" in text
    assert "A step's size depends on this order" in text
    assert "since it was trained" not in text
    assert "since it was trained" in prose(render_page(data | {"changed_since_tuning": True}))


@pytest.mark.parametrize(("classes", "has_matrix"), [(30, True), (1000, False)])
def test_with_many_classes_the_pairs_lead(classes, has_matrix):
    labels = list(range(classes))
    model = TextNB().fit([f"w{label}" for label in labels], labels)
    html = render_page(evaluate(model, [f"w{n - n % 2}" for n in labels], labels).to_dict())
    after_pairs = html[html.index("The most confused pairs") :]
    assert ('class="matrix"' in after_pairs) == has_matrix
    assert ("too large to read" in html) != has_matrix
    assert len(html.encode()) < 2_000_000


def test_negative_scores_stay_inside_their_charts():
    texts, labels = topics(shares={"a": 1, "b": 1})
    model = TextNBCV("classic", scoring="matthews_corrcoef").fit(texts, labels)
    swapped = ["a" if label == "b" else "b" for label in labels]
    html = render_page(evaluate(model, texts, swapped).to_dict())
    assert '<span class="big">−0.' in html
    for left, width in re.findall(r"left:(.*?)%;width:(.*?)%", html):
        assert 0 <= float(left) <= float(left) + float(width) <= 100.1


def test_an_undecodable_file_name_can_be_saved(untuned):
    html = render_page(untuned | {"command": "guileless train caf\udce9.csv"})
    assert rb"caf\udce9.csv" in html.encode()


def test_matplotlibs_settings_are_neither_used_nor_changed(untuned):
    plain = render_page(untuned)
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path", "font.size": 30}):
        before = matplotlib.rcParams.copy()
        assert render_page(untuned) == plain
        assert dict.items(matplotlib.rcParams) == dict.items(before)


@pytest.mark.parametrize(
    ("backend", "check"),
    [
        ("pdf", "matplotlib.get_backend() == 'pdf'"),
        ("absent", "os.environ['MPLBACKEND'] == 'absent'"),
    ],
)
def test_matplotlib_loads_late_whatever_its_backend(untuned, backend, check):
    script = f"""
import os, sys
from guileless.report.html import chart_tables, render_page
data = {untuned!r}
assert chart_tables(data) and "matplotlib" not in sys.modules
assert "<svg" in render_page(data) and "matplotlib.pyplot" not in sys.modules
import matplotlib
assert {check}
"""
    environment = os.environ | {"MPLBACKEND": backend}
    run = subprocess.run([sys.executable], input=script.encode(), env=environment)
    assert run.returncode == 0


def test_shares_never_round_to_none_or_all():
    shares = [0, 0.004, 0.005, 0.5, 0.996, 1]
    assert list(map(percent, shares)) == ["0%", "<1%", "<1%", "50%", ">99%", "100%"]


def test_words_are_spaced_as_they_are_written():
    spelled = [word(ngram).striptags() for ngram in ("硕 士", "new york", "한국 사람", "! !")]
    assert spelled == ["硕士", "new york", "한국 사람", "! !"]


def test_a_very_long_label_keeps_both_ends():
    assert re.fullmatch("startx{35}…x{37}end", name("start" + "x" * 500 + "end").striptags())
