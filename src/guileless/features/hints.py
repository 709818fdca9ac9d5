"""`Hints`: what a model can learn from beside labels. Names, descriptions and unlabelled texts."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from guileless.arrays import Hashes, Ints, Labels, Mask
from guileless.errors import InputError
from guileless.features.cells import compose
from guileless.features.inputs import Inputs
from guileless.features.labels import encode_labels
from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.features.sparse import Sparse
from guileless.features.texts import Texts, is_missing
from guileless.features.tokenizer import Tokenizer
from guileless.limits import POOL_CHARACTERS, POOL_ROWS

_LONGEST_IN_POOL = POOL_CHARACTERS // 100  # so that one text can't crowd out the others
_SEPARATORS = re.compile(r"[\s_\-./\\:|]+")
_NO_TEXTS = Inputs(Texts(()))


@dataclass(frozen=True, eq=False)
class Hints:
    """With these, every class's name counts as evidence, whether it is described or not."""

    # By label: words about the class, which may be none. These classes exist without any row.
    descriptions: Mapping[Any, str] = field(default_factory=dict)
    pool: Inputs = _NO_TEXTS  # a bounded sample of the unlabelled rows, from `draw_pool`

    def text_of(self, label: Any) -> str:
        """Empty for a class whose name is a number, and that has no description."""
        return compose(f"{name_as_words(label)}\n{self.descriptions.get(label, '')}".strip())

    def as_rows(self, like: Rows, class_rows: Ints) -> Rows:
        """One row for each class, with its name and description, to follow rows `like` these.

        For a class with no `class_rows`, it stands in for those that it is assumed to have.
        """
        size, labels = len(like.classes), np.arange(len(like.classes), dtype=np.int32)
        texts, blank = Texts(list(map(self.text_of, like.classes.tolist()))), Texts([""] * size)
        columns, fields = like.inputs.columns, like.inputs.fields

        def beside(column: Any, value: Any) -> Any:
            return None if column is None else np.full(size, value, column.dtype)

        weights = rows_to_assume(class_rows) - class_rows.astype(float)
        weights = weights.clip(1) * (
            like.weights.mean() if len(like) and like.weights is not None else 1
        )
        rows = Rows(
            Inputs(texts, dict.fromkeys(columns, texts), dict.fromkeys(fields, blank)),
            like.classes,
            labels,
            weights=None if like.weights is None and (weights == 1).all() else weights,
            groups=beside(like.groups, None),
            times=beside(like.times, np.nan),
            places=-1 - np.arange(size),
            unasked=None if like.unasked is None else Sparse.empty(size, size).ones,
        )
        return rows if like.label_sets is None else replace(rows, label_sets=rows.targets)

    def renamed(self, names: Mapping[Any, Any]) -> "Hints":
        """Classes that get one name join their descriptions."""
        return replace(self, descriptions=renamed_descriptions(self.descriptions, names))

    def plus(self, other: "Hints") -> "Hints":
        """Where both describe a class, the first one's words stand."""
        pool = draw_pool([self.pool, other.pool], np.empty(0, np.uint64))
        given = {label: words for label, words in self.descriptions.items() if words}
        return Hints({**self.descriptions, **other.descriptions, **given}, pool)

    def without(self, labelled: Hashes) -> "Hints":
        """A text leaves the pool when it gets a label, so that forgetting it leaves no copy."""
        is_left = ~np.isin(fingerprints_of(self.pool), labelled)
        return self if is_left.all() else replace(self, pool=self.pool.take(is_left.nonzero()[0]))

    def describes(self, classes: Labels) -> Mask:
        return np.array([label in self.descriptions for label in classes.tolist()], bool)


def rows_to_assume(class_rows: Ints) -> Ints:
    """A class with no rows is taken to be as common as the rarest that has some.

    Where every other class has many, it is more likely new than a thousand times rarer.
    """
    return class_rows.clip(class_rows[class_rows > 0].min() if class_rows.any() else 0)


