"""Write a file so that a crash leaves the old one or the new one, whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from guileless.errors import InputError


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"Can't write {path}: it is a folder. Name a file.")
    folder = Path(os.path.realpath(path)).parent
    if not path.exists() and not folder.is_dir():
        raise InputError(f"Can't write {path}: the folder {folder} doesn't exist.")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which becomes `path` if the block succeeds."""
    path = Path(path)
    check_writable(path)
    if path.exists() and not path.is_file():
        yield path  # A device or a pipe is written to, never replaced.
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        # A private file must not be readable by others even while it is being written.
        temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from error
    try:
        yield temporary
        _flush(temporary, os.O_RDWR)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    with suppress(OSError):  # Windows and some network drives can't flush a folder.
        _flush(target.parent, os.O_RDONLY)


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
