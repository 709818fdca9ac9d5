"""A survey of rows that arrive batch by batch."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from math import ceil, floor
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
from guileless.model.former_names import FormerNames
from guileless.model.model import Model
from guileless.phrases import listing
from guileless.predict.predictor import Predictor
from guileless.schema import ClassShare, Evaluation, Finding, SurveyData, SurveyPart
from guileless.stack.heads import head_for
from guileless.surveying import drift
from guileless.surveying.drift import NewWords
from guileless.surveying.estimates import LEAST_LABELLED, Sampled, estimate_shares
from guileless.work import Notify

_ROWS_OF_EVERY_GROUP = 50
_ROUNDING = 1e-6
_LEAST_P = 1e-7  # Half precision rounds less to 0.


class SurveyRequest(NamedTuple):
    """What is known of the rows before their texts are read."""

    labels: SomeLabels
    groups: Ids  # for each row, a position in `group_names`
    group_names: Sequence[str] = ()
    group_title: str = ""
    timeline: int = 0
    picked: Mask | None = None  # the rows that a model chose for labelling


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
    is_fair, trusts_p = _fair_rows(model, read, is_labelled, request.picked)
    known = as_mask(targets.take(kept)), is_labelled[kept], is_fair[kept]
    sampled = Sampled(p, *known, weights[kept], is_exclusive, trusts_p)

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
        strange, size = read.unfamiliar[rows], int(rows.sum())
        finding = drift.unfamiliar_texts(strange, scale, held_out_rows, checks) if scale else None
        return SurveyPart(
            rows=size,
            labelled=int(np.count_nonzero(is_labelled[rows])),
            from_labels=estimate.from_labels,
            shares={str(c): _class_share(size, *figures) for c, *figures in shares},
            unfamiliar=float(strange.mean()) if scale else None,
            findings=[finding] if finding else [],
        )

    whole, names = part(np.ones(len(targets), bool), 1), request.group_names
    by = {name: part(request.groups == code, len(names)) for code, name in enumerate(names)}
    local = (
        None if whole["findings"] else drift.drift_in_groups([n for n in by if by[n]["findings"]])
    )
    of_labels = _label_finding(report.get("out_of_fold") if report else None, read, is_fair)
    whole["findings"] += filter(None, [local, of_labels])
    notices += _caveats(model, whole, by, read)
    for notice in notices:
        notify(notice)
    rows = model.class_rows.sum() if is_exclusive else model.rows
    trained = zip(map(str, classes), (model.class_rows / max(1, rows)).tolist(), strict=False)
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


def _class_share(rows: int, share: float, low: float | None, high: float | None) -> ClassShare:
    return ClassShare(
        share=share,
        low=low,
        high=high,
        count=round(rows * share),
        count_low=None if low is None else floor(rows * low + _ROUNDING),
        count_high=None if high is None else ceil(rows * high - _ROUNDING),
    )


def _fair_rows(
    model: Model, read: "_Read", is_labelled: Mask, picked: Mask | None
) -> tuple[Mask, bool]:
    """The labelled rows to take as a random sample, and whether they show the model's errors.

    If the model has held-out scores, a learned row without them was picked or came later, and is
    set apart. Forward in time it may just be early, so the labels are then used without the model.
    """
    is_fair = is_labelled if picked is None else is_labelled & ~picked
    shows_errors, report = is_fair & ~read.is_unscored, model.record.report
    is_dated = report is not None and "cv" in report and report["cv"]["scheme"] == "time"
    has_enough = np.count_nonzero(shows_errors) >= LEAST_LABELLED
    if (has_enough and not is_dated) or not (is_fair & read.is_unscored).any():
        return shows_errors, True
    return is_fair, False


class _Read(NamedTuple):
    """What one pass of predictions over the rows found."""

    p: Floats  # of the sampled rows only
    is_right: Mask  # whether the model gave it exactly its labels
    confidence: Floats
    unfamiliar: Mask
    is_unscored: Mask  # It was learned, and the model has no held-out probabilities for it.
    learned: int
    new_words: NewWords


def _read(
    model: Model, batches: Iterable[Inputs], labels: SomeLabels, is_sampled: Mask, threads: int
) -> _Read:
    predictor, new_words = Predictor.of(model), NewWords(model, threads)
    head, limit = head_for(model.is_multilabel), None if predictor.facts.familiarity is None else 0
    # After much change, the folds' probabilities are no longer this model's.
    seen = model.seen if model.forecast_applies else replace(model.seen, held_out=None)
    parts, done, learned = [], 0, 0
    for batch in batches:
        new_words.add(batch.texts)
        for inputs in predictor.parts_of(batch):
            predicted, _, familiarity = predictor.route(
                inputs, threads, min_familiarity=limit, probabilities=True
            )
            p, hashes = predicted.probabilities, model.tokenizer.fingerprints(inputs.texts, threads)
            is_unscored, (scored, held_out) = seen.has_text(hashes), seen.held_out_of(hashes)
            learned += int(is_unscored.sum())
            p[scored], is_unscored[scored] = held_out.clip(_LEAST_P, 1 - _LEAST_P), False

            # As in the forecast, an answer counts though it would be withheld.
            (choice, confidence), stop = head.decide(model.stack, p), done + len(inputs)
            is_wrong = as_mask(labels.targets.part(done, stop))
            is_wrong[label_pairs(choice)] ^= True
            unfamiliar = (np.ones(len(inputs)) if familiarity is None else familiarity) < UNFAMILIAR
            of_rows = ~is_wrong.any(1), confidence, unfamiliar, is_unscored
            parts.append((p[is_sampled[done:stop]], *of_rows))
            done = stop
    p, is_right, confidence, unfamiliar, is_unscored = map(np.concatenate, zip(*parts, strict=True))
    return _Read(p, is_right, confidence, unfamiliar, is_unscored, learned, new_words)


def _among_classes(model: Model, given: SomeLabels, notices: list[str]) -> SomeLabels:
    """The model's classes come first, then any others among the labels."""
    known, former = model.classes.tolist(), FormerNames(model.record.former_names, model.classes)
    if recoding := former.recoding(np.fromiter(given.classes, object), notices.append):
        given = given._replace(classes=recoding[0][recoding[1]].tolist())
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


