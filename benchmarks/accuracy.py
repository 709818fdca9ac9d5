"""Test macro-F1, training time and calibration, beside the peers."""

import json
import time
from pathlib import Path

import numpy as np
import peers
import pyarrow.parquet as pq
from common import SUITE, arguments, load, print_header, print_machine, print_row
from scipy.stats import binomtest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from timing import in_own_process

from guileless import TextClassifier, TextNB, TextNBCV, evaluate

FOLDS = peers.FOLDS
LIAR_TEXTS = ["text", "subjects", "context", "job"]
LIAR_FIELDS = ["speaker", "state", "party"]


def macro_f1(test, predictions):
    return f1_score(test.labels, predictions, average="macro")


def untuned(train):
    return make_pipeline(CountVectorizer(), MultinomialNB()).fit(train.texts, train.labels).predict


def classic_grid(train):
    """Equal to GridSearchCV over scikit-learn's pipeline, as the tests show, and much quicker."""
    tokens = TextNB(tokenizer="sklearn")
    search = TextNBCV("classic", estimator=tokens, cv=FOLDS, calibrate=False, audit=False)
    return search.fit(train.texts, train.labels).predict


def ours(estimator):
    return lambda train: estimator().fit(train.texts, train.labels, times=train.times).predict


MODELS = {
    "Untuned NB": untuned,
    "Classic grid": classic_grid,
    "fastText, untuned": peers.fasttext_untuned,
    "fastText, autotuned": peers.fasttext_autotuned,
    "SVM on words": peers.tuned_word_svm,
    "SVM on words and characters": peers.tuned_word_and_character_svm,
    "TextNBCV": ours(TextNBCV),
    "TextClassifier": ours(TextClassifier),
}


def measure(model, corpora, name):
    """The score, and the processor seconds of training, summed over threads."""
    train, test = load(corpora, name, "train"), load(corpora, name, "test")
    start = time.process_time()
    predict = MODELS[model](train)
    seconds = time.process_time() - start
    return macro_f1(test, predict(test.texts)), seconds


def suite(given):
    def kept():
        return json.loads(given.keep.read_text()) if given.keep and given.keep.exists() else {}

    results = kept()
    for name in given.names:
        for model in given.models:
            measured = in_own_process(measure, model, given.corpora, name)
            results = kept() or results
            results.setdefault(model, {})[name] = measured
            if given.keep:
                given.keep.write_text(json.dumps(results))
    results = {model: results[model] for model in MODELS if model in results}
    print_header("Corpus", *results)
    for name in SUITE:
        print_row(name, *(each[name][0] if name in each else "" for each in results.values()))
    shared = [name for name in SUITE if all(name in each for each in results.values())]
    cells = {model: np.array([each[name] for name in shared]) for model, each in results.items()}
    means = {model: (each[:, 0].mean(), each[:, 1].sum()) for model, each in cells.items()}
    print_row(f"**mean of {len(shared)}**", *(score for score, _ in means.values()))
    print_row("Processor seconds", *(f"{seconds:.0f}" for _, seconds in means.values()))
    if given.chart:
        means.pop("Classic grid", None)  # its time is ours, not GridSearchCV's
        draw_chart(means, len(shared), given.chart)


def draw_chart(means, corpora, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.2, 3.9), dpi=130, layout="constrained")
    axes = figure.subplots()
    for model, (score, seconds) in means.items():
        colour, weight = ("#0b62a4", "bold") if model.startswith("Text") else ("#666666", None)
        axes.plot(seconds, score, "o", color=colour)
        above = model not in ("fastText, untuned", "SVM on words")
        place = {"xytext": (0, 7 if above else -14), "textcoords": "offset points", "ha": "center"}
        axes.annotate(model, (seconds, score), color=colour, weight=weight, size=9, **place)
    axes.set(xscale="log", ylabel="Mean macro-F1 on the test rows")
    axes.set_xlabel(f"Processor seconds to train on {corpora} corpora, tuning included")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.17, 0.12)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def calibration(given):
    print_header("Corpus", "Calibration error", "of TextNBCV", "of untuned NB", "Forecast", "Test")
    results = []
    for name in SUITE:
        train, test = load(given.corpora, name, "train"), load(given.corpora, name, "test")
        models = [
            *(each().fit(*train[:2], times=train.times) for each in (TextClassifier, TextNBCV)),
            TextNB(tokenizer="sklearn").fit(*train[:2]),
        ]
        reports = [evaluate(model, *test[:2]).to_dict() for model in models]
        errors = [report["test"]["calibration_error"] for report in reports]
        results.append([*errors, *(reports[0][key]["score"] for key in ("forecast", "test"))])
        print_row(name, *results[-1])
    print_row("**mean**", *np.mean(results, 0))


