"""Tune and audit: the one call behind `TextNBCV.fit` and `guileless train`."""

from collections.abc import Callable
from typing import NamedTuple

from guileless.arrays import Floats
from guileless.audit.training_report import training_report
from guileless.model.model import Model
from guileless.tuning.dataset import LabelledRows, Progress
from guileless.tuning.plan import Plan
from guileless.tuning.tuner import tune


class Trained(NamedTuple):
    model: Model
    held_out_probabilities: Floats


def train(
    rows: LabelledRows, plan: Plan, threads: int, progress: Progress, notify: Callable[[str], None]
) -> Trained:
    notices: list[str] = []

    def record(notice: str) -> None:
        notices.append(notice)
        notify(notice)

    tuned = tune(rows, plan, threads, progress, record)
    report = training_report(tuned, notices)
    return Trained(tuned.model.noting(report=report), tuned.held_out_probabilities())
