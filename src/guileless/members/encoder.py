"""A pretrained encoder's vectors under logistic regression, as a member of the stack.

Sums that add up (discriminant analysis, ridge regression) scored lower where classes are many.
The member keeps none of its rows' vectors, since they reveal much of a text.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Self, TypedDict

import msgspec
import numpy as np

from guileless.arrays import Arrays, Floats, Halves, Ids, Ints, Mask, Singles
from guileless.features.embedding.embedder import Embedder, OnnxEmbedder
from guileless.features.embedding.record import EncoderRecord
from guileless.features.label_sets import as_mask
from guileless.features.rows import Rows
from guileless.features.sampling import rank_within, scramble
from guileless.features.vocabulary import Vocabulary
from guileless.limits import MAX_ENCODER_ROWS, MAX_ENCODER_TARGETS
from guileless.members.arrays import CheckedArrays
from guileless.members.family import ENCODER, Fold, FoldedRows, Learner, Member, Pass, Validated
from guileless.members.logistic import (
    PRIOR_VARIANCES,
    Examples,
    Logistic,
    fit_logistic,
    least_loss,
    one_blas_thread,
    update_logistic,
)
from guileless.members.parts import Part
from guileless.members.terms import DenseTerm
from guileless.schema import EncoderUse
from guileless.work import Work, map_on_threads

_STAGE = "Fitting to vectors"
_PRIOR_SHARE = 12.0  # With few labels it knows far more than a member that counts words.
_LARGEST = 1e30  # of a stored number


def _examples(rows: Rows, vectors: Halves) -> Examples:
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    return Examples(vectors, as_mask(rows.targets), weights, rows.is_asked)


@dataclass(frozen=True, eq=False)
class EncoderFamily:
    """Its one member. A model file names the encoder, and holds only what was fitted to it."""

    kind: ClassVar[str] = "encoder"

    embedder: Embedder
    exclusive: bool  # whether a row has exactly one class
    prior_variance: float
    head: Logistic
    # Where the rows that it was tuned on lie in their file. They are embedded already.
    sample: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def names(self) -> tuple[str, ...]:
        return (ENCODER,)

    @property
    def text_names(self) -> tuple[str, ...]:
        return self.names

    def member(self, name: str) -> Member:
        return Member([], self.head.bias, DenseTerm(self.embedder, *self.head[:2]))

    def only(self, names: Collection[str]) -> Self:
        return self

    def relabelled(self, new_label: Ids, classes: int) -> Self:
        moves = (new_label[:, None] == np.arange(classes)).astype(float)
        head = self.head._replace(weights=self.head.weights @ moves, bias=self.head.bias @ moves)
        return replace(self, head=head)

    def learned(self, read: Pass, threads: int) -> Self:
        head = self.head
        for rows in filter(len, (batch.with_weight() for batch in read())):
            head = update_logistic(head, self._embedded(rows, threads), exclusive=self.exclusive)
        return replace(self, head=head)

    def forgotten(self, read: Pass, remaining: Vocabulary, threads: int) -> Self:
        return self  # Every row has every dimension.

    def refitted(self, parts: Sequence[Part], threads: int) -> Iterator[Self]:
        passes = [part.batches for part in parts]
        return (self._fitted_to(passes[: n + 1], threads) for n in range(len(parts)))

    def _fitted_to(self, parts: Sequence[Pass], threads: int) -> Self:
        """One pass chooses the rows, the sample's first, so that the next embeds only those."""
        chosen, ranks = np.empty(0, np.int64), np.empty(0)
        targets = np.empty((0, len(self.head.bias)), bool)
        for batch in (batch for part in parts for batch in part()):
            rows = batch.with_weight()
            chosen = np.append(chosen, rows.positions)
            targets = np.concatenate([targets, as_mask(rows.targets)])
            ranks = np.append(ranks, _random_keys(rows) - np.isin(rows.positions, self.sample))
            kept = _kept(targets, self.exclusive, ranks)
            chosen, targets, ranks = chosen[kept], targets[kept], ranks[kept]
        batches = (batch for part in parts for batch in part())
        wanted = (b.take(np.flatnonzero(np.isin(b.positions, chosen))) for b in batches)
        examples = Examples.joined([self._embedded(w, threads) for w in wanted if len(w)])
        head = fit_logistic(examples, self.prior_variance, exclusive=self.exclusive)
        return replace(self, head=head)

    def _embedded(self, rows: Rows, threads: int) -> Examples:
        vectors = self.embedder.embed_to_learn(rows.texts, threads)
        self.embedder.require_dimensions(vectors, len(self.head.centre))
        return _examples(rows, vectors)


