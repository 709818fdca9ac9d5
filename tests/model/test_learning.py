"""Learning more, forgetting and merging give the counts of one fit on the same rows."""

import copy

import pytest
from checks import assert_close, assert_same_model, counts_of, spelled
from corpora import TINY, Corpus, topics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from guileless import TextNB, TextNBCV, load
from guileless.errors import InputError

TEXT = st.lists(st.sampled_from(["a", "b", "B", "cc", "é", "!", "a_very_long_word"]), max_size=5)
ROWS = st.lists(
    st.tuples(TEXT.map(" ".join), st.sampled_from(["x", "y", "zebra"])), min_size=1, max_size=6
)
# Two such rows leave a feature under every setting below.
BATCH = st.builds(
    lambda rows, label: Corpus(*map(list, zip(*rows, *[("cc dd", label)] * 2, strict=True))),
    ROWS,
    st.sampled_from(["x", "y", "zebra"]),
)
ADDITIVE = st.builds(
    lambda *parts: {name: value for part in parts for name, value in part.items()},
    st.sampled_from(
        [{"weighting": "tf"}]
        + [
            {"weighting": weighting, "min_df": min_df}
            for weighting in ("count", "binary", "log-tfidf")
            for min_df in (1, 2, 0.08)
        ]
    ),
    st.sampled_from(
        [{}, {"complement": True}, {"smoothing": "penalty"}, {"smoothing": "interpolated"}]
    ),
    st.fixed_dictionaries(
        {
            "ngram_range": st.sampled_from([(1, 1), (1, 3), (2, 2)]),
            "balance": st.sampled_from(["none", "reweight"]),
            "tokenizer": st.sampled_from(["words", "sklearn", "whitespace"]),
            "lowercase": st.booleans(),
            "stop_words": st.sampled_from([None, ["a"]]),
        }
    ),
)


@given(ADDITIVE, BATCH, BATCH, BATCH)
def test_any_route_to_the_same_rows_gives_the_same_model(params, first, second, third):
    def fit(corpus):
        return TextNB(**params).fit(*corpus)

    whole = fit(first.plus(second).plus(third))
    in_parts = TextNB(**params).partial_fit(*first).partial_fit(*second).partial_fit(*third)
    merged = fit(third).merge(fit(first), fit(second))
    assert_same_model(in_parts, whole)
    assert_same_model(merged, whole)
    assert_same_model(merged.forget(*second), fit(first.plus(third)))
    assert_same_model(whole.forget(*first).forget(*third), fit(second))
    assert_same_model(whole.partial_fit(*first), fit(first.plus(second)))


TRAIN, PROBE = topics(500), topics(20, seed=2).texts


@pytest.fixture(scope="module")
def tuned():
    return TextNBCV().fit(*TRAIN)


@given(st.integers(0, 99), st.integers(1, 30), st.sampled_from(["art", "sport", "zoo"]))
@settings(max_examples=15)
def test_a_tuned_model_learns_merges_and_forgets(tuned, seed, rows, label):
    more = topics(rows, seed, shares={"food": 1, label: 1}, words=300)
    model = copy.deepcopy(tuned).partial_fit(*more)
    assert_same_model(model.best_estimator_, TextNB(**tuned.best_params_).fit(*TRAIN.plus(more)))
    assert_close(model.predict_proba(PROBE).sum(1), 1)

    merged = copy.deepcopy(tuned).merge(model)
    relearned = copy.deepcopy(model).partial_fit(*TRAIN)
    assert_close(merged.predict_proba(PROBE), relearned.predict_proba(PROBE))

    model.forget(*more)
    assert_close(model.predict_proba(PROBE), tuned.predict_proba(PROBE))
    assert_array_equal(model.predict(PROBE), tuned.predict(PROBE))


def test_a_changed_model_says_that_its_forecast_is_older(tuned):
    changed = copy.deepcopy(tuned).partial_fit(*TINY)
    before, after = tuned.report_.to_dict(), changed.report_.to_dict()
    assert (before["changed_since_tuning"], after["changed_since_tuning"]) == (False, True)
    assert after["forecast"] == before["forecast"]
    assert after["data"]["rows"] == 503


def test_a_tuned_model_predicts_a_class_learned_later(tuned):
    model = copy.deepcopy(tuned).partial_fit([f"oil canvas {n}" for n in range(60)], ["art"] * 60)
    assert model.predict(["oil canvas"]).tolist() == ["art"]


def test_partial_fit_tunes_an_unfitted_search(tuned):
    assert_array_equal(
        TextNBCV().partial_fit(*TRAIN).predict_proba(PROBE), tuned.predict_proba(PROBE)
    )


def test_a_new_class_by_hand():
    model = TextNB().fit(*TINY).partial_fit(["soup bread"], ["food"])
    assert model.classes_.tolist() == ["food", "sport", "weather"]
    assert_close(model.predict_proba(["soup"]), [[4 / 9, 2 / 9, 3 / 9]])


def test_classes_can_be_named_before_they_have_rows():
    model = TextNB().partial_fit(*TINY, classes=["food", "sport", "weather"])
    assert_close(model.predict_proba(["rain"]), [[0, 5 / 26, 21 / 26]])
    model.partial_fit(["soup bread"], ["food"])
    assert_close(model.predict_proba(["soup"]), [[4 / 9, 2 / 9, 3 / 9]])


