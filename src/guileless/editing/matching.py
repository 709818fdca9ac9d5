"""Which of a model's rows the user means, when they give rows to forget or to relabel.

Two rows are the same if they have the same tokens and, where the model has its rows, the same
values in their fields.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Hashes, Ids, Ints, Mask
from guileless.errors import InputError
from guileless.features.cells import SHEET_CELL_UNITS, canonical, cut_for_sheet, storable
from guileless.features.inputs import Inputs
from guileless.features.label_sets import set_keys
from guileless.features.row_store import RowStore
from guileless.features.sampling import scramble
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.members.seen import SeenRows
from guileless.model.model import Model
from guileless.tuning.ties import unit_keys

_NEARLY_FULL_CELL = SHEET_CELL_UNITS - 64  # A cut text may have lost spaces at its ends too.


class Moves(NamedTuple):
    """What relabelling does with each row given. Any other has its label already."""

    moved: Mask
    places: Ints  # of the moved rows, among the model's
    new: Mask  # never learned
    disputed: int  # texts of which the model also holds a copy under another label


class Comparison(NamedTuple):
    """The model's rows and some given ones, which have its classes, as comparable keys."""

    known: SeenRows
    given: RowStore
    keys: Hashes
    labels: Ids
    kept: RowStore | None  # the known rows themselves, if the model has them
    is_complete: bool  # or the model has more rows than it remembers

    @classmethod
    def with_hashes(cls, model: Model, given: RowStore, threads: int) -> "Comparison":
        known, tokenizer = model.seen, model.tokenizer
        hashed = tokenizer.fingerprints
        if known.token_hashes is not None:
            known, hashed = replace(known, fingerprints=known.token_hashes), tokenizer.token_hashes
        keys = np.concatenate([hashed(inputs.texts, threads) for inputs in given.pieces()])
        labels = _label_keys(given, known.class_codes)
        return cls(known, given, keys, labels, None, model.rows <= len(known))

    @classmethod
    def with_rows(
        cls, kept: RowStore, tokenizer: Tokenizer, given: RowStore, threads: int
    ) -> "Comparison":
        def keys_of(inputs: Inputs) -> Hashes:
            return _row_keys(inputs, tokenizer, threads)

        known, keys = (each.per_row(("keys", tokenizer), keys_of) for each in (kept, given))
        if len(cut := np.flatnonzero(_may_be_cut(given) & ~np.isin(keys, known))):
            copies = kept.per_row(("cut", tokenizer), lambda i: keys_of(i.mapped(cut_for_sheet)))
            for row in cut.tolist():
                if len(whole := np.unique(known[copies == keys[row]])) > 1:
                    raise _cut_short(given, row, "several of the model's texts start that way")
                keys[row] = whole[0] if len(whole) else keys[row]
        return cls(SeenRows(known, _label_keys(kept)), given, keys, _label_keys(given), kept, True)

    def match(self, by_spelling: bool = False) -> Ints:
        """A different known row for each one given, or -1.

        Among copies, one of its own group comes first and then, if asked, one spelled the same.
        """
        # Each preference is a pair of keys, for the known rows and the given, that must agree too.
        preferences: list[tuple[Any, Any]] = [(np.uint64(0), np.uint64(0))]
        has_choice = np.count_nonzero(np.isin(self.known.fingerprints, self.keys)) > len(self.keys)
        if by_spelling and self.kept and has_choice:
            ours, theirs = (r.per_row("spelling", _spelling_keys) for r in (self.kept, self.given))
            preferences.insert(0, (ours, theirs))
        if self.kept and self.kept.groups is not None and self.given.groups is not None:
            ours, theirs = _group_keys(self.kept), _group_keys(self.given)
            preferences = [(ours ^ a, theirs ^ b) for a, b in preferences] + preferences
        found = np.full(len(self.keys), -1)
        for ours, theirs in preferences:
            free, rest = np.delete(np.arange(len(self.known)), found[found >= 0]), found < 0
            known = SeenRows(self.known.fingerprints ^ ours, self.known.labels).take(free)
            among_free = known.match((self.keys ^ theirs)[rest], self.labels[rest])
            found[rest] = np.append(free, -1)[among_free]
        return found

    def under_other_labels(self) -> Mask:
        """The given rows that were learned, but never with their labels here."""
        is_other = self.known.times_learned(self.keys, self.labels) == 0
        return is_other & self.known.has_text(self.keys)

    def to_forget(self) -> Ints:
        found = self.match(by_spelling=True)
        if (found < 0).any():
            row = int((found < 0).argmax())
            self._refuse_cut_texts(found < 0)
            how = "with these labels"
            if not self.given.is_multilabel:
                how = f"as {self.given.classes.tolist()[self.labels[row]]!r}"
                if (
                    len(others := self.known.labels[self.known.fingerprints == self.keys[row]])
                    and self.labels[row] not in others
                ):
                    learned = self.given.classes.tolist()[others[0]]
                    raise InputError(
                        f"Row {self.given.positions[row] + 1:,} was never learned {how}: the model "
                        f"holds it as {learned!r}. Give it that label. Nothing was forgotten."
                    )
            fields = " and with these fields" if self.kept and self.kept.fields else ""
            memory = f" (a model remembers its latest {len(self.known):,} rows)"
            raise InputError(
                f"Row {self.given.positions[row] + 1:,} was never learned {how}{fields}, or has "
                f"been forgotten already{memory * (not self.is_complete)}. Nothing was forgotten."
            )
        return found

    def to_move(self) -> Moves:
        """Each row moves one learned copy of itself to its label, unless one has that already.

        So relabelling twice changes nothing the second time.
        """
        found, known = self.match(), self.known
        is_spare = np.isin(known.fingerprints, self.keys[self.keys != 0])
        is_spare[found[found >= 0]] = False
        copies: dict[int, list[int]] = {}
        for place in np.flatnonzero(is_spare).tolist():
            copies.setdefault(int(known.fingerprints[place]), []).append(place)

        moved, places = np.zeros(len(found), bool), []
        for row in np.flatnonzero(found < 0).tolist():
            if spare := copies.get(int(self.keys[row])):
                self._require_one_label(row, np.unique(known.labels[spare]))
                moved[row] = True
                places.append(spare.pop())
        new = (found < 0) & ~moved
        if self.kept is not None and self.kept.unasked is not None:
            # A row that keeps its labels still says no to those that it was never asked about.
            place_of = found.copy()
            place_of[moved] = places
            moved |= (found >= 0) & (self.kept.unasked.sizes[found] > 0)
            places = place_of[moved].tolist()
        self._refuse_cut_texts(new)
        if new.any() and not self.is_complete:
            raise InputError(
                f"Row {self.given.positions[new.argmax()] + 1:,} isn't among the {len(known):,} "
                "rows that the model remembers, so its old label is unknown. Nothing was changed."
            )
        label_of = dict(zip(self.keys.tolist(), self.labels.tolist(), strict=True))
        disputed = sum((known.labels[left] != label_of[key]).any() for key, left in copies.items())
        return Moves(moved, np.array(places, np.int64), new, int(disputed))

    def _require_one_label(self, row: int, labels: Ids) -> None:
        if len(labels) > 1:
            how = "with different labels"
            if not self.given.is_multilabel:
                how = "as both {!r} and {!r}".format(*self.given.classes[labels[:2]].tolist())
            raise InputError(
                f"Row {self.given.positions[row] + 1:,} was learned {how}, so which to move is "
                "unclear. Forget it under the wrong label. Nothing was changed."
            )

    def _refuse_cut_texts(self, unmatched: Mask) -> None:
        if self.kept is None and unmatched.any():
            is_cut = unmatched & _may_be_cut(self.given) & ~self.known.has_text(self.keys)
            if is_cut.any():
                raise _cut_short(self.given, int(is_cut.argmax()), "the model keeps no texts")


