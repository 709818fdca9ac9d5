"""The model that is served, which follows its file."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from guileless.errors import InputError
from guileless.predict.answers import Asked
from guileless.predict.predictor import Predictor
from guileless.predict.queries import try_out
from guileless.work import Notify

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_BETWEEN_TRIES = 30  # The cause may lie outside the file, as with too little memory.


class Served(NamedTuple):
    """The model in use, and the checksum of the file that it came from."""

    predictor: Predictor
    checksum: str


class WatchedModel:
    """A request reads `served` once, so it has one model from start to end."""

    def __init__(self, path: Path, notify: Notify) -> None:
        self._path, self._notify = path, notify
        self.on_switch: Callable[[], None] = lambda: None
        self.is_stale = False  # The file can't be used, so the model is an earlier one.
        self._stamp, self._tried_at = _stamp_of(path), time.monotonic()
        self.served = _load(path)

    def refresh(self) -> None:
        stamp, now = _stamp_of(self._path), time.monotonic()
        is_new = stamp != self._stamp
        if not is_new and not (self.is_stale and now > self._tried_at + _SECONDS_BETWEEN_TRIES):
            return
        self._stamp, self._tried_at = stamp, now
        try:
            served = _load(self._path)
        except Exception as error:
            if is_new:
                cause = error if isinstance(error, InputError) else repr(error)
                self._notify(f"Keeping the old model. {cause}")
            self.is_stale = True
            return
        is_other = served.checksum != self.served.checksum
        self.served, self.is_stale = served, False
        if is_other:
            self.on_switch()
            self._notify(f"Switched to the model with checksum {served.checksum}.")

    @contextmanager
    def watching(self) -> Iterator[None]:
        stopped = threading.Event()

        def watch() -> None:
            while not stopped.wait(_SECONDS_BETWEEN_LOOKS):
                with suppress(OSError):  # A log that can't be written mustn't end the watch.
                    self.refresh()

        watcher = threading.Thread(target=watch, name="watcher", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stopped.set()
            watcher.join()


def _load(path: Path) -> Served:
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is not a file. The server needs one, to see when it changes.")
    while True:
        stamp = _stamp_of(path)
        predictor = Predictor.load(path)
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if stamp == _stamp_of(path):  # Otherwise the checksum may be that of the next file.
            break
    try_out(predictor, Asked())
    return Served(predictor, checksum)


def _stamp_of(path: Path) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
