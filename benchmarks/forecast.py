"""Is the forecast true? Under drift, after picking, on simulated data and on pure noise."""

from functools import partial

import numpy as np
from common import TIME_COLUMN, Rows, arguments, load, print_header, print_machine, print_row
from simulated import Source
from sklearn.model_selection import StratifiedKFold

from guileless import TextClassifier, TextNBCV, evaluate

CUTS = (0.4, 0.5, 0.6, 0.7, 0.8)
HORIZON = 0.2
MODELS = {"stack": TextClassifier, "nb": TextNBCV, "classic": partial(TextNBCV, "classic")}
FRESH_ROWS = 15_000
SHORT_TEXTS = ("sms_spam", "trec", "rt_s", "github_issues", "thucnews_zh", "banking77")


def dated(corpora, estimator, runs):
    """Train on all rows before a cut. Test on all rows after it, and on the next fifth alone."""
    print_header(
        "Corpus", "Cut", "Shuffled CV", "Forecast", "90% interval", "Later rows", "Next fifth"
    )
    results = []
    for name in TIME_COLUMN:
        rows = load(corpora, name, "train", "test")
        ordered = np.sort(rows.times)
        for cut in CUTS:
            start, stop = (ordered[round(s * (len(ordered) - 1))] for s in (cut, cut + HORIZON))
            past, later = (
                rows.take(np.flatnonzero(side))
                for side in (rows.times < start, rows.times >= start)
            )
            tests = later, later.take(np.flatnonzero(later.times <= stop))
            model = estimator().fit(past.texts, past.labels, times=past.times)
            forecast = model.report_.to_dict()["forecast"]
            truth = np.array([model.score(test.texts, test.labels) for test in tests])

            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            usual = TextNBCV(cv=folds, calibrate=False, audit=False).fit(past.texts, past.labels)
            usual_miss = [abs(usual.best_score_ - usual.score(t.texts, t.labels)) for t in tests]
            low, high = forecast["low"], forecast["high"]
            covers = (low <= truth) & (truth <= high)
            results.append((abs(forecast["score"] - truth), usual_miss, covers, [high - low] * 2))
            print_row(
                name,
                f"{cut:.0%}",
                usual.best_score_,
                forecast["score"],
                f"{low:.3f} to {high:.3f}",
                *truth,
            )

    print_header(
        "Tested on", "Forecast's miss", "Shuffled CV's miss", "Ratio", "Interval covers", "Width"
    )
    for name, (miss, usual, covered, width) in zip(
        ("later rows", "next fifth"), np.mean(results, 0).T, strict=True
    ):
        print_row(name, miss, usual, f"{miss / usual:.0%}", f"{covered:.0%}", width)


def coverage(corpora, estimator, runs):
    """The true score is that on fresh rows, from fresh groups."""
    print_header("Simulated data", "Runs", "Covered", "Mean error", "Mean width")
    pooled = []
    for number, kind in enumerate(("independent rows", "with groups", "forward in time")):
        results, grouped = [], kind == "with groups"
        for seed in range(runs):
            shape = np.random.default_rng([seed, number])
            shares = shape.uniform(1, 4, shape.integers(2, 6))
            signal = shape.uniform(0.2, 0.5)
            source = Source([seed, number], shares, signal=signal, quirk=0.4 * grouped)
            train = source.draw(int(shape.integers(400, 2000)), 15 if grouped else 1)
            times = range(len(train.texts)) if kind == "forward in time" else None
            groups = train.groups if grouped else None
            model = estimator().fit(train.texts, train.labels, groups=groups, times=times)
            forecast = model.report_.to_dict()["forecast"]
            truth = model.score(*source.draw(FRESH_ROWS, 5 if grouped else 1)[:2])
            low, high = forecast["low"], forecast["high"]
            results.append((low <= truth <= high, forecast["score"] - truth, high - low))
        pooled += results
        covered, error, width = np.mean(results, 0)
        print_row(kind, runs, f"{covered:.1%}", error, width)
    covered, error, width = np.mean(pooled, 0)
    print_row("all", len(pooled), f"{covered:.1%}", error, width)


