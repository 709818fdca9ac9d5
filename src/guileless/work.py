"""How long work runs: on how many threads, and whom it tells what is going on."""

import os
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import NamedTuple, TypeVar

from guileless.errors import InputError

Progress = Callable[[str, float, float | None], None]  # a stage's name, steps done, steps in all
Notify = Callable[[str], None]
Item = TypeVar("Item")
Result = TypeVar("Result")


def no_progress(stage: str, done: float, total: float | None) -> None:
    """For callers that show none."""


class Work(NamedTuple):
    """How long work is to run, and whom it tells."""

    threads: int
    notify: Notify
    progress: Progress = no_progress


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is 1, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if (type(n_jobs) is not int and not isinstance(n_jobs, Integral)) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + int(n_jobs))


def map_on_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """Results in order. An error or Ctrl-C cancels what hasn't started, and doesn't wait."""
    if threads == 1 or len(items) < 2:
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, items)
        pool.shutdown()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
