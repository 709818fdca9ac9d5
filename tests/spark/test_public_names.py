"""What Spark users may rely on. These may gain entries, but never change or lose one."""

import pytest

pytest.importorskip("pyspark", reason="needs the extra 'spark'")

from guileless.spark import TextClassifier, TextNBClassifier, TextNBModel

MODEL_DEFAULTS = {"textCol": "text", "predictionCol": "prediction", "confidenceCol": "confidence"}
ESTIMATOR_DEFAULTS = MODEL_DEFAULTS | {
    "labelCol": "label",
    "groupCol": None,
    "timeCol": None,
    "foldCol": None,
    "paramGrid": "default",
    "scoring": "f1_macro",
    "numFolds": 5,
    "calibrate": True,
    "seed": 0,
    "minDF": 1,
    "maxCells": 50_000_000,
}
STACK_DEFAULTS = ESTIMATOR_DEFAULTS | dict.fromkeys(("textCols", "fieldCols", "tuneRows"))


@pytest.mark.parametrize(
    ("stage", "defaults"),
    [
        (TextNBClassifier, ESTIMATOR_DEFAULTS),
        (TextNBModel, MODEL_DEFAULTS),
        (TextClassifier, STACK_DEFAULTS),
    ],
)
def test_the_params_and_their_defaults_are_the_pinned_ones(stage, defaults):
    assert {param.name: value for param, value in stage().extractParamMap().items()} == defaults


def test_saved_pipelines_name_their_stages_by_the_public_path():
    names = [f"{stage.__module__}.{stage.__name__}" for stage in (TextNBClassifier, TextNBModel)]
    assert names == ["guileless.spark.TextNBClassifier", "guileless.spark.TextNBModel"]
    assert TextClassifier.__module__ == "guileless.spark"
