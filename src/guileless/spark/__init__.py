"""Train, tune and predict on Spark. docs/spark.md describes it."""

from importlib.util import find_spec as _find_spec

if not (_find_spec("pyspark") and _find_spec("pandas")):
    raise ModuleNotFoundError(
        "guileless.spark needs pyspark and pandas. Install the extra, guileless[spark]."
    )

from guileless.spark.estimator import TextClassifier, TextNBClassifier
from guileless.spark.model import TextNBModel

__all__ = ["TextClassifier", "TextNBClassifier", "TextNBModel"]

# A saved pipeline names its stages' classes, and must outlive any change to the files here.
TextClassifier.__module__ = TextNBClassifier.__module__ = TextNBModel.__module__ = __name__
