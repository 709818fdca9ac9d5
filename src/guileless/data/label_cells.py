"""From a cell to its labels, for files and Python alike.

A cell alone can be unclear: [1, 0] may be two labels, or a yes and a no. So a `CellForm` is judged
from many cells of a column, and then reads each of them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from guileless.arrays import Mask
from guileless.data.labels import LabelError, code_some_labels, plain_key
from guileless.data.nested import as_plain, unspelled
from guileless.data.notices import quote
from guileless.errors import InputError
from guileless.features.label_sets import SomeLabels, label_sets, separator_for

_FLAGS = dict.fromkeys(("1", "true", "yes", "y", "x"), True)
_FLAGS |= dict.fromkeys(("0", "false", "no", "n", ""), False)
_BITS = {"0", "1", "true", "false"}
# The keys that hold an object's label, the likeliest first.
_NAME_KEYS = ("choices", "name", "label", "value", "title")
_SPAN_KEYS = {"start", "start_offset", "startOffset"}
_YES_FROM = 0.5  # of a weight or a score
_BRACKETED = r"\([^()]*+\)|\[[^\[\]]*+\]|\{[^{}]*+\}"
_CELLS_TO_JUDGE = 5000


@dataclass(frozen=True)
class CellForm:
    """How the cells of one column hold their labels."""

    separator: str | None = None
    known: frozenset[str] = frozenset()  # a model's labels as `plain_key`s. They are never split.
    flag: str | None = None  # The cells say yes or no to this one label.
    is_nested: bool = False  # They are lists or objects, so an empty cell is no answer at all.
    is_spelled: bool = False  # Those may be written out as text.
    by_position: bool = False  # [0, 1, 0] is the label 1.
    are_votes: bool = False  # ["a", "a", "b"] is the label a.
    is_partial: bool = False  # {"a": 1, "b": 0} says nothing of c.

    @classmethod
    def of(
        cls, cells: list, known: Sequence = (), separator: str | None = None, in_file: bool = True
    ) -> "CellForm":
        keys = frozenset(map(plain_key, known))
        sample = cells[:: 1 + len(cells) // _CELLS_TO_JUDGE]
        texts = {c for c in cells if isinstance(c, str) and c.strip()} if in_file else set[str]()
        is_spelled = _are_spelled([text for text in texts if plain_key(text) not in keys])
        values = list(map(unspelled if is_spelled else as_plain, sample))
        lists = [list(map(plain_key, each)) for each in values if isinstance(each, list)]
        long, widths = [each for each in lists if len(each) > 1], set(map(len, lists))
        by_position = (
            in_file  # In Python these are a matrix, which `predict` has to answer with.
            and len(widths) == 1
            and bool(long)
            and all(_BITS.issuperset(each) for each in lists)
            and not (widths == {2} and len(keys) > 2)
        )
        repeating = sum(len(set(each)) < len(each) for each in long)
        flags = [_answered(each) for each in values if _is_object_of_flags(each)]
        says_no = any(weight < _YES_FROM for each in flags for weight in each.values())
        return cls(
            separator,
            keys,
            is_nested=is_spelled or _has_nested(cells),
            is_spelled=is_spelled,
            by_position=by_position,
            are_votes=not by_position and 2 * repeating > len(long),
            is_partial=says_no and len({frozenset(each) for each in flags if each}) > 1,
        )

    def labels(self, cell: Any) -> list | None:
        """None if it is empty, or if its votes are tied."""
        if self.flag is not None:
            return self._of_flag(cell)
        if isinstance(cell, str) and self.known and plain_key(cell) in self.known:
            return [cell]
        value = self._value(cell)
        if not isinstance(value, list | dict):
            return self._of_text(value)
        if self.by_position:
            return self._positions(value)
        if self.are_votes and isinstance(value, list):
            return majority([_named(vote) for vote in value if vote is not None])
        if self.is_partial and _is_object_of_flags(value) and not _answered(value):
            return None
        return _named(value)

    def each(self, cells: list) -> list[list | None]:
        """As `labels`, for many cells."""
        found: list[list | None] = []
        of_plain: dict[Any, list | None] = {}  # Most columns have few different cells.
        try:
            for cell in cells:
                if not (cell is None or type(cell) in (str, int)):
                    found.append(self.labels(cell))
                    continue
                if cell not in of_plain:
                    of_plain[cell] = self.labels(cell)
                found.append(of_plain[cell])
        except LabelError as error:
            error.index = len(found)
            raise
        return found

    def asked(self, cell: Any) -> list | None:
        """The labels that it says yes or no to. None stands for them all."""
        value = self._value(cell) if self.is_partial else None
        return list(_answered(value)) if _is_object_of_flags(value) else None

    def single(self, cells: list) -> list:
        """Each cell's one label, or None."""
        if not self.is_nested and not _has_nested(cells):
            return cells
        found = self.each(cells)
        for row, labels in enumerate(found):
            if labels and len(set(map(plain_key, labels))) > 1:
                raise LabelError(
                    f"a text can have only one label here, but this has {quote(cells[row])}. Keep "
                    "one, or train a new model on such rows.",
                    row,
                )
        return [labels[0] if labels else None for labels in found]

    def _value(self, cell: Any) -> Any:
        return unspelled(cell) if self.is_spelled else as_plain(cell)

    def _of_flag(self, cell: Any) -> list | None:
        if (key := plain_key(cell)) not in _FLAGS:
            raise LabelError(f"expected 0 or 1, for a column a label, but got {quote(cell)}.")
        return [self.flag] * _FLAGS[key] if key else None

    def _of_text(self, cell: Any) -> list | None:
        if not plain_key(cell):
            return None
        if not (self.separator and isinstance(cell, str)):
            return [cell]
        # A separator inside brackets is part of a label, as in "Money (invoices, refunds)".
        marks = re.finditer(f"({re.escape(self.separator)})|{_BRACKETED}", cell)
        cuts = [mark.span() for mark in marks if mark[1]]
        starts, stops = [0, *(stop for _, stop in cuts)], [*(start for start, _ in cuts), len(cell)]
        return [cell[start:stop].strip() for start, stop in zip(starts, stops, strict=True)]

    def _positions(self, value: list | dict) -> list:
        keys = list(map(plain_key, value))
        if not _BITS.issuperset(keys):
            raise LabelError(f"expected a list of 0 and 1, like the others, not {quote(value)}.")
        if not all(key.isdecimal() for key in self.known):
            raise LabelError(
                f"{quote(value)} gives labels by their position, but the model's have names. "
                "Write the names."
            )
        return [position for position, key in enumerate(keys) if _FLAGS[key]]


