"""Training labels that their held-out probabilities speak against."""

from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.audit.run import TrainingRun
from guileless.features.sparse import Sparse
from guileless.model.stack import Stack
from guileless.stack.head import Doubts
from guileless.stack.heads import head_for


class GivenLabels(NamedTuple):
    """Those that held-out probabilities can judge."""

    rows: Ints  # positions in the user's data
    labels: Sparse  # [row, class], of ones


def checkable_rows(run: TrainingRun) -> Ints:
    """The held-out rows, each once, whose fold knew their class and some of their words."""
    held, once = run.held, np.unique(run.held.rows, return_index=True)[1]
    return once[(held.usable & (held.known_words > 0))[once]]


def given_labels(run: TrainingRun) -> GivenLabels:
    assert run.refits is not None
    checkable = checkable_rows(run)
    rows, places = run.refits.data.rows, run.held.rows[checkable]
    return GivenLabels(rows.positions[places], rows.targets.take(places))


def find_doubts(stack: Stack, p: Floats, given: GivenLabels) -> Doubts:
    """`p` has the held-out probabilities of the given rows, under this stack."""
    head = head_for(stack.head == "sigmoid")
    doubts = head.doubts(stack, p, head.targets(given.labels))
    return doubts._replace(rows=given.rows[doubts.rows])
