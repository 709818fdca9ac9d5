from pathlib import Path

import numpy as np
import pytest
from corpora import topics

import guileless
from guileless.errors import InputError

RELEASED = Path(__file__).parents[1] / "released" / "format-1-tuned.model"
NEW = topics(1500, seed=1)


@pytest.fixture(autouse=True)
def _files(folder, write):
    write("train.csv", *topics(1500))
    write("new.csv", *NEW)


def test_the_answers_are_right_as_often_as_asked_in_every_front(run):
    run("train train.csv --set alpha=0.3,1 --precision 0.9 -o m.model")
    result = run("predict m.model new.csv --top 2")
    answered = [row for row in result.rows if row["prediction"]]
    assert 0.3 < len(answered) / 1500 < 0.95
    assert np.mean([row["prediction"] == row["label"] for row in answered]) >= 0.9
    assert f"Answered {len(answered):,} of 1,500 rows" in result.err

    model, expected = guileless.load("m.model"), [row["prediction"] or None for row in result.rows]
    assert model.predict(NEW.texts).tolist() == expected
    run("freeze m.model -o m.frozen")
    frozen, whole = (
        [row["prediction"] for row in run(f"predict {name} new.csv --min-familiarity 0.3").rows]
        for name in ("m.frozen", "m.model")
    )
    assert np.mean(np.array(frozen) == whole) > 0.995
    predictor = guileless.Predictor.load("m.frozen")
    assert [predictor.predict([text])[0] for text in NEW.texts[:50]] == expected[:50]
    assert model.predict([""]).tolist() == [None]

    p = model.predict_proba(NEW.texts)
    for place in (1, 2):
        wanted = model.classes_[np.argsort(-p)[:, place - 1]].tolist()
        assert [row[f"suggestion_{place}"] for row in result.rows] == wanted
        shown = [float(row[f"suggestion_{place}_confidence"]) for row in result.rows]
        assert shown == pytest.approx(np.sort(p)[:, -place], abs=1e-4)


def test_the_report_has_what_predict_then_does_class_by_class(run):
    command = "train train.csv --set alpha=0.3,1 --precision 0.9 --test new.csv -o m.model"
    routing = run(f"{command} --json --report r.html").json["routing"]
    rows = [row for row in run("predict m.model new.csv").rows if row["prediction"]]
    assert routing["test"]["answered"] == len(rows) / 1500
    assert routing["out_of_fold"]["answered"] == pytest.approx(len(rows) / 1500, abs=0.05)
    for each in routing["test"]["per_class"]:
        right = [
            row["label"] == each["label"] for row in rows if row["prediction"] == each["label"]
        ]
        assert each["precision"] == pytest.approx(np.mean(right))
    shown = f"got {routing['test']['precision']:.1%} of those right"
    assert shown in Path("r.html").read_text("utf-8")
    assert shown in " ".join(run("evaluate m.model new.csv").out.split())
    assert "from confidence" in run("evaluate m.model new.csv --details").out


def test_a_target_out_of_reach_is_said_to_be_and_one_within_reach_is_named(run):
    command = "train train.csv --set alpha=1 -o m.model --json --precision"
    result = run(command, "0.999")
    assert "withholds every prediction" in result.err
    assert result.json["findings"][0]["code"] == "precision-out-of-reach"
    assert not any(row["prediction"] for row in run("predict m.model new.csv").rows)
    best = result.json["routing"]["best_target"]
    assert run(command, str(best)).json["routing"]["threshold"] is not None
    assert run(command, str(best + 0.001)).json["routing"]["threshold"] is None


def test_the_rule_outlasts_a_new_class(run):
    run("train train.csv --set alpha=0.3,1 --precision 0.9 --no-keep-rows -o m.model")
    run("learn m.model - --label-as art", stdin="paint brush\n")
    result = run("predict m.model new.csv")
    assert 0.3 < np.mean([bool(row["prediction"]) for row in result.rows]) < 0.95
    assert "a precision that wasn't measured" in result.err
    assert "to be right" not in result.err


@pytest.mark.parametrize("precision", ["0", "1", "95", "nan"])
def test_a_precision_is_a_share(refusal, precision):
    assert "such as 0.95" in refusal(f"train train.csv --precision {precision}")


def test_familiarity_is_a_rank_among_held_out_rows(run):
    run("train train.csv --set alpha=0.3,1 -o m.model")
    rows = run("predict m.model new.csv --min-familiarity 0.2").rows
    familiarity = np.array([float(row["familiarity"]) for row in rows])
    assert [not row["prediction"] for row in rows] == (familiarity < 0.2).tolist()
    for share in (0.05, 0.2, 0.5):
        assert (familiarity < share).mean() == pytest.approx(share, abs=0.05)
    model = guileless.load("m.model")
    assert model.familiarity(NEW.texts) == pytest.approx(familiarity)
    assert model.familiarity(["", "never seen", "how old is the queen w1"]).max() < 0.01


def test_a_model_without_held_out_rows_says_so_and_still_suggests(run, refusal):
    for model in ("tiny.model", str(RELEASED)):
        assert "Train it again" in refusal("predict --min-familiarity 0.05", model, "new.csv")
        assert run("predict --top 9", model, "new.csv").rows[0]["suggestion_2"]
    with pytest.raises(InputError, match="kept none"):
        guileless.load(RELEASED).familiarity(["rain"])


def test_picked_rows_are_unsure_new_and_unlike_each_other(run, write):
    texts = ["rain rain rain", "", "cloud wind", "rain goal goal", "RAIN goal  goal"]
    texts += ["goal rain goal rain goal goal", "wind match match"]
    write("pool.csv", texts, id=range(7))
    rows = run("predict tiny.model pool.csv --pick 2").rows
    assert {row["id"] for row in rows} == {"3", "6"}
    assert [row["text"] for row in rows] == [texts[int(row["id"])] for row in rows]
    assert guileless.load("tiny.model").pick(texts, 2).tolist() == [int(r["id"]) for r in rows]

    result = run("predict tiny.model pool.csv --pick 9")
    assert sorted(row["id"] for row in result.rows) == ["0", "3", "5", "6"]
    assert "Picked 4 rows, not 9" in result.err


def test_picking_refuses_what_it_cannot_do(refusal):
    assert "nothing to pick" in refusal("predict tiny.model tiny.csv --pick 1")
    assert "1 to 10,000" in refusal("predict tiny.model new.csv --pick 0")
