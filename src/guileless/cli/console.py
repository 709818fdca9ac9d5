"""Notices and progress, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from guileless.printable import printable

ShowProgress = Callable[[str, float, float | None], None]


def notify(message: str) -> None:
    print(printable(message), file=sys.stderr)


def counted(number: int, noun: str = "row") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[ShowProgress]:
    """Yields show(stage, done, total), which does nothing unless a person is watching."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda stage, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description:<20}"), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)

        def show(stage: str, done: float, total: float | None) -> None:
            # Rich stops the clock of a task that completes, and stages follow one another.
            bar.update(task, description=stage, completed=0.999 * done, total=total)

        yield show
