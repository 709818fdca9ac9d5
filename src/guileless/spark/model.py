"""A fitted model as a pipeline stage."""

import os
import warnings
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow as pa
from pyspark import ml
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import Column, DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_type

from guileless.arrays import Labels, Mask, Targets
from guileless.audit.evaluation import require_two_classes
from guileless.errors import InputError, Notice
from guileless.features.label_sets import of_mask
from guileless.members.settings import Settings
from guileless.model.model import Model
from guileless.predict.predictor import Predictor
from guileless.spark.columns import input_column, require_classic_session, text_column
from guileless.spark.params import PredictionParams
from guileless.spark.persistence import ModelReader, ModelWriter
from guileless.storage import load_model

if TYPE_CHECKING:
    from guileless import TextNB, TextNBCV


class TextNBModel(ml.Model, PredictionParams, MLReadable, MLWritable):
    """A fitted model, as a `pyspark.ml` stage.

    It comes from either estimator's `fit`, from `from_local`, or from `load`. `transform(dataset)`
    adds a prediction and its confidence to each row. A null text counts as an empty one. A withheld
    prediction is null and, with several labels a row, a prediction is an array.

    Its params are `textCol`, `predictionCol` and `confidenceCol`. A model that reads several
    columns finds them by name, unless `textCol` is set.
    """

    _model: Model
    _broadcast: tuple[Any, Any] | None = None  # with the SparkContext that it belongs to

    @classmethod
    def from_local(cls, model: "TextNB | TextNBCV | str | os.PathLike[str]", **params: Any) -> Self:
        """Make a stage from a model that was trained on one machine.

        Parameters
        ----------
        model : fitted estimator, str or path
            The model, or the path of its file on the driver. A frozen file won't do.
        **params : str
            Any of `textCol`, `predictionCol` and `confidenceCol`.

        Returns
        -------
        TextNBModel
            The stage.
        """
        if isinstance(model, str | os.PathLike):
            return cls._around(load_model(model)).setParams(**params)
        from guileless.estimators.base import Estimator

        if not isinstance(model, Estimator):
            raise InputError(
                f"from_local takes a fitted estimator or a path, got {type(model).__name__}."
            )
        require_built_in_tokenizer(model._model.settings)
        return cls._around(model._model).setParams(**params)

    def to_local(self) -> "TextNB | TextNBCV":
        """Give the same model as an ordinary estimator, to save or to read its report.

        Returns
        -------
        guileless.TextClassifier, TextNBCV or TextNB
            The fitted model. It keeps no training rows.
        """
        from guileless.editing.editable import Editable
        from guileless.estimators.functions import estimator_around

        return estimator_around(Editable(self._model))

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
        inputs = self._input_columns(dataset)
        taken = {name.lower() for name in dataset.columns}
        added = {}
        for field in ("prediction", "confidence"):
            name = added[field] = self.getOrDefault(f"{field}Col")
            if name.lower() in taken:
                raise InputError(f"There is a column {name!r} already. Set {field}Col to another.")
            taken.add(name.lower())
        shared, labels = self._shared(dataset), _as_arrow(self._model.classes)
        kind = pa.list_(labels.type) if self._model.is_multilabel else labels.type
        schema = types.StructType().add("prediction", from_arrow_type(kind))

        # A function of the model's columns alone: the others, of whatever type, stay in the JVM.
        @functions.pandas_udf(schema.add("confidence", "double"))
        def predict(rows: pd.DataFrame) -> pd.DataFrame:
            predictor = shared.value
            with warnings.catch_warnings(action="ignore", category=Notice):  # the driver gave it
                given = rows if rows.shape[1] > 1 else rows.iloc[:, 0]
                found, withheld, _ = predictor.route(predictor.inputs_of(given), 1)
            chosen = _cells(labels, found.choice, withheld)
            return pd.DataFrame(
                {
                    "prediction": chosen.to_pandas(integer_object_nulls=True),
                    "confidence": found.confidence,
                }
            )

        both = predict(functions.struct(*inputs))
        return dataset.withColumns({name: both[field] for field, name in added.items()})

    def _input_columns(self, dataset: DataFrame) -> list[Column]:
        """`textCol`, unless the model was trained on several columns."""
        columns = self._model.record.columns
        names = [*columns["text"], *columns.get("fields", ())] if columns else []
        # Naive Bayes alone reads the columns joined, which `textCol` may hold already.
        is_table = set(names) <= set(dataset.columns) or bool(self._model.others)
        if len(names) > 1 and is_table and not self.isSet("textCol"):
            return [input_column(dataset, name).alias(name) for name in names]
        if len(names) > 1 and self._model.others:
            warnings.warn(
                f"The model was trained on the columns {', '.join(names)}. Given textCol alone, "
                "it is less accurate.",
                Notice,
                4,
            )
        return [text_column(dataset, self.getOrDefault("textCol")).alias("text")]

    def _shared(self, dataset: DataFrame) -> Any:
        context = dataset.sparkSession.sparkContext
        if self._broadcast is None or self._broadcast[0] is not context:
            self._broadcast = context, context.broadcast(Predictor.of(self._model))
        return self._broadcast[1]


def require_built_in_tokenizer(settings: Settings) -> None:
    if callable(settings.tokenizer):
        raise InputError(
            "Spark takes only the built-in tokenizers, since a saved model holds no code. Join "
            "your own tokens with spaces in an earlier stage, and use tokenizer='whitespace'."
        )


def _cells(labels: pa.Array, choice: Targets, withheld: Mask | None) -> pa.Array:
    """Each row's label or, with several a row, its list of them."""
    if choice.ndim == 1:
        return labels.take(pa.array(choice, mask=withheld))
    sets, mask = of_mask(choice > 0), None if withheld is None else pa.array(withheld)
    return pa.ListArray.from_arrays(sets.start.astype("i4"), labels.take(sets.index), mask=mask)


def _as_arrow(classes: Labels) -> pa.Array:
    """Spark has no unsigned integers."""
    return pa.array(classes if classes.dtype.kind in "if" else classes.tolist())
