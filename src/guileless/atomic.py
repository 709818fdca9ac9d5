"""Write a file so that a crash leaves the old one or the new one, and two writers take turns."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from guileless.errors import InputError

STANDARD_OUTPUT = 1
_MOST_LINKS = 40


def descriptor_named(path: str | os.PathLike[str]) -> int | None:
    """The open stream that a name such as `-`, /dev/stdout or /dev/fd/3 stands for."""
    name = os.fspath(path)
    if name == "-":
        return STANDARD_OUTPUT
    for _ in range(_MOST_LINKS):
        folder, last = os.path.split(name)
        if last.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(last)
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


def check_writable(path: Path) -> None:
    if descriptor_named(path) is not None:
        return
    if path.is_dir():
        raise InputError(f"Can't write {path}: it is a folder. Name a file.")
    if path.exists():
        # Renaming over a file ignores its mode, and so does root.
        if not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            raise InputError(f"Can't write {path}: it is read-only. Change that, or name another.")
        if not path.is_file():
            return
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise InputError(f"Can't write {path}: the folder {target.parent} doesn't exist.")
    with _temporary_beside(target, path):  # Only trying tells, on a network drive or under /proc.
        pass


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Keep other threads and processes from changing a file that exists. Re-entrant."""
    target = Path(os.path.realpath(path))
    if not target.is_file() or descriptor_named(path) is not None:
        yield
        return
    check_writable(Path(path))
    from filelock import FileLock

    lock = FileLock(target.with_name(f".{target.name[:200]}.lock"), is_singleton=True)
    with lock:
        try:
            yield
        finally:
            # Left behind, it could shut out the next user. Whoever waits for it makes a new one.
            if lock.lock_counter == 1:
                with suppress(OSError):
                    os.unlink(lock.lock_file)


def replacing(path: str | os.PathLike[str]) -> AbstractContextManager[Path]:
    """Yield a temporary path to write to, which becomes `path` if the block succeeds."""
    descriptor = descriptor_named(path)
    return _replacing_file(Path(path)) if descriptor is None else _sending_to(descriptor)


@contextmanager
def _replacing_file(path: Path) -> Iterator[Path]:
    check_writable(path)
    if path.exists() and not path.is_file():
        yield path  # A device or a pipe is written to, never replaced.
        return
    target = Path(os.path.realpath(path))
    with _temporary_beside(target, path) as temporary:
        yield temporary
        _flush(temporary, os.O_RDWR)
        if target.exists():
            _copy_permissions(target.stat(), temporary)
        temporary.replace(target)
    with suppress(OSError):  # Windows and some network drives can't flush a folder.
        _flush(target.parent, os.O_RDONLY)


@contextmanager
def _sending_to(descriptor: int) -> Iterator[Path]:
    """Opening the stream by its name would erase a file that the shell is appending to."""
    with tempfile.TemporaryDirectory(prefix="guileless-") as folder:
        yield (temporary := Path(folder, "output"))
        sys.stdout.flush()
        with temporary.open("rb") as written, open(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(written, stream)


@contextmanager
def _temporary_beside(target: Path, as_named: Path) -> Iterator[Path]:
    temporary = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        try:
            # A private file must not be readable by others even while it is being written.
            temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        except OSError as error:
            raise InputError(f"Can't write {as_named}: {error.strerror}.") from error
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def _copy_permissions(old: os.stat_result, new: Path) -> None:
    if hasattr(os, "chown"):
        # Apart, since a member may give a file to the group, but only root to another owner.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    new.chmod(stat.S_IMODE(old.st_mode))


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
