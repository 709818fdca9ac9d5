"""What the benchmarks share: the corpora, the command line and the tables they print."""

import argparse
import os
import platform
import warnings
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from guileless.errors import Notice

warnings.simplefilter("ignore", Notice)

SUITE = (
    *("riksdag", "bundestag", "nyt_headlines", "20news", "imdb"),
    *("rt_s", "trec", "banking77", "github_issues", "sms_spam"),
)
TIME_COLUMN = {"riksdag": "sitting", "bundestag": "date", "nyt_headlines": "date"}


class Rows(NamedTuple):
    texts: list
    labels: np.ndarray
    times: np.ndarray | None

    def take(self, rows):
        times = None if self.times is None else self.times[rows]
        return Rows([self.texts[i] for i in rows], self.labels[rows], times)


def load(folder, name, *parts):
    """The named parts of a corpus, such as "train" and "test", joined in that order."""
    tables = [pq.read_table(folder / name / f"{part}.parquet") for part in parts]

    def column(name):
        return [value for table in tables for value in table[name].to_pylist()]

    times = np.array(column(TIME_COLUMN[name])) if name in TIME_COLUMN else None
    return Rows(column("text"), np.array(column("label")), times)


def arguments(description, parts, **options):
    """Parse the corpora folder, and which of `parts` to run."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "corpora", type=Path, help="a folder of NAME/train.parquet and test.parquet"
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name, option in options.items():
        parser.add_argument(f"--{name}", **option)
    return parser.parse_args()


def print_machine(*packages):
    def installed(package):
        try:
            return f"{package} {version(package)}"
        except PackageNotFoundError:
            return package

    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()},",
        end=" ",
    )
    print(", ".join(map(installed, ("guileless", "numpy", "scikit-learn", *packages))))


def print_header(*names):
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def print_row(*cells):
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)
