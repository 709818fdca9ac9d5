"""Labels as small codes, with the different spellings of a class brought together."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from guileless.data.notices import quote, quote_all
from guileless.errors import InputError
from guileless.features.cells import canonical, tidy, whole
from guileless.limits import MAX_CLASSES

MISSING = -1
# "1.0" is 1, but "007" is not 7 and "1.10" is not 1.1: those are codes and versions.
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]{0,17}))(?:\.0+|,00?)?")
_FRACTION = re.compile(r"[+-]?([0-9]*)[.,][0-9]+(?:e-[0-9]+)?")
_SHEET_ERRORS = {"#n/a", "#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!", "#spill!"}
_MOST_GRADES = 10  # Ratings in half stars are still classes.
_ROWS_TO_JUDGE = 20
_DISTINCT_SHARE = 0.9


class LabelError(InputError):
    """A cell that can't be a label. `index` is its place among those given.

    If it holds an object, `key` leads to a part of it that could be one.
    """

    def __init__(self, message: str, index: int | None = None, key: str | None = None) -> None:
        super().__init__(message)
        self.index, self.key = index, key
        self.column: str | None = None


def plain_key(value: Any) -> str:
    text = canonical(whole(value))
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


class LabelCoder:
    """Numbers labels as they come. Spellings of one label get one number."""

    def __init__(self, known: Sequence) -> None:
        self._known = [label.item() if isinstance(label, np.generic) else label for label in known]
        self._known_by_spelling = {str(label): label for label in self._known}
        self._known_by_key = {plain_key(label): label for label in reversed(self._known)}
        self._codes: dict[tuple[bool, Any], int] = {}  # By (is it known, its label or key).
        self._spellings: list[Counter] = []

    def __len__(self) -> int:
        return len(self._codes)

    def encode(self, values: list, count: bool) -> np.ndarray:
        """Each value's code, or MISSING. `count` is false for rows that were encoded before."""
        types = set(map(type, values))
        if bool in types and types & {int, float}:  # Python holds True and 1 to be equal.
            values = [str(value) if isinstance(value, bool) else value for value in values]
        codes = {}
        for value, rows in Counter(values).items():
            codes[value] = code = self._code(value)
            if count and code != MISSING:
                spelling = whole(value) if isinstance(value, str | int | float) else tidy(value)
                self._spellings[code][spelling] += rows
        return np.fromiter(map(codes.__getitem__, values), np.int32, len(values))

    def codes_of(self, values: list) -> list[int]:
        """The codes of those that have one already."""
        codes = (self._codes.get(self._identity(value)) for value in values)
        return [code for code in codes if code is not None]

    def _identity(self, value: Any) -> tuple[bool, Any]:
        key = plain_key(value)
        # A model made in Python may have both "Spam" and "spam", so an exact match comes first.
        known = self._known_by_spelling.get(str(value), self._known_by_key.get(key))
        return (False, key) if known is None else (True, known)

    def _code(self, value: Any) -> int:
        is_known, key = identity = self._identity(value)
        if not plain_key(value) or (not is_known and key in _SHEET_ERRORS):
            return MISSING
        if identity not in self._codes:
            if len(self._codes) == MAX_CLASSES:
                raise LabelError(
                    f"there are more than {MAX_CLASSES:,} different labels, so this is probably "
                    "the wrong column. Choose another with --label or, if a cell holds several, "
                    "add --label-separator."
                )
            self._codes[identity] = len(self._codes)
            self._spellings.append(Counter())
        return self._codes[identity]

    @property
    def classes(self) -> list:
        labels = [
            label if is_known else self._commonest(spellings)
            for (is_known, label), spellings in zip(self._codes, self._spellings, strict=True)
        ]
        # Classes must sort, so new ones take the type of the rest where they can.
        types = set(map(type, self._known or labels))
        is_new = [not is_known for is_known, _ in self._codes]
        return [_as_type(x, types) if new else x for x, new in zip(labels, is_new, strict=True)]

    @staticmethod
    def _commonest(spellings: Counter) -> Any:
        tidied: Counter = Counter()
        for spelling, rows in spellings.items():
            tidied[tidy(spelling) if isinstance(spelling, str) else spelling] += rows
        return tidied.most_common(1)[0][0]

    def merges(self) -> Iterator[str]:
        for label, spellings in zip(self.classes, self._spellings, strict=True):
            others = [s for s in spellings if str(s) != str(label)]
            # A CSV file can only spell a model's True or 1.0 as text; that is no news.
            if others and (isinstance(label, str) or len(spellings) > 1):
                yield f"{quote_all(others, 5)} as {quote(label)}"

    def lookalikes(self) -> list[list]:
        """Classes that differ only by a full stop or by the width of their letters."""
        alike: dict[str, list] = {}
        for label in dict.fromkeys([*self._known, *self.classes]):
            key = unicodedata.normalize("NFKC", canonical(label)[:200]).rstrip(".")
            alike.setdefault(key, []).append(label)
        return [
            group for group in alike.values() if len(group) > 1 and group[-1] not in self._known
        ]

    def is_lone(self, code: int) -> bool:
        """Whether one row has this label, in a column where hardly any other label is so rare."""
        sizes = [spellings.total() for spellings in self._spellings]
        is_known = list(self._codes)[code][0]
        return sizes[code] == 1 and not is_known and sizes.count(1) <= min(4, sum(sizes) // 8)

    def check_for_scores(self) -> str | None:
        """Refuse labels that are plainly a score. Return a doubt where they could be codes."""
        new = [key for is_known, key in self._codes if not is_known]
        fractions = list(filter(None, map(_FRACTION.fullmatch, new)))
        if len(fractions) <= max(_MOST_GRADES, len(new) / 2):
            return None
        doubt = (
            f"{len(new):,} different values such as {quote(fractions[0][0])} look like a number "
            "to predict, not classes. Round them into a few bands, or choose another --label."
        )
        if all(found[1] in ("", "0") for found in fractions):
            raise LabelError(doubt)
        return doubt

    def refuse_identifiers(self, named: Sequence = ()) -> None:
        keys = set(map(plain_key, named))
        rows = sum(spellings.total() for spellings in self._spellings)
        new = sum(not (is_known or key in keys) for is_known, key in self._codes)
        if rows >= _ROWS_TO_JUDGE and new > _DISTINCT_SHARE * rows:
            raise LabelError(
                f"{rows:,} rows have {new:,} different labels, so this is probably the wrong "
                "column. Choose another with --label."
            )


def code_some_labels(values: list, known: Sequence) -> tuple[np.ndarray, list]:
    """For a column that may be mostly empty: each value's code or MISSING, and the classes."""
    coder = LabelCoder(known)
    codes = coder.encode(values, count=True)
    coder.refuse_identifiers()
    return codes, coder.classes


def spelled_like(names: Sequence, known: Sequence) -> list:
    """Each name as the known label that it spells, or else in their type. None for an empty one."""
    coder = LabelCoder(known)
    codes = coder.encode(list(names), count=True).tolist()
    classes = coder.classes
    return [None if code == MISSING else classes[code] for code in codes]


def _as_type(label: Any, types: set[type]) -> Any:
    if types == {bool}:
        return {"true": True, "false": False}.get(canonical(label), label)
    if types <= {int, float}:
        if isinstance(label, str) and (number := _WHOLE_NUMBER.fullmatch(label)):
            label = int(number[1])
        return float(label) if float in types and isinstance(label, int) else label
    return str(label)
