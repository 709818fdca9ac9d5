"""guileless predict --stream: one line of JSON out for each line in, as soon as it has come."""

import codecs
import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from guileless.cli.console import notify
from guileless.data import ReadOptions
from guileless.data.output import unused_names
from guileless.errors import InputError
from guileless.limits import MAX_LINE_CHARACTERS, MAX_TEXT_CHARACTERS
from guileless.model.facts import UNMEASURED
from guileless.predict.answers import Asked
from guileless.predict.predictor import Predictor
from guileless.predict.queries import (
    Query,
    Reply,
    answer_all,
    parse_json,
    query_of,
    too_long,
    try_out,
)

_BLOCK = 1 << 16
_encode = json.JSONEncoder(allow_nan=False).encode
# It is cached so that its notice isn't repeated.
_names_beside = lru_cache(maxsize=16)(partial(unused_names, notify=notify))


class _Line(NamedTuple):
    """A line that could be read: its own keys, to write back, and what to predict."""

    own: dict[str, Any]
    query: Query


def run_stream(model_path: Path, path: str, reading: ReadOptions, asked: Asked) -> None:
    _check_flags(reading)
    predictor = Predictor.load(model_path)
    try_out(predictor, asked)
    if not predictor.facts.is_measured:
        notify(UNMEASURED)
    number = 0
    opened = nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb")  # noqa: SIM115
    with opened as source:
        for arrived in _arrivals(source):
            lines = [_line_or_fault(raw, predictor, reading) for raw in arrived]
            queries = [line.query for line in lines if isinstance(line, _Line)]
            replies = answer_all(predictor, asked, queries)
            for line in lines:
                number += 1
                written = _joined(line, next(replies)) if isinstance(line, _Line) else line
                if isinstance(written, InputError):
                    written = _encode({"error": str(written), "line": number})
                sys.stdout.write(written + "\n")
            sys.stdout.flush()


def _check_flags(reading: ReadOptions) -> None:
    others = replace(reading, text=(), format=None, encoding=None)
    if others != ReadOptions() or reading.format not in (None, "lines", "jsonl"):
        raise InputError(
            "--stream reads lines of text or JSON. Of the flags for reading data it takes only "
            "--text, --encoding, and --format lines or jsonl."
        )
    try:
        has_plain_lines = b"{\n".decode(reading.encoding or "utf-8", "replace") == "{\n"
    except LookupError:
        has_plain_lines = False
    if not has_plain_lines:
        raise InputError(f"--stream can't read {reading.encoding!r}. Try utf-8 or cp1252.")


def _arrivals(source: Any) -> Iterator[list[bytes]]:
    """The whole lines that have come so far. Only the start of one past the limit is kept."""
    unfinished = bytearray()
    while block := source.read1(_BLOCK):
        *lines, rest = block.split(b"\n")
        if lines:
            lines[0] = bytes(unfinished + lines[0])
            unfinished.clear()
            yield lines
        if len(unfinished) <= MAX_LINE_CHARACTERS:
            unfinished += rest
    if unfinished:
        yield [bytes(unfinished)]


def _line_or_fault(raw: bytes, predictor: Predictor, reading: ReadOptions) -> _Line | InputError:
    try:
        value = _value_of(_decoded(raw, reading.encoding), reading.format)
        if isinstance(value, dict):
            return _Line(value, query_of(value, predictor, reading.text))
        if not isinstance(value, str):
            return InputError('Expected one JSON object a line, such as {"text": "..."}.')
        if len(value) > MAX_TEXT_CHARACTERS:
            return too_long(len(value))
        return _Line({"text": value}, value)
    except InputError as fault:
        return fault


def _decoded(raw: bytes, encoding: str | None) -> str:
    if len(raw) > MAX_LINE_CHARACTERS:
        raise InputError(f"The line is longer than the limit of {MAX_LINE_CHARACTERS:,} bytes.")
    try:
        text = raw.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r").decode(encoding or "utf-8")
    except UnicodeError:
        raise InputError(
            f"The line is not in {encoding or 'UTF-8'}. Name its --encoding."
        ) from None
    if "\0" in text:
        raise InputError("The line has a zero byte, so it is binary or UTF-16. Send UTF-8.")
    return text


def _value_of(line: str, format: str | None) -> Any:
    if format is not None:
        return parse_json(line) if format == "jsonl" else line
    if line.lstrip().startswith("{"):
        try:
            return parse_json(line)
        except InputError as fault:
            raise InputError(f"{fault} If it is plain text, add --format lines.") from None
    if line.lstrip().startswith("["):
        with suppress(InputError):  # as in "[urgent] no heating"
            return parse_json(line)
    return line


def _joined(line: _Line, reply: Reply) -> str | InputError:
    names = _names_beside(tuple(reply), tuple(line.own))
    try:
        return _encode(line.own | dict(zip(names, reply.values(), strict=True)))
    except (ValueError, RecursionError):
        return InputError("The row can't be written back: a number or its nesting is too large.")
