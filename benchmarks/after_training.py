"""Routing, strangers, doubtful labels, picking and class shares, all with `TextClassifier`.

    python benchmarks/after_training.py CORPORA [--only routing shares] [--without-peers]

cleanlab and QuaPy work over logistic regression on sublinear tf-idf of words and bigrams.
"""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow.parquet as pq
from common import arguments, load, print_header, print_machine, print_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from guileless import TextClassifier, survey
from guileless.data import as_times
from guileless.editing.editable import Editable
from guileless.estimators.base import labelled
from guileless.estimators.functions import estimator_around
from guileless.features.inputs import as_inputs
from guileless.stack.summary import summarise
from guileless.surveying.drift import DRIFT_CODES
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import train
from guileless.tuning.plan import Plan
from guileless.work import Work

TEN = [
    *("sms_spam", "trec", "rt_s", "github_issues", "nyt_headlines"),
    *("banking77", "riksdag", "bundestag", "20news", "imdb"),
]
# With the rows that are labelled in each round of picking.
FOUR = {"sms_spam": 50, "trec": 100, "banking77": 200, "20news": 200}
TARGETS = (0.8, 0.9, 0.95)
ROUNDS = 10
NAN = float("nan")


@cache
def fitted(folder, name):
    """A model for each target. They share one training, since only their thresholds differ."""
    given = load(folder, name, "train")
    rows = labelled(as_inputs(given.texts), given.labels, None)
    if given.times is not None:
        rows = replace(rows, times=as_times(given.times)[0])
    plan = Plan(all_members=True, audit=False)
    run = train(MemoryBackend(rows, 1), plan, None, Work(1, lambda notice: None))
    models = {}
    for target in TARGETS:
        aimed = replace(plan, precision=target)
        summary = summarise(run.head, run.shipped, run.model.classes, aimed)
        models[target] = estimator_around(Editable(run.model.noting(summary=summary)))
    return models


def fit(rows, picked=None):
    return TextClassifier(audit=False, n_jobs=1).fit(rows.texts, rows.labels, picked=picked)


def tfidf():
    return TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)


def logistic():
    return LogisticRegression(C=10, max_iter=200)


def routing(options):
    print_header("Corpus", *(f"{target}: right / answered" for target in TARGETS))
    kept = []
    for name in options.corpus or TEN:
        test, cells = load(options.corpora, name, "test"), []
        for target, model in fitted(options.corpora, name).items():
            answers = model.predict(test.texts).tolist()
            pairs = zip(answers, test.labels.tolist(), strict=True)
            right = [answer == label for answer, label in pairs if answer is not None]
            kept += [np.mean(right) >= target] if right else []
            cells.append(f"{np.mean(right):.3f} / {len(right) / len(answers):.3f}" if right else "")
        print_row(name, *cells)
    print(f"\nThe target held in {sum(kept)} of the {len(kept)} cases with answers.")


