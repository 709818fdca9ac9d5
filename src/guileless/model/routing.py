"""The rule that says which predictions to give and which to leave to a person."""

from typing import TypedDict

import numpy as np

from guileless.arrays import Floats, Ints, Labels, Mask
from guileless.errors import require

# The least confidence at which to answer. None: never.
Threshold = float | None


class Routing(TypedDict):
    """The least confidence at which each class is answered."""

    precision: float  # that was asked for
    threshold: Threshold
    # For classes that fell short of it. By label, so that it outlasts a change of classes.
    raised: list[tuple[str | int | float | bool, Threshold]]


def check_routing(routing: Routing) -> None:
    """For one that was read from a file."""
    thresholds = [routing["threshold"], *dict(routing["raised"]).values()]
    in_range = all(each is None or 0 <= each <= 1 for each in thresholds)
    require(in_range and 0 < routing["precision"] < 1, "its routing rule is out of range")


def class_thresholds(routing: Routing, classes: Labels) -> Floats:
    raised = dict(routing["raised"])
    own = [raised.get(label, routing["threshold"]) for label in classes.tolist()]
    return np.array([np.inf if each is None else each for each in own])


def is_answered(thresholds: Floats, choice: Ints, confidence: Floats, known_words: Floats) -> Mask:
    """A text with no known word has only the prior behind it, and is never answered."""
    return (confidence >= thresholds[choice]) & (known_words > 0)
