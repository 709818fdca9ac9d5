"""Rows that come one at a time, as a text or a JSON object, and their answers as plain data."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from guileless.errors import InputError
from guileless.features.cells import as_list, canonical, in_order_of
from guileless.features.inputs import Inputs
from guileless.limits import MAX_TEXT_CHARACTERS
from guileless.predict.answers import Asked
from guileless.predict.predictor import Predictor, Routed

# A bare text, or a value for each of the model's columns.
Query = str | dict[str, Any]
Reply = dict[str, Any]


def try_out(predictor: Predictor, asked: Asked) -> None:
    """Meet whatever would fail every row, such as a missing encoder, before the first comes."""
    names, fields = columns_read(predictor)
    next(answer_all(predictor, asked, [dict.fromkeys(names + fields, "a")]))


def parse_json(text: str) -> Any:
    """NaN, which Python writes for a missing value, is null."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"Not valid JSON at character {error.pos + 1}: {error.msg}.") from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply.") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("A number in the JSON has too many digits. Put it in quotes.") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(made := dict(pairs)) < len(pairs):
        raise InputError("A JSON object has the same key twice. Keep one.")
    return made


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None, strict=False)


def columns_read(predictor: Predictor) -> tuple[list[str], list[str]]:
    """The names of the model's text columns, and of its fields."""
    return list(predictor.facts.text_columns or ["text"]), list(predictor.facts.fields)


def query_of(row: Mapping[str, Any], predictor: Predictor, text_keys: Sequence[str] = ()) -> Query:
    """What the model reads of an object. `text_keys` stand in for its text columns, in order."""
    names, fields = columns_read(predictor)
    folded = {canonical(key): key for key in row}

    def has(name: str) -> bool:
        return canonical(name) in folded

    def value(name: str, is_text: bool) -> Any:
        if not has(name):
            raise InputError(f"The row has no key {name!r}. If it has no such value, give null.")
        cell = row[name if name in row else folded[canonical(name)]]
        if not isinstance(cell, str | None if is_text else str | int | float | None):
            kinds = "a string" if is_text else "a string, a number, a boolean"
            raise InputError(f"{name!r} must be {kinds} or null.")
        return cell

    keys = text_keys or (["text"] if has("text") and not any(map(has, names)) else names)
    keys = in_order_of(names, keys) if len(keys) == len(names) else keys
    texts = [value(key, True) for key in keys]
    if (size := sum(len(text or "") + 1 for text in texts) - 1) > MAX_TEXT_CHARACTERS:
        raise too_long(size)
    has_fields = any(map(has, fields))
    if not has_fields and (fields or len(names) == 1 or len(keys) != len(names)):
        return "\n".join(filter(None, texts))
    if len(keys) != len(names):
        raise InputError(f"The model reads the texts {', '.join(map(repr, names))}. Give each.")
    return dict(zip(names, texts, strict=True)) | {name: value(name, False) for name in fields}


def query_of_mail(message: bytes, predictor: Predictor) -> Query:
    """A message's parts and headers go by name, as columns do."""
    from guileless.mail import is_part_of_mail, parse_mail, read_headers

    mail = parse_mail(message)
    # Refusing a huge message would keep it in the queue for good.
    parts = mail._replace(text=mail.text[: MAX_TEXT_CHARACTERS // 2])._asdict()
    texts, fields = columns_read(predictor)
    others = [name for name in texts + fields if name.lower() not in parts]
    headers = dict(zip(others, read_headers(message, others) if others else (), strict=True))
    row = {name: parts.get(name.lower(), headers.get(name)) for name in texts + fields}
    if all(map(is_part_of_mail, texts)):
        return row
    # A model that was trained on a table's title and body gets the whole message.
    return row | {texts[0]: parts["text"]} if len(texts) == 1 else parts["text"]


def too_long(size: int) -> InputError:
    return InputError(f"The text has {size:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}.")


def inputs_in_runs(predictor: Predictor, queries: Sequence[Query]) -> Iterator[Inputs]:
    """Neighbours of one kind go together, which is far quicker than one at a time."""
    for kind, neighbours in groupby(queries, type):
        run: list[Any] = list(neighbours)
        table = run if kind is str else {name: [row[name] for row in run] for name in run[0]}
        yield from predictor.parts_of(predictor.inputs_of(table))


def replies_of(predictor: Predictor, asked: Asked, routed: Routed) -> list[Reply]:
    columns = asked.columns(predictor.classes, routed)
    rows = zip(*map(as_list, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def answer_all(predictor: Predictor, asked: Asked, queries: Sequence[Query]) -> Iterator[Reply]:
    for inputs in inputs_in_runs(predictor, queries):
        yield from replies_of(predictor, asked, asked.route(predictor, inputs))
