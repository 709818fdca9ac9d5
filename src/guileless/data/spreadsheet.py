"""Workbooks, through calamine, which holds a whole sheet in memory."""

import io
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from guileless.data.header import SAMPLE_ROWS, NumberedRow, data_rows, find_layout, without_skipped
from guileless.data.notices import quote, quote_all
from guileless.data.options import ReadOptions
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader, in_chunks
from guileless.data.xlsx_cells import as_displayed
from guileless.features.cells import canonical, whole

_UNIT = "sheet row"


def open_spreadsheet(source: Source, options: ReadOptions, expected: Sequence[str]) -> Reader:
    try:
        with source.open_bytes() as stream:
            book = io.BytesIO(stream.read())
        book = as_displayed(source, book)
        sheet = _choose_sheet(source, CalamineWorkbook.from_filelike(book), options.sheet)
    except (CalamineError, BadZipFile, LookupError, ParseError, zlib.error) as error:
        raise source.error(f"this can't be read as a workbook ({error}).") from error
    rows_read = 0

    def rows() -> Iterator[NumberedRow]:
        nonlocal rows_read
        for rows_read, row in enumerate(sheet.iter_rows(), 1):
            yield rows_read, [whole(cell) for cell in row]

    layout = find_layout(source, list(islice(rows(), SAMPLE_ROWS)), _UNIT, options, expected)

    def chunks() -> Iterator[Chunk]:
        kept = without_skipped(source, rows(), options.skip_rows, _UNIT)
        kept = _unmerged(sheet, data_rows(source, kept, layout, _UNIT), layout.first_row)
        sized = (
            (number, [None if cell == "" else cell for cell in row], sum(map(len, map(str, row))))
            for number, row in kept
        )
        return in_chunks(layout.names, sized)

    return Reader(
        chunks, _UNIT, progress=lambda: rows_read / (sheet.total_height + 1), is_grid=True
    )


def _unmerged(
    sheet: CalamineSheet, rows: Iterator[NumberedRow], first_row: int
) -> Iterator[NumberedRow]:
    """A merged cell is stored in its top row alone, but stands for every row that it spans."""
    assert sheet.start is not None
    waiting = sorted(
        (
            (top + 1, bottom + 1, left - sheet.start[1])
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or ()
            if bottom > top >= first_row - 1
        ),
        reverse=True,
    )
    spans: dict[int, tuple[int, Any]] = {}  # By column: the last row, and the value.
    for number, row in rows:
        while waiting and waiting[-1][0] <= number:
            top, bottom, column = waiting.pop()
            if top == number and 0 <= column < len(row):
                spans[column] = bottom, row[column]
        for column, (bottom, value) in spans.items():
            if number <= bottom:
                row[column] = value
        yield number, row


def _choose_sheet(source: Source, book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    if wanted is None:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    else:
        names = [name for name in book.sheet_names if canonical(name) == canonical(wanted)] or [
            name for position, name in enumerate(book.sheet_names, 1) if str(position) == wanted
        ]
        if not names:
            raise source.error(
                f"no --sheet {quote(wanted)}. The sheets are {quote_all(book.sheet_names)}."
            )
    named = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
    sheets = [sheet for sheet in named if sheet.start is not None]
    if not sheets:
        raise source.error("there are no rows.")
    # A cover or a sheet of notes is one column wide.
    tables = [sheet for sheet in sheets if sheet.width > 1] or sheets
    if len(tables) > 1:
        raise source.error(
            f"several sheets hold data: {quote_all([sheet.name for sheet in tables])}. "
            "Choose one with --sheet."
        )
    if len(sheets) > 1:
        source.notify(f"Read the sheet {quote(tables[0].name)}. Choose another with --sheet.")
    return tables[0]
