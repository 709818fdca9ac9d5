"""Notices and progress, on standard error."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from guileless.errors import Notice
from guileless.phrases import printable
from guileless.work import Progress, no_progress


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
