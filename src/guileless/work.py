"""How long work runs: on how many threads, and whom it tells what is going on."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from numbers import Integral
from typing import NamedTuple, TypeVar

from guileless.errors import InputError

Progress = Callable[[str, float, float | None], None]  # a stage's name, steps done, steps in all
Notify = Callable[[str], None]
Item = TypeVar("Item")
Result = TypeVar("Result")
Batch = TypeVar("Batch", bound=Sized)
_BATCHES_AT_ONCE = 3


def no_progress(stage: str, done: float, total: float | None) -> None:
    """For callers that show none."""


class Work(NamedTuple):
    """How long work is to run, and whom it tells."""

    threads: int
    notify: Notify
    progress: Progress = no_progress


def shown(batches: Iterable[Batch], stage: str, rows: int, progress: Progress) -> Iterator[Batch]:
    """The same batches, of so many rows in all, with progress told as each is taken."""
    done = 0
    for batch in batches:
        progress(stage, done, rows)
        done += len(batch)
        yield batch


def share_threads(threads: int) -> tuple[int, int]:
    """How many batches to work on at once, for `map_ahead`, and the threads for each.

    A batch has serial steps, which the others fill. But each one takes memory.
    """
    workers = min(threads, _BATCHES_AT_ONCE)
    return workers if workers > 1 else 0, -(-threads // workers)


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
    return map_ahead(work, items, threads if min(threads, len(items)) > 1 else 0, len(items))


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int | None = None
) -> Iterator[Result]:
    """As `map_on_threads`, for items that are too large to hold all at once.

    The caller's thread makes the items and uses the results, while the workers run `ahead` of it:
    by default, an item each. With no workers, that thread does it all.
    """
    if workers == 0:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool, pending = ThreadPoolExecutor(workers), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            del item
            if len(pending) > (ahead or workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        pool.shutdown()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
