"""Small or odd inputs must not cost out of proportion: each case at its size and at ten times it.

    python benchmarks/costs.py [--only NAME...]

Each run is a command in a process of its own, ended if it passes the cap on memory or on time. The
cost of starting a command is taken off before the two sizes are compared. Linux only.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from common import print_header, print_machine, print_row

MOST_MEGABYTES = 2048
MOST_SECONDS = 600
MOST_GROWTH = 20  # Linear is 10 and quadratic is 100.
NOISE_SECONDS = 0.2

# The command writes its own costs, since a child's `ru_maxrss` would include this process's.
COMMAND = """
import atexit, sys, time
costs = sys.argv.pop(1)
@atexit.register
def write_costs():
    peak = next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line)
    with open(costs, "w") as file:
        print(time.process_time(), int(peak) / 1024, file=file)
from guileless.cli import main
sys.exit(main())
"""


class Case(NamedTuple):
    prepare: Callable[[Path, int], list]
    status: int


class Cost(NamedTuple):
    status: int | str
    seconds: float
    megabytes: float


CASES: dict[str, Case] = {}


def case(status=0):
    """Register `prepare(folder, scale)`, which writes the input and returns the arguments.

    `scale` is 1 or 10. The command runs in `folder`, where `model` is a small trained model.
    """

    def register(prepare):
        CASES[prepare.__name__] = Case(prepare, status)
        return prepare

    return register


@case()
def digits_in_a_cell(folder, scale):
    (folder / "in.csv").write_text(f"text,note\nrain,-{'1' * 40_000 * scale} x\n")
    return ["predict", "model", "in.csv", "-o", "out.csv"]


@case()
def a_json_key_for_each_row(folder, scale):
    rows = (
        {"text": f"rain {n % 2} {n}", "label": n % 2, "seen": {f"user{n}": 1}}
        for n in range(20_000 * scale)
    )
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return ["evaluate", "model", "in.jsonl"]


@case(status=2)
def a_gigabyte_line_in_gzip(folder, scale):
    member = gzip.compress(b"a" * 10_000_000)
    (folder / "in.csv.gz").write_bytes(gzip.compress(b"text\n") + member * 100 * scale)
    return ["predict", "model", "in.csv.gz", "-o", "out.csv"]


@case()
def a_stray_cell_in_a_sheet(folder, scale):
    with xlsxwriter.Workbook(folder / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", *["rain"] * 200 * scale])
        sheet.write(2000 * scale, 16_383, "x")
    return ["predict", "model", "in.xlsx", "-o", "out.csv"]


@case()
def long_texts_in_parquet(folder, scale):
    texts = pa.table({"text": ["rain " * 200_000] * 50})
    with pq.ParquetWriter(folder / "in.parquet", texts.schema, compression="zstd") as writer:
        writer.write_table(pa.concat_tables([texts] * 3 * scale))
    return ["predict", "model", "in.parquet", "-o", "out.parquet"]


@case()
def combining_marks(folder, scale):
    (folder / "in.txt").write_text("a" + "\u0301\u0323" * 100_000 * scale, "utf-8")
    return ["predict", "model", "in.txt", "-o", "out.csv"]


def html_mail(folder, html):
    (folder / "in.eml").write_text(f"Subject: rain\nContent-Type: text/html\n\n{html}")
    return ["predict", "model", "in.eml", "-o", "out.csv"]


@case()
def an_unclosed_tag_in_mail(folder, scale):
    return html_mail(folder, "<a " * 30_000 * scale)


@case()
def stray_end_tags_in_mail(folder, scale):
    return html_mail(folder, "<b>" * 30_000 * scale + "</i>" * 30_000 * scale)


@case(status=2)
def too_many_rows_for_a_sheet(folder, scale):
    (folder / "in.csv").write_text("text\n" + "rain\n" * 1_100_000 * scale)
    return ["predict", "model", "in.csv", "-o", "out.xlsx"]


@case()
def five_thousand_classes(folder, scale):
    random = np.random.default_rng(0)
    labels = random.permutation(25_000 * scale) % 5000
    words = random.zipf(1.3, (len(labels), 12)) % 20_000
    texts = [
        f"topic{label // 4} item{label * (row[0] < 50)} " + " ".join(f"word{word}" for word in row)
        for label, row in zip(labels.tolist(), words.tolist(), strict=True)
    ]
    table = pa.table({"text": texts, "label": [f"class{label}" for label in labels]})
    pq.write_table(table, folder / "in.parquet")
    return ["train", "in.parquet", "-o", "out.model"]


@case(status=2)
def five_thousand_labels(folder, scale):
    rows = (
        {"text": f"word{n % 4999} other{n}", "labels": [n % 4999, (n + 7) % 4999]}
        for n in range(15_003 * scale)
    )
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return ["train", "in.jsonl"]


@case()
def brackets_in_a_label(folder, scale):
    cells = ["[" * 20_000 * scale, "['a', " * 3000 * scale, "(a, " * 5000 * scale]
    (folder / "in.csv").write_text(
        "text,label\n" + "".join(f'rain {n},"{c}"\n' for n, c in enumerate(cells * 5))
    )
    return ["train", "in.csv", "--label-separator", ","]


def run(folder, arguments):
    costs = folder / "costs"
    command = [sys.executable, "-c", COMMAND, costs, *map(str, arguments)]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    deadline = time.monotonic() + MOST_SECONDS
    with subprocess.Popen(command, cwd=folder, **quiet) as process:
        while process.poll() is None:
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            if pages * 4096 > MOST_MEGABYTES * 2**20 or time.monotonic() > deadline:
                process.kill()
                return Cost("over a cap", float("nan"), pages * 4096 / 2**20)
            time.sleep(0.02)
    return Cost(process.returncode, *map(float, costs.read_text().split()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    names = parser.parse_args().only
    print_machine()
    failed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = (f"{'rain cloud' if n % 2 else 'goal match'} {n},{n % 2}\n" for n in range(40))
        (folder / "train.csv").write_text("text,label\n" + "".join(rows))
        run(folder, ["train", "train.csv", "-o", "model"])
        start = run(folder, ["predict", "model", "train.csv"]).seconds
        print_header("Case", "CPU s", "MB", "CPU s at 10x", "MB at 10x", "Growth", "Verdict")
        for name in names:
            prepare, status = CASES[name]
            small, large = (run(folder, prepare(folder, scale)) for scale in (1, 10))
            growth = max(large.seconds - start, 0) / max(small.seconds - start, NOISE_SECONDS)
            wrong = [f"status: {cost.status}" for cost in (small, large) if cost.status != status]
            verdict = wrong[0] if wrong else "fine" if growth <= MOST_GROWTH else "not linear"
            failed |= verdict != "fine"
            cells = (x for c in (small, large) for x in (f"{c.seconds:.1f}", f"{c.megabytes:.0f}"))
            print_row(name.replace("_", " "), *cells, f"{growth:.1f}", verdict)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
