"""CSV and TSV, through the standard `csv` module: in strict mode it misreads least."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

from guileless.data.columns import is_usual_name
from guileless.data.header import (
    SAMPLE_ROWS,
    NumberedRow,
    data_rows,
    find_layout,
    has_single_quotes,
    without_skipped,
)
from guileless.data.notices import Tally
from guileless.data.options import ReadOptions
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader, in_chunks
from guileless.errors import InputError
from guileless.features.cells import as_list
from guileless.limits import MAX_TEXT_CHARACTERS

_DELIMITERS = "\t|;,"  # A tie goes to the one that is rarer in text.
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)

Dialect = dict[str, Any]


def open_delimited(
    source: Source, format: str, options: ReadOptions, expected: Sequence[str]
) -> Reader:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    head = [line for n, line in enumerate(source.head, 1) if n not in options.skip_rows]
    quote = _given("--quote", options.quote, {"none": "", "": ""})
    delimiter = _given("--delimiter", options.delimiter, {"tab": "\t", r"\t": "\t"})
    delimiter = delimiter or find_delimiter(head, "," if format == "csv" else "\t", quote or '"')[0]
    dialect: Dialect = {"delimiter": delimiter, "skipinitialspace": _is_padded(head, delimiter)}
    if delimiter == ('"' if quote is None else quote):
        raise InputError(f"--delimiter and --quote can't both be {delimiter!r}.")
    if quote:
        dialect["quotechar"] = quote
    elif quote == "" or format == "raw-tsv":
        dialect["quoting"] = csv.QUOTE_NONE
    else:
        _refuse_single_quotes(source, head, delimiter)
        if delimiter == "\t" and options.format != "csv" and _is_raw(source, dialect):
            dialect["quoting"] = csv.QUOTE_NONE
    if "quoting" not in dialect and _escapes_with_backslash(source, head, dialect):
        dialect["escapechar"] = "\\"
        source.notify("Took a backslash to escape the character after it, as Spark writes CSV.")
    sample = list(islice(_parse_head(source, dialect), SAMPLE_ROWS))
    layout = find_layout(source, sample, "line", options, expected)

    is_usual = dialect == {"delimiter": delimiter, "skipinitialspace": False}
    may_be_plain = is_usual and delimiter in _DELIMITERS and len(layout.names) > 1

    def one_by_one(first_line: int) -> Iterator[Chunk]:
        rows = _parse(source, dialect)
        if options.skip_rows:
            rows = without_skipped(source, rows, options.skip_rows, "line")
        rows = data_rows(source, rows, replace(layout, first_row=first_line), "line")
        return in_chunks(layout.names, ((line, row, len("".join(row))) for line, row in rows))

    def every_chunk() -> Iterator[Chunk]:
        first_line: int | None = layout.first_row
        if may_be_plain and not options.skip_rows and source.is_large_utf8:
            from guileless.data.plain_csv import plain_chunks

            with source.open_bytes() as stream:
                first_line = yield from plain_chunks(stream, delimiter, layout)
        if first_line is not None:
            yield from one_by_one(first_line)

    def chunks() -> Iterator[Chunk]:
        merged = Tally("line")
        for chunk in every_chunk():
            merged.add(*_swallowed_rows(chunk, delimiter))
            yield chunk
        merged.report(
            source.notify,
            "Check for a stray quote: other rows seem to be inside {}",
            advice=" If quotes are ordinary characters here, add --quote none.",
        )

    return Reader(chunks, "line", is_grid=True)


def find_delimiter(lines: list[str], default: str, quote: str = '"') -> tuple[str, float]:
    """The delimiter that splits the most rows alike, and the share of rows that it does."""
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        return hint[1], 1.0
    if len(lines) > 1 and is_usual_name(lines[0]):  # The header of a single column.
        return default, 0.0
    scores = {}
    for delimiter in _DELIMITERS.replace(quote, ""):
        rows = sample_rows(lines, delimiter, quote)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if widths:
            share = max(widths.values()) / len(rows)
            names = [row for row in rows[:5] if len(row) > 1 and any(map(is_usual_name, row))]
            splits_header = bool(names) and names[0] is rows[0]
            if splits_header or share >= 0.5:
                scores[delimiter] = (splits_header, share, bool(names))
    best = max(scores, key=scores.__getitem__, default=None)
    return (best, scores[best][1]) if best else (default, 0.0)


def sample_rows(lines: list[str], delimiter: str, quote: str = '"') -> list[list[str]]:
    """The first rows, read leniently."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines[:200] if not line.isspace()]
    if delimiter == "\t" and len(set(map(len, rows))) == 1:  # Its quotes may be just text.
        return rows
    rows = []
    with suppress(csv.Error):
        reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
        rows.extend(islice((row for row in reader if "".join(row).strip()), 200))
    return rows


def _given(flag: str, value: str | None, words: dict[str, str]) -> str | None:
    if value is None or value in words:
        return value and words[value]
    if len(value) != 1 or value in "\r\n":
        raise InputError(f"{flag} takes one character, or {next(iter(words))}; not {value!r}.")
    return value