def majority(votes: Sequence[list]) -> list | None:
    """Each vote is a list of labels. None if there are no votes, or they settle nothing."""
    counts = Counter(key for vote in votes for key in set(map(plain_key, vote)))
    spelled = {plain_key(label): label for vote in votes for label in vote}
    if not counts:
        return [] if votes else None
    if all(len(vote) <= 1 for vote in votes):
        winners = [key for key, count in counts.items() if count == max(counts.values())]
        return [spelled[winners[0]]] if len(winners) == 1 else None
    return [label for key, label in spelled.items() if 2 * counts[key] > len(votes)] or None


def as_flags(cells: Iterable) -> list[bool] | None:
    """None unless every cell is a yes, a no or empty."""
    keys = list(map(plain_key, cells))
    return [_FLAGS[key] for key in keys] if set(keys) <= _FLAGS.keys() else None


def forms_of(
    columns: Mapping[str, list], known: Sequence, separator: str | None
) -> dict[str, CellForm]:
    """Several columns are each a label's 0 or 1, or else a row's first label, its second, ..."""
    keys = [key for cells in columns.values() for key in map(plain_key, cells[:1000]) if key]
    if len(columns) > 1 and 2 * sum(key in _FLAGS for key in keys) >= len(keys):
        return {name: CellForm(flag=name) for name in columns}
    return {name: CellForm.of(cells, known, separator) for name, cells in columns.items()}


class Found(NamedTuple):
    """Every label of some rows, and the row that each is in."""

    rows: list[int]
    labels: list
    is_labelled: Mask  # A row that isn't has only empty cells.


