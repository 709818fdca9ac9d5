"""Choose the backend for stored rows, for a first training and for every later one."""

from guileless.features.row_store import RowStore
from guileless.progress import Work
from guileless.training.memory import MemoryBackend
from guileless.training.sample import LONGEST_IN_SAMPLE, draw_sample
from guileless.training.stream import StreamBackend
from guileless.tuning.plan import Plan


def backend_for(rows: RowStore, plan: Plan, work: Work) -> MemoryBackend:
    """It tunes on all the rows or, if the plan says that they are too many, on a sample."""
    threads, notify, progress = work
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
