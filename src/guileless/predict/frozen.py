"""The frozen file, which docs/model-file.md describes. All of it is checked before it is used.

Every other file's description is checked by msgspec, against its type. This one is checked by hand,
since a frozen model is promised to open with NumPy and xxhash alone.
"""

import json
import os
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from guileless import _core
from guileless.arrays import Labels
from guileless.errors import InputError, damaged, require
from guileless.features.characters import KIND_OF, RULES_VERSION
from guileless.features.labels import classes_from_json, classes_to_json
from guileless.features.spaces import FLAG_SPELLINGS, ValueSplitter
from guileless.features.tokenizer import Tokenizer
from guileless.members.terms import DenseTerm
from guileless.model.facts import Facts
from guileless.own_files import FROZEN_SIGNATURE
from guileless.predict.tables import Channel, ChannelLength, ColumnTable, KnownSlot, PackedFormula

FROZEN_VERSION = 1

_START = struct.Struct("<16sII")  # the signature, the version and the description's size
_CHECKSUM_BYTES = 8
_LARGEST = 1e30  # no product of such numbers overflows
_Bytes = NDArray[np.uint8]


class Frozen(NamedTuple):
    """All that a frozen file holds."""

    classes: Labels
    formulas: list[PackedFormula]  # the second, if any, is for bare texts
    facts: Facts


def frozen_parts(frozen: Frozen) -> list[Any]:
    """The file's bytes, in pieces."""
    description = classes_to_json(frozen.classes) | {
        "formulas": [_describe(formula) for formula in frozen.formulas],
        "about": frozen.facts.to_json(),
    }
    text = json.dumps(description, allow_nan=False, separators=(",", ":")).encode("ascii")
    parts: list[Any] = [_START.pack(FROZEN_SIGNATURE, FROZEN_VERSION, len(text)), text]
    for formula in frozen.formulas:
        for table in formula.tables:
            parts += [table.index_bytes, table.record_bytes]
        if formula.dense:
            parts.append(np.column_stack(formula.dense[1:]).astype("<f8").tobytes())
    checksum = xxh3_64()
    for part in parts:
        checksum.update(part)
    return [*parts, checksum.digest()]


def read_frozen(path: str | os.PathLike[str]) -> Frozen:
    """It is copied into memory. A mapped file would change under its user when written over."""
    try:
        with open(path, "rb") as file:
            content = np.fromfile(file, np.uint8)  # NumPy asks for huge pages, which fill faster.
    except OSError as error:
        raise InputError(f"Can't read the model {path}: {error.strerror}.") from error
    if len(content) < _START.size + _CHECKSUM_BYTES:
        raise damaged(path, "it was cut short")
    _, version, size = _START.unpack_from(content.data)
    if version > FROZEN_VERSION:
        raise InputError(
            f"{path} has frozen format {version}, and this guileless reads up to "
            f"{FROZEN_VERSION}. Upgrade guileless to open it."
        )
    body = content[:-_CHECKSUM_BYTES]
    if xxh3_64(body.data).digest() != content[-_CHECKSUM_BYTES:].tobytes():
        raise damaged(path, "its checksum doesn't match, so it was cut short or changed")
    try:
        return _rebuild(body[_START.size :][:size].tobytes(), body[_START.size + size :])
    except (LookupError, TypeError, AttributeError, OverflowError, RuntimeError) as error:
        raise damaged(path, "its description can't be read") from error
    except ValueError as error:
        raise damaged(path, str(error).rstrip(".")) from error


def _describe(formula: PackedFormula) -> dict[str, Any]:
    return formula._asdict() | {
        "dense": formula.dense
        and {"encoder": formula.dense.embedder.to_record(), "size": len(formula.dense.centre)},
        "bias": [None if bias == -np.inf else bias for bias in formula.bias],
        "tables": [
            table._asdict()
            | {
                "tokenizer": _describe_tokenizer(table.tokenizer),
                "index_bytes": len(table.index_bytes),
                "record_bytes": len(table.record_bytes),
            }
            for table in formula.tables
        ],
    }


def _describe_tokenizer(tokenizer: Tokenizer) -> dict[str, Any]:
    splitter = tokenizer.splitter
    if not isinstance(splitter, str | ValueSplitter):
        raise InputError(
            "A model with a callable tokenizer can't be frozen, since a frozen file holds no "
            "code. Use pickle, or a built-in tokenizer."
        )
    return {
        "splitter": splitter if isinstance(splitter, str) else splitter.edges,
        "lowercase": tokenizer.lowercase,
        "stop_words": tokenizer.stop_words,
        "rules": tokenizer.rules,
    } | ({} if isinstance(splitter, str) or not splitter.flags else {"flags": splitter.flags})


