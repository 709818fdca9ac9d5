"""Checks on the training data: its classes, its copies, its labels, and what gives them away."""

from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Hashes, Ids, Ints, Mask
from guileless.audit.comparisons import repeats
from guileless.audit.doubts import checkable_rows
from guileless.audit.run import TrainingRun
from guileless.features.label_sets import as_mask, row_of_each
from guileless.features.rows import Rows
from guileless.features.sampling import labelled_hashes
from guileless.features.spaces import ValueSplitter, bin_edges
from guileless.features.texts import Texts
from guileless.members.counts import Counts
from guileless.phrases import listing
from guileless.schema import Finding
from guileless.stack.held_out import HeldOut
from guileless.stack.softmax.label_noise import estimate_label_noise
from guileless.tuning.folds import LEAST_TO_MEASURE
from guileless.tuning.ties import group_keys
from guileless.tuning.training_set import TrainingSet

_IMBALANCED = 3
_RARE = 10
_MOSTLY = 0.9
_WORTH_MENDING = 0.01
_CLEAR_EVIDENCE = 10  # in log likelihood; imperfect calibration alone can give more than chance
# A weak model's own mistakes pass for label noise more easily.
_WEAK_ACCURACY, _CLEAR_EVIDENCE_IF_WEAK = 0.75, 50
# A rarer value, such as an id, agrees with its own rows' label without telling of any other's.
_LEAST_ROWS_OF_VALUE = 5
_LEAST_ROWS_OF_CLASS = 20
_MOST_ERRORS = 0.1  # for each row of the class, or of the rest if they are fewer


def imbalance(labels: list[Any], class_rows: Ints) -> Finding | None:
    largest = int(class_rows.argmax())
    smallest = int(np.where(class_rows > 0, class_rows, np.inf).argmin())
    ratio = float(class_rows[largest] / max(1, class_rows[smallest]))
    if ratio < _IMBALANCED:
        return None
    return Finding(
        code="imbalance",
        message=f"The classes are uneven: {labels[largest]!r} has {ratio:.1f} times as many rows "
        f"as {labels[smallest]!r} ({class_rows[largest]:,} against {class_rows[smallest]:,}).",
        advice="Read macro-F1 beside accuracy, and never validate on undersampled rows.",
        evidence={"largest": labels[largest], "smallest": labels[smallest], "ratio": ratio},
    )


def unmeasured_class(labels: list[Any], class_rows: Ints) -> Finding | None:
    if not (found := [labels[c] for c in np.flatnonzero(class_rows == 0)]):
        return None
    return Finding(
        code="unmeasured-class",
        message=f"No row has the label {listing(found)}. The model can predict such a class from "
        "its name and description, but how well is unmeasured.",
        advice="Label a few rows of each. If the rows spell it another way, use their spelling.",
        evidence={"labels": found},
    )


def rare_class(labels: list[Any], class_rows: Ints) -> Finding | None:
    rare = [labels[c] for c in np.argsort(class_rows, kind="stable") if 0 < class_rows[c] < _RARE]
    if not rare:
        return None
    return Finding(
        code="rare-class",
        message=f"Fewer than {_RARE} rows, too few to learn or to score well: {listing(rare)}.",
        advice="Label more rows of these classes, or merge them into broader ones.",
        evidence={"labels": rare},
    )


def duplicates(data: TrainingSet, copies: int, are_folds_given: bool) -> Finding:
    """`copies` are the rows that repeat an earlier one, exactly or nearly."""
    families, rows = data.ties.families, len(data.rows)
    near = max(0, copies - repeats(data.fingerprints))
    # Its example is a pair that differs, if there is one, since those are harder to spot.
    _, first, family = np.unique(families, return_index=True, return_inverse=True)
    original = first[family]
    is_later = (original < np.arange(rows)) & (families != 0)
    is_changed = is_later & (data.fingerprints != data.fingerprints[original])
    row = int((is_changed if is_changed.any() else is_later).argmax())
    example = (data.rows.positions[[original[row], row]] + 1).tolist()
    return Finding(
        code="duplicates",
        message=f"{copies:,} of {rows:,} rows are copies{' or near-copies' * (near > 0)} of "
        f"another row's text, such as rows {example[0]:,} and {example[1]:,}.",
        advice="A split that parts them scores too high."
        if are_folds_given
        else "The forecast allows for them, but a random split of your own would score too high.",
        evidence={"copies": copies, "near_copies": near, "rows": rows, "example_rows": example},
    )


def all_picked(data: TrainingSet) -> Finding | None:
    picked = data.rows.picked
    if picked is None or not picked.any() or not data.measures.all():
        return None
    return Finding(
        code="all-picked",
        message=f"{picked.sum():,} of the {len(picked):,} rows were picked for being hard, and too "
        "few others are left to measure on. The forecast is probably too low.",
        advice=f"Label at least {LEAST_TO_MEASURE} rows drawn at random, and better 100.",
        evidence={"picked": int(picked.sum()), "rows": len(picked)},
    )


