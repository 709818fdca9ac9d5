"""JSON values one at a time, from a top-level array or from lines, without loading the file.

The standard decoder does the parsing. ijson would refuse the `NaN` that Python writes and a raw tab
in a string, and json-stream half an emoji: real exports have all three.
"""

import json
import re
from collections.abc import Container, Iterator
from typing import IO, Any

from guileless.data.notices import quote
from guileless.data.source import Source
from guileless.limits import MAX_JSON_DEPTH, MAX_LINE_CHARACTERS, MAX_TEXT_CHARACTERS

_BLOCK = 1 << 20
_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_DEEP = f"JSON is nested more than {MAX_JSON_DEPTH} levels deep."


def json_values(
    source: Source, as_lines: bool, unwanted: Container[int] = ()
) -> Iterator[tuple[int, Any, int]]:
    """Yield (line, value, size in characters). Unwanted lines may be broken, so come as {}."""
    with source.open_text() as text:
        scanner = _Scanner(source, text)
        if as_lines or not scanner.take("["):
            while scanner.peek():
                yield scanner.skip_line() if scanner.line in unwanted else scanner.value()
            return
        while not scanner.take("]"):
            yield scanner.value()
            if not scanner.take(",") and scanner.peek() != "]":
                raise scanner.error("this is not valid JSON (expecting ',' or ']').")
        if scanner.peek():
            raise scanner.error("more follows the array. For one row a line, add --format jsonl.")


class _Scanner:
    """Reads JSON values from a window that moves along the file."""

    def __init__(self, source: Source, text: IO[str]) -> None:
        self._source, self._text = source, text
        self._buffer, self._at, self.line = "", 0, 1
        # Not strict, so that a raw tab or line break inside a string is taken as it is.
        self._decode = json.JSONDecoder(strict=False, object_pairs_hook=self._object).raw_decode

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            self._advance(len(self._buffer))
            if not self._read_more():
                return ""
        self._advance(found.start())
        return found[0]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> tuple[int, Any, int]:
        self.peek()
        value, end = self._decode_next()
        start, line = self._at, self.line
        brackets = self._buffer.count("[", start, end) + self._buffer.count("{", start, end)
        if brackets > MAX_JSON_DEPTH and isinstance(value, list | dict) and _is_too_deep(value):
            raise self.error(_TOO_DEEP)
        if _SURROGATE_ESCAPE.search(self._buffer, start, end):
            # Half an emoji, as left by cutting a text short, can't be stored as UTF-8.
            halves = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
            value = json.loads(halves.decode("utf-16", "replace"))
        self._advance(end)
        return line, value, end - start

    def skip_line(self) -> tuple[int, dict, int]:
        while (end := self._buffer.find("\n", self._at)) < 0 and self._read_more():
            pass
        self._advance(len(self._buffer) if end < 0 else end)
        return self.line, {}, 0

    def error(self, message: str) -> Exception:
        return self._source.error(message, f"line {self.line}")

    def _decode_next(self) -> tuple[Any, int]:
        while True:
            try:
                return self._decode(self._buffer, self._at)
            except RecursionError:
                raise self.error(_TOO_DEEP) from None
            except json.JSONDecodeError as error:
                in_string = "Unterminated" in error.msg
                if in_string and len(self._buffer) - error.pos >= MAX_LINE_CHARACTERS:
                    self._advance(error.pos)
                    raise self.error(
                        f"a string is over {MAX_LINE_CHARACTERS:,} characters."
                    ) from None
                cut_short = in_string or error.pos > len(self._buffer) - 20
                if not (cut_short and self._read_more()):
                    self._advance(error.pos)
                    raise self.error(f"this is not valid JSON ({error.msg}).") from None
            except ValueError as error:  # A repeated key, or a number of thousands of digits.
                raise self.error(f"{error}.") from None

    def _advance(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._at
        if held > 10 * MAX_TEXT_CHARACTERS:
            raise self.error("one JSON value is too large. Write the rows as JSON Lines.")
        more = self._text.read(max(_BLOCK, held))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    @staticmethod
    def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            seen: set[str] = set()
            for key, _ in pairs:
                if key in seen:
                    raise ValueError(f"an object has the key {quote(key)} twice")
                seen.add(key)
        return fields


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, list | dict)
        ]
        if not level:
            return False
    return True