def _row_keys(inputs: Inputs, tokenizer: Tokenizer, threads: int) -> Hashes:
    texts = inputs.texts
    if texts.arrow is None:  # as they would come back from a rows file
        texts = Texts(tuple(map(storable, texts.strings())))
    keys = tokenizer.token_hashes(texts, threads)
    for name in sorted(inputs.fields):
        values = (storable(canonical(cell)) for cell in inputs.fields[name].strings())
        keys = scramble(keys, 0) ^ unit_keys(values, np.zeros(len(keys), np.uint64))
    return keys


def _spelling_keys(inputs: Inputs) -> Hashes:
    texts = map(storable, inputs.texts.strings())
    return scramble(unit_keys(texts, np.zeros(len(inputs), np.uint64)), 1)


def _label_keys(rows: RowStore, class_codes: Ids | None = None) -> Ids:
    return set_keys(rows.targets, class_codes) if rows.is_multilabel else rows.targets.index


def _group_keys(rows: RowStore) -> Hashes:
    names = (None if each is None else str(each).strip() for each in np.asarray(rows.groups))
    return unit_keys(names, np.zeros(len(rows), np.uint64))


def _may_be_cut(rows: RowStore) -> Mask:
    """The rows with a text that just fills a workbook's cell."""

    def fills_cell(text: str) -> bool:
        is_long = _NEARLY_FULL_CELL <= 2 * len(text) <= 2 * SHEET_CELL_UNITS
        units = len(text.encode("utf-16-le", "surrogatepass")) // 2 if is_long else 0
        return _NEARLY_FULL_CELL <= units <= SHEET_CELL_UNITS

    def of(inputs: Inputs) -> Mask:
        columns = list(inputs.columns.values()) or [inputs.texts]
        return np.any([list(map(fills_cell, column.strings())) for column in columns], 0)

    return rows.per_row("may be cut", of)


def _cut_short(given: RowStore, row: int, why: str) -> InputError:
    return InputError(
        f"Row {given.positions[row] + 1:,} seems to be cut to the {SHEET_CELL_UNITS:,} characters "
        f"of a workbook's cell, and can't be recognised, since {why}. Give its whole text, as in "
        "a CSV file. Nothing was changed."
    )