def with_descriptions(rows: Rows, descriptions: Rows) -> Rows:
    """The labelled rows, and then those from `Hints.as_rows`."""
    is_weighted = descriptions.weights is not None and rows.weights is None
    weights = np.ones(len(rows)) if is_weighted else rows.weights
    return Rows.joined([replace(rows, weights=weights, places=rows.positions), descriptions])


def as_descriptions(given: Any) -> dict[Any, str]:
    """From class names, or a mapping from each to a text or to a list of words."""
    if given is None:
        return {}
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(
            'descriptions takes class names, as in ["billing", "login"], or a dict from each to '
            f"words about it. Got {given!r:.60}."
        )
    names: Any = given if hasattr(given, "__array__") else list(given)
    classes, codes = encode_labels(names, len(names))
    descriptions = dict.fromkeys(classes.tolist(), "")
    for code, words in zip(
        codes, given.values() if isinstance(given, Mapping) else (), strict=False
    ):
        parts = [words] if isinstance(words, str) else [] if is_missing(words) else words
        if not isinstance(parts, list | tuple) or not all(isinstance(p, str) for p in parts):
            raise InputError(f"A class's description is a text, got {words!r:.60}.")
        descriptions[classes.tolist()[code]] = " ".join(parts)
    return descriptions


def name_as_words(label: Any) -> str:
    """`card_arrival`, `CardArrival` and `ATMSupport` as words. A number or a flag has none."""
    if not isinstance(label, str) or not any(map(str.isalpha, label)):
        return ""
    padded, spaced = f" {label} ", []
    for before, letter, after in zip(padded, label, padded[2:], strict=False):
        ends_capitals = before.isupper() and after.islower() and after != "s"  # not as in "FAQs"
        is_word_start = letter.isupper() and (before.islower() or ends_capitals)
        spaced.append(" " * is_word_start + letter)
    return _SEPARATORS.sub(" ", "".join(spaced)).strip()


def renamed_descriptions(
    descriptions: Mapping[Any, str], names: Mapping[Any, Any]
) -> dict[Any, str]:
    """A name that gives way to a number, or to another class's, stays on as a description."""
    parts: dict[Any, list[str]] = {}
    for label, words in descriptions.items():
        new = names.get(label, label)
        is_lost = new != label and (not name_as_words(new) or new in descriptions.keys() - names)
        parts.setdefault(new, []).extend([name_as_words(label) * is_lost, words])
    return {label: "\n".join(filter(None, words)) for label, words in parts.items()}


def fingerprints_of(inputs: Inputs) -> Hashes:
    return Tokenizer().fingerprints(inputs.texts, 1)


def draw_pool(pieces: Iterable[Inputs], labelled: Hashes) -> Inputs:
    """An even sample of the different texts, whatever their order, in one pass.

    It leaves out those with these fingerprints. A fold would otherwise adapt to the very texts
    that it is scored on, as the model never does to new ones.
    """
    pool, ranks, cutoff = None, np.empty(0, np.uint64), np.iinfo(np.uint64).max
    for piece in filter(len, pieces):
        hashes = fingerprints_of(piece)
        own, first = np.unique(scramble(hashes, 0), return_index=True)
        is_wanted = (hashes != 0) & ~np.isin(hashes, labelled)
        is_wanted &= piece.texts.lengths() <= _LONGEST_IN_POOL
        new = np.flatnonzero(is_wanted[first] & (own < cutoff))[: POOL_ROWS + 1]
        added = replace(piece, fields={}).take(first[new])
        ranks, order = np.unique(np.append(ranks, own[new]), return_index=True)
        pool = (added if pool is None else Inputs.joined([pool, added])).take(order)
        room = np.searchsorted(np.cumsum(pool.texts.lengths()), POOL_CHARACTERS, "right")
        if (kept := min(POOL_ROWS, int(room))) < len(pool):
            pool, ranks, cutoff = pool.take(np.arange(kept)), ranks[:kept], ranks[kept]
    return _NO_TEXTS if pool is None else pool
