"""Which candidates a grid spells out, which it refuses, and which one wins."""

import numpy as np
import pytest
from checks import assert_close, combinations, spelled
from corpora import Corpus, topics
from folds import search, split_scores
from sklearn.model_selection import ParameterGrid

from guileless import TextNB, TextNBCV
from guileless.errors import InputError, Notice
from guileless.limits import MAX_CANDIDATES

CORPUS = topics(60)
EASY = Corpus(["rain cloud"] * 4 + ["goal match"] * 4, ["weather"] * 4 + ["sport"] * 4)
HALVES = [([0, 1, 4, 5], [2, 3, 6, 7]), ([2, 3, 6, 7], [0, 1, 4, 5])]


def candidates(grid, **options):
    return search(grid, cv=2, **options).fit(*CORPUS).cv_results_["params"]


def test_the_classic_grid():
    expected = combinations(
        alpha=[1, 0.1], ngram_range=[(1, 1), (1, 2)], weighting=["count", "binary"]
    )
    assert candidates("classic") == expected


def test_a_list_of_dicts_is_spelled_out_as_scikit_learn_does():
    grid = [{"weighting": ["tf", "count"], "alpha": (2, 1)}, {}, {"min_df": np.array([2, 1])}]
    assert candidates(grid) == list(ParameterGrid(grid))


def test_each_strength_varies_only_under_its_own_smoothing():
    assert candidates(
        {"smoothing": ["additive", "penalty"], "alpha": [1, 2], "penalty_ratio": [0.5]}
    ) == [
        {"smoothing": "additive", "alpha": 1},
        {"smoothing": "penalty", "penalty_ratio": 0.5},
        {"smoothing": "additive", "alpha": 2},
    ]


@pytest.mark.parametrize(
    ("name", "implied"), [("mix", "interpolated"), ("penalty_ratio", "penalty")]
)
def test_a_strength_implies_its_smoothing(name, implied):
    assert candidates({name: [0.5]}) == [{name: 0.5, "smoothing": implied}]


def test_the_default_search_is_wide_and_all_of_it_adds_up():
    tried = [TextNB(**params) for params in candidates("default")]
    assert {each.smoothing for each in tried} == {"additive", "penalty", "interpolated"}
    assert {each.complement for each in tried} == {False, True}
    assert {each.balance for each in tried} == {"none", "reweight"}
    assert {each.weighting for each in tried} <= {"count", "binary", "log-tfidf"}


@pytest.mark.parametrize(
    "params",
    [
        {"tokenizer": "whitespace", "stop_words": ["w0"], "min_df": 2},
        {"weighting": "tfidf", "ngram_range": (1, 3)},
        {"smoothing": "interpolated"},
        {"alpha": 0.25},
        {"complement": True},
        {"balance": "undersample"},
        {"prior": "uniform"},
        {"prior": {"food": 0.5, "sport": 0.25, "weather": 0.25}},
    ],
    ids=spelled,
)
def test_the_default_search_keeps_what_the_estimator_sets(params):
    for candidate in candidates("default", estimator=TextNB(**params)):
        assert (params | candidate).items() >= params.items()
        assert "alpha" not in params or candidate.get("smoothing", "additive") == "additive"


def test_the_estimator_supplies_what_the_grid_does_not_vary():
    base = TextNB(weighting="tf", alpha=5, stop_words=["w0"])
    tuned = search({"alpha": [0.1]}, estimator=base).fit(*CORPUS)
    assert tuned.best_params_ == {"alpha": 0.1}
    assert tuned.best_estimator_.get_params() == base.get_params() | {"alpha": 0.1}


