"""scikit-learn's tools for choosing models, on the columns that `read` gives."""

import numpy as np
import pyarrow as pa
import pytest
import sklearn
from corpora import topics
from sklearn.model_selection import GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

from guileless import TextNB, TextNBCV

TEXTS, LABELS = map(list, topics(90))
GROUPS = [f"g{row // 5}" for row in range(90)]


def tuner(**arguments):
    return TextNBCV({"alpha": [1, 0.1]}, audit=False, calibrate=False, **arguments)


@pytest.mark.parametrize("scoring", [None, "f1_macro"])
def test_cross_validation_on_arrow_columns(scoring):
    if scoring and sklearn.__version__.startswith("1.6."):
        pytest.skip("its own metrics can't read the Arrow scalars that it makes of the labels")

    def scores(texts, labels):
        return cross_val_score(TextNB(), texts, labels, scoring=scoring, error_score="raise")

    assert (scores(*pa.table({"x": TEXTS, "y": LABELS}).columns) == scores(TEXTS, LABELS)).all()


@pytest.mark.parametrize(
    "extra", [{"groups": GROUPS}, {"times": np.arange(90).astype("datetime64[D]")}]
)
def test_lists_of_arrow_scalars_as_older_versions_slice_them(extra):
    scalars = {name: list(pa.array(values)) for name, values in extra.items()}
    model = tuner().fit(list(pa.array(TEXTS)), list(pa.array(LABELS)), **scalars)
    assert model.best_score_ == tuner().fit(TEXTS, LABELS, **extra).best_score_
    assert model.classes_.tolist() == sorted(set(LABELS))


def test_groups_are_routed_to_the_inner_splitter():
    model, outer = tuner(cv=GroupKFold(3)), GroupKFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        piped = make_pipeline(sklearn.clone(model)).fit(TEXTS, LABELS, groups=GROUPS)
        nested = cross_validate(
            model, TEXTS, LABELS, cv=outer, params={"groups": GROUPS}, return_estimator=True
        )
    assert piped[-1].best_score_ == model.fit(TEXTS, LABELS, groups=GROUPS).best_score_
    rows, _ = next(outer.split(TEXTS, LABELS, GROUPS))
    texts, labels, groups = (np.array(column)[rows] for column in (TEXTS, LABELS, GROUPS))
    assert nested["estimator"][0].best_score_ == model.fit(texts, labels, groups=groups).best_score_
