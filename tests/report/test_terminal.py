"""The printed report is short and plain, unless more is asked for."""

import re
from functools import cache

import numpy as np
import pytest
from audit import planted
from audit.planted import draw, fit
from corpora import topics
from rich.cells import cell_len
from simulated import Source

from guileless import evaluate
from guileless.audit.findings import CODES
from guileless.report.report import Report
from guileless.report.terminal.layout import MOST_LINES

JARGON = re.compile(
    r"alpha|ngram|penalty|fold|candidate|calibrat|log loss|prior|shuffl|blend|\w=\w"
)


@cache
def report_on(classes, grid="default"):
    """Uneven classes with long names, times and a test set: every section has something to say."""
    source = Source(0, np.linspace(4, 1, classes), signal=0.6, length=12)
    names = np.array([f"{c}_card_payment_not_recognised" for c in range(classes)])
    (texts, labels), (fresh, truth) = (draw(source, 600 + 15 * classes) for _ in range(2))
    if grid == "own":
        grid = [{"alpha": [0.1, 1]}, {"penalty_ratio": ["auto"]}]
    model = fit(texts, names[labels], {"times": np.arange(len(texts))}, grid)
    return evaluate(model, fresh, names[truth])


def printed(data):
    """On one line, as if by the default search."""
    return " ".join(str(Report(data | {"cv": data["cv"] | {"own_grid": False}})).split())


@pytest.mark.parametrize("classes", [2, 8, 77])
def test_it_is_short_and_plain_with_the_forecast_first(classes):
    report = report_on(classes)
    lines, test = str(report).splitlines(), report.to_dict()["test"]
    assert len(lines) <= MOST_LINES
    assert max(map(len, lines)) <= 100
    assert not JARGON.search(str(report))
    titles = [line[:11].strip() for line in lines if line[:1].strip()]
    assert titles[:3] == ["Forecast", "Test", "Baseline"]
    assert titles[-2:] == ["Weakest", "Next"]
    weakest = min((c for c in test["per_class"] if c["rows"]), key=lambda c: (c["f1"], -c["rows"]))
    assert f"Weakest    {weakest['label']}: finds {weakest['recall']:.0%}" in str(report)


@pytest.mark.parametrize("word", ["wordy ", "财经新闻"])
def test_with_every_finding_and_a_filter_it_counts_the_warnings_that_it_leaves_out(word):
    data = report_on(8).to_dict() | {"changed_since_tuning": True}
    data["forecast"] |= {"with_repeats": 0.9, "unseen_groups": 0.5}
    rates = {"positive": "spam", "limit": 0.001, "rate": 0, "missed": 0.5}
    for part in ("test", "out_of_fold"):
        data[part]["false_positives"] = rates | {"negatives": 9, "negatives_needed": 3000}
    evidence = {"rows": 99, "labels": ["a"]}
    data["findings"] = [
        {"code": c, "message": f"<{c}> {word * 99}", "advice": word * 99, "evidence": evidence}
        for c in CODES
    ]
    shown = str(Report(data))
    assert len(shown.splitlines()) <= MOST_LINES + 1
    assert max(map(cell_len, shown.splitlines())) <= 100
    assert f"<{CODES[0]}>" in shown
    assert f"And {len(CODES) - 4 - shown.count('<')} more" in shown


@pytest.mark.parametrize("plant", [planted.drifting, planted.grouped, planted.sink, planted.rare])
def test_warnings_are_plain_too(plant):
    shown = printed(planted.report(plant, 0))
    assert "Watch out" in shown
    assert not JARGON.search(shown)


@pytest.mark.parametrize("plant", [planted.copied, planted.needless_bigrams])
def test_a_finding_that_needs_no_action_is_no_warning(plant):
    data = planted.report(plant, 0)
    calm = [each for each in data["findings"] if each["code"] in ("duplicates", "tie")]
    assert calm
    assert "Watch out" not in printed(data | {"findings": calm})


