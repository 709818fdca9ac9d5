"""guileless evaluate."""

from collections.abc import Iterable
from pathlib import Path

from guileless.audit.examination import Examination
from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import THREADS, labelled_rows, open_for
from guileless.cli.results import Outputs, this_command
from guileless.data import Dataset, ReadOptions
from guileless.features.rows import Rows
from guileless.model.model import Model
from guileless.schema import ReportData
from guileless.storage import load_model


def run_evaluate(model_path: Path, path: str, reading: ReadOptions, outputs: Outputs) -> None:
    outputs.check([model_path, path])
    model = load_model(model_path)
    dataset = open_for(model, path, reading, labelled=True)
    with progress_bar() as show:
        report = examine(model, labelled_rows(dataset, "Testing", show), dataset)
    report["command"] = "\n".join(filter(None, [report.get("command"), this_command()]))
    outputs.show(report, dataset, model_path)


def examine(model: Model, batches: Iterable[Rows], dataset: Dataset) -> ReportData:
    examination = Examination(model, THREADS)
    for rows in batches:
        examination.add(rows)
    return examination.report(dataset.classes, notify)
