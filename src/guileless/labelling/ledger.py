"""`Ledger`: the classes and labels as they stand, from replaying the log over the file's own."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, count
from string import ascii_lowercase, digits
from typing import NamedTuple

from guileless.data.labels import plain_key
from guileless.labelling.log import Event
from guileless.labelling.sheet import Sheet

_KEYS = "1234567890" + ascii_lowercase
_PREFIXES = ("", ";", ",", ".")  # Past 36 classes, a key is two strokes.


class Class(NamedTuple):
    """Its number, by which labels name it, outlasts any change of name."""

    name: str
    description: str
    since: int  # Labels from before this action were given without it on offer.


class Entry(NamedTuple):
    """An item's label. With several labels a row, it may have any number of classes."""

    classes: tuple[int, ...]
    how: str  # as in the log, or "file"
    action: int  # 0 for the file's own


def key_of(number: int) -> str | None:
    """A class's number is never used again, so its key never moves."""
    turn, place = divmod(number, len(_KEYS))
    return _PREFIXES[turn] + _KEYS[place] if turn < len(_PREFIXES) else None


def free_number(name: str, taken: Container[int]) -> int:
    """The lowest, but a class that is called 3 must not sit on the key 1."""
    own = [_KEYS.index(name)] if name in set(digits) else []
    return next(number for number in chain(own, count()) if number not in taken)


class Ledger:
    """Items are the sheet's, by their number."""

    def __init__(self, sheet: Sheet, events: Sequence[Event], is_multilabel: bool) -> None:
        self.is_multilabel, self._sheet = is_multilabel, sheet
        self.classes: dict[int, Class] = {}
        self.labels: dict[int, Entry] = {}  # in the order in which they were first given
        self.skipped: dict[int, int] = {}  # with the action that did it
        self.checked: set[int] = set()  # drawn at random, and shown with no suggestion
        self.picked: dict[int, str] = {}  # chosen by the model, with how
        # By a class's name in the file or a flag: its number, and its description there.
        self.origins: dict[str, tuple[int, str]] = {}
        self.undone = {event.detail["action"] for event in events if event.kind == "undo"}
        self.gone: dict[int, tuple[str, str]] = {}  # by action: a class's name, and what befell it
        self._moved: dict[int, int | None] = {}  # joined to another class, or removed
        self._is_cleared: set[int] = set()
        for event in events:
            if event.action not in self.undone:
                self.apply(event)
        self.labels = dict(self._of_file()) | self.labels

    @property
    def used_numbers(self) -> set[int]:
        return {*self.classes, *self._moved}

    def number_of(self, name: object) -> int | None:
        key = plain_key(name)
        return next((n for n, each in self.classes.items() if plain_key(each.name) == key), None)

    def names(self, classes: Iterable[int]) -> list[str]:
        return [self.classes[number].name for number in classes]

    def is_done(self, item: int) -> bool:
        return item in self.labels or item in self.skipped

    def of_file(self, names: Iterable[str]) -> tuple[int, ...] | None:
        """The classes that a row's own labels now mean. None if that leaves it unlabelled."""
        return self._resolved([self.origins[plain_key(name)][0] for name in names])

    def apply(self, event: Event) -> None:
        kind, detail, id, _, how, action = event
        if kind == "class":
            number, name, description = detail["class"], detail["name"], detail["description"]
            since = action if detail.get("is_late") else 0
            since = self.classes[number].since if number in self.classes else since
            if number not in self._moved:
                self.classes[number] = Class(name, description, since)
            if "origin" in detail:
                self.origins[plain_key(detail["origin"])] = number, detail["given"]
        elif kind in ("join", "remove"):
            self.gone[action] = self.classes[detail["class"]].name, kind
            self._move(detail["class"], detail.get("into"))
        elif id is not None and (item := self._sheet.item_of(id)) is not None:
            if how == "check":
                self.checked.add(item)
            elif how in ("first", "close"):
                self.picked[item] = how
            if kind == "skip":
                self.skipped[item] = action
            else:
                self._set(item, detail["classes"], str(how), action)

    def _set(self, item: int, given: Sequence[int] | None, how: str, action: int) -> None:
        self.skipped.pop(item, None)
        if (classes := None if given is None else self._resolved(given)) is None:
            self.labels.pop(item, None)
            self._is_cleared.add(item)
        else:
            self.labels[item] = Entry(classes, how, action)

    def _move(self, number: int, into: int | None) -> None:
        gone, self._moved[number] = self.classes.pop(number), into
        if into in self.classes:
            own = self.classes[into]
            words = " ".join(filter(None, [own.description, gone.description]))
            self.classes[into] = Class(own.name, words, max(own.since, gone.since))
        for item, (classes, how, action) in list(self.labels.items()):
            if number in classes:
                self._set(item, classes, how, action)

    def _resolved(self, given: Sequence[int]) -> tuple[int, ...] | None:
        found: set[int] = set()
        for number in given:
            now: int | None = number
            while now is not None and now in self._moved:
                now = self._moved[now]
            if now in self.classes:
                found.add(now)
        return tuple(sorted(found)) if found or self.is_multilabel else None

    def _of_file(self) -> Iterator[tuple[int, Entry]]:
        for item, names in self._sheet.item_labels.items():
            classes = self.of_file(names)
            if item not in self._is_cleared and classes is not None:
                yield item, Entry(classes, "file", 0)
