"""Named arrays in a safetensors file, with a format version and a checksum of every byte."""

import hashlib
import re
from pathlib import Path

import safetensors.numpy

from guileless.arrays import Arrays
from guileless.atomic import locked, replacing
from guileless.errors import InputError, damaged
from guileless.own_files import MODEL_STAMP, STAMP_WITHIN

FORMAT_VERSION = 3

_BLANK_CHECKSUM = "0" * 64


def _checksum(content: bytes, stamp: re.Match[bytes]) -> bytes:
    """Of the file as it is with zeros in the checksum's place."""
    digest = hashlib.sha256(content[: stamp.start(2)] + _BLANK_CHECKSUM.encode())
    digest.update(memoryview(content)[stamp.end(2) :])
    return digest.hexdigest().encode()


def write_arrays(path: Path, arrays: Arrays) -> None:
    metadata = {"guileless": f"format {FORMAT_VERSION}, sha256 {_BLANK_CHECKSUM}"}
    content = safetensors.numpy.save(arrays, metadata)
    stamp = MODEL_STAMP.search(content, 0, STAMP_WITHIN)
    assert stamp is not None
    with locked(path), replacing(path) as temporary, temporary.open("wb") as file:
        file.write(content[: stamp.start(2)] + _checksum(content, stamp))
        file.write(memoryview(content)[stamp.end(2) :])


def read_arrays(path: Path) -> tuple[Arrays, int]:
    """The arrays, and the version of their format."""
    try:
        with path.open("rb") as file:
            content = file.read(STAMP_WITHIN)
            stamp = MODEL_STAMP.search(content)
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
        return safetensors.numpy.load(content), int(stamp[1])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, "its arrays can't be read") from error
