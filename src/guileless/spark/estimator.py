"""The estimators, as pipeline stages: Naive Bayes alone, and the stack."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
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
from guileless.spark.params import (
    PredictionParams,
    declare,
    optional_name,
    optional_names,
    optional_number,
)
from guileless.spark.persistence import EstimatorReader, EstimatorWriter
from guileless.spark.stacking import train_stack
from guileless.training.pipeline import train
from guileless.tuning.metrics import Metric
from guileless.tuning.plan import Plan
from guileless.work import Notify, Work


class _Classifier(Estimator, PredictionParams, MLReadable, MLWritable):
    """What the two estimators share: their params, and all of `fit` but the training."""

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
        notices: list[str] = []
        budget = Budget(get("minDF"), get("maxCells"))
        model = self._train(dataset, names, plan, budget, notices.append)
        if isinstance(dataset.schema[names.label].dataType, IntegralType):
            notices.insert(
                0,
                "Predictions will be integers, as the labels are. MLlib's evaluators take only "
                "doubles: to use one, cast the label column to double before fitting.",
            )
        for notice in notices:
            warnings.warn(notice, Notice, 3)
        stage = self._copyValues(TextNBModel._around(model))
        assert model.record.columns is not None
        text, *others = *model.record.columns["text"], *model.record.columns.get("fields", ())
        if others:  # It finds them by name.
            stage.clear(stage.textCol)
        elif text != names.text:
            stage.setParams(textCol=text)
        return stage

    @abstractmethod
    def _train(
        self, dataset: DataFrame, names: ColumnNames, plan: Plan, budget: Budget, notify: Notify
    ) -> Model: ...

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
        for candidate in plan.candidates:
            _require_countable(candidate.settings, get("minDF"))
        return plan


class TextNBClassifier(_Classifier):
    """Tuned Naive Bayes for a DataFrame, as a `pyspark.ml` estimator.

    It is `TextNBCV` on a cluster. No text reaches the driver, and no result depends on the
    partitions. `fit(dataset)` gives a `TextNBModel`, whose `to_local()` has the report and the
    scores.

    Parameters
    ----------
    textCol : str
        The column of raw text. A null is an empty text, and invalid UTF-8 becomes U+FFFD.
    labelCol : str
        The column of labels: strings, numbers or booleans, and never null. Predictions have the
        same type. MLlib's evaluators take only doubles, so to use one, cast integers to double
        first.
    groupCol : str, optional
        A column of groups, each of which stays on one side of every split.
    timeCol : str, optional
        A column of numbers, dates or timestamps. Each fold then trains on the past.
    foldCol : str, optional
        A column of integers, for folds of your own. Each value is held out in turn.
    paramGrid : "default", "classic", dict or list of dicts
        The candidates, as in `TextNBCV`'s `param_grid`.
    scoring : str
        The metric, as in `TextNBCV`. Only `TextClassifier` takes "roc_auc" and "neg_log_loss".
    numFolds : int
        The number of folds. 0 fits a grid of one candidate, such as `{"alpha": [0.1]}`, as a
        `TextNB` and without validating it. `TextClassifier` refuses 0.
    calibrate : bool
        Whether to calibrate the probabilities, as in `TextNBCV`.
    seed : int
        Seeds the folds, the sample and the bootstrap.
    minDF : int
        `min_df` for every candidate. Features in fewer rows are dropped on the cluster.
    maxCells : int
        The largest table of counts that the driver will gather.
    predictionCol : str
        The column for the predicted label, which `transform` adds. It overwrites none.
    confidenceCol : str
        The column for that label's probability.
    """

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

    def _plan(self) -> Plan:
        plan = super()._plan()
        if Metric(plan.metric).needs_probabilities:
            raise InputError(f"Spark adds up predictions, so it can't score by {plan.metric}.")
        return plan

    def _train(
        self, dataset: DataFrame, names: ColumnNames, plan: Plan, budget: Budget, notify: Notify
    ) -> Model:
        frame = training_columns(dataset, names)
        if self.getOrDefault("numFolds") == 0:
            model = _fit_fixed(frame, _only_candidate(plan, names), budget)
        else:
            rows = inspect_frame(frame, len(plan.candidates), plan.seed)
            model = train(SparkBackend(rows, budget), plan, None, Work(1, notify)).model
        return model.noting(columns=names.record((names.text,)))


class TextClassifier(_Classifier):
    """The stack of Naive Bayes and linear models for a DataFrame, as a `pyspark.ml` estimator.

    It is tuned on a sample, whose text reaches the driver. `fit(dataset)` gives a `TextNBModel`.

    Parameters
    ----------
    textCol, groupCol, timeCol, foldCol, paramGrid, scoring, numFolds, calibrate, seed
        As in `TextNBClassifier`.
    minDF, maxCells, predictionCol, confidenceCol
        As in `TextNBClassifier`.
    labelCol : str
        As in `TextNBClassifier`. For several labels a row, it may also hold arrays of strings or
        integers.
    textCols : list of str, optional
        Several columns of text, in place of `textCol`.
    fieldCols : list of str, optional
        Columns of values, such as a sender or a price.
    tuneRows : int, optional
        The size of the sample. By default it is at most 100,000 rows and 40 million characters.
    """

    textCols = declare("textCols", "several columns of text, in place of textCol", optional_names)
    fieldCols = declare("fieldCols", "columns of values, such as a sender", optional_names)
    tuneRows = declare("tuneRows", "the sample's size; by default, a large file's", optional_number)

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
        textCols: Sequence[str] | None = None,
        fieldCols: Sequence[str] | None = None,
        tuneRows: int | None = None,
        predictionCol: str = "prediction",
        confidenceCol: str = "confidence",
    ) -> None:
        super().__init__()
        self._setDefault(**TextClassifier.__init__.__wrapped__.__kwdefaults__)
        self._set(**self._input_kwargs)

    def _plan(self) -> Plan:
        size = self.getOrDefault("tuneRows")
        if size is not None and size < 1:
            raise InputError(f"tuneRows must be 1 or more, got {size}.")
        if self.getOrDefault("numFolds") == 0:
            raise InputError("A stack is weighed on held-out rows, so numFolds can't be 0.")
        return replace(super()._plan(), all_members=True, keep_rows=False, tune_rows=size or "auto")

    def _train(
        self, dataset: DataFrame, names: ColumnNames, plan: Plan, budget: Budget, notify: Notify
    ) -> Model:
        get = self.getOrDefault
        text, fields = tuple(get("textCols") or [names.text]), tuple(get("fieldCols") or ())
        return train_stack(dataset, names, text, fields, plan, budget, notify)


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
