"""Cross-validation the slow way, to hold `TextNBCV` against."""

from functools import cache, partial

import numpy as np
from reference import ReferenceNB
from sklearn import metrics

from guileless import TextNBCV

METRICS = {
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1_weighted": partial(metrics.f1_score, average="weighted"),
    "matthews_corrcoef": metrics.matthews_corrcoef,
}

# The search alone, with nothing fitted on top.
search = partial(TextNBCV, calibrate=False, audit=False)


def split_scores(tuned):
    """[candidate, fold]"""
    results = tuned.cv_results_
    folds = sum(key.startswith("split") for key in results)
    return np.column_stack([results[f"split{fold}_test_score"] for fold in range(folds)])


def refit_scores(params, corpus, folds, scoring="f1_macro", model=ReferenceNB):
    scores = []
    for train, test in folds:
        texts, truth = corpus.take(test)
        predicted = model(**params).fit(*corpus.take(train)).predict(texts)
        scores.append(_score(scoring, tuple(sorted(zip(truth, predicted, strict=True)))))
    return scores


@cache
def _score(scoring, pairs):
    """scikit-learn's checks of its input take longer than a refit, so don't repeat them."""
    return METRICS[scoring](*zip(*pairs, strict=True))
