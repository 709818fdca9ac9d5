"""A file or standard input that can be read many times, as bytes or as text."""

import io
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from lzma import LZMAError
from pathlib import Path
from typing import IO

from guileless.data import compression
from guileless.data.encoding import detect_encoding
from guileless.data.table import Notify
from guileless.errors import InputError

_BLOCK = 1 << 20


class Source:
    def __init__(self, path: str | os.PathLike[str], encoding: str | None, notify: Notify) -> None:
        self.path = Path(path)
        self.name = "standard input" if path == "-" else str(path)
        self.suffix = compression.format_suffix(self.path)
        self.notify = notify
        self.given_encoding = encoding
        self._file: IO[bytes] | None = None
        try:
            "".encode(encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise InputError(
                f"Unknown --encoding {encoding!r}. Common ones are utf-8, utf-16 and cp1252."
            ) from None
        with self._read_errors():
            if path == "-":
                self._spool(sys.stdin.buffer)
            elif not (self.path.is_file() or self.path.is_dir()):
                with self.path.open("rb") as pipe:
                    self._spool(pipe)

    def _spool(self, stream: IO[bytes]) -> None:
        descriptor, name = tempfile.mkstemp(prefix="guileless-")
        self.path = Path(name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(stream, copy)

    @contextmanager
    def _read_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, zlib.error, LZMAError) as error:
            cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise InputError(f"Can't read {self.name}: {cause}.") from error

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        with self._read_errors(), self.path.open("rb") as file:
            self._file = file
            with compression.reading(file) as stream:
                yield stream

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Lines end at LF, CRLF or CR, and keep their ending."""
        encoding = self._encoding
        try:
            with (
                self.open_bytes() as stream,
                io.TextIOWrapper(stream, encoding, newline="") as text,
            ):
                yield text
        except UnicodeError:
            raise self.error(
                f"this is not {encoding.removesuffix('-sig')} text. Name the file's encoding with "
                "--encoding, such as --encoding cp1252.",
                f"line {self._first_undecodable_line()}",
            ) from None

    @cached_property
    def _encoding(self) -> str:
        encoding = self.given_encoding
        if encoding is None:
            with self.open_bytes() as stream:
                encoding = detect_encoding(iter(lambda: stream.read(_BLOCK), b""))
            if encoding is None:
                raise self.error("this is not a text file. If it is, name its --encoding.")
            if not encoding.startswith("utf"):
                self.notify(f"Read {self.name} as {encoding}. If that is wrong, use --encoding.")
        # This codec drops a byte-order mark if there is one.
        return "utf-8-sig" if re.fullmatch("(?i)utf[-_]?8", encoding) else encoding

    def _first_undecodable_line(self) -> int:
        with (
            self.open_bytes() as stream,
            io.TextIOWrapper(stream, self._encoding, "replace") as text,
        ):
            try:
                return next((n for n, line in enumerate(text, 1) if "\ufffd" in line), 1)
            except UnicodeError:  # UTF-16 refuses to start without a byte-order mark.
                return 1

    @cached_property
    def head(self) -> list[str]:
        """The first megabyte or so of lines, to tell the layout from."""
        with self.open_text() as text:
            return text.readlines(_BLOCK)

    def progress(self) -> float:
        if self._file is None or self._file.closed:
            return 1.0
        return self._file.tell() / max(self.path.stat().st_size, 1)

    def error(self, message: str, place: str | None = None) -> InputError:
        return InputError(
            f"{self.name}, {place}: {message}" if place else f"{self.name}: {message}"
        )
