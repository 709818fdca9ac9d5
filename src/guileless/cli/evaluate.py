"""guileless evaluate."""

from pathlib import Path

from guileless.audit.examination import Examination
from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import THREADS, labelled_rows, open_for
from guileless.cli.results import Outputs, this_command
from guileless.data import Dataset, ReadOptions
from guileless.model.model import Model
from guileless.progress import Progress
from guileless.schema import ReportData
from guileless.storage import load_model


def run_evaluate(model_path: Path, path: str, reading: ReadOptions, outputs: Outputs) -> None:
    outputs.check([model_path, path])
    model = load_model(model_path)
    dataset = open_for(model, path, reading, labelled=True)
    with progress_bar() as show:
        report = examine(model, dataset, show)
    report["command"] = "\n".join(filter(None, [report.get("command"), this_command()]))
    outputs.show(report, dataset)


def examine(model: Model, dataset: Dataset, show: Progress) -> ReportData:
    examination = Examination(model, THREADS)
    for rows in labelled_rows(dataset, "Testing", show):
        examination.add(rows)
    return examination.report(dataset.classes, notify)
