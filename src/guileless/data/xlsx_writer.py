"""Rows as a workbook. Text is always stored as text, so it never runs as a formula."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from io import BytesIO
from pathlib import Path
from traceback import clear_frames
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from guileless.data.notices import Tally
from guileless.data.table import Column, Notify
from guileless.data.text_writers import flat_cells
from guileless.errors import InputError
from guileless.features.cells import SHEET_CELL_UNITS, as_text, cut_for_sheet

_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_EXACT_NUMBER = 10**15


def require_room(rows: int, columns: int = 1) -> None:
    """For this many rows below the header."""
    if rows >= _MAX_ROWS or columns > _MAX_COLUMNS:
        raise InputError(
            f"A sheet holds at most {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. "
            "Write to .csv or .parquet."
        )


@contextmanager
def xlsx_writer(path: Path, notify: Notify) -> Iterator["_SheetWriter"]:
    with tempfile.TemporaryDirectory(prefix="guileless-") as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        # After a failure XlsxWriter leaves its archive open, to finish itself when collected.
        # On a full disk that would print a traceback, so the archive is built in memory.
        book = Workbook(zipped := BytesIO(), options)
        writer = _SheetWriter(book)
        try:
            yield writer
            book.close()
        except FileCreateError as error:
            cause = error.args[0]  # The OSError, from one of its scratch files.
            clear_frames(cause.__traceback__)  # Collect the archive while its buffer is open.
            raise cause from None
        finally:
            with suppress(OSError):  # Windows can't remove the scratch file while it is open.
                book.worksheets()[0].row_data_fh.close()
    path.write_bytes(zipped.getbuffer())
    writer.shortened.report(
        notify, f"Cut {{}} to the {SHEET_CELL_UNITS:,} characters that xlsx can hold", "cell"
    )


class _SheetWriter:
    """Writes rows to one sheet, and counts the texts that were too long for a cell."""

    def __init__(self, book: Workbook) -> None:
        self.shortened = Tally("row")
        self._sheet = book.add_worksheet()
        self._date = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._row = 0

    def write(self, columns: dict[str, Column]) -> None:
        rows = list(zip(*map(flat_cells, columns.values()), strict=True))
        if self._row == 0:
            rows.insert(0, tuple(columns))
        require_room(self._row + len(rows) - 1, len(columns))
        for row in rows:
            for column, value in enumerate(row):
                self._write_cell(column, value)
            self._row += 1

    def _write_cell(self, column: int, value: Any) -> None:
        if isinstance(value, bool):
            self._sheet.write_boolean(self._row, column, value)
        elif (isinstance(value, float) and math.isfinite(value)) or (
            isinstance(value, int) and abs(value) < _MAX_EXACT_NUMBER
        ):
            self._sheet.write_number(self._row, column, value)
        elif isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None):
            style = self._moment if isinstance(value, datetime) else self._date
            self._sheet.write_datetime(self._row, column, value, style)
        elif text := as_text(value):
            self._write_text(column, text)

    def _write_text(self, column: int, text: str) -> None:
        if (cut := cut_for_sheet(text)) != text:
            text = cut
            self.shortened.add(self._row + 1)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and copy it into the file unescaped.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)