def validate_encoder(given: FoldedRows, work: Work) -> Validated | None:
    """The encoder reads the joined text. It never saw the labels, so all folds share its work."""
    rows, folds, embedder, (threads, _, progress) = given.rows, given.folds, given.embedder, work
    if embedder is None:
        return None
    seconds = embedder.seconds_per_text(rows.texts, threads, progress)
    examples = _examples(rows, embedder.embed_to_learn(rows.texts, threads, progress))
    exclusive, random_key = rows.label_sets is None, _random_keys(rows)

    def among(chosen: Ints) -> Ints:
        return chosen[_kept(examples.targets[chosen], exclusive, random_key[chosen])]

    def scored(fold: Fold) -> Singles:
        train, test = examples.take(among(fold.train)), examples.vectors[fold.test]
        heads = (fit_logistic(train, each, exclusive=exclusive) for each in PRIOR_VARIANCES)
        return np.array([head.scores(test.astype(np.float32)) for head in heads], np.float32)

    parts: list[Singles] = []
    progress(_STAGE, 0, len(folds))
    tested, used = np.concatenate([fold.test for fold in folds]), among(np.arange(len(rows)))
    with one_blas_thread():
        for part in map_on_threads(scored, folds, threads):
            parts.append(part)
            progress(_STAGE, len(parts), len(folds))
        held_out, truth = np.concatenate(parts, 1), examples.take(tested)
        best = np.argmin([least_loss(scores, truth, exclusive=exclusive) for scores in held_out])
        variance = PRIOR_VARIANCES[best]
        head = fit_logistic(examples.take(used), variance, exclusive=exclusive)
    return Validated(
        EncoderFamily(embedder, exclusive, variance, head, rows.positions[used]),
        {ENCODER: held_out[best]},
        EncoderUse(name=embedder.name, seconds_per_text=seconds),
        {ENCODER: _PRIOR_SHARE},
    )


def _random_keys(rows: Rows) -> Floats:
    return scramble(rows.positions.astype(np.uint64), 0) / 2.0**64


def _kept(targets: Mask, exclusive: bool, ranks: Floats | Ints) -> Ints:
    """The rows that there is room for, lowest rank first. The largest classes give way."""
    most = min(MAX_ENCODER_ROWS, MAX_ENCODER_TARGETS // targets.shape[1])
    if len(targets) <= most:
        return np.arange(len(targets))
    classes = targets.argmax(1) if exclusive else np.zeros(len(targets), np.int64)
    return np.sort(np.lexsort((ranks, rank_within(classes, ranks)))[:most])


class StoredEncoder(TypedDict):
    """An `EncoderFamily`, but for its arrays."""

    encoder: EncoderRecord
    exclusive: bool
    prior_variance: Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]
    stiffness: Annotated[float, msgspec.Meta(ge=1e-30, le=1e30)]


def _to_arrays(family: EncoderFamily, prefix: str) -> tuple[dict[str, Any], Arrays]:
    centre, weights, bias, stiffness = family.head
    description = StoredEncoder(
        encoder=family.embedder.to_record(),
        exclusive=family.exclusive,
        prior_variance=family.prior_variance,
        stiffness=stiffness,
    )
    arrays = {"centre": centre, "weights": weights.ravel(), "bias": bias}
    return dict(description), {prefix + name: values for name, values in arrays.items()}


def _from_arrays(description: Any, arrays: CheckedArrays, classes: int) -> EncoderFamily:
    stored = msgspec.convert(description, StoredEncoder)

    def numbers(name: str, size: int | None) -> Any:
        return arrays.checked(name, size, -_LARGEST, _LARGEST, "f")

    centre = numbers("centre", None)
    weights = numbers("weights", len(centre) * classes).reshape(len(centre), classes)
    head = Logistic(centre, weights, numbers("bias", classes), stored["stiffness"])
    embedder = OnnxEmbedder(stored["encoder"])
    return EncoderFamily(embedder, stored["exclusive"], stored["prior_variance"], head)


LEARNER = Learner(validate_encoder, _to_arrays, _from_arrays)
