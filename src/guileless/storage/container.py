"""Named arrays in a safetensors file, with a format version and a checksum of every byte."""

import hashlib
import re
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from guileless.atomic import locked, replacing
from guileless.errors import InputError, damaged

FORMAT_VERSION = 2
Arrays = dict[str, NDArray[Any]]

_BLANK_CHECKSUM = "0" * 64
_STAMP = re.compile(rb'"guileless":"format (\d{1,9}), sha256 ([0-9a-f]{64})"')
_STAMP_WITHIN = 1 << 16


def _checksum(content: bytes, stamp: re.Match[bytes]) -> bytes:
    """Of the file as it is with zeros in the checksum's place."""
    digest = hashlib.sha256(content[: stamp.start(2)] + _BLANK_CHECKSUM.encode())
    digest.update(memoryview(content)[stamp.end(2) :])
    return digest.hexdigest().encode()


def write_arrays(path: Path, arrays: Arrays) -> None:
    metadata = {"guileless": f"format {FORMAT_VERSION}, sha256 {_BLANK_CHECKSUM}"}
    content = safetensors.numpy.save(arrays, metadata)
    stamp = _STAMP.search(content, 0, _STAMP_WITHIN)
    assert stamp is not None
    with locked(path), replacing(path) as temporary, temporary.open("wb") as file:
        file.write(content[: stamp.start(2)] + _checksum(content, stamp))
        file.write(memoryview(content)[stamp.end(2) :])


def read_arrays(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            content = file.read(_STAMP_WITHIN)
            stamp = _STAMP.search(content)
            if stamp is None:
                raise InputError(f"{path} isn't a guileless model, or its start is damaged.")
            content += file.read()
    except OSError as error:
        raise InputError(f"Can't read the model {path}: {error.strerror}.") from error
    if int(stamp[1]) > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {int(stamp[1])}, and this guileless reads up to "
            f"{FORMAT_VERSION}. Upgrade guileless to open it."
        )
    if stamp[2] != _checksum(content, stamp):
        raise damaged(path, "its checksum doesn't match, so it was cut short or changed")
    try:
        return safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, "its arrays can't be read") from error
