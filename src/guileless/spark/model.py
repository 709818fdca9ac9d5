"""A fitted model as a pipeline stage."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import ml
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_type

from guileless.arrays import Labels
from guileless.audit.examination import require_two_classes
from guileless.errors import InputError
from guileless.features.texts import Texts
from guileless.members.settings import Settings
from guileless.model.model import Model
from guileless.model.record import Record
from guileless.spark.columns import require_classic_session, text_column
from guileless.spark.params import PredictionParams
from guileless.spark.persistence import ModelReader, ModelWriter
from guileless.storage import load_model

if TYPE_CHECKING:
    from guileless import TextNB, TextNBCV


class TextNBModel(ml.Model, PredictionParams, MLReadable, MLWritable):
    """Adds a prediction and its confidence to each row. A null text counts as an empty one.

    It comes from `TextNBClassifier.fit`, `from_local` or `load`. Its params are `textCol`,
    `predictionCol` and `confidenceCol`.
    """

    _model: Model
    _broadcast: tuple[Any, Any] | None = None  # with the SparkContext that it belongs to

    @classmethod
    def from_local(cls, model: "TextNB | TextNBCV | str | os.PathLike[str]", **params: Any) -> Self:
        """From a fitted estimator, or the path of a model file on the driver."""
        if isinstance(model, str | os.PathLike):
            return cls._around(load_model(model)).setParams(**params)
        from guileless.estimators.base import Estimator

        if not isinstance(model, Estimator):
            raise InputError(
                f"from_local takes a TextNB, a TextNBCV or a path, got {type(model).__name__}."
            )
        require_built_in_tokenizer(model._model.settings)
        return cls._around(model._model).setParams(**params)

    def to_local(self) -> "TextNB | TextNBCV":
        """The same model as a fitted `TextNBCV`, or a `TextNB` if it wasn't tuned."""
        from guileless.estimators.functions import estimator_around

        return estimator_around(self._model)

    def write(self) -> ModelWriter:
        return ModelWriter(self)

    @classmethod
    def read(cls) -> ModelReader:
        return ModelReader(cls)

    @classmethod
    def _around(cls, model: Model) -> Self:
        stage = cls()
        stage._model = model
        return stage

    def _transform(self, dataset: DataFrame) -> DataFrame:
        require_classic_session(dataset)
        require_two_classes(self._model)
        text = text_column(dataset, self.getOrDefault("textCol"))
        taken = {name.lower() for name in dataset.columns}
        added = {}
        for field in ("prediction", "confidence"):
            name = added[field] = self.getOrDefault(f"{field}Col")
            if name.lower() in taken:
                raise InputError(f"There is a column {name!r} already. Set {field}Col to another.")
            taken.add(name.lower())
        model, labels = self._shared(dataset), _as_arrow(self._model.classes)
        schema = types.StructType().add("prediction", from_arrow_type(labels.type))

        # A function of the text alone: the other columns, of whatever type, stay in the JVM.
        @functions.pandas_udf(schema.add("confidence", "double"))
        def predict(texts: pd.Series) -> pd.DataFrame:
            found = model.value.predict(Texts(texts), 1)
            chosen = labels.take(found.choice).to_pandas()
            return pd.DataFrame({"prediction": chosen, "confidence": found.confidence})

        both = predict(text)
        return dataset.withColumns({name: both[field] for field, name in added.items()})

    def _shared(self, dataset: DataFrame) -> Any:
        context = dataset.sparkSession.sparkContext
        if self._broadcast is None or self._broadcast[0] is not context:
            nobody = self._model.seen.take(np.arange(0))
            lean = replace(self._model, seen=nobody, baseline_counts=None, record=Record())
            self._broadcast = context, context.broadcast(lean)
        return self._broadcast[1]


def require_built_in_tokenizer(settings: Settings) -> None:
    if callable(settings.tokenizer):
        raise InputError(
            "Spark takes only the built-in tokenizers, since a saved model holds no code. Join "
            "your own tokens with spaces in an earlier stage, and use tokenizer='whitespace'."
        )


def _as_arrow(classes: Labels) -> pa.Array:
    """Spark has no unsigned integers."""
    return pa.array(classes if classes.dtype.kind in "if" else classes.tolist())
