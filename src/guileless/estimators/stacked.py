"""Naive Bayes, stacked with small linear members."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Self

from guileless.estimators.tuned import TextNBCV
from guileless.features.frames import as_inputs, text_columns
from guileless.features.rows import Inputs
from guileless.model.model import Model
from guileless.model.record import ColumnRecord
from guileless.tuning.plan import Plan


class TextClassifier(TextNBCV):
    """The most accurate model: tuned Naive Bayes, stacked with three small linear members.

    A word SVM, a character n-gram SVM and NBSVM are trained on the same folds as the Naive Bayes
    search. Their held-out scores decide each one's weight, and one that earns nothing is dropped.
    Probabilities are calibrated, explanations add up exactly, and it can learn and forget.

    `X` is texts, or a table (pandas, Polars or Arrow) whose columns are texts. Each column counts
    apart, beside all of them joined.

    Parameters
    ----------
    encoder : str, path or object, optional
        A pretrained sentence encoder, as one more member: a name on the Hugging Face hub or a
        folder, with ONNX weights (``pip install 'guileless[encoder]'``), or any object with
        `encode(texts)`. It helps most with few, short texts.
    fields : list of str, optional
        The columns of `X` that hold values, such as a sender or a price. Numbers are binned.
    precision : float, optional
        Answer only where, with 90% confidence, this share of answers is right. Elsewhere
        `predict` gives None.
    cv, scoring, audit, positive, max_false_positives, random_state, n_jobs
        As in `TextNBCV`.

    Attributes
    ----------
    report_ : Report
        Leads with the forecast, and shows what each member earned.
    oof_proba_, doubts_, classes_
        As in `TextNBCV`.
    best_params_, best_index_, best_estimator_, best_score_, cv_results_, penalty_curve_
        These describe the Naive Bayes search alone.

    Examples
    --------
    >>> texts = [f"{word} number {n}" for n in range(20) for word in ("rain", "goal")]
    >>> model = TextClassifier().fit(texts, ["weather", "sport"] * 20)
    >>> model.predict(["heavy rain"]).tolist()
    ['weather']
    """

    param_grid, estimator, calibrate, blend = "default", None, True, True

    def __init__(
        self,
        *,
        encoder: Any = None,
        fields: Collection[str] | None = None,
        precision: float | None = None,
        cv: Any = 5,
        scoring: str = "f1_macro",
        audit: bool = True,
        positive: Any = None,
        max_false_positives: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.encoder = encoder
        self.fields = fields
        self.precision = precision
        self.cv = cv
        self.scoring = scoring
        self.audit = audit
        self.positive = positive
        self.max_false_positives = max_false_positives
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        """Train on texts, or a table of them, and their labels. The rest is as in `TextNBCV`."""
        return self._fit(X, y, groups, times, sample_weight)

    def _training_inputs(self, X: Any) -> tuple[Inputs, ColumnRecord | None]:
        fields = (
            (self.fields,)
            if isinstance(self.fields, str)
            else tuple(map(str, () if self.fields is None else self.fields))
        )
        text = text_columns(X, fields)
        columns = ColumnRecord(text=text, label=None, group=None, time=None, fields=fields)
        return as_inputs(X, text, fields), columns if text else None

    def _plan(self, cv: Any) -> Plan:
        return replace(
            super()._plan(cv), all_members=True, precision=self.precision, encoder=self.encoder
        )

    @classmethod
    def _around(cls, model: Model) -> Self:
        search, columns = model.record.search, model.record.columns
        assert search is not None
        own = cls._get_param_names()
        arguments: dict[str, Any] = {n: v for n, v in search["arguments"].items() if n in own}
        fields = list(columns.get("fields", ())) if columns else []
        routing = model.record.summary["routing"] if model.record.summary else None
        arguments["precision"] = routing["precision"] if routing else None
        stacked = cls(fields=fields or None, scoring=search["metric"], **arguments)
        stacked._fitted, stacked.oof_proba_, stacked.doubts_ = model, None, None
        return stacked
