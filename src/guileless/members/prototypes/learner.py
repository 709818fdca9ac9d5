"""Train the prototypes, on each fold and on every row, and store them."""

from dataclasses import asdict, replace
from typing import Annotated, Any, NotRequired, TypedDict

import numpy as np
from msgspec import Meta, convert

from guileless.arrays import Arrays, Ints, Singles
from guileless.errors import require
from guileless.features.embedding.embedder import OnnxEmbedder
from guileless.features.embedding.record import EncoderRecord
from guileless.features.inputs import Inputs
from guileless.features.spaces import WordSpace
from guileless.features.sparse import Sparse
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.limits import MAX_DENSE_CELLS, MAX_PROTOTYPE_WORDS, POOL_SCORES
from guileless.members.arrays import (
    LARGEST_SUM,
    CheckedArrays,
    narrowed,
    table_to_arrays,
    vocabulary_to_arrays,
)
from guileless.members.family import (
    ENCODER_PROTOTYPES,
    WORD_PROTOTYPES,
    Fold,
    FoldedRows,
    Validated,
)
from guileless.members.linear.lexicon import Lexicon
from guileless.members.linear.storage import StoredTokenizer
from guileless.members.prototypes.em import Problem, Prototypes, fit_prototypes, smoothed_prior
from guileless.members.prototypes.family import PrototypeFamily, weighted_targets
from guileless.members.prototypes.views import (
    NaiveBayesOdds,
    SpellingMeans,
    VectorMeans,
    View,
    WordView,
    as_scipy,
)
from guileless.work import Work, map_on_threads

_STAGE = "Learning from names and unlabelled rows"
_WORD_VIEWS: tuple[type[WordView], ...] = (SpellingMeans, NaiveBayesOdds)
# Each view's say in labelling the pool, and each member's in the stack before any evidence.
_VOTES = {SpellingMeans.name: 1, NaiveBayesOdds.name: 1, VectorMeans.name: 6}
_PRIOR_SHARES = {WORD_PROTOTYPES: 12.0, ENCODER_PROTOTYPES: 36.0}


