from copy import deepcopy

import pytest
from corpora import topics

import guileless
from guileless.errors import InputError
from guileless.predict.freezing import freeze
from guileless.storage import save_model


@pytest.fixture(scope="module")
def model():
    return guileless.TextClassifier(precision=0.6, audit=False, cv=3).fit(*topics(200))._model


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("routing", "threshold", 2.0),
        ("routing", "precision", 1.0),
        ("routing", "raised", [("food", -1.0)]),
        ("familiarity", "looks", []),
        ("familiarity", "looks", [2.0, 1.0]),
        ("familiarity", "lead_spread", 0.0),
        ("shares", "mix", [0.5, 0.5]),
        ("shares", "mix", [0.0, 0.5, 0.5]),
        ("shares", "rows", 0),
    ],
)
def test_an_impossible_summary_is_refused_on_loading(model, tmp_path, part, key, value):
    summary = deepcopy(model.record.summary)
    summary[part][key] = value
    damaged, path = model.noting(summary=summary), tmp_path / "m"
    save_model(damaged, path)
    with pytest.raises(InputError, match="is damaged"):
        guileless.load(path)
    if part != "shares":
        freeze(damaged, path := tmp_path / "frozen", None, print)
        with pytest.raises(InputError, match="is damaged"):
            guileless.Predictor.load(path)
