"""guileless evaluate."""

from pathlib import Path

from guileless.audit.evaluation import evaluate_model, frozen_scores
from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import THREADS, batches, open_for
from guileless.cli.results import Outputs, print_json, this_command
from guileless.data import ReadOptions
from guileless.own_files import is_frozen
from guileless.predict.predictor import Predictor
from guileless.storage import load_model


def run_evaluate(model_path: Path, path: str, reading: ReadOptions, outputs: Outputs) -> None:
    outputs.check([model_path, path])
    if is_frozen(model_path) and outputs.report is None:
        return _score_frozen(Predictor.load(model_path), path, reading, outputs.as_json)
    model = load_model(model_path)
    dataset = open_for(model, path, reading, labelled=True)
    with progress_bar() as show:
        report = evaluate_model(model, batches(dataset, "Testing", show), THREADS, notify)
    report["command"] = "\n".join(filter(None, [report.get("command"), this_command()]))
    outputs.show(report, dataset, model_path)


def _score_frozen(predictor: Predictor, path: str, reading: ReadOptions, as_json: bool) -> None:
    dataset = open_for(predictor, path, reading, labelled=True)
    with progress_bar() as show:
        test = frozen_scores(predictor, batches(dataset, "Testing", show), THREADS, notify)
    notify(
        "A frozen model gives scores alone, and can't tell if it was trained on these rows. "
        "The report needs the full model."
    )
    if as_json:
        return print_json({"test": test})
    print(f"On {test['rows']:,} rows:")
    for name, found in test["intervals"].items():
        print(f"  {name:<18} {found['score']:.3f} ({found['low']:.3f} to {found['high']:.3f})")
