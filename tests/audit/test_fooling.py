"""Ordinary data that could fool the forecast. The truth is always the score on fresh rows."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from audit.planted import draw, findings, take
from common import Rows
from copies import KINDS, with_copies
from corpora import tagged
from simulated import Source
from sklearn.model_selection import KFold

from guileless import TextClassifier, TextNBCV, evaluate, load, survey
from guileless.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")


def source(seed=0, shares=(1, 1, 1), signal=0.4):
    return Source(seed, shares, signal=signal, words=3000)


@cache
def rows_and_fresh():
    made = source()
    return Rows(*draw(made, 900), None), draw(made, 3000)


@cache
def trained(kind=None):
    rows = rows_and_fresh()[0]
    return TextClassifier().fit(*(with_copies(rows, KINDS[kind]) if kind else rows)[:2])


@pytest.mark.parametrize("kind", KINDS)
def test_near_copies_move_neither_the_forecast_nor_the_score(kind):
    fresh, report = rows_and_fresh()[1], trained(kind).report_.to_dict()
    forecast, truth = report["forecast"], trained(kind).score(*fresh)
    assert forecast["low"] <= truth <= forecast["high"]
    assert forecast["score"] == pytest.approx(
        trained().report_.to_dict()["forecast"]["score"], abs=0.04
    )
    assert truth == pytest.approx(trained().score(*fresh), abs=0.025)
    assert forecast["with_repeats"] > forecast["high"]
    added = 1800 if kind == "augmented" else 300
    assert findings(report)["duplicates"]["evidence"]["copies"] == pytest.approx(added, rel=0.03)
    assert "near-copies" in str(trained(kind).report_)


def test_near_copies_do_not_narrow_the_interval():
    plain, augmented = (trained(kind).report_.to_dict()["forecast"] for kind in (None, "augmented"))
    assert augmented["high"] - augmented["low"] > 0.8 * (plain["high"] - plain["low"])


def test_test_rows_that_nearly_copy_training_rows_are_scored_apart():
    (texts, labels, _), fresh = rows_and_fresh()
    unseen = take(*fresh, range(200))
    again = [f"Re: {text} (ref 77)" for text in texts[:100]]
    report = evaluate(trained(), unseen[0] + again, [*unseen[1], *labels[:100]]).to_dict()
    assert report["test"]["overlap"]["near_copies"] == 100
    assert report["test"]["overlap"]["score_without"] == pytest.approx(trained().score(*unseen))
    assert "100 as near-copies" in findings(report)["test-overlap"]["message"]


@pytest.mark.parametrize("flags", ["", "--tune-rows 700"])
def test_a_hold_out_and_a_large_file_keep_near_copies_on_one_side(command, flags):
    rows, fresh = rows_and_fresh()
    rows = with_copies(rows, KINDS["augmented"])
    command(f"train rows.csv --hold-out 0.2 {flags} -o m.model --report r.json", rows=rows[:2])
    report, model = json.loads(Path("r.json").read_text()), load("m.model")
    truth = model.score(fresh[0], fresh[1].astype(model.classes_.dtype))
    assert report["test"]["overlap"]["rows"] <= 0.01 * report["test"]["rows"]
    assert report["test"]["score"] == pytest.approx(truth, abs=0.07)
    assert report["forecast"]["score"] == pytest.approx(truth, abs=0.07)


def test_groups_that_share_near_copies_are_held_out_together():
    rows, fresh = rows_and_fresh()
    rows = with_copies(rows, KINDS["resent"])
    model = TextNBCV().fit(*rows[:2], groups=np.arange(len(rows.texts)))
    assert model.report_.to_dict()["forecast"]["score"] == pytest.approx(
        model.score(*fresh), abs=0.05
    )


def test_a_near_copy_that_comes_later_is_not_new():
    rows, fresh = rows_and_fresh()
    rows = with_copies(rows._replace(times=np.arange(900)), KINDS["augmented"])
    model = TextNBCV().fit(*rows[:2], times=rows.times)
    assert model.report_.to_dict()["forecast"]["score"] == pytest.approx(
        model.score(*fresh), abs=0.06
    )


def test_the_users_folds_stand_though_they_part_near_copies():
    rows = with_copies(rows_and_fresh()[0], KINDS["augmented"])
    report = TextNBCV("classic", cv=KFold(3)).fit(*rows[:2]).report_
    assert report.to_dict()["cv"]["score"] > 0.9
    assert "copies-across-folds" in findings(report.to_dict())
    assert "Don't rely on the forecast" in str(report)


@pytest.mark.parametrize("cv", [[(range(150), range(150, 200))], KFold(3)], ids=["pairs", "KFold"])
def test_the_users_folds_count_rows_of_no_weight_too(cv):
    texts, labels = draw(source(), 300)
    weights = np.arange(300) >= 50
    model = TextNBCV("classic", cv=cv).fit(texts, labels, sample_weight=weights * 1.0)
    held_out = np.flatnonzero(~np.isnan(model.oof_proba_[:, 0])).tolist()
    assert held_out == list(range(50, 300) if isinstance(cv, KFold) else range(150, 200))


@pytest.mark.parametrize("seed", range(2))
def test_a_late_class_is_neither_flooded_nor_starved(seed):
    made = source(seed, (3, 3, 3, 2), 0.6)
    (texts, labels), (fresh, truth) = draw(made, 1500), draw(made, 4000)
    times = np.random.default_rng(seed).random(1500)
    times = np.where(labels == 3, 1 - times / 8, times)
    model = TextClassifier(precision=0.8).fit(texts, labels, times=times)
    choices = model.predict_proba(fresh).argmax(1)
    assert np.sum(choices == 3) == pytest.approx(np.sum(truth == 3), rel=0.25)
    assert (
        model.score(fresh, truth) > TextClassifier().fit(texts, labels).score(fresh, truth) - 0.02
    )
    assert np.mean(truth[model.predict(fresh) == 3] == 3) >= 0.78
    found = findings(model.report_.to_dict())
    assert found["late-class"]["evidence"]["labels"] == [3]
    assert not found.keys() & {"doubtful-labels", "sink-class", "untested-class"}


def test_a_class_that_is_learned_into_a_dated_model_gets_its_share(command):
    made = source(0, (3, 3, 2), 0.6)
    (texts, labels), (fresh, truth) = draw(made, 1200), draw(made, 3000)
    for name, rows, start in (("old", labels < 2, 0), ("new", labels == 2, 2000)):
        lines = (f"{texts[i]},c{labels[i]},{start + i}\n" for i in np.flatnonzero(rows))
        Path(f"{name}.csv").write_text("text,label,day\n" + "".join(lines))
    command("train old.csv --time day -o m.model")
    command("learn m.model new.csv")
    predicted = np.sum(load("m.model").predict(fresh) == "c2")
    assert predicted == pytest.approx(np.sum(truth == 2), rel=0.25)


@cache
def after_picking(seed):
    made = source(seed, signal=0.7)
    (texts, labels), have = draw(made, 3000), np.arange(100)
    model = TextNBCV().fit(*take(texts, labels, have))
    for _ in range(3):
        have = np.append(have, model.pick(texts, 100))
        model = TextNBCV().fit(*take(texts, labels, have), picked=have >= 100)
    return model, (texts, labels), have, draw(made, 3000)


def test_picked_rows_teach_but_do_not_measure():
    errors, if_they_measured = [], []
    for seed in range(3):
        model, pool, have, fresh = after_picking(seed)
        unmarked, truth = TextNBCV().fit(*take(*pool, have)), model.score(*fresh)
        errors.append(model.report_.to_dict()["forecast"]["score"] - truth)
        if_they_measured.append(unmarked.report_.to_dict()["forecast"]["score"] - truth)
        assert truth > TextNBCV().fit(*take(*pool, have[:100])).score(*fresh) + 0.05
        assert np.flatnonzero(~np.isnan(model.oof_proba_[:, 0])).tolist() == list(range(100))
        assert "the 300 that were picked teach" in " ".join(str(model.report_).split())
    assert abs(np.mean(errors)) < abs(np.mean(if_they_measured)) - 0.05


def test_rows_stay_picked_through_saving_and_training_again(tmp_path):
    _, (texts, labels), have, _ = after_picking(0)
    model = TextClassifier().fit(*take(texts, labels, have[:100]))
    model.partial_fit(*take(texts, labels, have[100:]), picked=True).save(tmp_path / "m")
    assert load(tmp_path / "m").retrain().report_.to_dict()["data"]["picked_rows"] == 300


def test_positions_are_refused_for_picked():
    with pytest.raises(InputError, match="not the rows' positions"):
        TextNBCV().fit(*draw(source(), 30), picked=range(30))


def test_a_survey_of_the_labelled_sheet_covers_the_true_counts():
    covered = []
    for seed in range(8):
        texts, labels = draw(source(seed, (8, 4, 2, 1, 1)), 2500)
        model = TextClassifier(cv=3).fit(texts[:300], labels[:300])
        shares = survey(model, texts, labels=[*labels[:300], *[None] * 2200]).to_dict()["shares"]
        for each, actual in zip(shares.values(), np.bincount(labels), strict=True):
            assert each["count"] == round(2500 * each["share"])
            covered.append(each["count_low"] <= actual <= each["count_high"])
    assert np.mean(covered) >= 0.8


def test_picked_labels_do_not_pass_for_a_sample_in_a_survey():
    covered = []
    for seed in range(3):
        model, (texts, labels), have, _ = after_picking(seed)
        known = [label if row in have else None for row, label in enumerate(labels.tolist())]
        shares = survey(model, texts, labels=known).to_dict()["shares"].values()
        counts = zip(shares, np.bincount(labels), strict=True)
        covered += [each["count_low"] <= actual <= each["count_high"] for each, actual in counts]
    assert sum(covered) >= 7


def test_thirty_rows_in_eleven_classes_are_too_few_to_tell():
    texts, _ = draw(source(), 30)
    shown = " ".join(str(TextClassifier().fit(texts, np.arange(30) % 11).report_).split())
    assert "too few to tell what more would add: label more" in shown
    assert "would add little" not in shown


def test_several_labels_with_times_and_groups_have_a_score_on_unseen_groups():
    texts, labels = tagged(400)
    model = TextClassifier().fit(texts, labels, groups=np.arange(400) % 20, times=np.arange(400))
    forecast = model.report_.to_dict()["forecast"]
    assert forecast["unseen_groups"] == pytest.approx(model.score(*tagged(800, seed=1)), abs=0.12)


@pytest.mark.parametrize(
    "promise", [{"precision": 0.8}, {"positive": 1, "max_false_positives": 0.1}]
)
def test_pruning_is_refused_where_it_would_break_a_promise(tmp_path, promise):
    model = TextClassifier(audit=False, **promise).fit(*draw(source(shares=(1, 1)), 600))
    with pytest.raises(InputError, match="would break this model's promised"):
        model.freeze(tmp_path / "small", max_mb=0.01)
    assert not (tmp_path / "small").exists()
    model.freeze(tmp_path / "whole", max_mb=100)
    assert (tmp_path / "whole").exists()