def labels_in(columns: Mapping[str, list], forms: Mapping[str, CellForm]) -> Found:
    rows, labels = list[int](), list[Any]()
    is_labelled = np.zeros(len(next(iter(columns.values()))), bool)
    for name, cells in columns.items():
        try:
            found = forms[name].each(cells)
        except LabelError as error:
            error.column = name
            raise
        is_labelled |= np.array([each is not None for each in found], bool)
        rows += [row for row, each in enumerate(found) for _ in each or ()]
        labels += [label for each in found for label in each or ()]
    return Found(rows, labels, is_labelled)


def has_several(form: CellForm, chunks: Iterable[list[list | None]]) -> bool:
    """Lists of one label at most are plain classes, unless an empty one can only mean no."""
    distinct, has_none = set[str](), False
    for chunk in chunks:
        for labels in chunk:
            keys = set(map(plain_key, labels or ()))
            if len(keys) > 1:
                return True
            distinct |= keys
            has_none |= labels == []
    return form.is_partial or (has_none and (form.by_position or len(distinct) == 1))


def some_labels(
    columns: Mapping[str, list], known: Sequence, is_multilabel: bool, separator: str | None = None
) -> SomeLabels:
    """From label columns that may be mostly empty, for a model with the classes `known`."""
    if len(columns) > 1 and not is_multilabel:
        raise InputError("The model gives one label a row, so it takes one label column.")
    forms = forms_of(columns, known, (separator or separator_for(known)) if is_multilabel else None)
    if is_multilabel:
        rows, labels, is_labelled = labels_in(columns, forms)
    else:
        (labels,) = (forms[name].single(cells) for name, cells in columns.items())
        rows, is_labelled = list(range(len(labels))), np.zeros(len(labels), bool)
    codes, classes = code_some_labels(labels, known)
    targets = label_sets(np.array(rows, int), codes, len(is_labelled), len(classes))
    return SomeLabels(targets, classes, is_labelled | (targets.sizes > 0))


def _has_nested(cells: list) -> bool:
    one_of_each = dict(zip(map(type, cells), cells, strict=True)).values()
    return any(isinstance(as_plain(cell), list | dict) for cell in one_of_each)


def _are_spelled(texts: list[str]) -> bool:
    """Lists of numbers must fill the column, and not be bands such as [0, 10] and [10, 20]."""
    nested = {text: value for text in texts if not isinstance(value := unspelled(text), str)}
    if any(re.search("[\"']", text) or not value for text, value in nested.items()):
        return True
    if not nested or len(nested) < len(texts):
        return False
    ends = Counter(plain_key(end) for value in nested.values() for end in value)
    are_pairs = all("," in text and len(value) == 2 for text, value in nested.items())
    return not are_pairs or _BITS.issuperset(ends) or max(ends.values()) > 2


def _is_object_of_flags(value: Any) -> TypeGuard[dict]:
    return isinstance(value, dict) and all(
        isinstance(weight, Real | np.bool_ | None) for weight in value.values()
    )


def _answered(flags: dict) -> dict:
    return {label: w for label, w in flags.items() if w is not None and w == w}


def _named(value: Any) -> list:
    """The labels in a label, an object, or a list of either."""
    value = as_plain(value)
    if isinstance(value, list):
        if any(isinstance(as_plain(item), list) for item in value):
            raise LabelError(f"expected labels for the whole text, but got {quote(value)}.")
        return [label for item in value for label in _named(item)]
    if not isinstance(value, dict):
        return [value]
    if _is_object_of_flags(value) and "id" not in value:
        return [label for label, weight in _answered(value).items() if weight >= _YES_FROM]
    if _SPAN_KEYS & value.keys():
        raise LabelError(f"{quote(value)} marks a span, but a label is for the whole text.")
    if isinstance(score := value.get("score"), float) and score < _YES_FROM:
        return []
    if key := next((key for key in _NAME_KEYS if value.get(key) is not None), None):
        return _named(value[key])
    raise LabelError(f"can't tell which part of {quote(value)} is the label.", key=_key_in(value))


def _key_in(value: dict) -> str:
    """A dotted name that leads to something that could be a label."""
    keys = [key for key in value if value[key] is not None and key != "id"] or list(value)
    key = next((key for key in keys if isinstance(value[key], str)), keys[0])
    inner = as_plain(value[key])
    inner = inner[0] if isinstance(inner, list) and inner else inner
    return f"{key}.{_key_in(inner)}" if isinstance(inner, dict) and inner else str(key)
