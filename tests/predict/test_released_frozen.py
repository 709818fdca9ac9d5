"""A file frozen by any release predicts as it did. Those in released/ must never be rewritten."""

import json
from pathlib import Path

import numpy as np
import pytest

from guileless import Predictor
from guileless.model.former_names import FormerNames
from guileless.predict.frozen import FROZEN_VERSION

FOLDER = Path(__file__).parents[1] / "released"
EXPECTED = json.loads((FOLDER / "frozen.json").read_text("utf-8"))


def test_every_frozen_format_has_a_file():
    assert {int(name.split("-")[1]) for name in EXPECTED} == set(range(1, FROZEN_VERSION + 1))


@pytest.mark.parametrize(("name", "expected"), EXPECTED.items(), ids=list(EXPECTED))
def test_it_predicts_as_it_did(name, expected):
    predictor, table = Predictor.load(FOLDER / name), expected["table"]
    assert predictor.predict(table).tolist() == expected["predictions"]
    np.testing.assert_allclose(predictor.predict_proba(table), expected["probabilities"], 0, 1e-9)


def test_it_recognises_a_former_name():
    predictor = Predictor.load(FOLDER / "frozen-1-renamed.frozen")
    former = FormerNames(predictor.facts.former_names, predictor.classes)
    assert former.among(["Food", "drink"]) == {"Food": "meals"}
