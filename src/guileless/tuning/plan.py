"""What a tuning run was asked to do."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from guileless.arrays import Labels
from guileless.errors import InputError
from guileless.members.settings import Settings, check_flag
from guileless.members.smoothing import given_prior
from guileless.model.record import Arguments, Record, SearchRecord
from guileless.tuning.folds import check_fold_count
from guileless.tuning.grids import Candidate, at_listed_ratios, blend_candidates, expand
from guileless.tuning.metrics import Metric, check_metric
from guileless.tuning.search import Ranking

if TYPE_CHECKING:
    from guileless.features.embedding.embedder import Embedder


class FalsePositiveLimit(NamedTuple):
    """At most the share `rate` of the rows of other classes may be given the class `positive`."""

    positive: int
    rate: float


class Objective(NamedTuple):
    """What the stack and its decision rule are fitted for: a `Plan`, once the classes are known."""

    metric: Metric
    calibrate: bool
    given_prior: bool  # The user's prior then stands: no offsets, and no rule that would undo it.
    limit: FalsePositiveLimit | None
    seed: int


@dataclass(frozen=True)
class Plan:
    """Every option of a training, checked before any data is read."""

    grid: Any = "default"  # a name, a dict or a list of dicts
    base: dict[str, Any] = field(default_factory=dict)  # what the grid doesn't vary
    overrides: dict[str, Any] = field(default_factory=dict)  # of a named grid
    cv: Any = 5  # a number of folds, or (train, test) index pairs
    metric: str = "f1_macro"
    calibrate: bool = True
    blend: bool = True
    audit: bool = True
    positive: Any = None
    max_false_positives: float | None = None
    seed: int = 0
    all_members: bool = False  # or Naive Bayes alone
    precision: float | None = None  # answer only where right this often
    encoder: Any = None  # one more member: a name, a folder or an object with `encode`
    keep_rows: bool = True  # if it is a model that needs them
    # The rows to tune on: a number, "auto" for as many as memory allows, or None for all.
    tune_rows: int | Literal["auto"] | None = None

    @classmethod
    def of_record(cls, record: Record, embedder: "Embedder | None") -> "Plan":
        """The plan that trains a model again. Folds that the user gave become a number of folds."""
        assert record.search is not None
        given = record.search["arguments"]
        grid: Any = given.get("named_grid", given["grid"])
        if not isinstance(grid, str):
            grid = [{name: [value] for name, value in params.items()} for params in grid]
        overrides: dict[str, Any] = {}
        for name, value in (item for each in given.get("overrides", ()) for item in each.items()):
            overrides.setdefault(name, []).append(value)
        return cls(
            grid=grid,
            base=given["base"],
            overrides=overrides,
            cv=given["cv"] if given["cv"] > 1 else cls.cv,
            metric=record.search["metric"],
            calibrate=given["calibrate"],
            blend=given["blend"],
            audit=given["audit"],
            positive=given["positive"],
            max_false_positives=given["max_false_positives"],
            seed=given["random_state"],
            all_members=given.get("all_members", False),
            precision=record.precision,
            encoder=embedder,
            tune_rows=given.get("tune_rows"),
        )

    def __post_init__(self) -> None:
        check_metric(self.metric)
        for name in ("calibrate", "blend", "audit", "keep_rows"):
            check_flag(name, getattr(self, name))
        if isinstance(self.cv, Integral):
            check_fold_count(int(self.cv))
        assert self.candidates  # a bad grid is refused before any data is read
        wanted = self.precision
        if wanted is not None and not (isinstance(wanted, Real) and 0 < wanted < 1):
            raise InputError(
                f"The precision is a share between 0 and 1, such as 0.95, got {wanted!r}."
            )
        rate = self.max_false_positives
        if (self.positive is None) != (rate is None) and (rate is not None or self.metric != "f1"):
            raise InputError(
                "A false-positive limit needs both the positive label and the rate "
                "(positive and max_false_positives, or --positive and --max-false-positives)."
            )
        if rate is not None and not (isinstance(rate, Real) and 0 < rate < 1):
            raise InputError(f"The false-positive limit is a share between 0 and 1, got {rate!r}.")

    @cached_property
    def candidates(self) -> list[Candidate]:
        candidates = expand(self.grid, self.base, self.overrides)
        # The exact search follows changes of prediction, which say nothing of probabilities.
        return (
            at_listed_ratios(candidates) if Metric(self.metric).needs_probabilities else candidates
        )

    @cached_property
    def embedder(self) -> "Embedder":
        from guileless.features.embedding.embedder import open_embedder

        return open_embedder(self.encoder)

    def record(self, ranking: Ranking) -> SearchRecord:
        """What a model keeps of its search, and of the arguments that would repeat it."""
        is_named = isinstance(self.grid, str) and not self.overrides
        positive, rate = self.positive, self.max_false_positives
        arguments = Arguments(
            grid=self.grid if is_named else [each.params for each in self.candidates],
            base=self.base,
            cv=int(self.cv) if isinstance(self.cv, Integral) else ranking.split_scores.shape[1],
            calibrate=bool(self.calibrate),
            blend=bool(self.blend),
            audit=bool(self.audit),
            positive=positive.item() if isinstance(positive, np.generic) else positive,
            max_false_positives=None if rate is None else float(rate),
            random_state=self.seed,
            all_members=self.all_members,
            keep_rows=bool(self.keep_rows),
        )
        if isinstance(self.grid, str) and self.overrides:
            arguments["named_grid"] = self.grid
            arguments["overrides"] = [{n: v} for n, given in self.overrides.items() for v in given]
        if self.tune_rows is not None:
            arguments["tune_rows"] = self.tune_rows
        if self.encoder is not None and (found := getattr(self.embedder, "record", None)):
            arguments["encoder"], arguments["encoder_record"] = found["name"], found
        return ranking.record(arguments)

    def keeps_rows(self, is_multilabel: bool) -> bool:
        """Plain Naive Bayes needs none, since its counts add up and it promises nothing."""
        has_promise = self.precision is not None or self.max_false_positives is not None
        return bool(self.keep_rows) and (self.all_members or has_promise or is_multilabel)

    def objective(self, classes: Labels, is_multilabel: bool) -> Objective:
        """Also refuses classes that the plan doesn't fit."""
        labels = classes.tolist()
        if len(labels) < (1 if is_multilabel else 2):
            found = f"every row has the label {labels[0]!r}" if labels else "there are no rows"
            raise InputError(f"Tuning needs at least two classes, but {found}.")
        settings = [candidate.settings for candidate in self.candidates]
        for each in settings:
            if not isinstance(each.prior, str):
                given_prior(each, classes)
        if self.positive is not None and self.positive not in labels:
            listed = ", ".join(map(repr, labels[:20]))
            raise InputError(f"The positive label {self.positive!r} isn't one of {listed}.")
        limit = None
        if self.max_false_positives is not None:
            limit = FalsePositiveLimit(labels.index(self.positive), self.max_false_positives)
        priors = {each.prior for each in settings}
        is_given = "empirical" not in priors or not all(isinstance(p, str) for p in priors)
        return Objective(self.metric_for(classes), self.calibrate, is_given, limit, self.seed)

    def metric_for(self, classes: Labels) -> Metric:
        return Metric.for_classes(self.metric, classes, self.positive)

    def likely_blend(self, scores: int) -> list[Settings]:
        """`blend_for` before the search: right unless the grid varies how texts are counted."""
        tried = [candidate.settings for candidate in self.candidates]
        return blend_candidates(tried[0], tried, scores) if self.blends else []

    def blend_for(self, ranking: Ranking, scores: int) -> list[Settings]:
        usable = [ranking.candidates[i].settings for i in sorted(ranking.order)]
        return blend_candidates(ranking.winning_settings, usable, scores) if self.blends else []

    @property
    def blends(self) -> bool:
        return self.blend and self.calibrate and self.grid == "default"
