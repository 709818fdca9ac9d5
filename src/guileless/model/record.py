"""What a model remembers of how it was made. All of it is plain data, saved as it stands."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from guileless.arrays import Ids
from guileless.features.embedding.record import EncoderRecord
from guileless.model.familiarity import Familiarity
from guileless.model.routing import Routing
from guileless.schema import ReportData

Params = dict[str, Any]
Finite = Annotated[float, Meta(ge=-1e100, le=1e100)]


class Arguments(TypedDict):
    """Those that would repeat a training."""

    grid: str | list[Params]
    base: Params
    cv: int
    calibrate: bool
    blend: bool
    audit: bool
    positive: Any
    max_false_positives: float | None
    random_state: int
    all_members: NotRequired[bool]
    encoder: NotRequired[str]
    encoder_record: NotRequired[EncoderRecord]
    # A named grid with values replaced, of which `grid` lists the candidates.
    named_grid: NotRequired[str]
    overrides: NotRequired[list[Params]]  # one value of one parameter each
    keep_rows: NotRequired[bool]
    tune_rows: NotRequired[Annotated[int, Meta(ge=10)] | Literal["auto"]]  # absent: every row


class SearchRecord(TypedDict):
    """The search's results, as `cv_results_` shows them. `split_scores` is [candidate, fold]."""

    metric: str
    params: list[Params]
    split_scores: list[list[Finite | None]]
    rank: list[int]
    winner: int
    penalty_curve: dict[str, list[float]] | None
    arguments: Arguments


class ColumnRecord(TypedDict):
    """The names of the columns that a model was trained on."""

    text: tuple[str, ...]
    labels: tuple[str, ...]
    group: str | None
    time: str | None
    fields: NotRequired[tuple[str, ...]]
    label_separator: NotRequired[str | None]
    date_format: NotRequired[str | None]  # that was given, or that the training dates settled


class LabelForm(TypedDict):
    """How `fit` was given several labels a row, if as a matrix. `predict` answers alike."""

    kind: Literal["dense", "sparse array", "sparse matrix", "pandas", "polars", "pyarrow"]
    order: list[int]  # the class of each column


_Portion = Annotated[float, Meta(ge=0, le=1)]
_Size = Annotated[float, Meta(ge=0, le=1e100)]


class ShareRecord(TypedDict):
    """How class shares were misjudged on held-out rows. tuning/shares.py has the method."""

    labels: list[str | int | float | bool]
    mix: list[Annotated[float, Meta(ge=1e-12, le=1)]]  # each class's mean probability
    error: list[_Portion]  # how far that lay from a fold's true share, beyond chance
    rows: Annotated[int, Meta(ge=1, le=2**53)]
    # The mean of n rows departs from `mix` by row_departure / n + period_departure.
    row_departure: _Size
    period_departure: _Size
    strength: _Portion


class HeldOutSummary(TypedDict):
    """What predicting and surveying need to know of the held-out rows."""

    routing: Routing | None
    familiarity: Familiarity | None
    shares: ShareRecord | None


@dataclass(frozen=True)
class Record:
    """How a model was trained, what that measured, and how much it has changed since."""

    search: SearchRecord | None = None
    report: ReportData | None = None
    columns: ColumnRecord | None = None
    summary: HeldOutSummary | None = None
    text_summary: HeldOutSummary | None = None  # of the model's `text_stack`
    label_form: LabelForm | None = None
    changed_rows: int = 0  # learned or forgotten since it was trained
    rows_checksum: str | None = None  # the SHA-256 of the rows file that it was loaded with
    former_names: dict[str, str] = field(default_factory=dict)  # see model/former_names.py

    @property
    def precision(self) -> float | None:
        routing = self.summary and self.summary["routing"]
        return routing["precision"] if routing else None

    def after_changing(self, rows: int) -> "Record":
        """A model with fixed settings measured nothing, so it needn't count its changes."""
        changed = 0 if self.search is None else self.changed_rows + rows
        return replace(self, changed_rows=changed, rows_checksum=None)

    def renumbered(self, new_label: Ids, classes: int) -> "Record":
        """A matrix of labels keeps its columns' order, and gets any new ones at the right."""
        if self.label_form is None:
            return self
        order = dict.fromkeys([*new_label[self.label_form["order"]].tolist(), *range(classes)])
        return replace(self, label_form={**self.label_form, "order": [c for c in order if c >= 0]})


def convert_search(search: SearchRecord, convert: Callable[[Params], Params]) -> SearchRecord:
    """The search, with `convert` applied to each set of parameters in it."""
    arguments = search["arguments"].copy()
    arguments["base"] = convert(arguments["base"])
    if not isinstance(arguments["grid"], str):
        arguments["grid"] = list(map(convert, arguments["grid"]))
    if "overrides" in arguments:
        arguments["overrides"] = list(map(convert, arguments["overrides"]))
    return {**search, "params": list(map(convert, search["params"])), "arguments": arguments}
