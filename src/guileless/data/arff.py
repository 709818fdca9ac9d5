"""Weka's ARFF: `@attribute` lines name the columns, and rows follow `@data`."""

import re
from collections.abc import Container, Iterable, Iterator

from guileless.data.header import distinct_names
from guileless.data.source import Source
from guileless.data.table import Reader, in_chunks

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)", re.IGNORECASE)
_VALUE = re.compile(rf""" *+({_QUOTED}|(?!['"])[^,\t%]*+) *+(?:(,\t*|\t+)|$|%.*)""")
_WEIGHT = re.compile(r"\{ *[0-9.eE+-]+ *\}")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def looks_like_arff(lines: list[str]) -> bool:
    return next(_content(lines), (0, ""))[1][:10].lower() in ("@relation ", "@relation\t")


def open_arff(source: Source, unwanted: Container[int]) -> Reader:
    """The `unwanted` lines may be broken, so they come as empty rows."""
    names: list[str] = []
    for header_end, line in _content(source.lines()):  # noqa: B007
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            names.append(_unquoted(found[1]))
    else:
        raise source.error("this is not ARFF: there is no @data line.")

    def rows() -> Iterator[tuple[int, list, int]]:
        for number, line in _content(source.lines()):
            if number <= header_end:
                continue
            if number in unwanted:
                yield number, [None] * len(names), 0
                continue
            if line.startswith("{"):
                raise source.error(
                    "sparse ARFF holds counts, not texts. Give the file from before that step.",
                    f"line {number}",
                )
            row = _values(line)
            if len(row) == len(names) + 1 and _WEIGHT.fullmatch(row[-1] or ""):
                source.notify("Rows have weights such as {2}, but each counts once.")
                row.pop()
            if len(row) != len(names):
                raise source.error(
                    f"expected {len(names)} values. Is a quote missing or left open? To leave the "
                    f"line out, add --skip-rows {number}.",
                    f"line {number}",
                )
            yield number, row, len(line)

    return Reader(lambda: in_chunks(distinct_names(names), rows()), "line")


def _content(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    numbered = enumerate(map(str.strip, lines), 1)
    return ((number, line) for number, line in numbered if line and line[0] != "%")


def _values(line: str) -> list[str | None]:
    values, at = [], 0
    while found := _VALUE.match(line, at):
        value, at = found[1].strip(), found.end()
        values.append(None if value == "?" else _unquoted(value))
        if not found[2]:
            return values
    return []


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])
