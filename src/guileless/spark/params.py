"""The params that the estimator and its model share."""

from typing import Any, Self

from pyspark.ml.param import Param, Params, TypeConverters


def declare(name: str, doc: str, converter: Any = None) -> Param:
    return Param(Params._dummy(), name, doc, converter)


def optional_name(value: Any) -> str | None:
    return None if value is None else TypeConverters.toString(value)


def optional_names(value: Any) -> list[str] | None:
    return None if value is None else TypeConverters.toListString(value)


def optional_number(value: Any) -> int | None:
    return None if value is None else TypeConverters.toInt(value)


class PredictionParams(Params):
    """The columns that a stage reads and writes."""

    textCol = declare("textCol", "the column of raw text", TypeConverters.toString)
    predictionCol = declare("predictionCol", "the predicted label", TypeConverters.toString)
    confidenceCol = declare("confidenceCol", "that label's probability", TypeConverters.toString)

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(textCol="text", predictionCol="prediction", confidenceCol="confidence")

    def setParams(self, **params: Any) -> Self:
        """Set params by name.

        Parameters
        ----------
        **params
            Their new values.

        Returns
        -------
        self
            This stage.
        """
        return self._set(**params)
