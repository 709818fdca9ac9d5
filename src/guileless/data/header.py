"""Where a grid of cells starts, and what its columns are called. For CSV files and sheets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from guileless.data.cells import NUMBER, fold, tidy
from guileless.data.columns import DATE, is_usual_name
from guileless.data.notices import Tally, quote
from guileless.data.source import Source

SAMPLE_ROWS = 2000
_MOST_TITLE_ROWS = 20

NumberedRow = tuple[int, list]


@dataclass(frozen=True)
class Layout:
    names: list[str]  # Without a header, they are "1", "2" and so on.
    header: list | None
    first_row: int  # The number of the first line or row that may hold data.
    width: int  # Including empty columns at the right, which get no name.


def find_layout(
    source: Source, sample: list[NumberedRow], unit: str, has_header: bool, expected: Sequence[str]
) -> Layout:
    """`expected` are the column names that the user or the model gave."""
    sample = [(number, row) for number, row in sample if _filled(row)]
    if not sample:
        raise source.error("there are no rows.")
    rows = [[fold(cell) for cell in row] for _, row in sample]
    numbers = [number for number, _ in sample]
    names = {fold(name) for name in expected if not name.isdecimal()}
    start = _below_titles(rows, numbers, names)
    is_header = has_header and _is_header(rows[start], rows[start + 1 :], names)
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
    return Layout(distinct_names(header[:used]), header, numbers[start] + 1, len(header))


def data_rows(
    source: Source, rows: Iterable[NumberedRow], layout: Layout, unit: str
) -> Iterator[NumberedRow]:
    """The rows that hold data, each with exactly one cell per name."""
    used, header, first_row = len(layout.names), layout.header, layout.first_row
    repeats, strays = Tally(unit), Tally(unit)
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
        elif len(row) == used:
            yield numbered
        elif len(row) > used and not _filled(row[layout.width :]):
            if _filled(row[used:]):
                strays.add(number)
            yield number, row[:used]
        elif _filled(row):
            raise source.error(
                f"expected {used} fields but found {len(row)}, in the row that starts "
                f"{quote(first)}. Put text that holds the delimiter or a line break in double "
                "quotes, or name the right --delimiter.",
                f"{unit} {number}",
            )
    repeats.report(source.notify, "Skipped {} repeating the header")
    strays.report(source.notify, "Ignored cells to the right of the last column in {}")


def distinct_names(header: Sequence) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = tidy(cell) or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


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
