"""Changes to the classes, checked and turned into events."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from guileless.data.labels import plain_key
from guileless.errors import InputError
from guileless.features.cells import storable, tidy
from guileless.labelling.ledger import Ledger, free_number
from guileless.labelling.log import Event
from guileless.limits import MAX_CLASS_DESCRIPTION, MAX_CLASS_NAME, MAX_CLASSES_TO_LABEL


class Conflict(InputError):
    """A change that was sound when the user saw the page, but isn't now."""


def from_start(
    ledger: Ledger, named: Mapping[str, str], in_file: Sequence[str], has_labels: bool
) -> list[Event]:
    """For the classes that `--classes` names, each with its description, and those in the file.

    One that has been renamed, joined or removed on the page stays so, since the same command names
    it again. A description changes only if the flag's has.
    """
    wanted = {plain_key(name): (name, given) for name, given in named.items()}
    for name in in_file:
        wanted.setdefault(plain_key(name), (name, ""))
    events, taken, size = [], ledger.used_numbers, len(ledger.classes)
    # Names that are digits go first, to get their own keys.
    for name, given in sorted(wanted.values(), key=lambda each: not each[0].isdecimal()):
        number, was_given = ledger.origins.get(plain_key(name), (ledger.number_of(name), None))
        detail: dict[str, Any] = {"origin": name, "given": given, "in_file": name not in named}
        if number is None:
            _require_room(size)
            taken.add(fresh := free_number(name, taken))
            detail |= {"class": fresh, "name": _name(name), "is_late": has_labels}
            events.append(Event("class", detail | {"description": given}))
            size += 1
        elif number in ledger.classes and (was_given is None or given not in ("", was_given)):
            own = ledger.classes[number]
            detail |= {"class": number, "name": own.name, "description": given or own.description}
            events.append(Event("class", detail))
    return events


def added(ledger: Ledger, name: str, description: str) -> Event:
    _require_room(len(ledger.classes))
    _require_free(ledger, name, None)
    detail = {"class": free_number(name, ledger.used_numbers), "name": _name(name), "is_late": True}
    return Event("class", detail | {"description": _description(description)})


def changed(ledger: Ledger, name: str, new_name: str | None, description: str | None) -> Event:
    own = ledger.classes[number := _number(ledger, name)]
    if new_name is not None:
        _require_free(ledger, new_name, number)
    detail = {"class": number, "name": own.name if new_name is None else _name(new_name)}
    words = own.description if description is None else _description(description)
    return Event("class", detail | {"description": words})


def joined(ledger: Ledger, name: str, into: str) -> Event:
    number, other = _number(ledger, name), _number(ledger, into)
    if number == other:
        raise InputError("A class can't be joined to itself.")
    _require_enough_left(ledger)
    return Event("join", {"class": number, "into": other})


def removed(ledger: Ledger, name: str) -> Event:
    number = _number(ledger, name)
    _require_enough_left(ledger)
    return Event("remove", {"class": number})


def require_distinct(ledger: Ledger) -> None:
    """Undoing may bring back a name that another class has taken since."""
    names = Counter(plain_key(each.name) for each in ledger.classes.values())
    if twice := [name for name, count in names.items() if count > 1]:
        raise Conflict(f"Two classes would be called {twice[0]!r}. Rename the present one first.")


def _number(ledger: Ledger, name: str) -> int:
    if (number := ledger.number_of(name)) is None:
        raise InputError(f"There is no class {name!r:.80}. It may have been renamed.")
    return number


def _name(given: str) -> str:
    name = " ".join(storable(tidy(given)).split())
    if not plain_key(name) or len(name) > MAX_CLASS_NAME:
        raise InputError(
            f"A class's name takes 1 to {MAX_CLASS_NAME} characters, got {given!r:.60}."
        )
    return name


def _description(given: str) -> str:
    if len(given) > MAX_CLASS_DESCRIPTION:
        raise InputError(f"A description takes at most {MAX_CLASS_DESCRIPTION:,} characters.")
    return storable(tidy(given))


def _require_free(ledger: Ledger, name: str, own: int | None) -> None:
    if ledger.number_of(_name(name)) not in (None, own):
        raise Conflict(f"There is a class {_name(name)!r} already. To make two one, join them.")


def _require_room(classes: int) -> None:
    if classes >= MAX_CLASSES_TO_LABEL:
        raise InputError(f"The page takes at most {MAX_CLASSES_TO_LABEL:,} classes.")


def _require_enough_left(ledger: Ledger) -> None:
    if len(ledger.classes) <= (1 if ledger.is_multilabel else 2):
        raise InputError("That would leave too few classes to tell apart. Add another first.")