def strangers(options):
    model = fit(load(options.corpora, "clinc150", "train"))
    usual, odd = (load_texts(options, part) for part in ("test", "out_of_scope"))
    print_header("clinc150", "Out of scope caught when 5% of test rows are lost")
    measures = {
        "familiarity": model.familiarity,
        "confidence": lambda texts: model.predict_proba(texts).max(1),
    }
    for name, measure in measures.items():
        print_row(name, float((measure(odd) < np.quantile(measure(usual), 0.05)).mean()))

    rng = np.random.default_rng(0)

    def fires(rows, strange):
        texts = [*rng.choice(usual, rows - strange, False), *rng.choice(odd, strange, False)]
        return any(f["code"] in DRIFT_CODES for f in survey(model, texts).to_dict()["findings"])

    print_header("Batch", "--check fires, a fifth out of scope", "None out of scope")
    for rows in (100, 200, 1000):
        rates = (np.mean([fires(rows, odd) for _ in range(50)]) for odd in (rows // 5, 0))
        print_row(rows, *map(float, rates))


def load_texts(options, part):
    return pq.read_table(options.corpora / "clinc150" / f"{part}.parquet")["text"].to_pylist()


def suspicion(rows, options):
    """Each row's score from us and from cleanlab: the higher, the likelier to be wrong."""
    doubts, ours = fit(rows).doubts_, np.zeros(len(rows.labels))
    ours[doubts] = np.arange(len(doubts), 0, -1)
    if options.without_peers:
        return [ours]
    from cleanlab.rank import get_label_quality_scores

    labels = np.unique(rows.labels, return_inverse=True)[1]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    features = tfidf().fit_transform(rows.texts)
    p = cross_val_predict(logistic(), features, labels, cv=folds, method="predict_proba")
    return [ours, 1 - get_label_quality_scores(labels, p)]


def doubts(options):
    print_header("Changed rows among as many top doubts", "guileless", "cleanlab")
    table = []
    for name in options.corpus or FOUR:
        rows, rng = load(options.corpora, name, "train"), np.random.default_rng(0)
        classes, labels = np.unique(rows.labels, return_inverse=True)
        changed = rng.permutation(len(labels))[: len(labels) // 20]
        labels[changed] += rng.integers(1, len(classes), len(changed))
        scores = suspicion(rows._replace(labels=classes[labels % len(classes)]), options)
        table.append([np.isin(np.argsort(-s)[: len(changed)], changed).mean() for s in scores])
        print_row(name, *table[-1])
    print_row("mean", *np.mean(table, 0))


def tweets(options):
    file = options.corpora / "disaster_tweets" / "train.parquet"
    recheck = np.array(pq.read_table(file)["recheck"].to_pylist(), object)
    checked = (recheck == "wrong") | (recheck == "right")
    scores = suspicion(load(options.corpora, "disaster_tweets", "train"), options)
    print_header("Average precision", "guileless", "cleanlab")
    wrong = recheck[checked] == "wrong"
    print_row("disaster_tweets", *(average_precision_score(wrong, s[checked]) for s in scores))


def picking(options):
    """Both start from two rounds' random rows. Random picking's score is a mean of three."""
    print_header("Corpus", "Random labels", "Their macro-F1", "Picked labels to match", "Saved")
    saved = []
    for name in options.corpus or FOUR:
        pool, test = (load(options.corpora, name, part) for part in ("train", "test"))
        step, rng = FOUR[name], np.random.default_rng(0)

        def score(model, test=test):
            return f1_score(test.labels, model.predict(test.texts), average="macro")

        draws = [rng.permutation(len(pool.texts))[: ROUNDS * step] for _ in range(3)]
        goal = float(np.mean([score(fit(pool.take(rows))) for rows in draws]))
        have, scores = draws[0][: 2 * step], []
        while True:
            scores.append(score(model := fit(pool.take(have), np.arange(len(have)) >= 2 * step)))
            if scores[-1] >= goal or len(have) >= 2 * ROUNDS * step:
                break
            have = np.append(have, model.pick(pool.texts, step))
        # Where the line between the last two rounds meets the goal.
        spare = np.interp(goal, scores[-2:], [step, 0]) if len(scores) > 1 else 0
        needed = round(len(have) - spare * (scores[-1] >= goal))
        saved.append(1 - needed / (ROUNDS * step))
        print_row(name, ROUNDS * step, goal, needed, saved[-1])
    print_row("mean", "", "", "", float(np.mean(saved)))


def quapy_estimators(given, test):
    """Functions from test rows to shares."""
    from quapy.method.aggregative import EMQ, PACC

    vectoriser = tfidf()
    features, unseen = vectoriser.fit_transform(given.texts), vectoriser.transform(test.texts)
    labels = np.unique(given.labels, return_inverse=True)[1]
    peers = EMQ(logistic()), PACC(logistic(), val_split=3)
    for peer in peers:
        peer.fit(features, labels)
    return [lambda rows, peer=peer: peer.predict(unseen[rows]) for peer in peers]


def shares_of(options, name):
    given, test = (load(options.corpora, name, part) for part in ("train", "test"))
    model, rng = fitted(options.corpora, name)[TARGETS[0]], np.random.default_rng(0)
    test = test.take(np.flatnonzero(np.isin(test.labels, model.classes_)))
    truth, classes = np.searchsorted(model.classes_, test.labels), len(model.classes_)
    choice = model.decision_function(test.texts)
    choice = choice.argmax(1) if choice.ndim == 2 else (choice > 0).astype(int)
    peers = [] if options.without_peers else quapy_estimators(given, test)

    def counted(labels):
        return np.bincount(labels, minlength=classes) / len(labels)

    def surveyed(rows, with_labels=0):
        """The shares, and how many of their intervals hold the truth."""
        some, labels = test.take(rows), np.full(len(rows), None)
        labels[:with_labels] = some.labels[:with_labels].tolist()
        found = survey(model, some.texts, labels=labels).to_dict()["shares"].values()
        share, low, high = ([each[key] for each in found] for key in ("share", "low", "high"))
        actual = counted(truth[rows])
        return np.array(share), ((low <= actual) & (actual <= high)).mean()

    def predicted(rows):
        share, covered = surveyed(rows)
        estimates = [share, counted(choice[rows]), *(peer(rows) for peer in peers)]
        errors = [np.abs(each - counted(truth[rows])).sum() / 2 for each in estimates]
        return [*errors, *[NAN] * (4 - len(errors)), covered]

    def forced():
        weight = rng.lognormal(size=classes)[truth]
        return rng.choice(len(truth), 1000, p=weight / weight.sum())

    return (
        predicted(np.arange(len(truth))),
        np.mean([predicted(forced()) for _ in range(10)], 0),
        [np.mean([surveyed(rng.permutation(len(truth))[:1000], 200)[1] for _ in range(40)])],
    )


def shares(options):
    """The error is half the summed absolute error of the shares."""
    results = {name: shares_of(options, name) for name in options.corpus or TEN}
    errors = "guileless", "Counting", "QuaPy EMQ", "QuaPy PACC", "Our intervals cover"
    headers = [
        ("Error on the test rows", *errors),
        ("Error under forced shift", *errors),
        ("200 of 1,000 rows labelled", "Our intervals cover"),
    ]
    for place, header in enumerate(headers):
        print_header(*header)
        for name, result in results.items():
            print_row(name, *map(float, result[place]))
        print_row("mean", *np.mean([result[place] for result in results.values()], 0).tolist())


def sheet(options):
    """Of 5,000 rows a random 400 are labelled. The model learns them, and surveys the same rows."""
    print_header("Corpus", "Intervals that cover the true share", "Their mean width")
    results = []
    for name in options.corpus or TEN:
        pool, found = load(options.corpora, name, "train"), []
        for seed in range(5):
            rows = pool.take(np.random.default_rng(seed).permutation(len(pool.texts))[:5000])
            labels = [*rows.labels[:400].tolist(), *[None] * (len(rows.texts) - 400)]
            model = TextClassifier().fit(rows.texts[:400], rows.labels[:400])
            for label, each in survey(model, rows.texts, labels=labels).to_dict()["shares"].items():
                actual = np.mean(rows.labels.astype(str) == label)
                found.append((each["low"] <= actual <= each["high"], each["high"] - each["low"]))
        results.append(np.mean(found, 0))
        print_row(name, *results[-1])
    print_row("mean", *np.mean(results, 0))


PARTS = {
    part.__name__: part for part in (routing, strangers, doubts, tweets, picking, shares, sheet)
}

if __name__ == "__main__":
    flags = {"without-peers": {"action": "store_true"}, "corpus": {"nargs": "+"}}
    chosen = arguments(__doc__, PARTS, **flags)
    warnings.filterwarnings("ignore", module="sklearn|quapy")
    print_machine("cleanlab", "quapy")
    for part in chosen.only:
        PARTS[part](chosen)
