"""Moving learned rows to other labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guileless.errors import InputError
from guileless.features.rows import Rows
from guileless.model import learning
from guileless.model.model import Model


class Relabelled(NamedTuple):
    model: Model
    moved: int
    new: int  # texts that had never been learned, and now are
    disputed: int  # left as they were, though a copy is learned under another label


def relabel(model: Model, rows: Rows, threads: int) -> Relabelled:
    """Each row, which has the model's classes, moves one learned copy of its text to its label.

    A row that is learned under that label already stays, so doing this twice changes nothing.
    """
    learning.require_additive(model.settings, "relabel")
    if model.gives_several:
        raise InputError(
            "Of a row with several labels, a model keeps only a hash of them, so it can't tell "
            "what to move. Forget the rows with their old labels, then learn them with the new."
        )
    hashes = model.tokenizer.fingerprints(rows.texts, threads)
    found = model.seen.match(hashes, rows.labels)
    spare = model.seen.without(found[found >= 0])
    spare = spare.take(np.flatnonzero(np.isin(spare.fingerprints, hashes[hashes != 0])))
    copies: dict[int, list[int]] = {}
    for place, text in enumerate(spare.fingerprints.tolist()):
        copies.setdefault(text, []).append(place)

    moves, new = {}, []
    for row in np.flatnonzero(found < 0).tolist():
        places = copies.get(int(hashes[row]), [])
        if len(labels := model.classes[np.unique(spare.labels[places])].tolist()) > 1:
            raise InputError(
                f"Row {rows.positions[row] + 1:,} was learned as both {labels[0]!r} and "
                f"{labels[1]!r}, so which to move is unclear. Forget it under the wrong label. "
                "Nothing was changed."
            )
        if places:
            moves[row] = places.pop()
        else:
            new.append(row)
    if new and model.counts.class_rows.sum() > len(model.seen):
        raise InputError(
            f"Row {rows.positions[new[0]] + 1:,} isn't among the {len(model.seen):,} rows that the "
            "model remembers, so its old label is unknown. Nothing was changed."
        )
    given = dict(zip(hashes.tolist(), rows.labels.tolist(), strict=True))
    disputed = sum(bool((spare.labels[left] != given[text]).any()) for text, left in copies.items())

    batches = [rows.take(np.array(new))] if new else []
    if moves:
        moved, old = rows.take(np.array(list(moves))), spare.take(np.array(list(moves.values())))
        batches.append(replace(moved, weights=old.weights))
        model = learning.forget(model, [replace(moved, labels=old.labels)], threads)
    if batches:
        # Forgetting may have emptied a class, which renumbers the others.
        needed = np.unique(np.concatenate([each.labels for each in batches]))
        model, among = learning.with_classes(model, rows.classes[needed])
        number = np.zeros(len(rows.classes), np.int32)
        number[needed] = among
        model = learning.learn(model, [b.recoded(model.classes, number) for b in batches], threads)
    return Relabelled(model, len(moves), len(new), disputed)