def test_thresholds_come_from_held_out_rows(command):
    data = report_on(8).to_dict()
    assert "When sure" in printed(data | {"findings": []})
    assert printed(data) == printed(data | {"test": data["test"] | {"answering": []}})

    command("train train.csv --grid classic -o m", train=topics(300))
    lines = [
        re.search("Answering.*", command("evaluate m test.csv --details", test=topics(90, seed)))[0]
        for seed in (1, 2)
    ]
    assert lines[0] == lines[1]


def test_under_repeats_the_headline_gives_both_scores():
    assert "unseen texts" not in printed(report_on(2).to_dict())
    data = planted.report(planted.copied, 0)
    headline = printed(data).partition("Baseline")[0]
    assert " on unseen texts" in headline
    assert f"{data['forecast']['with_repeats']:.3f} if new rows repeat" in headline


@pytest.mark.parametrize("plant", [planted.early_class, planted.lone_group])
def test_a_forecast_that_could_not_test_a_class_is_not_to_be_relied_on(plant):
    assert "Don't rely" in printed(planted.report(plant, 0))
    assert "Don't rely" not in printed(planted.report(planted.rare, 0))


@pytest.mark.parametrize(("marked", "is_doubted"), [(1, False), (3, True)])
def test_a_giveaway_word_casts_doubt_only_if_it_decides_much_of_the_score(marked, is_doubted):
    texts, labels = draw(Source(0, [1] * 20), 800)
    texts = [
        f"{text} key{y}" if y < marked else text for text, y in zip(texts, labels, strict=True)
    ]
    shown = printed(fit(texts, labels).report_.to_dict())
    assert "gives the label away" in shown
    assert ("Don't rely" in shown) == is_doubted


@pytest.mark.parametrize("scoring", ["f1", "roc_auc", "neg_log_loss"])
def test_every_scoring_is_put_in_words(command, scoring):
    rows = topics(200, shares={"ham": 2, "spam": 1})
    shown = command(f"train a.csv --hold-out 0.3 --scoring {scoring}", a=rows)
    assert "_" not in shown.partition("Next")[0]
    assert "The gap" in command(f"train a.csv --grid classic --details --scoring {scoring}")


def test_it_says_what_the_members_added_and_what_more_labels_would():
    data = report_on(2).to_dict()
    member = {"score": 0.6, "earned": 0.01, "weight": 0.5}
    data["members"] = [member | {"name": name, "kept": name != "c"} for name in "nabc"]
    data["additions"] = [{"step": "stack", "score": 0.65, "log_loss": 1, "kept": True}]
    assert "alone scores 0.600; 2 other models add 0.050" in printed(data)
    assert "would add about 0.02" in printed(data | {"gain_from_doubling": 0.021})
    assert "would add little" in printed(data | {"gain_from_doubling": 0.001})


def test_a_grid_of_your_own_shows_its_candidates_and_the_matrix():
    report = report_on(2, "own")
    data, shown = report.to_dict(), str(report)
    assert f"K = {data['penalty_curve']['k']:.3g}" in shown
    assert "Best of 3 candidates" in shown
    assert "undersampled" in shown
    rows = shown.split("predicted by column)\n")[1].splitlines()[1:3]
    counts = [[int(cell) for cell in row.split()[-2:]] for row in rows]
    assert counts == data["test"]["confusion"]["counts"]


def test_of_many_classes_it_lists_the_weakest():
    report = report_on(77, "own")
    listed = str(report).split("The weakest 5 of 77 classes on test rows\n")[1].splitlines()[1:6]
    scored = [each for each in report.to_dict()["test"]["per_class"] if each["rows"]]
    by_f1 = sorted(scored, key=lambda each: each["f1"])
    assert [line.split()[0] for line in listed] == [each["label"] for each in by_f1[:5]]


def test_a_class_of_one_row_gets_the_reason_for_its_two_scores():
    texts, labels = draw(Source(0, signal=1), 200)
    labels[0] = 2
    report = fit(texts, labels).report_
    data = report.to_dict()
    listed, pooled = data["cv"]["score"], data["gap"][0]["score"]
    assert listed - pooled > 0.1
    shown = " ".join(str(report).split())
    assert f"{listed:.3f} is a mean over the folds" in shown
    assert f"as in the gap, it scores {pooled:.3f}" in shown
