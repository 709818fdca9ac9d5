"""Choose the backend for stored rows, for a first training and for every later one."""

from guileless.features.row_store import RowStore
from guileless.phrases import listing
from guileless.progress import Notify, Work
from guileless.training.memory import MemoryBackend
from guileless.training.sample import LONGEST_IN_SAMPLE, draw_sample
from guileless.training.stream import StreamBackend
from guileless.tuning.plan import Plan


def backend_for(rows: RowStore, plan: Plan, work: Work) -> MemoryBackend:
    """It tunes on all the rows or, if the plan says that they are too many, on a sample."""
    threads, notify, progress = work
    rows = _with_enough_no(rows, notify)
    if plan.tune_rows is None:
        return MemoryBackend(rows.in_memory(), threads, progress)
    progress("Sampling", 0, None)
    size = None if plan.tune_rows == "auto" else plan.tune_rows
    sample, is_cut = draw_sample(rows.batches(), size, len(plan.candidates), plan.seed)
    if len(sample) == len(rows) and not is_cut:
        return MemoryBackend(sample, threads, progress)
    cut = f", each cut to {LONGEST_IN_SAMPLE:,} characters" if is_cut else ""
    notify(
        f"Tuning on a sample of {len(sample):,} of the {len(rows):,} rows{cut}, "
        "then counting them all. --tune-rows sets its size."
    )
    return StreamBackend(sample, rows, threads, progress, notify)


def _with_enough_no(rows: RowStore, notify: Notify) -> RowStore:
    """A label that most of its asked rows have was taught by examples, and not by a fair sample.

    Learned from those rows alone it would be given to everything, so the others count as a no.
    """
    lacks_no = (rows.asked_rows < len(rows)) & (2 * rows.class_rows >= rows.asked_rows)
    if lacks_no.any():
        notify(
            f"Few rows say no to {listing(rows.classes[lacks_no].tolist())}, so the rows that were "
            "never asked count as a no. If many of them do have it, it will be given too seldom."
        )
    return rows.asked_of(lacks_no)