def test_batches_with_no_rows_or_no_words():
    model = TextNB().fit(*TINY).partial_fit([], []).forget([], []).partial_fit([""], ["sport"])
    assert_same_model(model, TextNB().fit(*TINY.plus(Corpus([""], ["sport"]))))
    assert_same_model(model.forget([None], ["sport"]), TextNB().fit(*TINY))


def test_a_forgotten_word_leaves_the_vocabulary():
    model = TextNB().fit(*TINY).forget(["cloud wind"], ["weather"])
    assert_same_model(model, TextNB().fit(*TINY.take([0, 2])))
    assert model.get_feature_names_out().tolist() == ["cloud", "goal", "match", "rain"]


def test_forgetting_leaves_no_residue_to_become_the_smallest_ratio():
    params = {"smoothing": "penalty", "weighting": "log-tfidf"}
    model = TextNB(**params).fit(*TRAIN)
    for start in range(20, 500, 60):
        model.forget(*TRAIN.take(range(start, start + 60)))
    assert_same_model(model, TextNB(**params).fit(*TRAIN.take(range(20))))


def test_a_weighted_row_is_forgotten_with_its_weight():
    model = TextNB(weighting="binary").fit(*TINY, [1, 0.3, 2]).partial_fit(["wind"], ["sport"])
    model.forget(["cloud wind", "wind"], ["weather", "sport"])
    assert_same_model(model, TextNB(weighting="binary").fit(*TINY.take([0, 2]), [1, 2]))


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["rain rain rain"], ["sport"], "never learned"),
        (["cloud"], ["weather"], "never learned"),
        (["wind cloud"], ["weather"], "never learned"),
        (["goal match"], ["weather"], "never learned"),
        (["goal match"], ["food"], "never learned"),
        (["cloud wind", "cloud wind"], ["weather", "weather"], "Row 2"),
        (*TINY, "every row"),
    ],
)
def test_forgetting_what_was_not_learned_changes_nothing(texts, labels, message):
    model = TextNB().fit(*TINY)
    with pytest.raises(InputError, match=message):
        model.forget(texts, labels)
    assert_same_model(model, TextNB().fit(*TINY))


def test_a_copy_in_another_case_is_not_the_row_when_case_matters():
    model = TextNB(lowercase=False).fit(*TINY)
    before = counts_of(model)
    with pytest.raises(InputError, match="Nothing was forgotten"):
        model.forget(["Cloud wind"], ["weather"])
    assert counts_of(model) == before


@pytest.mark.parametrize(
    "params",
    [{"weighting": "tfidf"}, {"weighting": "tf", "min_df": 2}, {"balance": "undersample"}],
    ids=spelled,
)
@pytest.mark.parametrize("tuning", [False, True])
def test_settings_that_do_not_add_up_refuse_and_say_why(params, tuning):
    grid = {name: [value] for name, value in params.items()}
    model = (TextNBCV(grid, audit=False) if tuning else TextNB(**params)).fit(*TRAIN)
    row = TRAIN.take([0])
    for call in (
        lambda: model.partial_fit(*row),
        lambda: model.forget(*row),
        lambda: model.merge(model),
    ):
        with pytest.raises(InputError, match="depend"):
            call()


@pytest.mark.parametrize(
    "params", [{"alpha": 2}, {"ngram_range": (1, 2)}, {"tokenizer": "sklearn"}], ids=spelled
)
def test_merging_needs_equal_settings(params):
    with pytest.raises(InputError, match=f"equal settings.*{next(iter(params))}"):
        TextNB().fit(*TINY).merge(TextNB(**params).fit(*TINY))


def test_merging_leaves_the_other_model_alone():
    other = TextNB().fit(*TINY)
    TextNB().fit(["soup"], ["food"]).merge(other).partial_fit(["hail"], ["weather"])
    assert_same_model(other, TextNB().fit(*TINY))


@pytest.mark.parametrize(
    ("params", "change", "lesson", "message"),
    [
        ({}, {"alpha": 2}, {"y": ["sport"]}, "changed"),
        ({}, {}, {"y": [1]}, "mix int and str"),
        ({}, {}, {"y": ["sport"], "classes": [1]}, "mix int and str"),
        ({"prior": {"sport": 0.5, "weather": 0.5}}, {}, {"y": ["food"]}, "'food'"),
    ],
)
def test_a_refused_lesson_changes_nothing(params, change, lesson, message):
    model = TextNB(**params).fit(*TINY).set_params(**change)
    with pytest.raises(InputError, match=message):
        model.partial_fit(["soup"], **lesson)
    assert_same_model(model, TextNB(**params).fit(*TINY))


@pytest.mark.parametrize(
    ("params", "learned", "lookalike"),
    [
        ({"lowercase": False}, ["US a", "us b"], "us a"),
        ({"tokenizer": "whitespace"}, ["a, b", "a , c"], "a , b"),
    ],
)
def test_a_copy_with_other_tokens_is_not_forgotten(params, learned, lookalike, tmp_path):
    TextNB(**params).fit([*learned, "z"], [0, 0, 1]).save(tmp_path / "model")
    model = load(tmp_path / "model").partial_fit(["y"], [1])
    with pytest.raises(InputError, match="never learned"):
        model.forget([lookalike], [0])
    fresh = TextNB(**params).fit([learned[1], "z", "y"], [0, 1, 1])
    assert_same_model(model.forget(learned[:1], [0]), fresh)
