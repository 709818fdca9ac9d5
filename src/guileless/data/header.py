"""Where a grid of cells starts, and what its columns are called. For CSV files and sheets."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from guileless.data.columns import DATE, is_usual_name
from guileless.data.notices import Tally, quote
from guileless.data.options import ReadOptions
from guileless.data.source import Source
from guileless.features.cells import NUMBER, canonical, tidy
from guileless.limits import MAX_COLUMNS
from guileless.phrases import counted

SAMPLE_ROWS = 2000
_MOST_TITLE_ROWS = 20
# What exports write under a column's name: a type, a unit in brackets, or a rule.
_DESCRIPTION = re.compile(
    r"(n?var)?char(acter)?(\(\w+\))?|str(ing)?|text|u?int(eger|\d\d?)?|bigint|float\d*|double|"
    r"num(ber|eric)|decimal|bool(ean)?|date(time\S*)?|time(stamp)?|object|categor(y|ical)|factor|"
    r"nominal|discrete|continuous|meta|class|<[a-z]{3,4}>|\[[^]]{1,12}\]|\([^)]{1,12}\)|:?[-=]{3,}:?"
)
# Orange writes a row of types, where a class's is its values, and then a row of roles.
_ORANGE_TYPES = {"string", "s", "text", "discrete", "d", "continuous", "c", "time", "t"}
_ORANGE_ROLES = re.compile(r"(?:(?:class|c|meta|m|ignore|i|weight|w|\w+=\S*)(?: |$))+")
TOTALS = {
    spell(word) + end
    for word in ("total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totale")
    for spell in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":")
}

_OVERRULE = " To choose for yourself, give --skip-rows; 0 skips none."

NumberedRow = tuple[int, list]


@dataclass(frozen=True)
class Layout:
    """The columns' names, and where the data starts."""

    names: list[str]  # Without a header, they are "1", "2" and so on.
    header: list | None
    first_row: int  # The number of the first line or row that may hold data.
    width: int  # Including empty columns at the right, which get no name.
    # Cells that recur, so that a row with one is data even if it starts "Total". None: all are.
    values: set[str] | None = None


