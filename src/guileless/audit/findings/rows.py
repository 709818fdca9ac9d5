"""Checks on the training rows themselves."""

from typing import Any

import numpy as np

from guileless.arrays import Hashes, Ids, Ints
from guileless.features.sampling import labelled_hashes
from guileless.members.counts import Counts
from guileless.phrases import listing
from guileless.schema import Finding

_IMBALANCED = 3
_RARE = 10


def imbalance(labels: list[Any], class_rows: Ints) -> Finding | None:
    largest, smallest = int(class_rows.argmax()), int(class_rows.argmin())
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


def rare_class(labels: list[Any], class_rows: Ints) -> Finding | None:
    rare = [labels[c] for c in np.argsort(class_rows, kind="stable") if class_rows[c] < _RARE]
    if not rare:
        return None
    return Finding(
        code="rare-class",
        message=f"Fewer than {_RARE} rows, too few to learn or to score well: {listing(rare)}.",
        advice="Label more rows of these classes, or merge them into broader ones.",
        evidence={"labels": rare},
    )


def duplicates(copies: int, rows: int) -> Finding:
    return Finding(
        code="duplicates",
        message=f"{copies:,} of {rows:,} rows are copies of another row's text.",
        advice="The forecast allows for them, but a random split of your own would score too high.",
        evidence={"copies": copies, "rows": rows},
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