def columns(given):
    """The made-up field agrees with the label 80% of the time, and is another label otherwise."""
    print_header("Corpus", "Columns", "Macro-F1")

    def show(name, texts, fields, made_up=False):
        sides = []
        for seed, part in enumerate(("train", "test")):
            table = pq.read_table(given.corpora / name / f"{part}.parquet")
            labels = np.array(table["label"].to_pylist())
            if made_up:
                classes, codes = np.unique(labels, return_inverse=True)
                random = np.random.default_rng(seed)
                codes += random.integers(1, len(classes), len(codes)) * (
                    random.random(len(codes)) > 0.8
                )
                table = table.append_column("made_up", [codes % len(classes)])
            sides.append((table.select(texts + fields), labels))
        model = TextClassifier(fields=fields).fit(*sides[0])
        print_row(name, ", ".join(texts + fields), model.score(*sides[1]))

    show("github_fields", ["title", "body"], [])
    show("github_fields", ["title", "body"], ["made_up"], made_up=True)
    show("liar", LIAR_TEXTS, LIAR_FIELDS)


def learning(given):
    print_header("Corpus", "Trained on all", "On 60%, then learning", "Forgetting's largest error")
    for name in SUITE:
        train, test = load(given.corpora, name, "train"), load(given.corpora, name, "test")
        order = np.random.default_rng(0).permutation(len(train.texts))
        first, rest = (train.take(np.sort(side)) for side in np.split(order, [len(order) * 3 // 5]))
        whole, model = (
            TextClassifier(audit=False).fit(*rows[:2], times=rows.times) for rows in (train, first)
        )
        before = model.predict_proba(test.texts)
        learned = model.partial_fit(*rest[:2]).score(*test[:2])
        error = np.abs(model.forget(*rest[:2]).predict_proba(test.texts) - before).max()
        print_row(name, whole.score(*test[:2]), learned, f"{error:.0e}")


def chinese(given):
    corpora = given.corpora
    train, test = load(corpora, "thucnews_zh", "train"), load(corpora, "thucnews_zh", "test")
    peer = make_pipeline(CountVectorizer(analyzer="char", ngram_range=(1, 2)), MultinomialNB())
    print_header("thucnews_zh", "Macro-F1")
    for name, model in (("MultinomialNB, characters 1-2", peer), ("guileless", TextClassifier())):
        print_row(name, macro_f1(test, model.fit(train.texts, train.labels).predict(test.texts)))


def spam(given):
    corpora = given.corpora
    print_header("Limit of 1%", "False positives", "90% interval", "Spam let through", "Accuracy")
    for name in ("sms_spam", "spamassassin"):
        train, test = load(corpora, name, "train"), load(corpora, name, "test")
        model = TextClassifier(positive="spam", max_false_positives=0.01).fit(
            train.texts, train.labels
        )
        predictions, is_spam = model.predict(test.texts), test.labels == "spam"
        wrong, ham = int((predictions[~is_spam] == "spam").sum()), int((~is_spam).sum())
        low, high = binomtest(wrong, ham).proportion_ci(0.9)
        missed = np.mean(predictions[is_spam] != "spam")
        cells = (
            f"{wrong} of {ham:,} ({wrong / ham:.2%})",
            f"{low:.2%} to {high:.2%}",
            f"{missed:.1%}",
        )
        print_row(name, *cells, accuracy_score(test.labels, predictions))


def published(given):
    """Wang and Manning's (2012) multinomial Naive Bayes on RT-2k."""
    corpora = given.corpora
    rows = load(corpora, "rt_2k", "all")
    fold = pq.read_table(corpora / "rt_2k" / "all.parquet")["fold"].to_numpy()
    folds = [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in np.unique(fold)]
    fixed = TextNB(tokenizer="whitespace", weighting="binary")
    grid = {"ngram_range": [(1, 1), (1, 2)]}
    search = TextNBCV(
        grid, estimator=fixed, cv=folds, scoring="accuracy", calibrate=False, audit=False
    )
    scores = search.fit(rows.texts, rows.labels).cv_results_["mean_test_score"]
    print_header("rt_2k accuracy", "Published", "guileless")
    for name, theirs, ours in zip(("unigrams", "bigrams"), ("83.45", "85.85"), scores, strict=True):
        print_row(name, theirs, f"{100 * ours:.2f}")


if __name__ == "__main__":
    parts = (suite, calibration, columns, learning, chinese, spam, published)
    given = arguments(
        __doc__,
        [part.__name__ for part in parts],
        models={"nargs": "*", "choices": MODELS, "default": list(MODELS), "help": "of the suite"},
        names={"nargs": "+", "choices": SUITE, "default": SUITE, "help": "of the suite"},
        keep={"type": Path, "help": "a JSON file that keeps results from run to run"},
        chart={"type": Path, "help": "where to draw score against time"},
    )
    print_machine("fasttext")
    for part in parts:
        if part.__name__ in given.only:
            part(given)
