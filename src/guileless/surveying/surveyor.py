"""A survey of rows that arrive batch by batch."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ids, Mask
from guileless.audit.evaluation import model_for
from guileless.errors import InputError
from guileless.features.inputs import Inputs
from guileless.features.label_sets import SomeLabels, as_mask, label_pairs, recoded_sets
from guileless.features.sampling import rank_within, scramble
from guileless.limits import MAX_SURVEY_SCORES
from guileless.model.familiarity import UNFAMILIAR
from guileless.model.model import Model
from guileless.phrases import listing
from guileless.predict.predictor import Predictor
from guileless.schema import ClassShare, Evaluation, Finding, SurveyData, SurveyPart
from guileless.surveying import drift
from guileless.surveying.drift import NewWords
from guileless.surveying.estimates import LEAST_LABELLED, Sampled, estimate_shares
from guileless.work import Notify

_ROWS_OF_EVERY_GROUP = 50


class SurveyRequest(NamedTuple):
    """What is known of the rows before their texts are read."""

    labels: SomeLabels
    groups: Ids  # for each row, a position in `group_names`
    group_names: Sequence[str] = ()
    group_title: str = ""
    timeline: int = 0


def take_survey(
    model: Model, batches: Iterable[Inputs], request: SurveyRequest, threads: int, notify: Notify
) -> SurveyData:
    if len(request.groups) == 0:
        raise InputError("There are no rows to survey.")
    batches = iter(batches)
    first = next(batches)
    model, batches = model_for(model, first), chain([first], batches)
    notices: list[str] = []
    targets, classes, is_labelled = labels = _among_classes(model, request.labels, notices)
    weights = _sample_weights(request.groups, is_labelled, len(classes))
    read = _read(model, batches, labels, weights > 0, threads)
    p = np.pad(read.p, ((0, 0), (0, len(classes) - len(model.classes))))
    kept, is_exclusive = np.flatnonzero(weights), not model.is_multilabel
    sampled = Sampled(
        p, as_mask(targets.take(kept)), is_labelled[kept], weights[kept], is_exclusive
    )

    summary, report = model.record.summary, model.forecast_applies and model.record.report
    scale = summary["familiarity"] if summary else None
    record = summary["shares"] if summary else None
    held_out_rows = record["rows"] if record else model.rows
    if record and (record["labels"] != model.classes.tolist() or not model.forecast_applies):
        record = None

    def part(rows: Mask, checks: int) -> SurveyPart:
        estimate = estimate_shares(sampled.take(rows[weights > 0]), record)
        bounds = [side.tolist() for side in estimate.bounds or [np.full(len(classes), None)] * 2]
        shares = zip(classes, estimate.share.tolist(), *bounds, strict=True)
        strange = read.unfamiliar[rows]
        finding = drift.unfamiliar_texts(strange, scale, held_out_rows, checks) if scale else None
        return SurveyPart(
            rows=int(rows.sum()),
            labelled=int(np.count_nonzero(is_labelled[rows])),
            from_labels=estimate.from_labels,
            shares={str(c): ClassShare(share=s, low=low, high=high) for c, s, low, high in shares},
            unfamiliar=float(strange.mean()) if scale else None,
            findings=[finding] if finding else [],
        )

    whole, names = part(np.ones(len(targets), bool), 1), request.group_names
    by = {name: part(request.groups == code, len(names)) for code, name in enumerate(names)}
    local = (
        None if whole["findings"] else drift.drift_in_groups([n for n in by if by[n]["findings"]])
    )
    of_labels = _label_finding(report.get("out_of_fold") if report else None, read, is_labelled)
    whole["findings"] += filter(None, [local, of_labels])
    notices += _caveats(model, whole, by, read.learned)
    for notice in notices:
        notify(notice)
    rows = model.class_rows.sum() if is_exclusive else model.rows
    trained = zip(map(str, classes), (model.class_rows / rows).tolist(), strict=False)
    survey = SurveyData(
        **whole,
        training_shares=dict(trained),
        new_words=read.new_words.commonest(),
        notices=notices,
    )
    if names:
        survey["by"], survey["by_title"] = by, request.group_title
        survey["timeline"] = list(names[: request.timeline])
    return survey


class _Read(NamedTuple):
    """What one pass of predictions over the rows found."""

    p: Floats  # of the sampled rows only
    is_right: Mask  # of the labelled rows only: whether the model gave it exactly its labels
    confidence: Floats
    unfamiliar: Mask
    learned: int
    new_words: NewWords


def _read(
    model: Model, batches: Iterable[Inputs], labels: SomeLabels, is_sampled: Mask, threads: int
) -> _Read:
    predictor, new_words = Predictor.of(model), NewWords(model, threads)
    limit = None if predictor.facts.familiarity is None else 0
    parts, done, learned = [], 0, 0
    for batch in batches:
        new_words.add(batch.texts)
        learned += int(model.has_learned(batch.texts, threads).sum())
        for inputs in predictor.parts_of(batch):
            predicted, _, familiarity = predictor.route(
                inputs, threads, min_familiarity=limit, probabilities=True
            )
            p = predicted.probabilities[is_sampled[done : done + len(inputs)]]
            unfamiliar = (np.ones(len(inputs)) if familiarity is None else familiarity) < UNFAMILIAR
            known = np.flatnonzero(labels.is_labelled[done : done + len(inputs)])
            is_wrong = as_mask(labels.targets.take(done + known))
            if len(known):  # As in the forecast, an answer counts though it would be withheld.
                is_wrong[label_pairs(predictor.choose(inputs.take(known), threads))] ^= True
            parts.append((p, ~is_wrong.any(1), predicted.confidence, unfamiliar))
            done += len(inputs)
    p, is_right, confidence, unfamiliar = map(np.concatenate, zip(*parts, strict=True))
    return _Read(p, is_right, confidence, unfamiliar, learned, new_words)


def _among_classes(model: Model, given: SomeLabels, notices: list[str]) -> SomeLabels:
    """The model's classes come first, then any others among the labels."""
    known = model.classes.tolist()
    number = {label: place for place, label in enumerate(known)}
    places = [number.setdefault(label, len(number)) for label in given.classes]
    if strangers := list(number)[len(known) :]:
        if len(strangers) == len(set(given.classes)):
            raise InputError(
                f"None of the labels ({listing(strangers)}) is among the model's classes "
                f"({listing(known)}). Check the label column, and leave unlabelled rows empty."
            )
        notices.append(
            f"The model doesn't know {listing(strangers)}, which count as classes of their own. "
            "If they mean that a row has no label, leave it empty."
        )
    labels = recoded_sets(given.targets, np.array(places, np.int32), len(number))
    return SomeLabels(labels, list(number), given.is_labelled)


