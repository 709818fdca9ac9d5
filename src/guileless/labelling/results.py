"""What labelling leaves behind: the model with its report, and the user's table filled in."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from guileless.audit.training_report import current_report
from guileless.data.output import open_writer, unused_names
from guileless.editing.editable import Editable
from guileless.editing.files import check_destination, rows_path, save_pair
from guileless.errors import InputError
from guileless.labelling.labelled import Labelled
from guileless.labelling.log import Event
from guileless.labelling.sheet import EXPORTED
from guileless.model.model import Model
from guileless.own_files import REPORT_SUFFIX
from guileless.predict.answers import target_cells
from guileless.predict.predictor import Predictor
from guileless.report.report import quoted_rows, save_report
from guileless.storage import load_model
from guileless.work import Work


def digest_of(model: Model) -> str:
    """It changes with any edit, and if the model is trained again by another command."""
    report = model.record.report
    about = [model.classes.tolist(), model.record.changed_rows, report and report.get("command")]
    seen = model.seen.fingerprints.tobytes() + model.seen.labels.astype(np.int64).tobytes()
    return hashlib.sha256(json.dumps(about).encode() + seen).hexdigest()


def why_not_replace(path: Path, events: Sequence[Event]) -> str | None:
    """None if there is no file of that name, or it is a model that this log wrote."""
    own = {event.detail["digest"] for event in events if event.kind == "model"}
    if not os.path.lexists(path):
        is_orphan = rows_path(path).exists() and not own
        return f"{rows_path(path)} holds the rows of another model." if is_orphan else None
    try:
        if digest_of(load_model(path)) in own:
            return None
    except InputError:
        return f"{path} exists, and isn't a model that these labels made."
    return f"{path} wasn't made from these labels{', or has been edited since' * bool(own)}."


def write_model(
    trained: Editable, path: Path, texts: Callable[[int], str], work: Work
) -> dict[str, str]:
    """Gives the names of the files. `texts` has the text of each training row, from 0."""
    report_path, report = Path(f"{path}{REPORT_SUFFIX}"), current_report(trained.last)
    check_destination(path, True)
    save_pair(trained, path, work)
    save_report(report, report_path, {row: texts(row - 1) for row in quoted_rows(report)})
    return {"model": str(path), "rows": str(rows_path(path)), "report": str(report_path)}


def write_table(
    labelled: Labelled,
    model: Model,
    path: Path,
    escape_formulas: bool,
    work: Work,
) -> None:
    """Every row of the file, with its label or else its prediction, and which of the two it is."""
    sheet, predictor, stop = labelled.sheet, Predictor.of(model), 0
    place = {number: place for place, number in enumerate(labelled.numbers)}
    names = unused_names(EXPORTED, list(sheet.batches[0]), work.notify)

    with open_writer(path, escape_formulas=escape_formulas, notify=work.notify) as writer:
        for cells in sheet.batches:
            work.progress("Predicting", stop, len(sheet.item_of_row))
            start, stop = stop, stop + len(next(iter(cells.values())))
            parts = predictor.parts_of(sheet.row_inputs.part(start, stop))
            found = [predictor.route(part, work.threads).predicted[:2] for part in parts]
            choice, confidence = map(np.concatenate, zip(*found, strict=True))
            labels = list(map(labelled.label_of, range(start, stop)))
            for row, classes in enumerate(labels):
                if classes is not None:
                    own = [place[number] for number in classes]
                    choice[row] = np.isin(range(len(place)), own) if choice.ndim == 2 else own[0]
            added = (
                target_cells(model.classes, choice, None, sheet.columns.get("label_separator")),
                ["prediction" if each is None else "label" for each in labels],
                [
                    c if each is None else None
                    for c, each in zip(confidence.tolist(), labels, strict=True)
                ],
            )
            writer.write({**cells, **dict(zip(names, added, strict=True))})
