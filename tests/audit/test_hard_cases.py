"""Data on which a forecast, a calibration or a sample could mislead."""

import json

import numpy as np
import pytest
from audit.planted import draw, take
from corpora import Corpus
from scipy.stats import t
from simulated import Source

from guileless import TextClassifier, TextNBCV, evaluate, load
from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.training import large_files
from guileless.tuning.bootstrap import Bootstrap, standard_error_of_mean
from guileless.tuning.folds import cross_fitting
from guileless.tuning.metrics import Answers, Metric, Scorer

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")


@pytest.mark.parametrize("estimator", [TextNBCV, TextClassifier])
@pytest.mark.parametrize("shares", [(7, 3), (4, 3, 3)])
def test_nothing_is_learned_against_a_class_that_no_fold_validated(estimator, shares):
    source = Source(0, shares, signal=0.6)
    texts, labels = draw(source, 800)
    early_only = len(shares) - 1
    texts, labels = take(texts, labels, np.argsort(labels != early_only, kind="stable"))
    model = estimator().fit(texts, labels, times=range(800))
    fresh, truth = draw(source, 2000)

    def recall(of):
        return np.mean(of.predict(fresh)[truth == early_only] == early_only)

    assert recall(model) > recall(model.best_estimator_) - 0.05
    forecast = model.report_.to_dict()["forecast"]
    assert forecast["low"] < 0.7
    assert forecast["low"] < model.score(fresh, truth) < forecast["high"]


@pytest.mark.parametrize("folds", [1, 2, 5, 12])
def test_forward_in_time_only_the_first_part_is_fitted_on_later_rows(folds):
    rows = np.arange(600)
    first, *later = cross_fitting("time", rows, rows * folds // 600, rows // 20)
    assert first.test[0] == 0
    assert len(later) == 4
    assert np.concatenate([first.test, *(part.test for part in later)]).tolist() == rows.tolist()
    assert all(part.train.tolist() == list(range(part.test[0])) for part in later)


def test_rows_that_err_together_are_no_surer_than_their_groups():
    of_groups = np.random.default_rng(0).normal(size=30)
    values, units = np.repeat(of_groups, 20), np.arange(600) // 20
    assert standard_error_of_mean(values, units) == pytest.approx(of_groups.std(ddof=1) / 30**0.5)
    assert standard_error_of_mean(values, np.arange(600)) == pytest.approx(
        values.std(ddof=1) / 600**0.5
    )


@pytest.mark.parametrize("units", [2, 3, 30, 200])
def test_the_margin_follows_students_t(units):
    random = np.random.default_rng(0)
    scorer = Scorer(Metric("accuracy"), random.integers(2, size=900), 2)
    answers = Answers(np.where(np.arange(900) % units, scorer.truth, 0))
    bootstrap = Bootstrap(scorer, np.arange(900) % units, 0)
    spread = bootstrap.scores(answers)[1].std()
    assert bootstrap.margin(answers) / spread == pytest.approx(t.ppf(0.95, units - 1), rel=1e-5)


def test_the_forecast_allows_for_the_rows_that_folds_lack():
    """Two folds train on half the rows, so their own score errs low by far."""
    errors, uncorrected = [], []
    for seed in range(12):
        source = Source(seed, (1, 1, 1))
        model = TextNBCV("classic", cv=2).fit(*draw(source, 600))
        report, truth = model.report_.to_dict(), model.score(*draw(source, 3000))
        errors.append(report["forecast"]["score"] - truth)
        uncorrected.append(report["out_of_fold"]["score"] - truth)
        assert [point["rows"] for point in report["learning_curve"]][-1] == 300
    assert np.mean(uncorrected) < -0.04
    assert abs(np.mean(errors)) < 0.6 * abs(np.mean(uncorrected))


def test_repeats_give_a_second_forecast():
    source, random = Source(0), np.random.default_rng(0)
    pool = draw(source, 500)
    model = TextNBCV("classic").fit(*take(*pool, random.integers(500, size=1500)))
    forecast = model.report_.to_dict()["forecast"]
    assert forecast["with_repeats"] == pytest.approx(model.score(*pool), abs=0.04)
    assert forecast["score"] == pytest.approx(model.score(*draw(source, 3000)), abs=0.08)
    assert forecast["with_repeats"] > forecast["high"]


def batches(texts, labels, size=500):
    for start in range(0, len(texts), size):
        rows = np.arange(start, min(start + size, len(texts)))
        inputs = Inputs(Texts([texts[i] for i in rows]))
        yield Rows(inputs, np.arange(labels.max() + 1), labels[rows], places=rows)


def test_a_sample_of_many_classes_is_even():
    sizes = np.ceil(3000 / np.arange(1, 1801)).astype(int)
    labels = np.repeat(np.arange(1800), sizes)
    drawn = large_files.draw_sample(batches(["text"] * len(labels), labels), None, 100, 0)
    assert set(drawn.rows.labels) == set(range(1800))
    assert np.mean(drawn.rows.labels < 5) == pytest.approx(np.mean(labels < 5), rel=0.1)
    assert np.median(drawn.rows.places[drawn.rows.labels == 0]) == pytest.approx(1500, rel=0.1)


def test_one_long_text_crowds_nothing_out(monkeypatch):
    monkeypatch.setattr(large_files, "TUNE_CHARACTERS", 100_000)
    monkeypatch.setattr(large_files, "LONGEST_IN_SAMPLE", 500)
    texts = ["long " * 100_000] + ["a short text"] * 2000
    drawn = large_files.draw_sample(batches(texts, np.arange(2001) % 2), None, 100, 0)
    assert (len(drawn.rows), drawn.cut_texts) == (2001, True)
    assert drawn.rows.texts.lengths().max() == 500


@pytest.mark.parametrize("flags", ["--members nb", ""])
def test_a_model_tuned_on_a_sample_is_calibrated_at_its_full_size(command, flags):
    source = Source(0, (2, 1), signal=0.45, words=6000, length=15)
    texts, labels = draw(source, 20_000)
    line = "train train.csv --tune-rows 800 --positive 1 --max-false-positives 0.05 -o m --json"
    report = json.loads(command(f"{line} {flags}", train=Corpus(texts, labels.tolist())))
    fresh, truth = draw(source, 6000)
    test = evaluate(load("m"), fresh, truth.astype(str)).to_dict()["test"]
    assert test["calibration_error"] < 0.04
    assert 0.02 < test["false_positives"]["rate"] < 0.055
    assert report["forecast"]["low"] < test["score"] < report["forecast"]["high"]
    assert test["score"] > report["cv"]["score"] + 0.08