def _sample_weights(groups: Ids, is_labelled: Mask, classes: int) -> Floats:
    """How many rows each stands for: 1 in a file that can be held, and 0 for a row left out."""
    stratum = 2 * groups.astype(np.int64) + is_labelled
    size = np.bincount(stratum)[stratum]
    rate = (
        MAX_SURVEY_SCORES / classes / np.where(is_labelled, is_labelled.sum(), (~is_labelled).sum())
    )
    kept = np.minimum(size, np.maximum(np.ceil(rate * size), _ROWS_OF_EVERY_GROUP))
    rank = rank_within(stratum, scramble(np.arange(len(groups), dtype=np.uint64), 0))
    return np.where(rank < kept, size / kept, 0)


def _label_finding(held_out: Evaluation | None, read: _Read, is_labelled: Mask) -> Finding | None:
    if is_labelled.sum() < LEAST_LABELLED:
        return None
    if unfair := drift.labels_not_random(read.confidence, is_labelled):
        return unfair
    return drift.accuracy_fell(read.is_right, held_out["accuracy"]) if held_out else None


def _caveats(model: Model, whole: SurveyPart, by: dict[str, SurveyPart], learned: int) -> list[str]:
    caveats = []
    if whole["labelled"] and model.is_multilabel:
        caveats.append(
            "An empty cell means that a row isn't labelled. Write [] where none applies."
        )
    if whole["labelled"] and not whole["from_labels"]:
        caveats.append(f"It takes {LEAST_LABELLED} labelled rows to correct the shares.")
    elif whole["labelled"] and (few := [name for name in by if not by[name]["from_labels"]]):
        caveats.append(
            f"With fewer than {LEAST_LABELLED} labelled rows each, the shares of {listing(few)} "
            "rest on the model alone."
        )
    if whole["unfamiliar"] is None:
        caveats.append(
            "This model kept no held-out scores: it has fixed settings, or is from guileless "
            "0.1.0. So it can't spot unfamiliar texts, and its intervals need labelled rows. "
            "Train it again, with tuning."
        )
    elif model.record.changed_rows:
        caveats.append(
            "The model has changed since it was tuned, and what is usual for it dates from before. "
            "If its forecast no longer applies, its intervals need labelled rows."
        )
    if learned >= max(1, whole["rows"] / 100):
        caveats.append(f"The model was trained on {learned:,} of these rows, which look familiar.")
    return caveats
