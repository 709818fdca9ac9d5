"""The folds that a number for `cv` gives."""

import datetime
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from checks import assert_close
from corpora import TINY, Corpus, topics
from folds import refit_scores, search, split_scores

from guileless import TextNBCV, evaluate
from guileless.errors import InputError, Notice
from guileless.tuning.training_set import TrainingSet

CORPUS = Corpus([f"{text} row{n}" for n, text in enumerate(topics(200).texts)], topics(200).labels)
ROWS = np.arange(200)
TIMES = np.random.default_rng(0).permutation(200) // 3


@pytest.fixture
def folds_of(monkeypatch):
    """The folds aren't public, so watch for them, and check that they gave the public scores."""
    used, sweep_folds = [], TrainingSet.sweep_folds

    def watched(self, stage, folds, *arguments, **options):
        used.append(folds)
        return sweep_folds(self, stage, folds, *arguments, **options)

    monkeypatch.setattr(TrainingSet, "sweep_folds", watched)

    def folds_of(corpus=CORPUS, cv=5, random_state=0, **columns):
        used.clear()
        tuned = search({}, cv=cv, random_state=random_state).fit(*corpus, **columns)
        assert_close(split_scores(tuned), [refit_scores({}, corpus, used[0])])
        return [(train.tolist(), test.tolist()) for train, test in used[0]]

    return folds_of


def assert_partition(folds, keys):
    """Each row is held out once, and no key is on both sides."""
    assert sorted(row for _, test in folds for row in test) == list(range(len(keys)))
    for train, test in folds:
        assert sorted(train + test) == list(range(len(keys)))
        assert not {keys[row] for row in train} & {keys[row] for row in test}


@pytest.mark.parametrize("count", [2, 5, 7])
def test_plain_folds_are_stratified(folds_of, count):
    folds = folds_of(cv=count)
    assert len(folds) == count
    assert_partition(folds, ROWS)
    assert np.ptp([len(test) for _, test in folds]) <= 1
    for label in set(CORPUS.labels):
        assert np.ptp([CORPUS.take(test).labels.count(label) for _, test in folds]) <= 1


def test_plain_folds_are_shuffled_by_the_seed(folds_of):
    assert folds_of(random_state=1) == folds_of(random_state=1) != folds_of(random_state=2)
    assert all(min(test) < 50 and max(test) > 150 for _, test in folds_of())


def test_copies_stay_together_whatever_their_case_spacing_or_label(folds_of):
    copies = Corpus(
        [f" {t.upper()}\n".replace(" ", "  ") for t in CORPUS.texts[:80]], ["food"] * 80
    )
    assert_partition(folds_of(CORPUS.plus(copies)), [*range(200), *range(80)])


def test_the_same_words_in_another_order_are_no_copy(folds_of):
    texts = ["a b c d", "d c b a", "b d a c", "ab cd"]
    assert len(folds_of(Corpus(texts, list("xyxy")), cv=4)) == 4


@pytest.mark.parametrize(
    "groups",
    [ROWS % 23, [f"g{row // 9}" for row in ROWS], np.sqrt(ROWS).round()],
    ids=["int", "str", "uneven"],
)
def test_no_group_is_on_both_sides(folds_of, groups):
    folds = folds_of(groups=groups)
    assert_partition(folds, groups)
    assert all(25 <= len(test) <= 55 for _, test in folds)


@pytest.mark.parametrize("blank", [None, "", "  ", np.nan, pd.NA])
def test_a_row_without_a_group_is_a_group_of_its_own(folds_of, blank):
    groups = [blank] * 100 + [f"g{row % 10}" for row in range(100)]
    with pytest.warns(Notice, match="100 of 200 rows have no group"):
        folds = folds_of(groups=groups)
    assert_partition(folds, [*range(100), *groups[100:]])
    assert all(10 <= sum(row < 100 for row in test) <= 30 for _, test in folds)


def test_too_few_groups_give_fewer_folds_or_a_refusal(folds_of):
    with pytest.warns(Notice, match="so there are 3"):
        assert len(folds_of(groups=ROWS % 3)) == 3
    with pytest.raises(InputError, match="two different groups"):
        folds_of(groups=["same"] * 200)


def test_dated_folds_train_on_all_the_past_over_the_later_half(folds_of):
    folds = folds_of(times=TIMES)
    assert len(folds) == 5
    for train, test in folds:
        assert train == ROWS[TIMES[test].min() > TIMES].tolist()
        assert test == ROWS[np.isin(TIMES, TIMES[test])].tolist()
        assert abs(len(test) - 20) <= 3
    assert abs(len(folds[0][0]) - 100) <= 3
    assert sorted(folds[0][0] + [row for _, test in folds for row in test]) == ROWS.tolist()


