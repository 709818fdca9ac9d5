"""guileless evaluate."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from guileless.audit.against import Contender, PairedScores
from guileless.audit.evaluation import evaluate_model, frozen_scores
from guileless.audit.overlap import LearnedRows
from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import THREADS, batches, texts_at
from guileless.cli.results import Outputs, print_json, print_rich, this_command
from guileless.data import Columns, Dataset, ReadOptions, open_dataset
from guileless.editing.files import open_pair
from guileless.errors import InputError
from guileless.features.cells import as_list, canonical
from guileless.features.inputs import Inputs, as_inputs
from guileless.features.rows import Rows
from guileless.own_files import is_frozen
from guileless.phrases import counted
from guileless.predict.predictor import Predictor
from guileless.report.report import changed_rows, save_comparison
from guileless.schema import ReportData


def run_evaluate(
    model_path: Path, path: str, reading: ReadOptions, outputs: Outputs, old_path: Path | None
) -> bool:
    """Whether the model is clearly worse than the old one."""
    outputs.check([model_path, path, old_path])
    new, old = _opened(model_path), None if old_path is None else _opened(old_path)
    if new.learned is None and old is None and outputs.report is not None:
        raise InputError(
            f"{model_path} is a frozen model, which gives scores alone. The page needs the full "
            "model that it was made from, or --against."
        )
    dataset, report = _open_rows(path, reading, new, old), dict[str, Any]()
    paired = old and PairedScores(new, old, partial(_inputs_for, old.predictor), THREADS)
    with progress_bar() as show:
        rows = new.former_names.applied_to_each(batches(dataset, "Testing", show), notify)
        rows = paired.watching(rows) if paired else rows
        if new.learned is None:
            report["test"] = frozen_scores(new.predictor, rows, THREADS, notify)
        else:
            report |= evaluate_model(new.learned, rows, notify)
    if paired:
        report["against"] = paired.figures(notify)
    if new.learned is None:
        _show_frozen(report, dataset, outputs)
    else:
        report["command"] = "\n".join(filter(None, [report.get("command"), this_command()]))
        outputs.show(cast(ReportData, report), dataset, model_path)
    return "against" in report and report["against"]["verdict"] == "worse"


def _opened(path: Path) -> Contender:
    if is_frozen(path):
        return Contender(Predictor.load(path), None)
    opened = open_pair(path)
    return Contender(Predictor.of(opened.last), LearnedRows(opened.last, opened.rows, THREADS))


def _open_rows(path: str, reading: ReadOptions, new: Contender, old: Contender | None) -> Dataset:
    """In the new model's columns. A comparison also wants its groups, if the file has them."""
    named, known = new.predictor.facts.columns, new.predictor.classes.tolist()
    columns = Columns.of_record(named) if named else None
    if old is not None:
        spelled = set(map(str, known))
        known += [label for label in old.predictor.classes.tolist() if str(label) not in spelled]
        columns = replace(columns, group=named["group"]) if columns and named else None
    return open_dataset(
        path,
        reading,
        labelled=True,
        remembered=columns,
        known_labels=known,
        notify=notify,
        is_multilabel=new.predictor.is_multilabel,
    )


def _inputs_for(old: Predictor, rows: Rows) -> Inputs:
    """Its own columns, if the file has them, and otherwise what the new model reads."""
    text, fields = old.facts.text_columns, old.facts.fields
    wanted = set(map(canonical, (*text, *fields)))
    cells = {name: own for name, own in rows.cells.items() if canonical(name) in wanted}
    if not text or len(cells) < len(wanted):
        return rows.inputs
    return as_inputs({name: as_list(own) for name, own in cells.items()}, text, fields)


def _show_frozen(report: dict[str, Any], dataset: Dataset, outputs: Outputs) -> None:
    test, against = report["test"], report.get("against")
    texts = texts_at(dataset, changed_rows(against)) if against and outputs.excerpts else None
    if against is None:
        notify(
            "A frozen model gives scores alone, and can't tell if it was trained on these rows. "
            "The report needs the full model."
        )
    elif outputs.report is not None:
        save_comparison(report, outputs.report, texts)
        notify(f"Wrote the comparison to {outputs.report}.")
    if outputs.as_json:
        return print_json(report)
    print(f"On {counted(test['rows'])}:")
    for name, found in test["intervals"].items():
        print(f"  {name:<18} {found['score']:.3f} ({found['low']:.3f} to {found['high']:.3f})")
    if against:
        from guileless.report.terminal.against import render_against

        print()
        print_rich(render_against, against, texts)
