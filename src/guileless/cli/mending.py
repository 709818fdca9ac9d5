"""train --doubts and learn --relabel: rows go out to a spreadsheet, and come back corrected."""

from pathlib import Path

import numpy as np

from guileless.audit.doubts import checkable_rows, find_doubts, given_labels
from guileless.audit.run import TrainingRun
from guileless.cli.console import notify
from guileless.cli.inputs import THREADS, own_rows_at
from guileless.data import Dataset, SeveralFiles, open_writer
from guileless.data.output import unused_names
from guileless.data.text_writers import unescaped
from guileless.features.inputs import Inputs
from guileless.model.model import Model
from guileless.phrases import counted
from guileless.predict.answers import target_cells


def write_doubts(
    run: TrainingRun, dataset: Dataset | SeveralFiles, path: Path, escape: bool
) -> None:
    given = given_labels(run)
    logits = run.stacking.logits[checkable_rows(run)].astype(float)
    doubts = find_doubts(run.stacking.shipped, run.head.probabilities(logits), given)
    (own, _), numbers = own_rows_at(dataset, doubts.rows)
    added = {
        "row": numbers,
        "suggested": target_cells(
            run.model.classes, doubts.suggested, None, dataset.columns.label_separator
        ),
        "doubt": doubts.doubt,
    }
    with open_writer(path, escape_formulas=escape, notify=notify) as writer:
        names = unused_names(added, own, notify)
        writer.write(own | dict(zip(names, added.values(), strict=True)))
    unjudged = run.all_rows - len(given.rows)
    notify(
        f"Wrote {counted(len(doubts.rows))} to {path}, worst first; those further down are more "
        "often just hard. Correct the labels there, then use learn --relabel."
    )
    if unjudged:
        why = "their class or their words were new to the fold that held them out"
        if run.refits and not run.refits.data.measures.all():
            why = "no fold holds out a row that was picked"
        elif len(run.search.rows) < run.rows:
            why = "no fold holds out the earliest rows. Without --time, all are checked"
        elif run.rows < run.all_rows:
            why = "only the tuning sample is. --tune-rows sets its size"
        notify(f"{counted(unjudged)} couldn't be checked: {why}.")


def as_learned(model: Model, given: Inputs) -> Inputs:
    """Without the apostrophe that kept a CSV cell from being a formula, if that finds the row."""
    plain = given.mapped(unescaped)
    is_given = ~model.has_learned(plain.texts, THREADS)
    is_given |= model.has_learned(given.texts, THREADS) & (
        plain.texts.lengths() < given.texts.lengths()
    )
    return Inputs.joined([plain, given]).take(np.arange(len(given)) + len(given) * is_given)