DAYS = [datetime.date(2020, 1, 1) + datetime.timedelta(int(days)) for days in TIMES * 9]


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        [day.isoformat() for day in DAYS],
        np.array(DAYS, "M8[ns]"),
        pd.Series(pd.to_datetime(DAYS, utc=True)),
        pa.array(DAYS),
        TIMES / 7 - 3,
    ],
    ids=["dates", "strings", "numpy", "pandas", "arrow", "floats"],
)
def test_times_in_any_form(folds_of, times):
    assert folds_of(times=times) == folds_of(times=TIMES)


def test_time_decides_over_groups(folds_of):
    assert folds_of(times=TIMES, groups=ROWS % 7) == folds_of(times=TIMES)


def test_a_copy_counts_at_the_time_of_its_first_row(folds_of):
    first = [TIMES[row % 50 :: 50].min() for row in ROWS]
    repeating = Corpus(CORPUS.texts[:50] * 4, CORPUS.labels[:50] * 4)
    assert folds_of(repeating, times=TIMES) == folds_of(repeating, times=first)
    for train, test in folds_of(repeating, times=TIMES):
        assert not {row % 50 for row in train} & {row % 50 for row in test}


def test_a_row_with_no_time_joins_the_model_but_no_fold(folds_of):
    times = [None] * 10 + TIMES[10:].tolist()
    with pytest.warns(Notice, match="10 of 200 rows have no time"):
        folds = folds_of(times=times)
    assert min(row for train, test in folds for row in train + test) == 10
    with pytest.warns(Notice):
        tuned = search({}).fit(*CORPUS, times=times)
    assert "row3" in tuned.best_estimator_.get_feature_names_out()
    assert np.isnan(tuned.oof_proba_[:10]).all()


@pytest.mark.parametrize(
    ("cv", "columns", "message"),
    [
        (1, {}, "from 2"),
        (2.5, {}, "cv must be"),
        ("five", {}, "cv must be"),
        ([], {}, "cv must be"),
        ([1, 2], {}, "cv must be"),
        ([([0], [1], [2])], {}, "cv must be"),
        ([([0, 1], [])], {}, "non-empty"),
        ([([0, [1, 2]], [3])], {}, "row indices"),
        ([([0, 1], [200])], {}, "outside"),
        (5, {"groups": [1, 2]}, "2 values in groups"),
        (5, {"times": [1, 2]}, "2 values in times"),
        (5, {"times": 7}, "times"),
        (5, {"times": [7] * 200}, "two different times"),
        (5, {"times": ["soon"] * 200}, "soon"),
    ],
)
def test_refusals(cv, columns, message):
    with pytest.raises(InputError, match=message):
        search({}, cv=cv).fit(*CORPUS, **columns)


@pytest.mark.parametrize("column", ["groups", "times"])
def test_a_column_that_no_fold_uses_is_still_accepted(column):
    given = [(range(100), range(100, 200))]
    tuned = TextNBCV({}, cv=given).fit(*CORPUS, **{column: TIMES})
    assert_close(split_scores(tuned), [refit_scores({}, CORPUS, given)])


def test_a_class_with_one_row_is_a_miss_but_is_learned():
    texts = [f"{word} {n}" for word in ("rain cloud", "goal match") for n in range(5)]
    tuned = TextNBCV().fit([*texts, "soup bread"], ["weather"] * 5 + ["sport"] * 5 + ["food"])
    report = tuned.report_.to_dict()
    food = report["out_of_fold"]["confusion"]["counts"][0]
    assert (food[0], sum(food)) == (0, 1)
    assert any("'food'" in f["message"] for f in report["findings"] if f["code"] == "rare-class")
    assert tuned.predict(["soup bread"]).tolist() == ["food"]


def test_validation_rows_are_never_undersampled():
    corpus = Corpus(CORPUS.texts[:50], ["weather"] * 40 + ["sport"] * 10)
    report = TextNBCV({"balance": ["undersample"]}).fit(*corpus).report_.to_dict()
    confusion = report["out_of_fold"]["confusion"]
    totals = dict(zip(confusion["labels"], map(sum, confusion["counts"]), strict=True))
    assert totals == Counter(corpus.labels)


@pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
@pytest.mark.parametrize("columns", [{}, {"groups": "aab"}, {"times": [1, 3, 2]}], ids=str)
def test_three_rows_are_enough_to_finish(columns):
    tuned = TextNBCV().fit(*TINY, **{name: list(values) for name, values in columns.items()})
    assert tuned.predict(TINY.texts).tolist() == TINY.labels
    assert evaluate(tuned, *TINY).to_dict()["test"]["accuracy"] == 1
