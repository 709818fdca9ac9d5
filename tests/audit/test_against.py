"""`evaluate(new, X, y, against=old)`."""

from functools import cache

import numpy as np
import pytest
from audit.planted import draw, take
from corpora import tagged
from simulated import Source
from sklearn.metrics import f1_score

from guileless import Predictor, TextClassifier, TextNB, evaluate
from guileless.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")

SOURCE = Source(0, (3, 2, 2), signal=0.4, words=2000)
MANY, FEW, TEST = (draw(SOURCE, rows) for rows in (1500, 200, 1000))


@cache
def good_and_poor():
    return TextClassifier(audit=False).fit(*MANY), TextClassifier(audit=False).fit(*FEW)


def against(new, old, rows=TEST, **options):
    return evaluate(new, *rows, against=old, **options).to_dict()["against"]


def test_its_figures_are_those_of_predicting_with_each():
    (new, old), truth = good_and_poor(), TEST[1]
    found, (ours, theirs) = against(new, old), (m.predict(TEST[0]) for m in (new, old))
    before, after = (f1_score(truth, each, average=None) for each in (theirs, ours))
    assert found["score"] == pytest.approx(before.mean())
    assert found["difference"] == pytest.approx(after.mean() - before.mean())
    assert (found["verdict"], against(old, new)["verdict"]) == ("better", "worse")
    assert found["changed"] == np.sum(ours != theirs)
    assert found["fixed"] == np.sum((ours == truth) & (theirs != truth))
    assert found["broken"] == np.sum((ours != truth) & (theirs == truth))
    assert [each["label"] for each in found["per_class"]] == np.argsort(before - after).tolist()
    assert len(found["fixed_examples"]) == len(found["broken_examples"]) == 10
    for each in found["fixed_examples"] + found["broken_examples"]:
        row = each["row"] - 1
        assert (each["label"], each["old"], each["new"]) == (truth[row], theirs[row], ours[row])


def test_its_interval_is_that_of_a_plain_paired_bootstrap():
    (new, old), truth, random = good_and_poor(), TEST[1], np.random.default_rng(0)
    ours, theirs = new.predict(TEST[0]), old.predict(TEST[0])

    def difference(rows):
        first, second = (f1_score(truth[rows], p[rows], average="macro") for p in (ours, theirs))
        return first - second

    spread = np.std([difference(random.integers(1000, size=1000)) for _ in range(150)])
    found = against(new, old)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.645 * spread, rel=0.2)


def test_a_model_is_no_different_from_itself():
    found = against(good_and_poor()[0], good_and_poor()[0])
    assert (found["low"], found["high"], found["changed"]) == (0, 0, 0)
    assert found["verdict"] == "no clear difference"


def test_rows_that_either_has_learned_are_left_out():
    new, old = good_and_poor()
    seen = MANY[0][:50] + FEW[0][:30] + [f"Re: {text}" for text in FEW[0][30:50]]
    mixed = TEST[0] + seen, [*TEST[1], *MANY[1][:50], *FEW[1][:50]]
    report = evaluate(new, *mixed, against=old).to_dict()
    assert report["against"] == against(new, old) | {"left_out": 100}
    assert report["test"]["rows"] == 1000
    with pytest.raises(InputError, match="learned every one"):
        against(new, old, FEW)


def test_groups_are_drawn_whole():
    source = Source(1, signal=0.2, quirk=1)
    new, old = (TextNB().fit(*source.draw(600, 15)[:2]) for _ in range(2))
    *rows, groups = source.draw(1500, 50)
    by_row, by_group = against(new, old, rows), against(new, old, rows, groups=groups)
    assert by_group["difference"] == pytest.approx(by_row["difference"])
    assert by_group["high"] - by_group["low"] > 2 * (by_row["high"] - by_row["low"])


def test_a_frozen_model_compares_as_its_full_one(tmp_path):
    new, old = good_and_poor()
    old.freeze(tmp_path / "old")
    frozen = against(new, Predictor.load(tmp_path / "old"))
    assert frozen["difference"] == pytest.approx(against(new, old)["difference"], abs=0.002)


def test_a_class_that_the_old_model_lacks_is_its_loss():
    old = TextNB().fit(*take(*MANY, np.flatnonzero(MANY[1] < 2)))
    found = against(good_and_poor()[0], old)
    assert found["score"] == pytest.approx(f1_score(TEST[1], old.predict(TEST[0]), average="macro"))
    assert (found["per_class"][0]["label"], found["per_class"][0]["old"]) == (2, 0)
    assert against(old, good_and_poor()[0])["verdict"] == "worse"


def test_several_labels():
    new, old = (TextClassifier(audit=False).fit(*tagged(n, seed=n)) for n in (600, 60))
    rows = tagged(500, seed=1)
    rows = [f"{text} case{n} {n}" for n, text in enumerate(rows.texts)], rows.labels
    found = against(new, old, rows)
    assert found["difference"] == pytest.approx(new.score(*rows) - old.score(*rows), abs=0.03)
    example = found["fixed_examples"][0]
    assert example["new"] == example["label"] == rows[1][example["row"] - 1] != example["old"]
    with pytest.raises(InputError, match="several labels a row and the other gives one"):
        against(new, good_and_poor()[0], rows)


@pytest.mark.slow
def test_it_seldom_condemns_an_equal_model_and_nearly_always_a_worse_one():
    equal, worse = [], []
    for seed in range(8):
        source = Source(seed, (1, 1, 1), signal=0.35)
        old, *new = (TextNB().fit(*draw(source, rows)) for rows in (4000, 4000, 600))
        for _ in range(10):
            rows = draw(source, 2000)
            equal.append(against(new[0], old, rows))
            worse.append(against(new[1], old, rows))
    assert np.mean([each["verdict"] == "worse" for each in equal]) <= 0.05
    assert np.mean([each["verdict"] == "worse" for each in worse]) >= 0.9


def test_what_is_no_model_is_refused():
    with pytest.raises(InputError, match="a fitted estimator or a Predictor"):
        against(good_and_poor()[0], "old.model")
    with pytest.raises(InputError, match="needs against"):
        evaluate(good_and_poor()[0], *TEST, groups=TEST[1])