def validate_prototypes(given: FoldedRows, work: Work) -> Validated:
    """Each fold labels the pool afresh, so no held-out label reaches it that way.

    The folds share only what takes no account of labels: the vocabulary, the idf and the mean.
    """
    rows, (threads, _, progress) = given.rows, work
    assert given.pool is not None
    progress(_STAGE, 0, None)
    classes, is_exclusive = len(rows.classes), rows.label_sets is None
    pool = given.pool.part(0, POOL_SCORES // classes)
    texts = Inputs.joined([Inputs(rows.texts), Inputs(pool)]).texts
    lexicon = _lexicon(texts, len(rows), given.words.tokenizer, classes, threads)
    empty: dict[str, list[View]] = {
        WORD_PROTOTYPES: [kind.empty(lexicon, classes) for kind in _WORD_VIEWS]
    }
    if given.embedder is not None:
        vectors = given.embedder.embed_to_learn(texts, threads, progress).astype(np.float32)
        empty[ENCODER_PROTOTYPES] = [VectorMeans.empty(given.embedder, vectors, classes)]
    every = {view.name: view.vectorised(texts, threads) for own in empty.values() for view in own}
    means = {name: matrix.mean(0).astype(np.float32) for name, matrix in every.items()}
    votes = sum(_VOTES[name] for name in every)
    problem = Problem(
        {name: matrix[len(rows) :] for name, matrix in every.items()},
        {name: _VOTES[name] / votes for name in every},
        is_exclusive,
    )
    labelled = np.flatnonzero(rows.positions >= 0)
    unit_weight = 1.0
    if rows.weights is not None and len(labelled):
        unit_weight = float(rows.weights[labelled].mean())
    targets = weighted_targets(rows, unit_weight)

    def fitted(train: Ints) -> dict[str, Prototypes]:
        def taught(view: View) -> View:
            return replace(view, mean=means[view.name]).plus(
                every[view.name][train], targets[train]
            )

        real = rows.take(np.intersect1d(train, labelled))
        prior = smoothed_prior(real.class_rows, real.is_asked.sum(0), is_exclusive)
        return fit_prototypes({n: list(map(taught, v)) for n, v in empty.items()}, prior, problem)

    def scored(fold: Fold) -> dict[str, Singles]:
        held_out = {name: matrix[fold.test] for name, matrix in every.items()}
        return {name: each.scores(held_out) for name, each in fitted(fold.train).items()}

    parts: list[dict[str, Singles]] = []
    for part in map_on_threads(scored, given.folds, threads):
        parts.append(part)
        progress(_STAGE, len(parts), len(given.folds) + 1)
    nothing = np.empty((0, classes), np.float32)
    return Validated(
        PrototypeFamily(fitted(np.arange(len(rows))), unit_weight, not given.folds),
        {name: np.concatenate([nothing, *(part[name] for part in parts)]) for name in empty},
        prior_shares=_PRIOR_SHARES,
    )


def _lexicon(
    texts: Texts, labelled: int, tokenizer: Tokenizer, classes: int, threads: int
) -> Lexicon:
    """The commonest words, and their bigrams that recur. The first texts' features count double."""
    vocabulary, encoded, _ = tokenizer.learn(texts, 2, threads)
    frequency, of_labelled = (
        np.bincount(encoded.feature[:stop], minlength=len(vocabulary))
        for stop in (None, encoded.start[labelled * encoded.longest])
    )
    words, most = vocabulary.bounds[1], min(MAX_PROTOTYPE_WORDS, MAX_DENSE_CELLS // classes)
    # Where labels are many, the other members have their lone bigrams.
    claim = frequency + of_labelled * (len(encoded.feature) < MAX_DENSE_CELLS // 10)
    keep = claim > 1
    keep[:words] = False
    keep[np.argsort(-claim[:words], kind="stable")[:most]] = True
    lexicon = Lexicon(
        WordSpace(None, tokenizer, vocabulary), len(texts), frequency.astype(np.int32), None
    )
    return lexicon.selected(vocabulary.with_parts_among(keep), sort=True)[0]


_Gain = Annotated[float, Meta(ge=0, le=LARGEST_SUM)]


class StoredPrototypes(TypedDict):
    """A `PrototypeFamily`, but for its arrays."""

    unit_weight: Annotated[float, Meta(gt=0, le=1e300)]
    answers_alone: bool
    gains: dict[str, _Gain]  # by view
    tokenizer: NotRequired[StoredTokenizer]
    rows: NotRequired[Annotated[int, Meta(ge=1, le=2**31 - 2)]]
    encoder: NotRequired[EncoderRecord]


def to_arrays(family: PrototypeFamily, prefix: str) -> tuple[dict[str, Any], Arrays]:
    gains = {view.name: view.gain for view in family.views}
    stored: dict[str, Any] = {"unit_weight": family.unit_weight, "gains": gains}
    stored["answers_alone"] = family.answers_alone
    arrays: Arrays = {f"{own[0].name}_offsets": offsets for own, offsets in family.members.values()}
    if (lexicon := family.lexicon) is not None:
        stored |= {"tokenizer": asdict(lexicon.space.tokenizer), "rows": lexicon.rows}
        whole = vocabulary_to_arrays(lexicon.space.vocabulary)
        whole["document_frequency"] = lexicon.document_frequency
        arrays |= {name: narrowed(values) for name, values in whole.items()}
    for view in family.views:
        arrays |= {f"{view.name}_mean": view.mean, f"{view.name}_mass": view.mass}
        if isinstance(view, VectorMeans):
            stored["encoder"] = view.embedder.to_record()
            arrays |= {"vector_sums": view.sums.ravel(), "precision": view.precision.ravel()}
        else:
            sums = view.sums.tocsr().sorted_indices()
            table = Sparse.of_sizes(np.diff(sums.indptr), sums.indices, sums.data, sums.shape[1])
            arrays |= table_to_arrays(table, f"{view.name}_sums")
    return stored, {prefix + name: np.ascontiguousarray(each) for name, each in arrays.items()}


def from_arrays(description: Any, arrays: CheckedArrays, classes: int) -> PrototypeFamily:
    stored, members = convert(description, StoredPrototypes), {}

    def numbers(name: str, size: int | None) -> Any:
        return arrays.checked(name, size, -LARGEST_SUM, LARGEST_SUM, "f")

    def shared(kind: type[View], features: int | None) -> dict[str, Any]:
        require(kind.name in stored["gains"], "a gain is missing")
        mean, mass = numbers(f"{kind.name}_mean", features), numbers(f"{kind.name}_mass", classes)
        return {"mean": mean.astype(np.float32), "mass": mass, "gain": stored["gains"][kind.name]}

    if "tokenizer" in stored and "rows" in stored:
        vocabulary = arrays.vocabulary()
        require(vocabulary.longest == 2, "its prototypes have odd n-grams")
        frequency = arrays.whole("document_frequency", len(vocabulary), 0, stored["rows"])
        space = WordSpace(None, Tokenizer(**stored["tokenizer"]), vocabulary)
        lexicon, views = Lexicon(space, stored["rows"], frequency, None), []
        for kind in _WORD_VIEWS:
            size = kind.features_of(lexicon)
            sums = as_scipy(arrays.table(f"{kind.name}_sums", size, classes))
            views.append(kind(**shared(kind, size), sums=sums, lexicon=lexicon))
        offsets = numbers(f"{views[0].name}_offsets", classes)
        members[WORD_PROTOTYPES] = Prototypes(tuple(views), offsets)
    if "encoder" in stored:
        size = len((own := shared(VectorMeans, None))["mean"])
        view = VectorMeans(
            **own,
            sums=numbers("vector_sums", size * classes).reshape(size, classes),
            embedder=OnnxEmbedder(stored["encoder"]),
            precision=numbers("precision", size * size).reshape(size, size),
        )
        members[ENCODER_PROTOTYPES] = Prototypes((view,), numbers(f"{view.name}_offsets", classes))
    require(members, "its prototypes are missing")
    return PrototypeFamily(members, stored["unit_weight"], stored["answers_alone"])
