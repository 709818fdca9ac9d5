"""The standard streams, and notices and progress on standard error."""

import errno
import io
import os
import stat
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from guileless.errors import Notice
from guileless.phrases import printable
from guileless.work import Progress, no_progress


class _WindowsPipe(io.FileIO):
    """Windows reports a pipe whose reader has gone as an invalid argument."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def prepare_streams() -> None:
    """A file or a pipe gets UTF-8 and LF on every system, unless PYTHONIOENCODING says otherwise.

    What an encoding lacks is escaped, so that printing a label can't fail.
    """
    is_original = sys.stdout is not None and sys.stdout is sys.__stdout__
    if os.name == "nt" and is_original and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        pipe = io.BufferedWriter(_WindowsPipe(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(pipe, sys.stdout.encoding)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            encoding = stream.encoding if is_chosen else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")


def as_typed(arguments: Iterable[str]) -> str:
    """Quoted for this system's shell. Windows's own takes single quotes as part of a name."""
    import shlex
    import subprocess

    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(arguments)


def notify(message: str) -> None:
    if sys.stderr is not None:  # If it is closed, `print` would write among the results.
        print(printable(message), file=sys.stderr)


@contextmanager
def after_saving() -> Iterator[None]:
    """For what is printed once a model has changed. The status must then say that it has."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            with suppress(OSError):
                notify(f"The model is saved, but printing failed: {error.strerror}.")
        for stream in (sys.stdout, sys.stderr):
            discard_if_failing(stream)


def discard_if_failing(stream: TextIO) -> None:
    """Python flushes it once more on its way out, and would exit 120 if it couldn't."""
    try:
        stream.flush()
    except Exception:
        with suppress(Exception):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def notices_as_lines() -> Iterator[None]:
    """Show the library's warnings as the commands show their own notices, each once."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", Notice)
        warnings.showwarning = lambda message, *_, **__: notify(str(message))
        yield


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Progress]:
    """Yields show(stage, done, total), which does nothing unless a person is watching."""
    if not (wanted and sys.stderr.isatty()):
        yield no_progress
        return
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn
    from rich.progress import Progress as Bar

    clocks = TimeElapsedColumn(), TextColumn("left in this step:"), TimeRemainingColumn()
    columns = TextColumn("{task.description:<20}"), BarColumn(), *clocks
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    with Bar(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)

        def show(stage: str, done: float, total: float | None) -> None:
            nonlocal task
            (current,) = bar.tasks
            # The time left is judged from a task's pace, so each stage needs a new one.
            if stage != current.description or done < current.completed:
                bar.remove_task(task)
                task = bar.add_task(stage, total=total)
                bar.tasks[0].start_time = current.start_time
            # Rich stops the clock of a task that completes.
            bar.update(task, completed=0.999 * done, total=total)

        yield show
