"""Train, tune and predict on Spark. docs/spark.md describes it."""

from importlib.util import find_spec as _find_spec

if _find_spec("pyspark") is None:
    raise ModuleNotFoundError(
        'guileless.spark needs pyspark. Install it with: pip install "guileless[spark]"',
        name="pyspark",
    )

from guileless.spark.estimator import TextNBClassifier
from guileless.spark.model import TextNBModel

__all__ = ["TextNBClassifier", "TextNBModel"]

# A saved pipeline names its stages' classes, and must outlive any change to the files here.
TextNBClassifier.__module__ = TextNBModel.__module__ = __name__
