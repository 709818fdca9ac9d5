"""Workbooks, through calamine, which holds a whole sheet in memory."""

from collections.abc import Iterator, Sequence
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from guileless.data.cells import fold, whole
from guileless.data.header import SAMPLE_ROWS, NumberedRow, data_rows, find_layout
from guileless.data.notices import quote, quote_all
from guileless.data.options import ReadOptions
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader, in_chunks


def open_spreadsheet(source: Source, options: ReadOptions, expected: Sequence[str]) -> Reader:
    try:
        with source.open_bytes() as stream:
            sheet = _choose_sheet(source, CalamineWorkbook.from_filelike(stream), options.sheet)
    except CalamineError as error:
        raise source.error(f"this can't be read as a workbook ({error}).") from error
    rows_read = 0

    def rows() -> Iterator[NumberedRow]:
        nonlocal rows_read
        for rows_read, row in enumerate(sheet.iter_rows(), 1):
            yield rows_read, [whole(cell) for cell in row]

    layout = find_layout(source, list(islice(rows(), SAMPLE_ROWS)), "row", options.header, expected)

    def chunks() -> Iterator[Chunk]:
        sized = (
            (number, [None if cell == "" else cell for cell in row], sum(map(len, map(str, row))))
            for number, row in data_rows(source, rows(), layout, "row")
        )
        return in_chunks(layout.names, sized)

    return Reader(chunks, "row", progress=lambda: rows_read / (sheet.total_height + 1))


def _choose_sheet(source: Source, book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    if wanted is None:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    else:
        names = [name for name in book.sheet_names if fold(name) == fold(wanted)] or [
            name for position, name in enumerate(book.sheet_names, 1) if str(position) == wanted
        ]
        if not names:
            raise source.error(
                f"no --sheet {quote(wanted)}. The sheets are {quote_all(book.sheet_names)}."
            )
    sheets = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.start is not None]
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
