"""Everything in a model that isn't an array, as JSON."""

from typing import Annotated, Any, TypedDict

import msgspec

from guileless.audit.schema import ReportData
from guileless.errors import InputError
from guileless.members.settings import Settings, check_parameter

Params = dict[str, Any]
_Finite = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]


class StoredMember(TypedDict):
    settings: Params  # where they differ from the model's
    weight: _Finite
    power: Annotated[float, msgspec.Meta(ge=0, le=1)]


class StoredCalibration(TypedDict):
    members: Annotated[list[StoredMember], msgspec.Meta(min_length=1)]
    prior: Any


class StoredArguments(TypedDict):
    grid: str | list[Params]
    base: Params
    cv: int
    calibrate: bool
    blend: bool
    audit: bool
    positive: Any
    max_false_positives: float | None
    random_state: int


class StoredSearch(TypedDict):
    metric: str
    params: list[Params]
    split_scores: list[list[_Finite | None]]
    rank: list[int]
    winner: int
    penalty_curve: dict[str, list[float]] | None
    arguments: StoredArguments


class StoredColumns(TypedDict):
    text: tuple[str, ...]
    label: str | None
    group: str | None
    time: str | None


class Description(TypedDict):
    tokenizer_rules: int
    classes: list[Any]
    class_type: str  # a NumPy type string
    settings: Params
    views: list[Params]  # those with an array of sums
    calibration: StoredCalibration | None
    search: StoredSearch | None
    report: ReportData | None
    columns: StoredColumns | None
    changed_since_tuning: bool


def params_to_json(params: Params) -> Params:
    """A prior becomes a list of pairs, since JSON's keys would lose the labels' type."""
    if callable(params.get("tokenizer")):
        raise InputError(
            "A model with a callable tokenizer can't be saved, since a model file holds no code. "
            "Use pickle, or a built-in tokenizer."
        )
    return {name: _plain(name, value) for name, value in params.items()}


def _plain(name: str, value: Any) -> Any:
    """The value in JSON's types, and otherwise as the user gave it."""
    checked = value if _is_auto(value) else check_parameter(name, value)
    if name == "stop_words" and isinstance(value, list):
        return value
    return float(value) if isinstance(checked, float) else checked


def params_from_json(stored: Params) -> Params:
    params = dict(stored)
    if isinstance(params.get("prior"), list):
        params["prior"] = dict(params["prior"])
    if isinstance(params.get("ngram_range"), list):
        params["ngram_range"] = tuple(params["ngram_range"])
    params_to_json(params)
    return params


def settings_from_json(stored: Params) -> Settings:
    return Settings.from_params(params_from_json(stored))


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def convert_search(search: dict[str, Any], convert: Any) -> dict[str, Any]:
    """The search, with `convert` applied to each set of parameters in it."""
    arguments = search["arguments"]
    grid = arguments["grid"]
    return search | {
        "params": [convert(params) for params in search["params"]],
        "arguments": arguments
        | {
            "grid": grid if isinstance(grid, str) else [convert(params) for params in grid],
            "base": convert(arguments["base"]),
        },
    }
