"""Is the forecast true? On dated corpora, on simulated data, and on labels that are pure noise."""

import numpy as np
from common import TIME_COLUMN, arguments, load, print_header, print_machine, print_row
from simulated import Source
from sklearn.model_selection import StratifiedKFold

from guileless import TextNBCV

CUTS = (0.4, 0.5, 0.6, 0.7, 0.8)
HORIZON = 0.2
SIMULATIONS = 200


def dated(corpora, grid):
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
            model = TextNBCV(grid).fit(past.texts, past.labels, times=past.times)
            forecast = model.report_.to_dict()["forecast"]
            truth = np.array([model.score(test.texts, test.labels) for test in tests])

            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            usual = TextNBCV(grid, cv=folds, calibrate=False, audit=False).fit(
                past.texts, past.labels
            )
            usual_miss = [abs(usual.best_score_ - usual.score(t.texts, t.labels)) for t in tests]
            low, high = forecast["low"], forecast["high"]
            results.append(
                (abs(forecast["score"] - truth), usual_miss, (low <= truth) & (truth <= high))
            )
            print_row(
                name,
                f"{cut:.0%}",
                usual.best_score_,
                forecast["score"],
                f"{low:.3f} to {high:.3f}",
                *truth,
            )

    print_header("Tested on", "Forecast's miss", "Shuffled CV's miss", "Ratio", "Interval covers")
    for name, (miss, usual, covered) in zip(
        ("later rows", "next fifth"), np.mean(results, 0).T, strict=True
    ):
        print_row(name, miss, usual, f"{miss / usual:.0%}", f"{covered:.0%}")


def coverage(corpora, grid):
    """The true score is that on 40,000 fresh rows, from fresh groups."""
    print_header("Simulated data", "Covered", "Mean error", "Mean width")
    for grouped in (False, True):
        results = []
        for seed in range(SIMULATIONS):
            shape = np.random.default_rng([seed, grouped])
            shares = shape.uniform(1, 4, shape.integers(2, 6))
            source = Source(seed, shares, signal=shape.uniform(0.2, 0.5), quirk=0.4 * grouped)
            train = source.draw(int(shape.integers(400, 2000)), 15 if grouped else 1)
            groups = train.groups if grouped else None
            model = TextNBCV(grid).fit(train.texts, train.labels, groups=groups)
            forecast = model.report_.to_dict()["forecast"]
            truth = model.score(
                *source.draw(40_000, 10)[:2] if grouped else source.draw(40_000)[:2]
            )
            low, high = forecast["low"], forecast["high"]
            results.append((low <= truth <= high, forecast["score"] - truth, high - low))
        covered, error, width = np.mean(results, 0)
        print_row("with groups" if grouped else "independent rows", f"{covered:.1%}", error, width)


def noise(corpora, grid):
    """Two even classes, dealt at random to 300 rows: the true accuracy is 0.5."""
    print_header("Random labels", "Candidates", "Best CV accuracy", "Forecast")
    real = load(corpora, "rt_s", "train").texts
    for name in ("simulated text", "film reviews"):
        results = []
        for seed in range(SIMULATIONS):
            random = np.random.default_rng(seed)
            texts = Source(seed, signal=0).draw(300).texts
            if name == "film reviews":
                texts = [real[i] for i in random.choice(len(real), 300, replace=False)]
            model = TextNBCV(scoring="accuracy").fit(texts, random.permutation(300) % 2)
            results.append((model.best_score_, model.report_.to_dict()["forecast"]["score"]))
        print_row(name, len(model.cv_results_["params"]), *np.mean(results, 0))


if __name__ == "__main__":
    parts = {"dated": dated, "coverage": coverage, "noise": noise}
    given = arguments(
        __doc__, parts, grid={"default": "default", "choices": ["default", "classic"]}
    )
    print_machine()
    for part in given.only:
        parts[part](given.corpora, given.grid)
