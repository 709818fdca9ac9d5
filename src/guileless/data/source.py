"""A file or standard input that can be read many times, as bytes or as text."""

import codecs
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
from functools import cached_property, partial
from lzma import LZMAError
from pathlib import Path
from typing import IO

from guileless.data import compression
from guileless.data.table import Notify
from guileless.encoding import codec_named, detect_encoding, is_plain_ascii
from guileless.errors import InputError
from guileless.limits import MAX_LINE_CHARACTERS

_BLOCK = 1 << 20
_LARGE = 1 << 25
_ENCODING_SAMPLE = 1 << 24


class Source:
    """`remedy` is what a user can do about a wrong encoding."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        encoding: str | None,
        notify: Notify,
        remedy: str = "name its --encoding, such as cp1252 or utf-8",
    ) -> None:
        self._remedy = remedy
        self.path = Path(path)
        self.name = "standard input" if path == "-" else str(path)
        self.suffix = compression.format_suffix(self.path)
        self.notify = notify
        self._file: IO[bytes] | None = None
        try:
            self.given_encoding = encoding and _codec(encoding)
            "".encode(self.given_encoding or "utf-8")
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
        """Where a user's bytes become text. Lines end at LF, CRLF or CR, and keep their ending."""
        encoding = self._encoding
        try:
            with (
                self.open_bytes() as stream,
                io.TextIOWrapper(stream, encoding, newline="") as text,
            ):
                yield text
        except UnicodeError:
            raise self.error(
                f"this is not {encoding.removesuffix('-sig')} text. To read it, {self._remedy}.",
                f"line {self._first_undecodable_line()}",
            ) from None

    def lines(self) -> Iterator[str]:
        with self.open_text() as text:
            # A small compressed file can hold a line that is larger than memory.
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise self.error(
                        f"the line reaches the limit of {MAX_LINE_CHARACTERS:,} characters.",
                        f"line {number}",
                    )
                yield line

    @property
    def is_large_utf8(self) -> bool:
        return self.path.stat().st_size > _LARGE and self._encoding == "utf-8-sig"

    @cached_property
    def _encoding(self) -> str:
        encoding = self.given_encoding
        if encoding is None:
            with self.open_bytes() as stream:
                blocks = iter(partial(stream.read, _ENCODING_SAMPLE), b"")
                encoding = detect_encoding(next(filter(_is_fit_sample, blocks), b""))
            if encoding is None:
                raise self.error(f"this is not a text file. If it is, {self._remedy}.")
            if not encoding.startswith("utf"):
                self.notify(f"Read {self.name} as {encoding}. If that is wrong, {self._remedy}.")
        # This codec drops a byte-order mark if there is one.
        return "utf-8-sig" if re.fullmatch("(?i)utf[-_]?8", encoding) else encoding

    def _first_undecodable_line(self) -> int:
        with (
            self.open_bytes() as stream,
            io.TextIOWrapper(stream, self._encoding, "replace") as text,
        ):
            try:
                lines = iter(partial(text.readline, MAX_LINE_CHARACTERS), "")
                return next((n for n, line in enumerate(lines, 1) if "\ufffd" in line), 1)
            except UnicodeError:  # UTF-16 refuses to start without a byte-order mark.
                return 1

    @cached_property
    def head(self) -> list[str]:
        """The first megabyte or so of lines, to tell the layout from."""
        head, size = [], 0
        for line in self.lines():
            head.append(line)
            if (size := size + len(line)) > _BLOCK:
                break
        return head

    @cached_property
    def start(self) -> bytes:
        with self.open_bytes() as stream:
            return stream.read(8192)

    def progress(self) -> float:
        if self._file is None or self._file.closed:
            return 1.0
        return self._file.tell() / max(self.path.stat().st_size, 1)

    def error(self, message: str, place: str | None = None) -> InputError:
        return InputError(
            f"{self.name}, {place}: {message}" if place else f"{self.name}: {message}"
        )


def _codec(name: str) -> str:
    """What the user names is taken at its word, if Python knows the name."""
    try:
        codecs.lookup(name)
    except LookupError:
        return codec_named(name)
    return name


def _is_fit_sample(block: bytes) -> bool:
    """Plain ASCII says nothing of what follows. But a line that may have no end isn't followed."""
    return not is_plain_ascii(block) or not (b"\n" in block or b"\r" in block)


def bare_source(path: str | os.PathLike[str], notify: Notify) -> Source:
    """An input that no --encoding applies to, such as a list of stop words."""
    return Source(path, None, notify, "save it as UTF-8")