def late_class(data: TrainingSet, labels: list[Any]) -> Finding | None:
    late, rows = data.ties.late, data.rows
    if late is None or not late.own_times:
        return None
    is_late = np.isin(rows.arrivals, list(late.own_times))
    moved = np.bincount(rows.targets.take(np.flatnonzero(is_late)).index, minlength=len(labels))
    if not (found := _largest_first(moved > _MOSTLY * rows.class_rows, rows.class_rows, labels)):
        return None
    return Finding(
        code="late-class",
        message=f"{listing(found)} first {'appear' if len(found) > 1 else 'appears'} late in the "
        "period, so the folds spread those rows over all of it.",
        advice="The forecast says little of how such a class drifts. If it stays as common as it "
        "has been of late, train again as its rows come in.",
        evidence={"labels": found, "rows": int(is_late.sum())},
    )


def conflicting_labels(fingerprints: Hashes, labels: Ids, positions: Ints) -> Finding | None:
    _, distinct = np.unique(labelled_hashes(fingerprints, labels), return_index=True)
    texts, label_counts = np.unique(fingerprints[distinct], return_counts=True)
    disputed = texts[(label_counts > 1) & (texts != 0)]
    if len(disputed) == 0:
        return None
    rows = np.flatnonzero(np.isin(fingerprints, disputed))
    same_text = distinct[fingerprints[distinct] == fingerprints[rows[0]]]
    example = sorted((positions[same_text] + 1).tolist())[:2]
    return Finding(
        code="conflicting-labels",
        message=f"{len(rows):,} rows share their text with a row under another label, "
        f"such as rows {example[0]:,} and {example[1]:,}.",
        advice="No model can get them all right. Settle on one label for each text.",
        evidence={"texts": len(disputed), "rows": len(rows), "example_rows": example},
    )


def giveaway_word(counts: Counts, labels: list[Any]) -> Finding | None:
    """A word in nearly all of a class's rows, and in almost no other."""
    words, cells = counts.extent(1)
    own, label = counts.documents[:cells], counts.cell_label[:cells]
    word = np.repeat(np.arange(words), np.diff(counts.cell_start[: words + 1]))
    document_frequency, total = counts.per_feature(counts.documents, words), counts.class_rows.sum()
    if counts.classes > len(labels):  # several labels a row: the last class is every row
        document_frequency, total = own[label == len(labels)], counts.class_rows[-1]
    elsewhere = document_frequency[word] - own
    rows = counts.class_rows[label]
    is_particular = (elsewhere <= 0.02 * np.minimum(own, total - rows)) & (rows < total)
    found = np.flatnonzero((own >= 20) & (own >= 0.85 * rows) & is_particular)
    if len(found) == 0:
        return None
    given = np.unique(label[found])
    share = max(len(given) / len(labels), counts.class_rows[given].sum() / total)
    found = found[np.argsort(-own[found] / rows[found], kind="stable")][:20]
    names, top = counts.vocabulary.names(word[found]), found[0]
    others = f" Words like it: {listing(names[1:])}." if len(names) > 1 else ""
    return Finding(
        code="giveaway-word",
        message=f"The word {names[0]!r} all but gives the label away: it is in {own[top]:,.0f} of "
        f"{rows[top]:,} {labels[label[top]]!r} rows and in {elsewhere[top]:,.0f} of the rest."
        + others,
        advice="If new text won't have it, as with a leftover header, remove it and train again.",
        evidence={
            "words": names,
            "labels": [labels[c] for c in label[found]],
            "share": float(min(share, 1)),  # of the classes or, if that is more, of the rows
        },
    )


def one_group_class(data: TrainingSet, labels: list[Any]) -> Finding | None:
    if data.groups is None:
        return None
    group = np.unique(group_keys(data.groups, data.ties.families), return_inverse=True)[1]
    targets = data.rows.targets
    pairs = np.unique(group[row_of_each(targets)] * len(labels) + targets.index)
    groups, rows = np.bincount(pairs % len(labels), minlength=len(labels)), data.rows.class_rows
    lone = _largest_first((groups == 1) & (rows > 1), rows, labels)
    if not lone:
        return None
    return Finding(
        code="one-group-class",
        message=f"{'Each of these classes' if len(lone) > 1 else 'This class'} comes from a single "
        f"group, so it can't be tested on a new one: {listing(lone)}.",
        advice="The model may know the group and not the class. Add rows from other groups.",
        evidence={"labels": lone},
    )