REFUSED = [
    ({"param_grid": {"alhpa": [1]}}, "Did you mean 'alpha'.*Valid: .*weighting"),
    ({"param_grid": {"alpha": [1, 0]}}, "above 0"),
    ({"param_grid": {"penalty_ratio": [0]}}, "above 0 and at most 1"),
    ({"param_grid": {"penalty_ratio": [1], "penalty_k": [0.1]}}, "both set K"),
    ({"param_grid": {"penalty_ratio": [2]}}, "above 0 and at most 1"),
    ({"param_grid": {"alpha": ["auto"]}}, "number"),
    ({"param_grid": {"alpha": 1}}, "list of values"),
    ({"param_grid": {"alpha": []}}, "list of values"),
    ({"param_grid": {"weighting": "count"}}, "list of values"),
    ({"param_grid": {"ngram_range": (1, 2)}}, "low, high"),
    ({"param_grid": {"alpha": [1], "mix": [0.5]}}, "different smoothings"),
    ({"param_grid": {"smoothing": ["additive"], "penalty_ratio": ["auto"]}}, "no effect"),
    ({"param_grid": {"complement": [True], "mix": [0.5]}}, "additive"),
    ({"param_grid": {"complement": [True], "prior": ["uniform"]}}, "no effect"),
    ({"param_grid": {"prior": [{"sport": 0.5, "food": 0.5}]}}, "'weather'"),
    ({"param_grid": {"alpha": [1]}, "estimator": TextNB(smoothing="penalty")}, "no effect"),
    ({"param_grid": {"alpha": range(1, 10**12)}}, f"{MAX_CANDIDATES:,}"),
    ({"param_grid": {"alpha": range(1, 5000), "min_df": range(1, 5000)}}, f"{MAX_CANDIDATES:,}"),
    ({"param_grid": []}, "0 candidates"),
    ({"param_grid": "fast"}, "'default' and 'classic'"),
    ({"param_grid": {"min_df": [1000]}}, "No candidate"),
    ({"scoring": "recall"}, "f1_macro, accuracy"),
    ({"estimator": TextNBCV()}, "must be a TextNB"),
    ({"positive": "food"}, "both"),
    ({"max_false_positives": 0.1}, "both"),
    ({"positive": "spam", "max_false_positives": 0.1}, "'food', 'sport', 'weather'"),
    ({"positive": "food", "max_false_positives": 5}, "between 0 and 1"),
]


@pytest.mark.parametrize(("options", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        TextNBCV(**options).fit(*CORPUS)


@pytest.mark.parametrize("grid", ["classic", {"weighting": ["count"]}], ids=str)
def test_a_strength_on_the_estimator_is_never_silently_inactive(grid):
    with pytest.warns(Notice, match="mix has no effect"):
        search(grid, estimator=TextNB(mix=0.1)).fit(*CORPUS)


def test_a_candidate_with_no_features_is_skipped_and_reported():
    texts, labels = [f"w{n % 8}" for n in range(40)], [n % 2 for n in range(40)]
    with pytest.warns(Notice, match="Skipped 1.*No text is long enough"):
        tuned = TextNBCV({"ngram_range": [(2, 2), (1, 1)]}).fit(texts, labels)
    assert np.isnan(split_scores(tuned)[0]).all()
    assert tuned.cv_results_["rank_test_score"].tolist() == [2, 1]
    assert tuned.best_params_ == {"ngram_range": (1, 1)}
    assert "Skipped 1" in tuned.report_.to_dict()["notices"][0]


@pytest.mark.parametrize(
    ("name", "simpler", "other"),
    [
        ("alpha", 1, 0.1),
        ("mix", 0.9, 0.1),
        ("penalty_ratio", 0.1, 1e-5),
        ("ngram_range", (1, 1), (1, 2)),
        ("complement", False, True),
        ("balance", "none", "reweight"),
    ],
)
def test_a_tie_goes_to_the_simpler_candidate_in_either_order(name, simpler, other):
    for values in ([simpler, other], [other, simpler]):
        tuned = TextNBCV({name: values}, cv=HALVES).fit(*EASY)
        assert tuned.best_params_[name] == simpler
        assert_close(tuned.best_score_, 1)
        assert tuned.cv_results_["rank_test_score"].tolist() == [1, 1]
        assert "tie" in [finding["code"] for finding in tuned.report_.to_dict()["findings"]]


def test_without_the_audit_there_is_no_forecast_and_the_model_is_the_same():
    audited, plain = (TextNBCV(audit=audit).fit(*CORPUS) for audit in (True, False))
    assert {"forecast", "gap"} <= audited.report_.to_dict().keys()
    assert not {"forecast", "gap"} & plain.report_.to_dict().keys()
    assert plain.report_.to_dict()["findings"] == []
    assert_close(plain.predict_proba(CORPUS.texts), audited.predict_proba(CORPUS.texts))


def test_the_search_seeds_the_undersample_of_an_estimator_without_a_seed():
    grid = {"balance": ["undersample"]}
    search = TextNBCV(grid, estimator=TextNB(), random_state=7, audit=False).fit(*topics())
    assert search.best_estimator_.random_state == 7
    assert search.best_estimator_ is search.best_estimator_


def test_swapped_texts_and_labels_are_refused():
    texts, labels = topics()
    with pytest.raises(InputError, match="swapped"):
        TextNBCV("classic").fit(labels, texts)


def test_k_takes_the_place_of_the_ratio_and_the_other_way_round():
    own_k = TextNB(penalty_k=1e-8)
    kept = TextNBCV(estimator=own_k, audit=False).fit(*topics(90))
    assert kept.best_estimator_.penalty_k_ == 1e-8
    assert kept.penalty_curve_ is None
    searched = TextNBCV({"penalty_ratio": ["auto"]}, estimator=own_k).fit(*topics(90))
    assert searched.best_estimator_.penalty_k is None
    assert searched.penalty_curve_ is not None
