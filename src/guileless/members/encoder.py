"""A pretrained encoder's vectors under logistic regression, as a member of the stack.

It keeps its rows' vectors, so learning and forgetting are refits, and exact. Two cheaper ways
lose: sums that add up (discriminant analysis, ridge regression) score lower where classes are
many, and a row's dual weights can't be subtracted, since in few dimensions they nearly cancel.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Hashes, Ints, Mask, Singles
from guileless.features.embedding.embedder import Embedder
from guileless.features.label_sets import as_mask
from guileless.features.rows import Rows
from guileless.features.sampling import rank_within, scramble
from guileless.features.tokenizer import Tokenizer
from guileless.lazy import lazy
from guileless.members.family import ENCODER, Fold, Member, Pass, Validated
from guileless.members.logistic import PRIOR_VARIANCES, Logistic, fit_logistic, least_loss
from guileless.members.seen import SeenRows
from guileless.predict.dense import DenseTerm
from guileless.progress import Progress, no_progress
from guileless.schema import EncoderUse
from guileless.threads import map_on_threads

_STAGE = "Fitting to vectors"
MOST_ROWS = 100_000  # A few hundred weights a class gain little from more.
_MOST_TARGETS = 16_000_000  # rows x classes
LARGEST_HALF = float(np.finfo(np.float16).max)


class Examples(NamedTuple):
    """The rows that the head is fitted to, oldest first."""

    keys: Hashes  # of the text and its labels
    vectors: NDArray[np.float16]
    targets: Mask  # [row, class]
    weights: Floats

    def take(self, rows: Ints) -> "Examples":
        return Examples._make(column[rows] for column in self)

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        return Examples._make(map(np.concatenate, zip(*parts, strict=True)))

    def fit(self, prior_variance: float, exclusive: bool) -> Logistic:
        vectors = self.vectors.astype(np.float32)
        return fit_logistic(
            vectors, self.targets, self.weights, prior_variance, exclusive=exclusive
        )


@dataclass(frozen=True, eq=False)
class EncoderFamily:
    embedder: Embedder
    tokenizer: Tokenizer  # by which rows are recognised
    exclusive: bool  # whether a row has exactly one class
    prior_variance: float
    examples: Examples
    fitted: Logistic | None = None  # None: on first use, so that many batches cost one fit

    @lazy
    def head(self) -> Logistic:
        return self.fitted or self.examples.fit(self.prior_variance, self.exclusive)

    @property
    def names(self) -> tuple[str, ...]:
        return (ENCODER,)

    def member(self, name: str) -> Member:
        return Member([], self.head.bias, DenseTerm(self.embedder, *self.head[:2]))

    def only(self, names: Collection[str]) -> Self:
        return self

    def learned(self, rows: Rows, threads: int) -> Self:
        if len(rows := rows.with_weight()) == 0:
            return self
        both = Examples.joined([self.examples, self._embedded(rows, threads)])
        return self._with(
            both.take(_kept(both.targets, self.exclusive, -np.arange(len(both.keys))))
        )

    def forgotten(self, rows: Rows, threads: int) -> Self:
        def unlabelled(keys: Hashes) -> tuple[Hashes, Any]:
            return keys, np.zeros(len(keys), np.int32)

        gone = _keys_of(rows.with_weight(), self.tokenizer, threads)
        found = SeenRows(*unlabelled(self.examples.keys)).match(*unlabelled(gone))
        left = np.delete(np.arange(len(self.examples.keys)), found[found >= 0])
        return self._with(self.examples.take(left))

    def refitted(self, parts: Sequence[Pass], threads: int) -> Iterator[Self]:
        return (self._fitted_to(parts[: n + 1], threads) for n in range(len(parts)))

    def _fitted_to(self, parts: Sequence[Pass], threads: int) -> Self:
        """One pass chooses the rows, the sample's first, so that the next embeds only those."""
        chosen, targets, ranks = np.empty(0, np.int64), self.examples.targets[:0], np.empty(0)
        for batch in (batch for part in parts for batch in part()):
            rows = batch.with_weight()
            is_held = np.isin(_keys_of(rows, self.tokenizer, threads), self.examples.keys)
            chosen = np.append(chosen, rows.positions)
            targets = np.concatenate([targets, _targets_of(rows)])
            ranks = np.append(ranks, _luck(rows) - is_held)
            kept = _kept(targets, self.exclusive, ranks)
            chosen, targets, ranks = chosen[kept], targets[kept], ranks[kept]
        batches = (batch for part in parts for batch in part())
        wanted = (b.take(np.flatnonzero(np.isin(b.positions, chosen))) for b in batches)
        return self._with(Examples.joined([self._embedded(w, threads) for w in wanted if len(w)]))

    def _embedded(self, rows: Rows, threads: int) -> Examples:
        vectors = self.embedder.embed(rows.texts, threads)
        self.embedder.require_dimensions(vectors, self.examples.vectors.shape[1])
        return _examples_of(rows, vectors, self.tokenizer, threads)

    def _with(self, examples: Examples) -> Self:
        return replace(self, examples=examples, fitted=None)