def _refuse_single_quotes(source: Source, head: list[str], delimiter: str) -> None:
    rows = sample_rows(head, delimiter)
    if sum(map(has_single_quotes, rows)) > max(len(rows) / 2, 1):
        raise source.error(
            'its fields seem to be in single quotes. If so, add --quote "\'". If those are part '
            "of the text, add --quote '\"' or --quote none."
        )


def _escapes_with_backslash(source: Source, head: list[str], dialect: Dialect) -> bool:
    """Whether the file can be read only if a backslash keeps a quote from ending its field."""
    if not any("\\" + dialect.get("quotechar", '"') in line for line in head):
        return False
    escaped = {**dialect, "escapechar": "\\"}
    return _survey(source, dialect)[0] is not None and _survey(source, escaped)[0] is None


def _is_padded(head: list[str], delimiter: str) -> bool:
    """Whether rows are typed as `a, "b"`, so that a quote after a space opens a field."""
    lines = [line.strip() for line in head[:50] if delimiter in line.strip()[:-1]]
    return delimiter != " " and bool(lines) and all(delimiter + " " in line for line in lines)


def _parse_head(source: Source, dialect: Dialect) -> Iterator[NumberedRow]:
    size = 0
    for line, row in _parse(source, dialect):
        yield line, row
        size += sum(map(len, row))
        if size > 4_000_000 and line > 100:
            return


def _parse(source: Source, dialect: Dialect) -> Iterator[NumberedRow]:
    reader = csv.reader(source.lines(), strict=True, **dialect)
    line = 1
    try:
        if source.head and _EXCEL_HINT.fullmatch(source.head[0]):
            next(reader)
            line = 2
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a field is over {MAX_TEXT_CHARACTERS:,} characters. Is a quote left open?"
        elif "end of data" in str(error) or reader.line_num > line:
            cause = 'a quote opens here and is not closed. Write a quote within a field as "".'
        else:
            cause = 'text follows a closing quote. Write a quote within a field as "".'
        raise source.error(
            f"{cause} If no field is quoted, add --quote none.", f"line {line}"
        ) from None


def _is_raw(source: Source, dialect: Dialect) -> bool:
    """Whether quotes in a TSV file are ordinary characters. Only the whole file can tell."""
    if not any(line[0] == '"' or '\t"' in line or '\t "' in line for line in source.lines()):
        return True
    quoted_fault, joined_line = _survey(source, dialect)
    if quoted_fault is None and joined_line is None:
        return False
    raw_fault, _ = _survey(source, {**dialect, "quoting": csv.QUOTE_NONE})
    if quoted_fault is None and raw_fault is None:
        raise source.error(
            "a quote here may start a field of several lines, or be part of the text. Say which "
            "with --format csv (quoted fields) or --format raw-tsv (one row a line).",
            f"line {joined_line}",
        )
    # If both readings fail, the one that got further has the error worth showing.
    return raw_fault is None or (quoted_fault is not None and raw_fault > quoted_fault)


def _survey(source: Source, dialect: Dialect) -> tuple[int | None, int | None]:
    """The first line that this dialect can't read, and the first that it joins to the next."""
    width, line, joined = 0, 0, None
    try:
        for line, row in _parse(source, dialect):
            text = "".join(row)
            if joined is None and ("\n" in text or "\r" in text):
                joined = line
            if width < 2:  # Still in the titles.
                width = len(row)
            elif text.strip() and (len(row) < width or any(row[width:])):
                return line, joined
    except InputError:
        return line + 1, joined
    return None, joined


def _swallowed_rows(chunk: Chunk, delimiter: str) -> list:
    """Rows where two stray quotes may have made one valid field of several rows.

    The field's first line then has the cells that would end its row, and its last line those that
    would start one. Prose has commas too, so the cells must also look like those of their columns.
    """
    places: Any = chunk.places
    if len(chunk.columns) < 2:
        return []
    if not all(isinstance(column, list) for column in chunk.columns.values()):
        # The rows that it looks at: the first few, and any that may span lines.
        spanning = (
            row for row, (at, after) in enumerate(pairwise([*places, 0])) if after != at + 1
        )
        chunk = chunk.take(sorted({*range(len(places))[:200], *spanning}))
    columns = list(map(as_list, chunk.columns.values()))
    shapes = [{_shape(cell) for cell in column[:200] if 0 < len(cell) < 40} for column in columns]
    found = set()
    for at, column in enumerate(columns):
        after = len(columns) - at - 1
        for i in [i for i, cell in enumerate(column) if "\n" in cell or "\r" in cell]:
            lines = column[i].replace("\r\n", "\n").replace("\r", "\n").split("\n")
            starts, ends = lines[-1].split(delimiter, at), lines[0].rsplit(delimiter, after)
            if len(starts) + len(ends) > len(columns):
                cells = [*starts[:-1], "", *ends[1:]]
                is_alike = any(_shape(c) in s for c, s in zip(cells, shapes, strict=True))
                is_tight = all(cell and cell[0] != " " for cell in [*starts[1:], *ends[1:]])
                is_wide = all(
                    line.count(delimiter) >= len(columns) - 1 for line in lines[1:-1] if line
                )
                if is_wide and (is_alike or (is_tight and len(columns) > 2)):
                    found.add(i)
    return [chunk.places[i] for i in sorted(found)]


def _shape(cell: str) -> str:
    return cell.translate(_DIGITS_AS_ZERO)
