"""Naive Bayes that chooses its own settings, as a pipeline stage."""

import warnings
from typing import Any

from pyspark import keyword_only
from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame
from pyspark.sql.types import IntegralType

from guileless.errors import InputError, Notice
from guileless.members.settings import DEFAULTS, Settings, check_parameter
from guileless.model.learning import usable
from guileless.model.model import Model
from guileless.spark.backend import SparkBackend
from guileless.spark.columns import ColumnNames, require_classic_session, training_columns
from guileless.spark.counting import Budget, count
from guileless.spark.folds import no_folds
from guileless.spark.frame import inspect_frame
from guileless.spark.model import TextNBModel, require_built_in_tokenizer
from guileless.spark.params import PredictionParams, declare, optional_name
from guileless.spark.persistence import EstimatorReader, EstimatorWriter
from guileless.training.pipeline import train
from guileless.tuning.metrics import Metric
from guileless.tuning.plan import Plan
from guileless.work import Work


class TextNBClassifier(Estimator, PredictionParams, MLReadable, MLWritable):
    """`TextNBCV` for a DataFrame. No text reaches the driver, and no result depends on partitions.

    `explainParams()` describes the params. `fit` gives a `TextNBModel`, whose `to_local()` has
    the report, the scores and the ordinary model file.
    """

    labelCol = declare("labelCol", "strings, numbers or booleans", TypeConverters.toString)
    groupCol = declare("groupCol", "groups to keep on one side of each split", optional_name)
    timeCol = declare("timeCol", "times: each fold trains on the past", optional_name)
    foldCol = declare("foldCol", "your own folds: each integer is held out in turn", optional_name)
    paramGrid = declare("paramGrid", "'default', 'classic', a dict or a list of dicts")
    scoring = declare("scoring", "the metric, as in TextNBCV", TypeConverters.toString)
    numFolds = declare("numFolds", "0 fits one candidate, unvalidated", TypeConverters.toInt)
    calibrate = declare("calibrate", "as in TextNBCV", TypeConverters.toBoolean)
    seed = declare("seed", "for the folds, the sample and the bootstrap", TypeConverters.toInt)
    minDF = declare("minDF", "prune features found in fewer rows", TypeConverters.toInt)
    maxCells = declare("maxCells", "the largest count table to gather", TypeConverters.toInt)

    @keyword_only
    def __init__(
        self,
        *,
        textCol: str = "text",
        labelCol: str = "label",
        groupCol: str | None = None,
        timeCol: str | None = None,
        foldCol: str | None = None,
        paramGrid: Any = "default",
        scoring: str = "f1_macro",
        numFolds: int = 5,
        calibrate: bool = True,
        seed: int = 0,
        minDF: int = 1,
        maxCells: int = 50_000_000,
        predictionCol: str = "prediction",
        confidenceCol: str = "confidence",
    ) -> None:
        super().__init__()
        self._setDefault(**TextNBClassifier.__init__.__wrapped__.__kwdefaults__)
        self._set(**self._input_kwargs)

    def write(self) -> EstimatorWriter:
        self._plan()  # a bad grid gets its own message
        return EstimatorWriter(self)

    @classmethod
    def read(cls) -> EstimatorReader:
        return EstimatorReader(cls)

    def _fit(self, dataset: DataFrame) -> TextNBModel:
        require_classic_session(dataset)
        if dataset.isStreaming:
            raise InputError("fit reads its rows several times, so it can't take a stream.")
        get, plan = self.getOrDefault, self._plan()
        names = ColumnNames(*(get(f"{role}Col") for role in ColumnNames._fields))
        if names.fold is not None and names.time is not None:
            raise InputError("foldCol and timeCol would each decide the folds. Set only one.")
        frame, budget = training_columns(dataset, names), Budget(get("minDF"), get("maxCells"))
        notices: list[str] = []
        if isinstance(frame.schema["label"].dataType, IntegralType):
            notices.append(
                "Predictions will be integers, as the labels are. MLlib's evaluators take only "
                "doubles: to use one, cast the label column to double before fitting."
            )
        if get("numFolds") == 0:
            model = _fit_fixed(frame, _only_candidate(plan, names), budget)
        else:
            rows = inspect_frame(frame, len(plan.candidates), plan.seed)
            model = train(SparkBackend(rows, budget), plan, None, Work(1, notices.append)).model
        for notice in notices:
            warnings.warn(notice, Notice, 3)
        columns = {"labels": (names.label,), "group": names.group, "time": names.time}
        model = model.noting(columns={"text": (names.text,), **columns})
        return self._copyValues(TextNBModel._around(model))

    def _plan(self) -> Plan:
        get = self.getOrDefault
        for name in ("minDF", "maxCells"):
            if get(name) < 1:
                raise InputError(f"{name} must be 1 or more, got {get(name)}.")
        seed = check_parameter("random_state", get("seed"))
        base = {"random_state": seed, "min_df": get("minDF")}
        plan = Plan(
            grid=get("paramGrid"),
            base={name: value for name, value in base.items() if value != DEFAULTS[name]},
            cv=get("numFolds") or Plan.cv,
            metric=get("scoring"),
            calibrate=get("calibrate"),
            seed=seed,
        )
        if Metric(plan.metric).needs_probabilities:
            raise InputError(f"Spark adds up predictions, so it can't score by {plan.metric}.")
        for candidate in plan.candidates:
            _require_countable(candidate.settings, get("minDF"))
        return plan


def _fit_fixed(frame: DataFrame, settings: Settings, budget: Budget) -> Model:
    rows = inspect_frame(frame, 1, settings.random_state)
    tables, seen = count(rows, no_folds(), [settings], budget)
    return usable(Model.of_counts(settings, rows.classes, tables[settings.tokens].whole(), seen))


def _require_countable(settings: Settings, pruned_below: int) -> None:
    require_built_in_tokenizer(settings)
    if reason := settings.why_not_additive():
        raise InputError(f"Spark adds up the counts of separate batches, but {reason}.")
    if pruned_below > 1 and settings.min_df < pruned_below:
        raise InputError(
            f"minDF={pruned_below} prunes features that min_df={settings.min_df:g} may need. "
            f"In paramGrid, use whole numbers from {pruned_below} up."
        )


def _only_candidate(plan: Plan, names: ColumnNames) -> Settings:
    if len(plan.candidates) > 1 or plan.candidates[0].searches_ratio:
        raise InputError(
            "numFolds=0 leaves no way to choose, so paramGrid needs one value for each setting, "
            "as in {'alpha': [0.1]}."
        )
    if names.group or names.time or names.fold:
        raise InputError("groupCol, timeCol and foldCol have no effect with numFolds=0.")
    return plan.candidates[0].settings
