"""`evaluate` on cases small enough to count by hand."""

import pytest
from corpora import TINY

from guileless import TextNB, evaluate
from guileless.errors import InputError


def test_test_rows_seen_in_training_are_counted_and_scored_apart():
    texts = ["Cloud  wind", "goal match", "wind rain", "goal match"]
    test = evaluate(TextNB().fit(*TINY), texts, ["weather", "sport", "weather", "weather"])
    scores = test.to_dict()["test"]
    assert scores["accuracy"] == 0.75
    assert scores["overlap"] == {"rows": 3, "near_copies": 0, "other_label": 1, "score_without": 1}


def test_the_report_names_the_labels_that_macro_f1_averaged():
    model = TextNB().fit(list("abcd"), list("abcd"))
    scores = evaluate(model, list("aabc"), list("aabb")).to_dict()["test"]
    assert scores["f1_macro"] == pytest.approx(5 / 9)
    assert scores["averaged_labels"] == ["a", "b", "c"]


def test_a_model_of_one_class_is_refused_by_name():
    with pytest.raises(InputError, match="'weather'"):
        evaluate(TextNB().fit(*TINY.take([0, 1])), *TINY)