def _label_finding(held_out: Evaluation | None, read: _Read, is_fair: Mask) -> Finding | None:
    is_fair, confidence = is_fair[~read.is_unscored], read.confidence[~read.is_unscored]
    if is_fair.sum() < LEAST_LABELLED:
        return None
    if unfair := drift.labels_not_random(confidence, is_fair):
        return unfair
    right = read.is_right[~read.is_unscored][is_fair]
    return drift.accuracy_fell(right, held_out["accuracy"]) if held_out else None


def _caveats(model: Model, whole: SurveyPart, by: dict[str, SurveyPart], read: _Read) -> list[str]:
    caveats = []
    if whole["labelled"] and model.is_multilabel:
        caveats.append(
            "An empty cell means that a row isn't labelled. Write [] where none applies."
        )
    if whole["labelled"] and not whole["from_labels"]:
        caveats.append(
            f"It takes {LEAST_LABELLED} labelled rows to correct the shares, and picked ones don't "
            "count."
        )
    elif whole["labelled"] and (few := [name for name in by if not by[name]["from_labels"]]):
        caveats.append(
            f"With fewer than {LEAST_LABELLED} labelled rows each, the shares of {listing(few)} "
            "rest on the model alone."
        )
    if not model.is_measured and not whole["from_labels"]:
        caveats.append(
            "The model has had too few labels to learn the classes' shares, and takes them to be "
            f"about even. Don't rely on these: label at least {LEAST_LABELLED} rows at random, and "
            "give them with --label."
        )
    elif whole["unfamiliar"] is None and model.is_measured:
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
    if read.learned >= max(1, whole["rows"] / 100):
        scored = read.learned - int(read.is_unscored.sum())
        caveats.append(
            f"The model was trained on {read.learned:,} of these rows, which look familiar."
            + f" Held-out scores stand in for {scored:,} of them." * (scored > 0)
        )
    return caveats
