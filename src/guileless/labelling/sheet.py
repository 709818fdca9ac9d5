"""`Sheet`: the file to label, in memory, with its copies of a text taken as one item."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from guileless.arrays import Hashes, Ints
from guileless.editing.new_rows import with_columns
from guileless.features.cells import as_list, as_text, canonical, whole
from guileless.features.hints import draw_pool
from guileless.features.inputs import Inputs
from guileless.features.sampling import scramble
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.lazy import lazy
from guileless.model.record import ColumnRecord

# The log knows a text by its fingerprint, so these rules are part of its format.
_TOKENIZER = Tokenizer(rules=2)
_LONGEST_CELL = 2000
_MOST_CELLS = 30
# The columns that an export adds. `train` would take one named `label` for the truth.
EXPORTED = ("assigned", "assigned_by", "confidence")


def is_prediction_name(name: str) -> bool:
    """Whether it is a column that an export or `predict` adds."""
    return name.startswith((*EXPORTED, "prediction", "suggestion_"))


@dataclass(frozen=True, eq=False)
class Sheet:
    """An item is one different text. Rows with no text are no item, and can't be labelled."""

    name: str
    columns: ColumnRecord
    batches: Sequence[Mapping[str, Any]]  # the file's own columns, as its reader gave them
    row_inputs: Inputs
    item_of_row: Ints  # -1 for a row with no text
    row_labels: Mapping[int, tuple[str, ...]]  # by row: those that the file has
    inputs: Inputs  # of each item
    fingerprints: Hashes
    first_row: Ints  # -1 for a text that only the log has
    copies: Ints  # the rows that have each item

    @classmethod
    def of(
        cls,
        name: str,
        columns: ColumnRecord,
        batches: Sequence[Mapping[str, Any]],
        inputs: Inputs,
        row_labels: Mapping[int, tuple[str, ...]],
    ) -> "Sheet":
        hashes = _TOKENIZER.fingerprints(inputs.texts, 1)
        keys, first, item, copies = np.unique(
            hashes, return_index=True, return_inverse=True, return_counts=True
        )
        empty = int(keys[0] == 0)
        keys, first, copies = keys[empty:], first[empty:], copies[empty:]
        items = inputs.take(first)
        return cls(
            name, columns, batches, inputs, item - empty, row_labels, items, keys, first, copies
        )

    def __len__(self) -> int:
        return len(self.fingerprints)

    def with_texts(self, texts: Mapping[str, str]) -> "Sheet":
        """With these, by id, as items of no row. They were labelled, and have left the file."""
        bare = with_columns(Inputs(Texts(list(texts.values()))), list(self.inputs.columns))
        keys = np.array([int(each, 16) for each in texts], np.uint64)
        return replace(
            self,
            inputs=Inputs.joined([self.inputs, bare]),
            fingerprints=np.append(self.fingerprints, keys),
            first_row=np.append(self.first_row, np.full(len(keys), -1)),
            copies=np.append(self.copies, np.zeros(len(keys), int)),
        )

    def id_of(self, item: int) -> str:
        """It stays the same when the file is sorted or grows."""
        return f"{int(self.fingerprints[item]):016x}"

    def item_of(self, id: str) -> int | None:
        return self._item_by_id.get(id)

    def text(self, item: int) -> str:
        return self.inputs.texts.at(item)

    def other_cells(self, item: int) -> list[tuple[str, str]]:
        """The filled cells beside its text and its label, in its first row.

        An earlier model's answers are left out, since they would sway a check row.
        """
        if (row := int(self.first_row[item])) < 0:
            return []
        batch = int(np.searchsorted(self._batch_starts, row, "right")) - 1
        at, used = row - self._batch_starts[batch], {*self.columns["text"], *self.columns["labels"]}
        cells = (
            (name, as_text(whole(as_list(column[at : at + 1])[0]))[:_LONGEST_CELL])
            for name, column in self.batches[batch].items()
            if name not in used and not is_prediction_name(name)
        )
        return [(name, cell) for name, cell in cells if cell.strip()][:_MOST_CELLS]

    @lazy
    def label_spellings(self) -> list[tuple[str, ...]]:
        """The different labels, or sets of them, among `row_labels`."""
        return list(dict.fromkeys(self.row_labels.values()))

    @lazy
    def item_labels(self) -> dict[int, tuple[str, ...]]:
        """The commonest label of each item's rows, where the file has any."""
        votes = Counter((int(self.item_of_row[row]), each) for row, each in self.row_labels.items())
        return {item: names for (item, names), _ in reversed(votes.most_common()) if item >= 0}

    @lazy
    def disputed_rows(self) -> list[int]:
        """Those whose own label isn't their item's."""
        usual, items = self.item_labels, self.item_of_row.tolist()
        return [row for row, own in self.row_labels.items() if usual.get(items[row], own) != own]

    @lazy
    def usual_length(self) -> float:
        return float(np.median(self.inputs.texts.lengths()))

    @lazy
    def draw(self) -> Ints:
        """The file's items in the order of a random draw of its rows, which skips repeats.

        A text's place hangs on its fingerprint alone, so the draw survives sorting and growth.
        Dividing an exponential variable by the copies gives a text as many chances as it has rows
        (Efraimidis and Spirakis, 2006).
        """
        items = np.flatnonzero(self.copies)
        uniform = (scramble(self.fingerprints[items], 0) >> np.uint64(11)) / 2.0**53
        return items[np.argsort(-np.log1p(-uniform) / self.copies[items], kind="stable")]

    @lazy
    def sample(self) -> Ints:
        """The items that the models work on: an even sample of bounded size."""
        pool = draw_pool([self.inputs.take(np.flatnonzero(self.copies))], np.empty(0, np.uint64))
        in_file = self.fingerprints[self.copies > 0]  # These come first, in order.
        return np.searchsorted(in_file, _TOKENIZER.fingerprints(pool.texts, 1))

    def search(self, words: Sequence[str]) -> list[int]:
        """The file's items that have every one of these strings, whatever their case."""
        found, folded = self.draw.tolist(), self._folded
        for word in map(canonical, words):
            found = [item for item in found if word in folded[item]]
        return found

    @lazy
    def _folded(self) -> list[str]:
        return [" ".join(text.casefold().split()) for text in self.inputs.texts.strings()]

    @lazy
    def _item_by_id(self) -> dict[str, int]:
        return {f"{key:016x}": item for item, key in enumerate(self.fingerprints.tolist())}

    @lazy
    def _batch_starts(self) -> list[int]:
        return [0, *accumulate(len(next(iter(batch.values()))) for batch in self.batches)]