def untested_class(
    held: HeldOut, labels: list[Any], class_rows: Ints, explained: list[Any]
) -> Finding | None:
    """No fold both trained on it and held a row of it out. `explained` are named elsewhere."""
    is_untested = ~held.is_tested & (class_rows > 1)
    found = [c for c in _largest_first(is_untested, class_rows, labels) if c not in explained]
    if not found:
        return None
    cause, advice = (
        (
            "its rows are all early or all late",
            "Add such rows from the whole period or, if the order isn't real, drop the time.",
        )
        if held.scheme == "time"
        else ("no split had its rows on both sides", "Label more, and more varied, rows of it.")
    )
    return Finding(
        code="untested-class",
        message=f"The forecast couldn't test {'each of ' * (len(found) > 1)}{listing(found)}: "
        f"{cause}.",
        advice=advice,
        evidence={"labels": found, "rows": int(sum(class_rows[labels.index(c)] for c in found))},
    )


def _largest_first(wanted: Mask, rows: Ints, labels: list[Any]) -> list[Any]:
    return [labels[c] for c in np.argsort(-rows, kind="stable") if wanted[c]]


def doubtful_labels(run: TrainingRun) -> Finding | None:
    rows = checkable_rows(run)
    if not run.objective.calibrate or run.objective.given_prior or len(rows) == 0:
        return None
    noise = estimate_label_noise(run.stacking.logits[rows], run.held.truth[rows])
    is_weak = (run.stacking.choice[rows] == run.held.truth[rows]).mean() < _WEAK_ACCURACY
    needed = _CLEAR_EVIDENCE_IF_WEAK if is_weak else _CLEAR_EVIDENCE
    if noise.rate < _WORTH_MENDING or noise.evidence < needed:
        return None
    wrong = round(noise.rate * len(rows))
    return Finding(
        code="doubtful-labels",
        message=f"About {wrong:,} of the {len(rows):,} labels that could be checked "
        f"({noise.rate:.0%}) look like slips: the model is sure of another class for them.",
        advice="--doubts FILE (doubts_ in Python) lists the rows to look at, worst first.",
        evidence={"estimated": wrong, "share": noise.rate, "rows": len(rows)},
    )


class _GivenAway(NamedTuple):
    """A class that a field's value finds: `hits` of its `rows`, and so many `others`."""

    hits: int
    rows: int
    others: int
    label: int


def giveaway_field(rows: Rows, labels: list[Any]) -> Finding | None:
    """A field whose value alone finds nearly all of a class's rows, and almost no others."""
    found = {
        name: given
        for name, cells in rows.inputs.fields.items()
        if (given := _labels_given_away(_values(cells), rows))
    }
    if not found:
        return None
    names = sorted(found, key=lambda name: -sum(each.hits for each in found[name]))
    top = max(found[names[0]])
    others = f" So does each of {listing(names[1:])}." if len(names) > 1 else ""
    return Finding(
        code="giveaway-field",
        message=f"The field {names[0]!r} all but gives the label away: alone, it finds "
        f"{top.hits:,} of {top.rows:,} {labels[top.label]!r} rows and {top.others:,} others."
        + others,
        advice="If it is filled in after the label is known, leave it out and train again.",
        evidence={"fields": names, "labels": [labels[each.label] for each in found[names[0]]]},
    )


def _values(cells: Texts) -> Ints:
    """A number for each value, as the model bins it, and for a blank."""
    split, strings = ValueSplitter(bin_edges(cells)), cells.strings()
    number: dict[tuple[str, ...], int] = {}
    value_of = {
        cell: number.setdefault(tuple(split(cell)), len(number)) for cell in dict.fromkeys(strings)
    }
    return np.array([value_of[cell] for cell in strings], np.int64)


def _labels_given_away(value: Ints, rows: Rows) -> list[_GivenAway]:
    if rows.label_sets is None:
        return _given_away(value, rows.labels, len(rows.classes))
    return [
        found._replace(label=label)
        for label, has_it in enumerate(as_mask(rows.label_sets).T)
        for found in _given_away(value, has_it.astype(np.int32), 2)
        if found.label
    ]


def _given_away(value: Ints, truth: Ids, classes: int) -> list[_GivenAway]:
    """Each value stands for its commonest class."""
    pairs, counts = np.unique(value * classes + truth, return_counts=True)
    most = np.zeros(value.max() + 1, np.int64)
    np.maximum.at(most, pairs // classes, counts * classes + pairs % classes)
    guess = np.where(most // classes >= _LEAST_ROWS_OF_VALUE, most % classes, -1)[value]

    rows, hits, named = (
        np.bincount(each, minlength=classes)
        for each in (truth, truth[guess == truth], guess[guess >= 0])
    )
    smaller_side = np.minimum(rows, len(truth) - rows)
    is_given = (smaller_side >= _LEAST_ROWS_OF_CLASS) & (
        rows + named - 2 * hits <= _MOST_ERRORS * smaller_side
    )
    return [
        _GivenAway(int(hits[c]), int(rows[c]), int(named[c] - hits[c]), c)
        for c in np.flatnonzero(is_given).tolist()
    ]
