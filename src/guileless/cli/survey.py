"""guileless survey."""

from pathlib import Path
from sys import intern
from typing import Any

import numpy as np

from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import THREADS, batches, open_for
from guileless.cli.results import Outputs, print_json, print_rich
from guileless.data import Dataset, ReadOptions
from guileless.data.grouping import group_rows, split_period
from guileless.data.label_cells import some_labels
from guileless.features.cells import as_list, tidy, whole
from guileless.model.model import Model
from guileless.predict.predictor import Predictor
from guileless.report.report import Survey
from guileless.storage import load_model
from guileless.surveying.drift import DRIFT_CODES
from guileless.surveying.surveyor import SurveyRequest, take_survey
from guileless.work import Progress


def run_survey(
    model_path: Path, path: str, reading: ReadOptions, by: str | None, outputs: Outputs, check: bool
) -> bool:
    """Whether the rows have drifted."""
    outputs.check([model_path, path])
    model = load_model(model_path)
    if check:
        Predictor.of(model).require_familiarity()
    dataset = open_for(
        model, path, reading, labelled=False, also=split_period(by)[0] if by else None
    )
    with progress_bar() as show:
        request = _request(model, dataset, reading, by, show)
        inputs = (rows.inputs for rows in batches(dataset, "Surveying", show))
        survey = take_survey(model, inputs, request, THREADS, notify)
    if outputs.report is not None:
        Survey(survey).save(outputs.report)
        notify(f"Wrote the survey to {outputs.report}.")
    if outputs.as_json:
        print_json(survey)
    else:
        from guileless.report.terminal.survey import render_survey

        print_rich(render_survey, survey)
    return any(finding["code"] in DRIFT_CODES for finding in survey["findings"])


def _request(
    model: Model, dataset: Dataset, reading: ReadOptions, by: str | None, show: Progress
) -> SurveyRequest:
    """A first pass, for the labels and the groups. Labels count only if the user names them."""
    column, period = split_period(by) if by else (None, None)
    rows, labels = 0, {name: list[Any]() for name in dataset.named_labels}
    groups: list[str] = []
    picked = []
    for batch in batches(dataset, "Reading", show):
        rows += len(batch)
        picked.append(np.zeros(len(batch), bool) if batch.picked is None else batch.picked)
        for name, so_far in labels.items():
            so_far += as_list(batch.cells[name])
        if column:
            cells = as_list(batch.cells[dataset.column("--by", column)])
            groups += (intern(tidy(whole(cell))) for cell in cells)
    known, separator = model.classes.tolist(), dataset.columns.label_separator
    given = some_labels(labels or {"": [None] * rows}, known, model.is_multilabel, separator)
    if reading.labels and not given.is_labelled.any():
        notify(
            f"No row has a label in {reading.labels[0]!r}, so the shares rest on the model alone."
        )
    if not column:
        return SurveyRequest(given, np.zeros(rows, np.int32), picked=np.concatenate(picked))
    title, names, group, timeline = group_rows(column, groups, period, reading.date_format, notify)
    return SurveyRequest(given, group, names, title, timeline, np.concatenate(picked))
