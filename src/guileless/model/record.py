"""What a model remembers of how it was made. All of it is plain data, saved as it stands."""

from dataclasses import dataclass
from typing import Annotated, Any, NotRequired, TypedDict

from msgspec import Meta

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


@dataclass(frozen=True)
class Record:
    search: SearchRecord | None = None
    report: ReportData | None = None
    columns: ColumnRecord | None = None
    changed_since_tuning: bool = False
