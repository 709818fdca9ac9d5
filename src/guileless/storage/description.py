"""Everything in a model that isn't an array, as JSON."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

import msgspec

from guileless.errors import InputError
from guileless.members.settings import Settings, check_parameter
from guileless.model.record import (
    ColumnRecord,
    Finite,
    HeldOutSummary,
    LabelForm,
    Params,
    SearchRecord,
)
from guileless.schema import ReportData


class StoredCandidate(TypedDict):
    """One of Naive Bayes' blend."""

    settings: Params  # where they differ from the model's
    weight: Finite
    power: Annotated[float, msgspec.Meta(ge=0, le=1)]


class StoredStack(TypedDict):
    """A `Stack`, but for its arrays."""

    prior: Any
    weights: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e15)]]  # by member
    head: NotRequired[Literal["sigmoid"]]


class StoredFamily(TypedDict):
    kind: str
    description: dict[str, Any]


class Description(TypedDict):
    tokenizer_rules: int
    classes: list[Any]
    class_type: str  # a NumPy type string
    settings: Params
    views: list[Params]  # those with an array of sums
    blend: Annotated[list[StoredCandidate], msgspec.Meta(min_length=1)]
    stack: StoredStack | None  # None: Naive Bayes, uncalibrated
    text_stack: NotRequired[StoredStack | None]
    families: list[StoredFamily]
    search: SearchRecord | None
    report: ReportData | None
    columns: ColumnRecord | None
    summary: HeldOutSummary | None
    text_summary: HeldOutSummary | None
    label_form: LabelForm | None
    changed_rows: Annotated[int, msgspec.Meta(ge=0, le=2**53)]
    rows_checksum: str | None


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
    if isinstance(params.get("prior"), list | tuple):
        params["prior"] = dict(params["prior"])
    if isinstance(params.get("ngram_range"), list):
        params["ngram_range"] = tuple(params["ngram_range"])
    params_to_json(params)
    return params


def settings_from_json(stored: Params) -> Settings:
    return Settings.from_params(params_from_json(stored))


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"