def find_layout(
    source: Source,
    sample: list[NumberedRow],
    unit: str,
    options: ReadOptions,
    expected: Sequence[str],
) -> Layout:
    """`expected` are the column names that the user or the model gave."""
    for number, row in sample:
        if len(row) > MAX_COLUMNS:
            raise source.error(f"there are over {MAX_COLUMNS:,} columns.", f"{unit} {number}")
    sample = [(n, row) for n, row in sample if n not in options.skip_rows and _filled(row)]
    if not sample:
        raise source.error("there are no rows.")
    rows = [[canonical(cell) for cell in row] for _, row in sample]
    numbers = [number for number, _ in sample]
    names = {canonical(name) for name in expected if not name.isdecimal()}
    start = _below_titles(rows, numbers, names)
    is_named = not (names & set(map(canonical, options.names))).isdisjoint(rows[start])
    is_header = options.header and (is_named or _is_header(rows[start], rows[start + 1 :], names))
    if is_header is None:
        by_position = any(name.isdecimal() for name in expected)
        is_header = _guess_header(source, sample[start], unit, by_position)
    if not is_header:
        width = len(rows[0])
        used = max(_extent(row[:width]) for row in rows)
        return Layout([str(i + 1) for i in range(used)], None, numbers[0], width)

    titles = Tally(unit)
    titles.add(*numbers[:start])
    titles.report(source.notify, "Skipped {} above the header")
    header, body = sample[start][1], rows[start + 1 :]
    # At the right, a column without a name counts only if it is mostly filled.
    extents = sorted(_extent(row[: len(header)]) for row in body) or [0]
    used = max(_extent(rows[start]), extents[len(extents) // 2])
    layout = Layout(distinct_names(header[:used]), header, numbers[start] + 1, len(header))
    if options.skip_rows:  # The user has said which rows are not data.
        return layout
    counts = Counter(cell for row in body for cell in row if cell)
    values = {cell for cell, count in counts.items() if count > 2}
    descriptions = Tally(unit)
    descriptions.add(*numbers[start + 1 :][: _descriptions(body)])
    descriptions.report(source.notify, "Skipped {} describing the columns", advice=_OVERRULE)
    return replace(layout, first_row=numbers[start + descriptions.count] + 1, values=values)


def data_rows(
    source: Source, rows: Iterable[NumberedRow], layout: Layout, unit: str
) -> Iterator[NumberedRow]:
    """The rows that hold data, each with exactly one cell per name."""
    used, header, first_row = len(layout.names), layout.header, layout.first_row
    repeats, strays, totals = Tally(unit), Tally(unit), Tally(unit)
    for numbered in rows:
        number, row = numbered
        if number < first_row or not row:
            continue
        first = row[0]
        maybe_blank = not first or (isinstance(first, str) and first.isspace())
        if maybe_blank and len(row) > 1 and not _filled(row):
            continue
        if row == header and used > 1:
            repeats.add(number)
        elif first in TOTALS and _is_total(row, layout):
            totals.add(number)
        elif len(row) == used:
            yield numbered
        elif len(row) > used and not _filled(row[layout.width :]):
            if _filled(row[used:]):
                strays.add(number)
            yield number, row[:used]
        elif _filled(row):
            single = """If its fields are in single quotes, add --quote "'". """
            raise source.error(
                f"expected {counted(used, 'field')} but found {len(row)}, in the row that starts "
                f"{quote(first)}. {single * has_single_quotes(row)}"
                "Put text that holds the delimiter or a line break in double "
                "quotes, name the right --delimiter or --quote, or leave it out with "
                f"--skip-rows {number}.",
                f"{unit} {number}",
            )
    repeats.report(source.notify, "Skipped {} repeating the header")
    totals.report(source.notify, "Skipped {} of totals", advice=_OVERRULE)
    strays.report(source.notify, "Ignored cells to the right of the last column in {}")


def may_be_left_out(row: list, layout: Layout) -> bool:
    """By `data_rows`, though it has a cell for each name."""
    return not _filled(row) or row == layout.header or row[0] in TOTALS


def has_single_quotes(row: list) -> bool:
    cells = [str(cell) for cell in row]
    return any(c.startswith("'") for c in cells) and any(c.endswith("'") for c in cells)


def without_skipped(
    source: Source, rows: Iterable[NumberedRow], unwanted: frozenset[int], unit: str
) -> Iterator[NumberedRow]:
    skipped = set()
    for numbered in rows:
        if numbered[0] in unwanted:
            skipped.add(numbered[0])
        else:
            yield numbered
    report_skipped(source, skipped, unwanted, unit)


def report_skipped(source: Source, skipped: set, unwanted: frozenset[int], unit: str) -> None:
    found, absent = Tally(unit), Tally(unit)
    found.add(*sorted(skipped))
    absent.add(*sorted(unwanted - skipped - {0}))
    found.report(source.notify, "Skipped {} for --skip-rows")
    absent.report(source.notify, "No row starts at {} of --skip-rows", "number")


def distinct_names(header: Sequence) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = tidy(cell) or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def _descriptions(body: list[list[str]]) -> int:
    """How many rows under the header say more about the columns."""
    for i, row in enumerate(body[:2]):
        if row[0].startswith('{"importid"'):  # Qualtrics writes this under a row of questions.
            return i + 1
    if len(body) > 2 and not {"string", "s", "text"}.isdisjoint(body[0]):
        if all(map(_ORANGE_ROLES.fullmatch, filter(None, body[1]))):
            return 2
        if len(body[0]) > 1 and _ORANGE_TYPES.issuperset(body[0]):
            return 1
    for i, row in enumerate(body[:3]):
        cells = [cell for cell in row if cell]
        is_label = any(_recurs(row, column, body[3:]) for column in range(len(row)))
        if len(cells) < 2 or not all(map(_DESCRIPTION.fullmatch, cells)) or is_label:
            return i
    return 0


def _is_total(row: list, layout: Layout) -> bool:
    if layout.values is None or len(layout.names) < 2:
        return False
    cells = [cell for cell in map(canonical, row[1:]) if cell]
    has_gap = len(cells) < len(layout.names) - 1
    is_numeric = all(re.fullmatch(r"[-+$€£%0-9.,' ]+", cell) for cell in cells)
    return is_numeric and (has_gap or layout.values.isdisjoint(cells))


def _filled(row: Sequence) -> int:
    return sum(1 for cell in row if cell != "" and tidy(cell))


def _extent(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)


def _below_titles(rows: list[list[str]], numbers: list[int], expected: set[str]) -> int:
    """The index of the row that would be the header."""
    usual_width = Counter(map(len, rows)).most_common(1)[0][0]
    top = [_filled(row) for row in rows[:_MOST_TITLE_ROWS]]
    for i, filled in enumerate(top):
        after_gap = i > 0 and numbers[i] > numbers[i - 1] + 1
        stands_out = filled > max(top[:i], default=0) or (after_gap and filled == max(top))
        is_whole = filled > 1 or usual_width == 1 or max(top) == 1
        if stands_out and is_whole and _has_names(rows[i], rows[i + 1 :], expected):
            return i
    if usual_width == 1 or rows[0][0] in expected or is_usual_name(rows[0][0]):
        return 0
    return next((i for i, filled in enumerate(top) if filled > 1), 0)


def _recurs(row: list[str], column: int, below: list[list[str]]) -> bool:
    cell = row[column : column + 1]
    return cell != [""] and any(o[column : column + 1] == cell and o != row for o in below)


def _has_names(row: list[str], below: list[list[str]], expected: set[str]) -> bool:
    named = [i for i, cell in enumerate(row) if cell in expected or is_usual_name(cell)]
    # One such word alone could be a label, such as "review".
    return len(named) > 1 or any(len(row) == 1 or not _recurs(row, i, below) for i in named)


def _is_header(row: list[str], below: list[list[str]], expected: set[str]) -> bool | None:
    """None if the rows below give no evidence."""
    cells = [cell for cell in row if cell]
    numbered_by_pandas = len(cells) > 1 and cells == [str(i) for i in range(len(cells))]
    if numbered_by_pandas or _has_names(row, below, expected):
        return True
    if any(_recurs(row, i, below) for i in range(len(row))) or any(map(_is_quantity, cells)):
        return False
    for i, name in enumerate(row):
        values = [other[i] for other in below if len(other) > i and other[i]]
        if name and values and all(map(_is_quantity, values)):
            return True
        if name and len(values) > 5 * len(set(values)) and not any(map(_is_sentence, cells)):
            return True
    return None


def _guess_header(source: Source, first: NumberedRow, unit: str, by_position: bool) -> bool:
    number, cells = first[0], [tidy(cell) for cell in first[1]]
    if len(cells) > 1 and not any(map(_is_sentence, cells)):
        source.notify(f"Took {unit} {number} for the header. If it is data, add --no-header.")
        return True
    if by_position or (len(cells) == 1 and " " in cells[0]):
        return False
    raise source.error(
        f"can't tell whether {quote(max(cells, key=len))} is a column's name or data. "
        "If it is data, add --no-header; if not, name the column with --text.",
        f"{unit} {number}",
    )


def _is_quantity(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or (len(cell) < 35 and DATE.match(cell)))


def _is_sentence(cell: str) -> bool:
    return len(cell.split()) > 3 or len(cell) > 60
