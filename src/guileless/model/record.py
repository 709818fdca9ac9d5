"""What a model remembers of how it was made. All of it is plain data, saved as it stands."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from guileless.predict.familiarity import Familiarity
from guileless.predict.routing import Routing
from guileless.schema import ReportData

Params = dict[str, Any]
Finite = Annotated[float, Meta(ge=-1e100, le=1e100)]


class Arguments(TypedDict):
    """Those that would repeat a search."""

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


class SearchRecord(TypedDict):
    metric: str
    params: list[Params]
    split_scores: list[list[Finite | None]]
    rank: list[int]
    winner: int
    penalty_curve: dict[str, list[float]] | None
    arguments: Arguments


class ColumnRecord(TypedDict):
    text: tuple[str, ...]
    label: str | None
    group: str | None
    time: str | None
    fields: NotRequired[tuple[str, ...]]
    more_labels: NotRequired[tuple[str, ...]]  # the label columns after the first
    label_separator: NotRequired[str | None]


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
    routing: Routing | None
    familiarity: Familiarity | None
    shares: ShareRecord | None


@dataclass(frozen=True)
class Record:
    search: SearchRecord | None = None
    report: ReportData | None = None
    columns: ColumnRecord | None = None
    changed_since_tuning: bool = False
    summary: HeldOutSummary | None = None
    lost_others: bool = False
    label_form: LabelForm | None = None
