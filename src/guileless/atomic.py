"""Write a file so that a crash leaves the old one or the new one, and two writers take turns."""

import glob
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from guileless.errors import InputError

STANDARD_OUTPUT = 1
# Windows neither renames, replaces nor removes a file while any process has it open.
CAN_REPLACE_OPEN_FILES = os.name == "posix"
_SECONDS_FOR_READERS = 5.0
_MOST_LINKS = 40
_BYTES_OF_NAME = 200  # in a hidden file's name, which must stay within 255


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


def is_stream(path: str | os.PathLike[str]) -> bool:
    """A device, a pipe or an open stream, which is written to and never replaced."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or descriptor_named(path) is not None


def hidden_beside(target: Path, suffix: str) -> Path:
    name = os.fsencode(target.name)[:_BYTES_OF_NAME].decode(errors="ignore")
    return target.with_name(f".{name}.{suffix}")


def check_writable(path: Path) -> None:
    if descriptor_named(path) is not None:
        return
    if path.is_dir():
        raise InputError(f"Can't write {path}: it is a folder. Name a file.")
    if path.exists():
        # Renaming over a file ignores its mode, and so does root. Windows gives NUL no mode.
        if not os.access(path, os.W_OK) or (path.is_file() and not path.stat().st_mode & 0o222):
            raise InputError(f"Can't write {path}: it is read-only. Change that, or name another.")
        if not path.is_file():
            return
        if not CAN_REPLACE_OPEN_FILES:
            with _saying_who_refuses(path), suppress(FileNotFoundError):
                _patiently(lambda: path.open("r+b").close())  # Excel shuts out other writers.
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise InputError(f"Can't write {path}: the folder {target.parent} doesn't exist.")
    with _temporary_beside(target, path):  # Only trying tells, on a network drive or under /proc.
        pass


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Keep other threads and processes from writing this file. Re-entrant."""
    if is_stream(path):
        yield
        return
    check_writable(Path(path))
    from filelock import FileLock

    lock = FileLock(hidden_beside(Path(os.path.realpath(path)), "lock"), is_singleton=True)
    with lock:
        try:
            yield
        finally:
            # Left behind, it could shut out the next user. Whoever waits for it makes a new one.
            if lock.lock_counter == 1:
                with suppress(OSError):
                    os.unlink(lock.lock_file)


def replacing(path: str | os.PathLike[str], mode: int = 0o666) -> AbstractContextManager[Path]:
    """Yield a temporary path to write to, which becomes `path` if the block succeeds.

    A new file gets `mode`, less the umask. One that exists keeps its own.
    """
    descriptor = descriptor_named(path)
    return _replacing_file(Path(path), mode) if descriptor is None else _sending_to(descriptor)


def rename(source: Path, target: Path) -> None:
    """So that it outlasts a power cut."""
    _patiently(lambda: source.replace(target))
    with suppress(OSError):  # Windows and some network drives can't flush a folder.
        _flush(target.parent, os.O_RDONLY)


def remove_leftovers(target: Path) -> None:
    """The temporary files of writers that were killed. A live writer holds its own."""
    pattern = glob.escape(hidden_beside(target, "").name) + "[0-9a-f]" * 12 + ".tmp"
    for leftover in target.parent.glob(pattern):
        with suppress(OSError), leftover.open("r+b") as file:
            _hold(file)
            _let_move(file)
            leftover.unlink()


@contextmanager
def _replacing_file(path: Path, mode: int) -> Iterator[Path]:
    check_writable(path)
    if is_stream(path):
        yield path
        return
    target = Path(os.path.realpath(path))
    remove_leftovers(target)
    with _temporary_beside(target, path, mode) as (temporary, held):
        yield temporary
        _flush(temporary, os.O_RDWR)
        if target.exists():
            copy_permissions(target.stat(), temporary)
        _let_move(held)
        with _saying_who_refuses(path):
            rename(temporary, target)


def _patiently(attempt: Callable[[], object]) -> None:
    """A server that loads the file, or a virus scanner, has it open only for a moment."""
    deadline = time.monotonic() + _SECONDS_FOR_READERS
    while not CAN_REPLACE_OPEN_FILES and time.monotonic() < deadline:
        with suppress(PermissionError):
            attempt()
            return
        time.sleep(0.02)
    attempt()


@contextmanager
def _saying_who_refuses(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        advice = "" if CAN_REPLACE_OPEN_FILES else " If another program has it open, close it."
        raise InputError(f"Can't write {path}: {error.strerror}.{advice}") from error


@contextmanager
def _sending_to(descriptor: int) -> Iterator[Path]:
    """Opening the stream by its name would erase a file that the shell is appending to."""
    with tempfile.TemporaryDirectory(prefix="guileless-") as folder:
        yield (temporary := Path(folder, "output"))
        sys.stdout.flush()
        with temporary.open("rb") as written, open(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(written, stream)


@contextmanager
def _temporary_beside(
    target: Path, as_named: Path, mode: int = 0o666
) -> Iterator[tuple[Path, BinaryIO]]:
    temporary = hidden_beside(target, f"{os.urandom(6).hex()}.tmp")
    # A private file must not be readable by others even while it is being written.
    opener = partial(os.open, mode=0o600 if target.exists() else mode)
    try:
        with ExitStack() as held:
            while not temporary.exists():  # Until it is held, another writer may remove it.
                try:
                    file = held.enter_context(open(temporary, "xb", opener=opener))
                except OSError as error:
                    raise InputError(f"Can't write {as_named}: {error.strerror}.") from error
                with suppress(OSError):  # Where locks don't work, nothing is removed either.
                    _hold(file, wait=True)
            yield temporary, file
    finally:
        with suppress(OSError):
            temporary.unlink()


def _hold(file: BinaryIO, wait: bool = False) -> None:
    """Lock it until it is closed or the process dies. Raises OSError if another holds it.

    Where an open file can't be removed, having it open is the lock.
    """
    if CAN_REPLACE_OPEN_FILES:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def _let_move(file: BinaryIO) -> None:
    """Close a held file if it can't otherwise be renamed or removed."""
    if not CAN_REPLACE_OPEN_FILES:
        file.close()


def copy_permissions(old: os.stat_result, new: Path) -> None:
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
