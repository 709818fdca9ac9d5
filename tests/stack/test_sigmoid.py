"""The parts of the sigmoid head, each against the slow, obvious way."""

from dataclasses import replace

import numpy as np
import pytest
from corpora import tagged
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB

from guileless.estimators.label_forms import given_labels
from guileless.features.inputs import Inputs
from guileless.features.label_sets import as_mask
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.members.naive_bayes import NaiveBayes
from guileless.members.settings import Settings
from guileless.model.model import Model
from guileless.model.stack import Stack
from guileless.predict.predictor import Predictor
from guileless.stack.held_out import HeldOut
from guileless.stack.sigmoid import newton
from guileless.stack.sigmoid.thresholds import fit_thresholds
from guileless.training.memory import MemoryBackend
from guileless.tuning.folds import folds_of_parts
from guileless.tuning.metrics import Metric
from guileless.tuning.plan import Plan


def split(corpus, **columns):
    classes, sets, *_ = given_labels(corpus.labels, len(corpus.texts))
    rows = Rows.of_sets(Inputs(Texts(corpus.texts)), classes, sets, **columns)
    backend = MemoryBackend(rows, 1)
    backend.cross_validate(Plan(), print)
    return backend, rows, backend.refits.folds


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "params",
    [
        {"alpha": 0.5},
        {"weighting": "binary", "ngram_range": (1, 2), "smoothing": "interpolated", "mix": 0.9},
    ],
)
def test_subtraction_gives_naive_bayes_of_each_label_against_the_rest(params, seed):
    corpus, settings = tagged(60, seed), Settings(**params)
    weights = np.random.default_rng(seed).uniform(0.5, 2, 60) if seed else None
    backend, rows, ((train, test), *_) = split(corpus, weights=weights)
    matrix = backend.refits.data.against_rest
    found, _ = matrix.evidence(matrix.count([settings.view], train), settings, test)

    words = CountVectorizer(ngram_range=settings.ngram_range, binary=settings.weighting == "binary")
    x, new = words.fit_transform(corpus.take(train).texts), words.transform(corpus.take(test).texts)
    for label, has_it in enumerate(as_mask(rows.label_sets)[train].T):
        bayes = MultinomialNB(alpha=0.5).fit(x, has_it, None if weights is None else weights[train])
        log_p, counts = bayes.feature_log_prob_, bayes.feature_count_
        if settings.smoothing == "interpolated":
            log_p = np.log(
                0.1 * counts / counts.sum(1)[:, None] + 0.9 * counts.sum(0) / counts.sum()
            )
        assert found[:, label] == pytest.approx(new @ (log_p[1] - log_p[0]))

    # The predictor adds up the same, for texts with unknown words too.
    own, *_ = split(corpus.take(train), weights=None if weights is None else weights[train])
    counted = NaiveBayes.of(settings, *own.count(settings, [settings.view]))
    stack = Stack(settings, np.zeros(4), head="sigmoid")
    model = Model(rows.classes, replace(counted, against_rest=True), stack)
    assert Predictor.of(model).logits(rows.inputs.take(test), 1) == pytest.approx(found)


def test_folds_spread_a_rare_label_and_keep_groups_whole():
    corpus = tagged(300, tags={"a": 0.5, "b": 0.5})
    for row in range(0, 300, 60):
        corpus.labels[row].append("rare")
    _, rows, folds = split(corpus)
    assert [as_mask(rows.label_sets)[test, 2].sum() for _, test in folds] == [1] * 5
    groups = np.arange(300) // 10
    for train, test in split(corpus, groups=groups)[2]:
        assert set(groups[train]).isdisjoint(groups[test])


def planted(rows, offsets, seed=0):
    rng = np.random.default_rng(seed)
    tables = list(rng.normal(size=(3, rows, len(offsets))).astype(np.float32))
    logits = 2 * tables[0] + tables[1] - 0.3 * tables[2] + offsets
    truth, every = rng.random(logits.shape) < expit(logits), np.arange(rows)
    held = HeldOut(
        scheme="shuffled",
        rows=every,
        truth=truth,
        is_asked=None,
        fold=every % 5,
        units=every,
        cross_fitting=folds_of_parts(every % 5),
        weights=None,
        words=np.ones(rows),
        known_words=np.ones(rows),
        class_weight=np.ones((5, len(offsets))),
        winner=Settings(),
        winner_evidence=tables[0],
        winner_bias=np.tile(offsets / 2, (5, 1)),
    )
    return held, tables, logits.astype(np.float32)


@pytest.mark.parametrize("pairs", [50_000, 3000])
def test_the_fit_is_logistic_regression_without_the_member_that_earns_nothing(pairs, monkeypatch):
    monkeypatch.setattr(newton, "_PAIRS_OF_A_KIND", pairs)
    offsets = np.array([-1.0, -2, -3, -5])
    held, tables, _ = planted(5000, offsets)
    fit = newton.Sigmoids(held, tables).earning()
    x = np.column_stack([tables[0].ravel(), tables[1].ravel(), np.tile(np.eye(4), (5000, 1))])
    plain = LogisticRegression(C=1e6, fit_intercept=False).fit(x, held.truth.ravel()).coef_[0]
    assert fit.weights[2] == 0
    assert [*fit.weights[:2], *fit.offsets] == pytest.approx(
        plain, abs=0.03 if pairs > 3000 else 0.15
    )


def test_thresholds_come_near_the_best_and_a_row_has_no_say_in_its_own():
    held, _, logits = planted(4000, np.array([1.0, -2, -4, -9]))
    found = fit_thresholds(held, logits, Metric("f1_macro"))
    for truth, own, threshold in zip(held.truth.T[:3], logits.T, found.log_odds, strict=False):
        best = max(f1_score(truth, own > tried) for tried in np.arange(-3, 1, 0.2))
        assert f1_score(truth, own > threshold) > best - 0.02
    assert found.log_odds[0] > found.log_odds[2]
    held.truth[held.fold == 0] ^= True
    again = fit_thresholds(held, logits, Metric("f1_macro"))
    assert (again.given == found.given)[held.fold == 0].all()
    assert (again.given != found.given).any()