def picked(corpora, estimator, runs):
    """100 random labels, then rounds of 50 picked ones up to 400. Each round is a trial."""
    print_header("After picking", "Trials", "Covered", "At 400 labels", "Mean error", "Mean width")
    pooled = []
    for name in SHORT_TEXTS:
        pool, test = (load(corpora, name, part) for part in ("train", "test"))
        results = []
        for seed in range(runs // 10):
            have = np.random.default_rng(seed).permutation(len(pool.texts))[:100]
            model = estimator().fit(*pool.take(have)[:2])
            while len(have) < 400:
                have = np.append(have, model.pick(pool.texts, 50))
                model = estimator().fit(*pool.take(have)[:2], picked=np.arange(len(have)) >= 100)
                found, truth = model.report_.to_dict()["forecast"], model.score(*test[:2])
                low, high = found["low"], found["high"]
                results.append((low <= truth <= high, found["score"] - truth, high - low))
        pooled += results
        _print_picked(name, results)
    _print_picked("all", pooled)


def _print_picked(name, results):
    (covered, error, width), at_last = np.mean(results, 0), np.mean(results[5::6], 0)[0]
    print_row(name, len(results), f"{covered:.0%}", f"{at_last:.0%}", error, width)


def late(corpora, estimator, runs):
    """One class has all its rows in the last eighth of the period. The test rows have no times."""
    print_header("A late class", "Predicted / true rows", "Macro-F1", "Without times")
    for name, label in (("trec", "NUM"), ("github_issues", None), ("bundestag", None)):
        rows, random = load(corpora, name, "train", "test"), np.random.default_rng(0)
        order = random.permutation(len(rows.texts))
        cut = min(3500, len(order) * 2 // 3)
        train, test = rows.take(order[:cut]), rows.take(order[cut : cut + 3000])
        label = label or np.unique(train.labels)[0]
        times = random.random(cut)
        times = np.where(train.labels == label, 1 - times / 8, times)
        dated = estimator().fit(train.texts, train.labels, times=times)
        plain = estimator().fit(train.texts, train.labels)
        counts = (np.sum(side == label) for side in (dated.predict(test.texts), test.labels))
        scores = (model.score(test.texts, test.labels) for model in (dated, plain))
        print_row(f"{name}, {label}", " / ".join(map(str, counts)), *scores)


def swap(corpora, estimator, runs):
    """How often `--check` fires on 2,000 rows. A true score is that on 20,000 rows or more.

    Two models of as many rows are about equally good. The worse model has fewer rows.
    """

    def simulated(seed):
        source = Source(seed, (3, 2, 2, 1), signal=0.35)
        return (Rows(*source.draw(rows)[:2], None) for rows in (6000, 30_000))

    def reviews(seed):
        train = imdb[0].take(np.random.default_rng(seed).permutation(len(imdb[0].texts))[:6000])
        return train, imdb[1]

    imdb = [load(corpora, "imdb", part) for part in ("train", "test")]
    print_header("Data", "The new model is", "True difference", "Trials", "--check fires")
    for name, draw in (("simulated", simulated), ("imdb", reviews)):
        results = {"as good": [], "0.05 worse": []}
        for seed in range(runs // 10):
            (train, test), random = draw(seed), np.random.default_rng(seed)

            def fitted(start, rows, train=train, test=test):
                model = estimator(audit=False).fit(*train.take(range(start, start + rows))[:2])
                return model, model.score(*test[:2])

            (old, score), equal = fitted(0, 3000), fitted(3000, 3000)
            smaller = [fitted(3000, rows) for rows in (1000, 800, 650, 500, 400, 300)]
            worse = min(smaller, key=lambda each: abs(each[1] - score + 0.05))
            for found, (new, own) in zip(results.values(), (equal, worse), strict=True):
                for _ in range(20):
                    rows = test.take(random.choice(len(test.texts), 2000, replace=False))
                    verdict = evaluate(new, *rows[:2], against=old).to_dict()["against"]["verdict"]
                    found.append((own - score, verdict == "worse"))
        for kind, found in results.items():
            difference, fires = np.mean(found, 0)
            print_row(name, kind, difference, len(found), f"{fires:.1%}")


def limit(corpora, estimator, runs):
    """How often a limit on false positives holds on rows that training never saw."""
    print_header("Data", "Limit", "Splits", "Limit holds", "Mean rate")

    def simulated(seed):
        source = Source(seed, (3, 1), signal=0.5)
        return source.draw(1500)[:2], source.draw(FRESH_ROWS)[:2], 1

    def real(rows, training_rows, seed):
        order = np.random.default_rng(seed).permutation(len(rows.texts))
        sides = (rows.take(side)[:2] for side in np.split(order, [training_rows]))
        return *sides, np.unique(rows.labels)[1].item()

    splits = {"simulated": simulated} | {
        name: partial(real, load(corpora, name, "train", "test"), 1500)
        for name in ("sms_spam", "rt_s")
    }
    for name, split in splits.items():
        for rate in (0.01, 0.05):
            rates = []
            for seed in range(runs // 4):
                train, (texts, labels), positive = split(seed + int(1000 * rate) * runs)
                model = estimator(positive=positive, max_false_positives=rate, audit=False)
                flagged = model.fit(*train).predict(texts) == positive
                rates.append(flagged[labels != positive].mean())
            holds = np.mean(np.array(rates) <= rate)
            print_row(name, f"{rate:.0%}", len(rates), f"{holds:.0%}", f"{np.mean(rates):.2%}")


def noise(corpora, estimator, runs):
    """Two even classes, dealt at random to 300 rows: the true accuracy is 0.5."""
    print_header("Random labels", "Candidates", "Best CV accuracy", "Forecast")
    real = load(corpora, "rt_s", "train").texts
    for name in ("simulated text", "film reviews"):
        results = []
        for seed in range(runs):
            random = np.random.default_rng(seed)
            texts = Source(seed, signal=0).draw(300).texts
            if name == "film reviews":
                texts = [real[i] for i in random.choice(len(real), 300, replace=False)]
            model = estimator(scoring="accuracy").fit(texts, random.permutation(300) % 2)
            results.append((model.best_score_, model.report_.to_dict()["forecast"]["score"]))
        print_row(name, len(model.cv_results_["params"]), *np.mean(results, 0))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (dated, coverage, picked, late, swap, limit, noise)}
    given = arguments(
        __doc__,
        parts,
        model={"default": "stack", "choices": MODELS},
        runs={"default": 100, "type": int, "help": "simulations of each kind"},
    )
    print_machine()
    for part in given.only:
        parts[part](given.corpora, MODELS[given.model], given.runs)
