"""train --doubts and learn --relabel: rows go out to a spreadsheet, and come back corrected."""

from pathlib import Path

import numpy as np

from guileless.audit.doubts import find_doubts, given_labels, judgeable
from guileless.cli.console import notify
from guileless.cli.inputs import THREADS
from guileless.cli.own_rows import own_rows_at, unused_names
from guileless.data import Dataset, SeveralFiles, open_writer
from guileless.data.text_writers import unescaped
from guileless.features.rows import Inputs
from guileless.model.model import Model
from guileless.phrases import counted
from guileless.predict.answers import label_cells
from guileless.tuning.tuned import Tuned


def write_doubts(tuned: Tuned, dataset: Dataset | SeveralFiles, path: Path, escape: bool) -> None:
    given = given_labels(tuned)
    doubts = find_doubts(np.exp(tuned.additions.log_p[judgeable(tuned)], dtype=float), given)
    (own, _), numbers = own_rows_at(dataset, doubts.rows)
    added = {
        "row": numbers,
        "suggested": label_cells(tuned.model.classes[doubts.suggested]),
        "doubt": doubts.doubt,
    }
    with open_writer(path, escape_formulas=escape, notify=notify) as writer:
        writer.write(own | dict(zip(unused_names(added, own), added.values(), strict=True)))
    unjudged = int(tuned.class_rows.sum()) - len(given.rows)
    notify(
        f"Wrote {counted(len(doubts.rows))} to {path}, worst first; those further down are more "
        "often just hard. Correct the labels there, then use learn --relabel."
    )
    if unjudged:
        why = "their class or their words were new to the fold that held them out"
        if len(tuned.search.rows) < tuned.rows:
            why = "no fold holds out the earliest rows. Without --time, all are checked"
        elif tuned.rows < tuned.class_rows.sum():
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
