"""How long work tells its caller what is going on."""

from collections.abc import Callable
from typing import NamedTuple

Progress = Callable[[str, float, float | None], None]  # a stage's name, steps done, steps in all
Notify = Callable[[str], None]


def no_progress(stage: str, done: float, total: float | None) -> None:
    """For callers that show none."""


class Work(NamedTuple):
    """How long work is to run, and whom it tells."""

    threads: int
    notify: Notify
    progress: Progress = no_progress