def validate_encoder(
    rows: Rows,
    embedder: Embedder,
    tokenizer: Tokenizer,
    folds: Sequence[Fold],
    threads: int,
    progress: Progress = no_progress,
) -> Validated:
    """The encoder reads the joined text. It never saw the labels, so all folds share its work."""
    vectors, seconds = embedder.embed_timed(rows.texts, threads, progress)
    examples, exclusive = _examples_of(rows, vectors, tokenizer, threads), rows.label_sets is None
    del vectors
    luck = _luck(rows)

    def among(chosen: Ints) -> Examples:
        return examples.take(chosen[_kept(examples.targets[chosen], exclusive, luck[chosen])])

    def scored(fold: Fold) -> Singles:
        train, test = among(fold.train), examples.vectors[fold.test].astype(np.float32)
        heads = (train.fit(variance, exclusive) for variance in PRIOR_VARIANCES)
        return np.array([head.scores(test) for head in heads], np.float32)

    parts: list[Singles] = []
    progress(_STAGE, 0, len(folds))
    for part in map_on_threads(scored, folds, threads):
        parts.append(part)
        progress(_STAGE, len(parts), len(folds))
    held_out, tested = np.concatenate(parts, 1), np.concatenate([fold.test for fold in folds])
    truth = examples.targets[tested], examples.weights[tested]
    best = np.argmin([least_loss(scores, *truth, exclusive=exclusive) for scores in held_out])
    everything = among(np.arange(len(rows)))
    family = EncoderFamily(embedder, tokenizer, exclusive, PRIOR_VARIANCES[best], everything)
    return Validated(
        family,
        {ENCODER: held_out[best]},
        EncoderUse(name=embedder.name, seconds_per_text=seconds),
    )


def _examples_of(rows: Rows, vectors: Singles, tokenizer: Tokenizer, threads: int) -> Examples:
    return Examples(
        _keys_of(rows, tokenizer, threads),
        vectors.clip(-LARGEST_HALF, LARGEST_HALF).astype(np.float16),
        _targets_of(rows),
        np.ones(len(rows)) if rows.weights is None else rows.weights,
    )


def _targets_of(rows: Rows) -> Mask:
    if rows.label_sets is not None:
        return as_mask(rows.label_sets)
    return rows.labels[:, None] == np.arange(len(rows.classes))


def _keys_of(rows: Rows, tokenizer: Tokenizer, threads: int) -> Hashes:
    of_class = scramble(np.arange(len(rows.classes), dtype=np.uint64), 0)
    return tokenizer.fingerprints(rows.texts, threads) ^ (_targets_of(rows) @ of_class)


def _luck(rows: Rows) -> Floats:
    return scramble(rows.positions.astype(np.uint64), 0) / 2.0**64


def _kept(targets: Mask, exclusive: bool, ranks: Floats | Ints) -> Ints:
    """The rows that there is room for, lowest rank first. The largest classes give way."""
    most = min(MOST_ROWS, _MOST_TARGETS // targets.shape[1])
    if len(targets) <= most:
        return np.arange(len(targets))
    classes = targets.argmax(1) if exclusive else np.zeros(len(targets), np.int64)
    return np.sort(np.lexsort((ranks, rank_within(classes, ranks)))[:most])
