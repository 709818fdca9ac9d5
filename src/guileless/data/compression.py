"""Compressed streams: known by their first bytes when read, by their extension when written."""

import bz2
import gzip
import io
import lzma
import re
from pathlib import Path
from typing import IO, Any

_SIGNATURES = {
    ".gz": rb"\x1f\x8b",
    ".bz2": rb"BZh\d(1AY&SY|\x17rE8P)",
    ".xz": rb"\xfd7zXZ",
    ".zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a skippable frame.
    ".zstd": rb"\x28\xb5\x2f\xfd",
}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _SIGNATURES


def format_suffix(path: Path) -> str:
    """`.csv` for both `a.csv` and `a.CSV.gz`."""
    return (Path(path.stem) if is_compressed(path) else path).suffix.lower()


def reading(file: io.BufferedReader) -> IO[bytes]:
    start = file.peek(10)
    suffix = next((key for key, magic in _SIGNATURES.items() if re.match(magic, start)), "")
    return _wrap(file, suffix, "rb")


def writing(file: IO[bytes], path: Path) -> IO[bytes]:
    return _wrap(file, path.suffix.lower(), "wb")


def _wrap(file: IO[bytes], suffix: str, mode: Any) -> Any:
    if suffix == ".gz":
        return gzip.GzipFile("", mode, compresslevel=6, fileobj=file, mtime=0)
    if suffix == ".bz2":
        return bz2.BZ2File(file, mode)
    if suffix == ".xz":
        return lzma.LZMAFile(file, mode)
    if suffix in (".zst", ".zstd"):
        import pyarrow as pa

        if mode == "wb":
            return pa.CompressedOutputStream(file, "zstd")
        return io.BufferedReader(pa.CompressedInputStream(file, "zstd"))
    return file
