import json
from collections import Counter

import pytest
from sklearn.metrics import confusion_matrix

from guileless.report.tables import chart_tables


def test_every_table_is_flat_records_with_the_same_columns(full_report):
    tables = full_report.tables()
    assert " ".join(sorted(tables)) == (
        "additions alpha answering balance candidates choices confused_pairs confusion gap "
        "learning_curve penalty_curve per_class reliability scores telling_words time_blocks"
    )
    assert json.loads(json.dumps(tables)) == tables
    for table in tables.values():
        assert len({tuple(record) for record in table}) == 1
        assert not any(isinstance(value, list | dict) for each in table for value in each.values())


def test_changing_a_table_leaves_the_report_alone(data, full_report):
    for table in chart_tables(data).values():
        table[0].clear()
    assert data == full_report.to_dict()


def test_scores_stand_beside_the_baselines_on_their_own_rows(data):
    scores = {(r["source"], r["predictor"]): r["score"] for r in chart_tables(data)["scores"]}
    assert scores["forecast", "model"] == data["forecast"]["score"]
    assert scores["forecast", "untuned"] == data["out_of_fold"]["baselines"]["untuned"]
    assert scores["test", "model"] == data["test"]["score"]
    assert scores["test", "uniform"] == data["test"]["baselines"]["uniform"]


def test_confusion_agrees_with_scikit_learn(data, tuned, test_set):
    predicted, labels = tuned.predict(test_set.texts), list(tuned.classes_)
    table = chart_tables(data)["confusion"]
    pairs = Counter(zip(test_set.labels, predicted, strict=True))
    assert {(cell["label"], cell["prediction"]): cell["rows"] for cell in table} == pairs
    for column, normalize in (("row_share", "true"), ("column_share", "pred")):
        shares = confusion_matrix(test_set.labels, predicted, labels=labels, normalize=normalize)
        assert [cell[column] for cell in table] == pytest.approx(shares[shares > 0])


def test_a_choice_shows_the_best_score_reached_with_it(data):
    best = {(r["setting"], r["value"]): r["score"] for r in chart_tables(data)["choices"]}
    assert {setting for setting, _ in best} == {"weighting", "ngram_range", "smoothing"}
    binary = [c["score"] for c in data["candidates"] if c["settings"]["weighting"] == "binary"]
    assert best["weighting", "binary"] == max(binary)


def test_a_line_against_alpha_varies_nothing_else(data):
    tried = [(1, True, 0.9), (3, False, 0.8), (3, True, 0.7), (1, False, 0.6), (9, True, None)]
    base = data["settings"] | {"smoothing": "additive"}
    data["candidates"] = [
        {
            "settings": base | {"alpha": alpha, "complement": complement},
            "score": score,
            "rank": rank,
        }
        for rank, (alpha, complement, score) in enumerate(tried, 1)
    ]
    assert [(r["alpha"], r["score"]) for r in chart_tables(data)["alpha"]] == [(1, 0.9), (3, 0.7)]


def test_the_penalty_curve_covers_the_whole_range(data):
    table, curve = chart_tables(data)["penalty_curve"], data["penalty_curve"]
    assert [table[0]["from_ratio"]] + [each["to_ratio"] for each in table] == curve["ratio"]
    assert [each["score"] for each in table] == curve["score"]
