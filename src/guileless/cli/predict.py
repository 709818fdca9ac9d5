"""guileless predict."""

import sys
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from guileless.arrays import Floats, Labels, with_nulls
from guileless.cli.console import counted, notify, progress_bar
from guileless.cli.inputs import THREADS, batches, inputs_of, load_either, open_for
from guileless.data import ReadOptions, open_writer, refuse_overwriting
from guileless.data.output import check_output, check_room
from guileless.errors import InputError
from guileless.predict.scorer import Predictions

_PROBABILITIES_AT_ONCE = 1 << 21


def run_predict(
    model_path: Path,
    path: str,
    reading: ReadOptions,
    output: Path | None,
    min_confidence: float,
    probabilities: bool,
    as_json: bool,
    escape_formulas: bool,
) -> None:
    if not 0 <= min_confidence <= 1:
        raise InputError(f"--min-confidence must be from 0 to 1, got {min_confidence:g}.")
    refuse_overwriting(output, [model_path, path])
    check_output(output, as_json)
    predictor, model = load_either(model_path)
    if path == "-" and sys.stdin.isatty():
        notify("Type one text a line, then Ctrl-D.")
    dataset = open_for(predictor, path, reading, labelled=False)
    check_room(output, map(len, dataset.batches()))
    stride = _PROBABILITIES_AT_ONCE // len(predictor.classes) if probabilities else sys.maxsize
    names: list[str] = []
    seen = 0
    with (
        open_writer(
            output, json_lines=as_json, escape_formulas=escape_formulas, notify=notify
        ) as writer,
        progress_bar(output is not None) as show,
    ):
        for batch in batches(dataset, "Predicting", show):
            inputs = inputs_of(batch)
            texts = inputs.texts
            if model is not None:
                seen += int(model.seen.has_text(model.tokenizer.fingerprints(texts, THREADS)).sum())
            for start in range(0, len(texts), stride):
                stop = min(start + stride, len(texts))
                predicted = predictor.answer(
                    inputs.part(start, stop), THREADS, probabilities=probabilities
                )
                added = prediction_columns(predictor.classes, predicted, min_confidence)
                names = names or _unused_names(added, batch.columns)
                own = {name: column[start:stop] for name, column in batch.columns.items()}
                writer.write(own | dict(zip(names, added.values(), strict=True)))
    if seen:
        notify(
            f"The model was trained on {counted(seen)} of these, so it is too sure of them. "
            "train --out-of-fold gives held-out probabilities instead."
        )


def prediction_columns(
    classes: Labels, predicted: Predictions, min_confidence: float
) -> dict[str, Any]:
    declined = ~(predicted.confidence >= min_confidence)
    labels: Any = classes[predicted.choice]
    if labels.dtype.kind not in "biuf":
        labels = labels.astype(object)
        labels[declined] = None
        labels = labels.tolist()
    elif declined.any():
        labels = np.ma.masked_array(labels, declined)  # keeps its type even if all are declined
    columns = {"prediction": labels, "confidence": _cells(predicted.confidence)}
    if predicted.known_words.size:
        columns["known_words"] = predicted.known_words.astype(np.int64)
    if predicted.probabilities.size:
        for label, p in zip(classes.tolist(), predicted.probabilities.T, strict=True):
            columns[f"p_{label}"] = _cells(p)
    return columns


def _cells(numbers: Floats) -> Any:
    return with_nulls(numbers) if np.isnan(numbers).any() else numbers


def _unused_names(wanted: Collection[str], taken: Collection[str]) -> list[str]:
    """Spreadsheets and this package match names whatever their case."""
    used = {name.strip().casefold() for name in taken}
    names = []
    for name in wanted:
        options = (name if n == 1 else f"{name}_{n}" for n in count(1))
        names.append(next(option for option in options if option.casefold() not in used))
        used.add(names[-1].casefold())
    if renamed := [new for new, name in zip(names, wanted, strict=True) if new != name]:
        notify(f"The input has columns of the same name, so the new ones are {', '.join(renamed)}.")
    return names
