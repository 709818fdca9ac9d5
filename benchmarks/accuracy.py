"""Test macro-F1 and calibration of the default search, beside the peers."""

import numpy as np
import pyarrow.parquet as pq
from common import arguments, load, print_header, print_machine, print_row
from peers import fasttext_predictions
from scipy.stats import binomtest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from timing import in_own_process

from guileless import TextNB, TextNBCV, evaluate

SUITE = (
    *("riksdag", "bundestag", "nyt_headlines", "20news", "imdb"),
    *("rt_s", "trec", "banking77", "github_issues", "sms_spam"),
)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def macro_f1(test, predictions):
    return f1_score(test.labels, predictions, average="macro")


def classic_grid(train, test):
    """Equal to GridSearchCV over scikit-learn's pipeline, as the tests show, and much quicker."""
    tokens = TextNB(tokenizer="sklearn")
    search = TextNBCV("classic", estimator=tokens, cv=FOLDS, calibrate=False, audit=False)
    return search.fit(train.texts, train.labels).predict(test.texts)


def linear_svm(train, test):
    """Vectorised once for each n-gram range, so only the idf sees the validation rows."""
    best = None
    for ngrams in ((1, 1), (1, 2)):
        vectorizer = TfidfVectorizer(sublinear_tf=True, ngram_range=ngrams)
        grid = {"C": [0.3, 1, 3], "class_weight": [None, "balanced"]}
        search = GridSearchCV(
            LinearSVC(random_state=0), grid, cv=FOLDS, scoring="f1_macro", n_jobs=2
        )
        search.fit(vectorizer.fit_transform(train.texts), train.labels)
        if best is None or search.best_score_ > best[1].best_score_:
            best = vectorizer, search
    return best[1].predict(best[0].transform(test.texts))


def fasttext(train, test):
    return in_own_process(fasttext_predictions, train, test)


def suite(corpora, peers):
    names = ["Best single", "guileless", "Calibration error", "of plain NB"]
    print_header("Corpus", "Untuned NB", *peers, *names)
    results = []
    for name in SUITE:
        train, test = load(corpora, name, "train"), load(corpora, name, "test")
        plain = TextNB(tokenizer="sklearn").fit(train.texts, train.labels)
        model = TextNBCV().fit(train.texts, train.labels, times=train.times)
        ours, untuned = (
            evaluate(m, test.texts, test.labels).to_dict()["test"] for m in (model, plain)
        )
        results.append(
            [
                untuned["f1_macro"],
                *(macro_f1(test, peer(train, test)) for peer in peers.values()),
                macro_f1(test, model.best_estimator_.predict(test.texts)),
                ours["f1_macro"],
                ours["calibration_error"],
                untuned["calibration_error"],
            ]
        )
        print_row(name, *results[-1])
    print_row("**mean**", *np.mean(results, 0))


def chinese(corpora):
    train, test = load(corpora, "thucnews_zh", "train"), load(corpora, "thucnews_zh", "test")
    peer = make_pipeline(CountVectorizer(analyzer="char", ngram_range=(1, 2)), MultinomialNB())
    print_header("thucnews_zh", "Macro-F1")
    for name, model in (("MultinomialNB, characters 1-2", peer), ("guileless", TextNBCV())):
        print_row(name, macro_f1(test, model.fit(train.texts, train.labels).predict(test.texts)))


def spam(corpora):
    print_header("Limit of 1%", "False positives", "90% interval", "Spam let through", "Accuracy")
    for name in ("sms_spam", "spamassassin"):
        train, test = load(corpora, name, "train"), load(corpora, name, "test")
        model = TextNBCV(positive="spam", max_false_positives=0.01).fit(train.texts, train.labels)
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


def published(corpora):
    """Wang and Manning's (2012) multinomial Naive Bayes on RT-2k."""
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
    quick = {"action": "store_true", "help": "leave out the slow peers"}
    given = arguments(__doc__, ("suite", "chinese", "spam", "published"), quick=quick)
    print_machine("fasttext")
    slow = {} if given.quick else {"fastText": fasttext, "Linear SVM": linear_svm}
    if "suite" in given.only:
        suite(given.corpora, {"Classic grid": classic_grid} | slow)
    for part in (chinese, spam, published):
        if part.__name__ in given.only:
            part(given.corpora)
