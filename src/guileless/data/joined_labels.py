"""Classes that are really several labels in one cell, such as "bug;windows"."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from guileless.features.cells import canonical

_JOINERS = (";", "|", "#", ",", "/", "+", "&", " ")


class Joined(NamedTuple):
    """A class that looks like several labels, and what stands between them."""

    example: str
    separator: str


def joined_labels(classes: Sequence) -> Joined | None:
    """If the classes look like sets: their parts stand alone too, or come in any order.

    The parts of "Food, drink" do neither, nor do those of "Hardware/Printer".
    """
    names = {canonical(label): label for label in classes if isinstance(label, str)}
    for joiner in _JOINERS:
        parts_of = {name: [part.strip() for part in name.split(joiner)] for name in names}
        joined = {name: parts for name, parts in parts_of.items() if parts[1:] and all(parts)}
        places = defaultdict(set)
        for parts in joined.values():
            for place, part in enumerate(parts):
                places[part].add(place)
        is_label = {part: part in names or len(at) > 1 for part, at in places.items()}
        convincing = [name for name, parts in joined.items() if all(map(is_label.get, parts))]
        if joiner in ";|#":  # no name has these, so one part is enough
            convincing = [name for name, parts in joined.items() if any(map(is_label.get, parts))]
        elif joiner == " " and 2 * sum(part in names for part in places) <= len(places):
            continue
        if convincing and 2 * len(convincing) >= len(joined):
            return Joined(names[convincing[0]], joiner)
    return None
