"""Clocks and memory gauges."""

import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def seconds(job, budget=4.0, most=9):
    """The median of several runs, or the one run of a job that outlasts the budget."""
    times = []
    while len(times) < most and sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_own_process(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def peak_megabytes():
    """This process's own peak. Linux's `ru_maxrss` would include that of its parent."""
    try:
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
    except FileNotFoundError:  # macOS
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