def _rebuild(text: bytes, arrays: _Bytes) -> Frozen:
    def take(size: int) -> _Bytes:
        nonlocal arrays
        require(0 <= size <= len(arrays), "a table is cut short")
        taken, arrays = arrays[:size], arrays[size:]
        return taken

    stored = json.loads(text, parse_constant=lambda name: require(False, f"it holds {name}"))
    classes = classes_from_json(stored["classes"], stored["class_type"])
    formulas = [_formula(each, take) for each in stored["formulas"]]
    require(len(formulas) in (1, 2) and len(arrays) == 0, "its parts don't add up")
    for formula in formulas:
        fits = len(formula.bias) == len(classes) and formula.head == formulas[0].head
        require(fits, "its formula doesn't fit its classes")
        formula.kernel()
        reads_columns = formula is not formulas[0] and formula.columns
        require(not reads_columns, "its formula for bare texts needs columns")
    return Frozen(classes, formulas, Facts.of_json(dict(stored["about"])))


def _formula(stored: dict[str, Any], take: Callable[[int], _Bytes]) -> PackedFormula:
    formula = PackedFormula(**stored)
    present = [bias for bias in stored["bias"] if bias is not None]
    _require_numbers([*present, *formula.log_factors])
    require(present and formula.head in ("softmax", "sigmoid"), "its formula has no answer")
    return formula._replace(
        tables=[_table(table, take) for table in stored["tables"]],
        known=KnownSlot(*formula.known),
        bias=[-np.inf if bias is None else bias for bias in stored["bias"]],
        dense=_dense(stored["dense"], len(formula.bias), take) if formula.dense else None,
    )


def _dense(stored: dict[str, Any], classes: int, take: Callable[[int], _Bytes]) -> DenseTerm:
    from guileless.features.embedding.embedder import OnnxEmbedder

    numbers = np.frombuffer(take(stored["size"] * (1 + classes) * 8).tobytes(), "<f8")
    require((np.abs(numbers) <= _LARGEST).all(), "a number is out of range")
    table = numbers.reshape(-1, 1 + classes)
    return DenseTerm(OnnxEmbedder.of_json(stored["encoder"]), table[:, 0], table[:, 1:])


def _table(stored: dict[str, Any], take: Callable[[int], _Bytes]) -> ColumnTable:
    table = ColumnTable(**stored)._replace(
        tokenizer=_tokenizer(**stored["tokenizer"]),
        channels=[_channel(Channel(*channel)) for channel in stored["channels"]],
        index_bytes=take(stored["index_bytes"]),
        record_bytes=take(stored["record_bytes"]),
    )
    require(_are(str | None, [table.column]), "a column has an odd name")
    _require_numbers([*table.steps, *(table.spelling or ())[1:]])
    _core.check_table(table)
    return table


def _channel(channel: Channel) -> Channel:
    length = None if channel.length is None else ChannelLength(*channel.length)
    _require_numbers([length.each] if length else [])
    for _, per_class in channel.spreads:
        _require_numbers(per_class)
    require(0 <= channel.power <= 1 and _are(bool, [channel.uses_penalty]), "a channel is odd")
    return channel._replace(length=length)


def _tokenizer(
    splitter: Any, lowercase: Any, stop_words: Any, rules: Any, flags: Any = ()
) -> Tokenizer:
    is_named = isinstance(splitter, str)
    is_known = splitter in KIND_OF if is_named else _are(float, splitter)
    are_plain = _are(bool, [lowercase]) and _are(str, stop_words) and _are(int, [rules])
    require(is_known and are_plain and 1 <= rules <= RULES_VERSION, "its tokenizer is unknown")
    require(not flags or tuple(flags) in FLAG_SPELLINGS, "a field's spellings are unknown")
    splitter = splitter if is_named else ValueSplitter(tuple(splitter), tuple(flags))
    return Tokenizer(splitter, lowercase, tuple(stop_words), rules)


def _are(kind: Any, values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def _require_numbers(numbers: list[Any]) -> None:
    require(
        _are(float, numbers) and all(abs(n) <= _LARGEST for n in numbers),
        "a number is out of range",
    )
