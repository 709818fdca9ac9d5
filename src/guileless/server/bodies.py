"""What requests and responses hold. OpenAPI is made from these."""

import asyncio
import json
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

import numpy as np
from msgspec import Meta, Struct, ValidationError, convert
from msgspec.json import encode
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from guileless.errors import InputError
from guileless.limits import MAX_REQUEST_CONTAINERS, MAX_REQUEST_ROWS, MAX_REQUEST_VALUES
from guileless.predict.queries import parse_json

SECONDS_TO_SEND = 60

Label = str | int | float | bool
Body = TypeVar("Body")


class PredictRequest(Struct, forbid_unknown_fields=True):
    """Either `texts`, or `rows` with the model's columns. `top` adds that many suggestions."""

    texts: list[str | None] | None = None
    rows: list[dict[str, Any]] | None = None
    top: Annotated[int, Meta(ge=1)] | None = None


@dataclass
class Prediction:
    """Null if withheld. `top` adds `suggestion_1`, `suggestion_1_confidence` and so on."""

    prediction: Label | list[Label] | None
    confidence: float
    known_words: int


@dataclass
class PredictResponse:
    """One prediction for each row sent, in order."""

    predictions: list[Prediction]


class ExplainRequest(Struct, forbid_unknown_fields=True):
    """Either a `text`, or a `row` with the model's columns."""

    text: str | None = None
    row: dict[str, Any] | None = None


@dataclass
class TokenPush:
    """A token's own push, and its share of those of the n-grams that it is in."""

    column: str | None
    token: str
    push: float


@dataclass
class ExplainResponse:
    """`prior` and the pushes of `words` add up to `margin`. `tokens` are in the text's order."""

    prediction: Label
    runner_up: Label | None
    confidence: float
    margin: float
    prior: float
    words: list[dict[str, Any]]
    tokens: list[TokenPush]
    threshold: float = 0  # only under a decision rule
    others: list[dict[str, Any]] = field(default_factory=list)  # only with several labels a row


@dataclass
class ModelResponse:
    """`forecast` is of `metric`. `checksum` is the SHA-256 of the file."""

    classes: list[Label]
    text_columns: list[str]
    fields: list[str]
    metric: str | None
    forecast: dict[str, Any] | None
    changed_since_tuning: bool
    confidences_measured: bool
    checksum: str


@dataclass
class HealthResponse:
    """The server is up, and has a model."""

    status: str


@dataclass
class ErrorResponse:
    """Why the request was refused."""

    error: str


async def read_body(request: Request, limit: int) -> bytes:
    """Stops at the limit, whatever length the request declares."""
    if request.scope["query_string"]:
        raise HTTPException(400, "Options go in the JSON body, not in the address.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    body = bytearray()
    try:
        async with asyncio.timeout(SECONDS_TO_SEND):
            async for part in request.stream():
                body += part
                if len(body) > limit:
                    raise _too_large(limit)
    except TimeoutError:
        raise HTTPException(
            408, f"The body took over {SECONDS_TO_SEND} seconds.", {"Connection": "close"}
        ) from None
    except ClientDisconnect:
        raise HTTPException(400, "The client left before it had sent the body.") from None
    return bytes(body)


def parse_body(body: bytes, kind: type[Body]) -> Body:
    _refuse_too_many_values(body)
    try:
        # Not msgspec's decoder, which refuses the half of an emoji that a cut text may end in.
        return convert(parse_json(body.decode().removeprefix("\ufeff")), kind)
    except UnicodeDecodeError:
        raise HTTPException(400, "The body must be JSON in UTF-8, and not compressed.") from None
    except InputError as error:
        raise HTTPException(400, str(error)) from None
    except (ValidationError, UnicodeEncodeError) as error:
        raise InputError(f"{error!s:.200}. {kind.__doc__}") from None


def to_json(content: Any) -> bytes:
    try:
        return encode(content)
    except UnicodeEncodeError:  # Half an emoji again, which only an escape can write.
        return json.dumps(content, separators=(",", ":")).encode()


def _refuse_too_many_values(body: bytes) -> None:
    """Once parsed, `{},` takes fifty times its three bytes. So they are counted first."""
    if len(body) <= MAX_REQUEST_CONTAINERS:
        return
    bare = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    marks = bare[~np.logical_xor.accumulate(bare == ord('"'))].tobytes()  # outside the strings
    containers = marks.count(b"{") + marks.count(b"[")
    if containers > MAX_REQUEST_CONTAINERS or marks.count(b",") > MAX_REQUEST_VALUES:
        raise HTTPException(
            413,
            f"The body is over the limit of {MAX_REQUEST_ROWS:,} rows or {MAX_REQUEST_VALUES:,} "
            "values. Send less at once.",
        )


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The body is over the limit of {limit:,} bytes. Send less at once.")
