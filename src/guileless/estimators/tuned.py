"""Naive Bayes that chooses its own settings."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.audit.doubts import find_doubts
from guileless.audit.training_report import current_report
from guileless.data import as_times
from guileless.editing.editable import Editable
from guileless.errors import InputError, Notice
from guileless.estimators.base import Estimator, labelled
from guileless.estimators.fixed import TextNB
from guileless.features.inputs import Inputs, as_inputs
from guileless.features.labels import as_column, as_picked
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.members.settings import DEFAULTS, SMOOTHING_OF, check_parameter
from guileless.model.record import ColumnRecord, SearchRecord
from guileless.report.report import Report
from guileless.tuning.metrics import check_metric
from guileless.tuning.plan import Plan
from guileless.work import Notify, Work


class TextNBCV(Estimator):
    """Naive Bayes that tunes itself exactly, and says what score to expect on new data.

    It scores each candidate, a choice of `TextNB`'s settings, by cross-validation, and keeps the
    best. The texts are tokenised only once, yet each candidate's score in each fold is the one that
    a refit on that fold's rows would give.

    Parameters
    ----------
    param_grid : "default", "classic", dict or list of dicts
        The candidates, as lists of values for `TextNB`'s parameters, like `GridSearchCV`'s grid.
        "default" is a wide search. "classic" is counts or binary, with or without bigrams, and
        alpha 1 or 0.1. `"penalty_ratio": ["auto"]` searches every ratio. `penalty_ratio`,
        `penalty_k` and `mix` imply their smoothing.
    estimator : TextNB, optional
        Supplies the settings that the grid doesn't vary. The default search keeps any value that
        you have changed on it.
    cv : int, splitter or list of (train, test) index pairs
        The folds. A number gives that many folds that imitate new data: forward in time if `fit`
        gets `times`, with groups apart if it gets `groups`, and otherwise shuffled and stratified.
        Copies of a text stay together.
    scoring : str
        The metric to tune for and to forecast: "f1_macro", "accuracy", "balanced_accuracy",
        "f1_weighted", "matthews_corrcoef" or "neg_log_loss". For two classes there are also
        "roc_auc" and "f1", which is that of the class `positive`, or else of the second in sorted
        order.
    calibrate : bool
        Whether to fit probabilities that mean what they say, and a decision rule for the metric.
        Without it, the result is that of `GridSearchCV`, apart from ties.
    blend : bool
        In the default search, whether to combine several candidates where that clearly helps.
    audit : bool
        Whether to work out the forecast and the findings. Turn it off to save time inside another
        cross-validation.
    positive : label, optional
        The class to filter out, such as spam.
    max_false_positives : float, optional
        The share of the other rows that may be given the label `positive`. The limit holds with 90%
        confidence.
    keep_rows : bool
        Whether to keep the training rows, so that edits can train the model again. Only a model
        with a false-positive limit needs them. `save` writes them to a file of their own.
    random_state : int
        Seeds the folds, the bootstrap and, unless `estimator` has its own seed, the undersample.
    n_jobs : int or None
        The number of threads. -1 uses every core, and None uses one. No result depends on it.

    Attributes
    ----------
    report_ : Report
        How good the model is. Print it to see the forecast, which is the score to expect.
    classes_ : array of shape (classes,)
        The labels, sorted, in the order of `predict_proba`'s columns.
    best_params_ : dict
        The best candidate's values from the grid.
    best_score_ : float
        Its mean score over the folds. The best of many scores is partly luck, so use this to choose
        and not to report.
    best_index_ : int
        Its position in `cv_results_`.
    best_estimator_ : TextNB
        That candidate, fitted to all the rows, without calibration, blend or decision rule.
    cv_results_ : dict
        Every candidate's scores, as in `GridSearchCV`, but without the timings.
    penalty_curve_ : dict of arrays or None
        The score at every penalty ratio, for the best candidate whose ratio is "auto". Each value
        of `score` holds from `ratio_low` to `ratio_high`.
    oof_proba_ : array of shape (rows, classes) or None
        Each training row's probabilities from the fold that held it out, or NaN if none did. A
        model file doesn't keep it. After training again, the rows are those that the model keeps.
    doubts_ : array of int or None
        The positions of the training rows whose labels look wrong, worst first. It is None for a
        model that was loaded from a file.

    Examples
    --------
    >>> texts = [f"{word} number {n}" for n in range(20) for word in ("rain", "goal")]
    >>> model = TextNBCV("classic").fit(texts, ["weather", "sport"] * 20)
    >>> model.predict(["heavy rain"]).tolist()
    ['weather']
    >>> model.best_params_
    {'alpha': 1.0, 'ngram_range': (1, 1), 'weighting': 'count'}
    """

    # Under metadata routing, groups reach `fit` unasked, as they reach a splitter that uses them.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        param_grid: str | Mapping[str, Any] | Sequence[Mapping[str, Any]] = "default",
        *,
        estimator: TextNB | None = None,
        cv: Any = 5,
        scoring: str = "f1_macro",
        calibrate: bool = True,
        blend: bool = True,
        audit: bool = True,
        positive: Any = None,
        max_false_positives: float | None = None,
        keep_rows: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.param_grid = param_grid
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.calibrate = calibrate
        self.blend = blend
        self.audit = audit
        self.positive = positive
        self.max_false_positives = max_false_positives
        self.keep_rows = keep_rows
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        times: Any = None,
        sample_weight: Any = None,
        picked: Any = None,
    ) -> Self:
        """Search the settings, and fit the best to all the rows.

        Parameters
        ----------
        X : texts
            One string for each row, as a list or a NumPy, pandas, Polars or Arrow column.
        y : labels
            The label of each row.
        groups : array of shape (rows,), optional
            Each row's group, such as its author. A group stays on one side of each split, so the
            forecast is for new groups.
        times : array of shape (rows,), optional
            Each row's time, as numbers, dates or strings that spell them. Each fold trains on the
            past, so the forecast is for the next period.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice, both in the model and in the scores that tune it.
        picked : array of bool, optional
            True for each row that `pick` chose. Those are the hardest, so they teach the model but
            stay out of its forecast.

        Returns
        -------
        self
            This estimator.
        """
        return self._fit(X, y, groups, times, sample_weight, picked)

    def _fit(
        self,
        X: Any,
        y: Any,
        groups: Any,
        times: Any,
        sample_weight: Any,
        picked: Any,
        unlabelled: Any = None,
    ) -> Self:
        inputs, columns = self._training_inputs(X)
        rows = self._training_rows(inputs, y, sample_weight)
        rows = replace(rows, picked=as_picked(picked, len(rows)))
        if groups is not None:
            rows = replace(rows, groups=np.fromiter(as_column(groups, len(rows), "groups"), object))
        moments, are_dates = (None, False) if times is None else as_times(times)
        if moments is not None:
            as_column(moments, len(rows), "times")
        cv = self.cv
        if hasattr(cv, "split") and not isinstance(cv, str):
            cv = cv.split(np.zeros(len(rows)), rows.classes[rows.labels], groups)
        elif cv is None:
            cv = 5
        elif isinstance(cv, str) or not isinstance(cv, Integral | Iterable):
            raise InputError(f"cv must be a number, a splitter or index pairs, got {cv!r}.")

        plan = self._plan(cv)
        in_use = {candidate.settings.smoothing for candidate in plan.candidates}
        notices = [
            f"The estimator's {strength} has no effect: no candidate has smoothing={smoothing!r}."
            for strength, smoothing in SMOOTHING_OF.items()
            if strength in plan.base and smoothing not in in_use
        ]
        rows = replace(rows, times=moments, times_are_dates=are_dates)
        self._train(self._stored(rows, columns, unlabelled), plan, columns, notices.append)
        for notice in notices:
            warnings.warn(notice, Notice, 3)
        return self

    def _training_rows(self, inputs: Inputs, y: Any, sample_weight: Any) -> Rows:
        return labelled(inputs, y, sample_weight)

    def _stored(self, rows: Rows, columns: ColumnRecord | None, unlabelled: Any) -> RowStore:
        return RowStore.of(rows)

    def _train(
        self, rows: RowStore, plan: Plan, columns: ColumnRecord | None, notify: Notify
    ) -> None:
        self._fitted = Editable.train(rows, plan, columns, Work(self._threads, notify))

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, picked: Any = None
    ) -> Self:
        """Learn more rows.

        A few rows are a quick update. A model that keeps its rows trains again, when it is next
        used, once a tenth of them are new, a class is new, or a promised precision or
        false-positive limit needs it. If the model isn't fitted yet, this calls `fit`.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.
        y : labels
            The label of each row or, for a model with several labels a row, its labels.
        classes : list of labels, optional
            It is never needed. A label in it joins `classes_` before it has any rows.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice.
        picked : bool or array of bool, optional
            As in `fit`. One True marks all these rows.

        Returns
        -------
        self
            This estimator.
        """
        if self.__sklearn_is_fitted__():
            self._learn(X, y, classes, sample_weight, picked)
        else:
            self.fit(X, y, sample_weight=sample_weight, picked=picked)
            self._fitted = self._announced(classes)
        return self

    def retrain(self) -> Self:
        """Train again now, on the rows that the model keeps.

        It uses the options that it was fitted with. A model without its rows raises `InputError`.

        Returns
        -------
        self
            This estimator.
        """
        self._fitted = self._editable.retrained().current(self._work)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the metric that `scoring` names, on labelled texts.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.
        y : labels
            The label of each row.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice.

        Returns
        -------
        float
            The score. Higher is better.
        """
        return self._score(check_metric(self.scoring), X, y, sample_weight, self.positive)

    def decision_function(self, X: Any) -> Floats:
        """Give the scores that `predict` goes by.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.

        Returns
        -------
        array of shape (rows, classes) or (rows,)
            The log probabilities plus the decision rule, so that the highest is the prediction. For
            two classes it is one number a row: the second class's lead.
        """
        log_factors = self._model.stack.log_factors
        scores = self.predict_log_proba(X) + (0 if log_factors is None else log_factors)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def familiarity(self, X: Any) -> Floats:
        """Measure how much each text is like those that the model was trained on.

        Parameters
        ----------
        X : texts or table
            The texts, or a table with the columns that the model was trained on.

        Returns
        -------
        array of shape (rows,)
            The share of held-out training rows that looked less familiar, from 0 to 1. About 5% of
            ordinary texts are below 0.05.
        """
        predictor = self._predictor
        return predictor.familiarity(predictor.inputs_of(X), self._threads)

    @property
    def doubts_(self) -> Ints | None:
        if (held := self._current.held_out) is None:
            return None
        return find_doubts(self._model.stack, held.probabilities[held.given.rows], held.given).rows

    @property
    def oof_proba_(self) -> Floats | None:
        held = self._current.held_out
        return None if held is None else held.probabilities

    @property
    def report_(self) -> Report:
        return Report(current_report(self._model))

    @property
    def best_index_(self) -> int:
        return self._search["winner"]

    @property
    def best_params_(self) -> dict[str, Any]:
        return dict(self._search["params"][self.best_index_])

    @property
    def best_score_(self) -> float:
        return float(np.array(self._search["split_scores"][self.best_index_]).mean())

    @property
    def best_estimator_(self) -> TextNB:
        if self._model.is_multilabel:
            raise AttributeError("best_estimator_ would be a TextNB, which gives one label a row.")
        # One object until the model changes, as with GridSearchCV.
        source, best = self.__dict__.get("_best", (None, None))
        if source is not self._model:
            best = TextNB._around(Editable(self._model.uncalibrated()), self.n_jobs)
            self._best = self._model, best
        return best

    @property
    def penalty_curve_(self) -> dict[str, Floats] | None:
        curve = self._search["penalty_curve"]
        return {name: np.array(values) for name, values in curve.items()} if curve else None

    @property
    def cv_results_(self) -> dict[str, Any]:
        params = [dict(each) for each in self._search["params"]]
        scores = np.array(self._search["split_scores"], float)
        results: dict[str, Any] = {}
        for name in sorted({name for each in params for name in each}):
            values = np.fromiter((each.get(name) for each in params), object, len(params))
            results[f"param_{name}"] = np.ma.masked_array(values, [name not in p for p in params])
        return results | {
            "params": params,
            **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
            "mean_test_score": scores.mean(1),
            "std_test_score": scores.std(1),
            "rank_test_score": np.array(self._search["rank"], np.int32),
        }

    @property
    def _search(self) -> SearchRecord:
        search = self._model.record.search
        assert search is not None
        return search

    def _training_inputs(self, X: Any) -> tuple[Inputs, ColumnRecord | None]:
        return as_inputs(X), None

    def _plan(self, cv: Any) -> Plan:
        seed = check_parameter("random_state", self.random_state)
        return Plan(
            cv=cv,
            metric=self.scoring,
            audit=self.audit,
            positive=self.positive,
            max_false_positives=self.max_false_positives,
            keep_rows=self.keep_rows,
            seed=seed,
            **self._search_options(seed),
        )

    def _search_options(self, seed: int) -> dict[str, Any]:
        if self.estimator is not None and not isinstance(self.estimator, TextNB):
            raise InputError(f"estimator must be a TextNB, got {type(self.estimator).__name__}.")
        params = self.estimator._params() if self.estimator else {}
        own_seed = check_parameter("random_state", params.get("random_state", 0))
        return {
            "grid": self.param_grid,
            "base": changed_settings(params | {"random_state": own_seed or seed}),
            "calibrate": self.calibrate,
            "blend": self.blend,
        }

    @classmethod
    def _around(cls, fitted: Editable) -> Self:
        assert fitted.record.search is not None
        arguments = fitted.record.search["arguments"]
        grid: Any = arguments["grid"]
        if not isinstance(grid, str):
            grid = [{name: [value] for name, value in params.items()} for params in grid]
        estimator = TextNB(**arguments["base"]) if arguments["base"] else None
        return cls._with(fitted, param_grid=grid, estimator=estimator)

    @classmethod
    def _with(cls, fitted: Editable, **params: Any) -> Self:
        """Fitted, with these parameters and those that the model's record names alike."""
        search = fitted.record.search
        assert search is not None
        own: dict[str, Any] = {
            n: v for n, v in search["arguments"].items() if n in cls._get_param_names()
        }
        estimator = cls(**own, **params, scoring=search["metric"])
        estimator._fitted = fitted
        return estimator


def changed_settings(params: Mapping[str, Any]) -> dict[str, Any]:
    return {n: v for n, v in params.items() if check_parameter(n, v) != DEFAULTS[n]}
