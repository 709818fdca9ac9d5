"""The formula of every shipped model.

    logit(c) = bias[c] + the sum over terms of scale x sum over the row's features f of
               value(f's count) x factor[f] x (per_class[c] + per_feature[f] + cell[f, c])

    scale = weight / length / known_words ** power

A model with an encoder adds one dense term, on the joined text.

A softmax turns the logits into probabilities, and the class with the highest logit + log_factor
wins. With the sigmoid head each class stands alone, and is given where that sum is above 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ids, Mask
from guileless.features.encoded import NgramRange
from guileless.features.spaces import FeatureSpace
from guileless.features.texts import Texts
from guileless.features.vocabulary import Vocabulary

if TYPE_CHECKING:
    from guileless.features.embedding.embedder import Embedder

_TEXTS_AT_ONCE = 1 << 14


class DenseTerm(NamedTuple):
    """The part of the logits that is (the text's vector - centre) @ weights."""

    embedder: "Embedder"
    centre: Floats  # the training texts' mean vector, which pushes no way
    weights: Floats  # [dimension, class]

    def scores(self, texts: Texts, threads: int) -> Floats:
        scores = np.empty((len(texts), self.weights.shape[1]))
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            vectors = self.embedder.embed(texts.part(start, start + _TEXTS_AT_ONCE), threads)
            self.embedder.require_dimensions(vectors, len(self.centre))
            scores[start : start + len(vectors)] = (vectors - self.centre) @ self.weights
        return scores


class Length(NamedTuple):
    """length ** 2 = the sum of value ** 2 x squared[f] over a row's features. 0 counts as 1."""

    squared: NDArray[Any] | None  # for each feature of the vocabulary; None: 1
    unknown: float  # for a feature outside it


class CellWeights(NamedTuple):
    """Feature f has cells start[f] up to start[f + 1], in class order. Any other cell is 0."""

    start: Ids
    label: Ids
    weight: NDArray[Any]  # 32 or 64 bits


class Spelling(NamedTuple):
    """Stands in for a word that the term's vocabulary lacks.

    The word gets a space on each side and is cut into every run of 2 to 5 code points
    (core/grams.h). Its cells are the sum of those n-grams' cells, and its `squared` the sum of
    theirs, with a repeated n-gram counted each time. It then counts like any known word.
    """

    grams: Vocabulary  # each n-gram as a word
    cells: CellWeights
    length: Length


@dataclass(frozen=True, eq=False)
class Term:
    """One sum over a row's features, as in the formula at the top of this file."""

    space: FeatureSpace
    ngram_range: NgramRange
    value: Literal["count", "binary", "log"]  # the count, 1, or 1 + log(count)
    cells: CellWeights
    factor: NDArray[Any] | None = None  # None: 1
    per_class: Floats | None = None  # None: 0
    per_feature: NDArray[Any] | None = None  # None: 0
    length: Length | None = None  # None: 1
    power: float = 0
    weight: float = 1
    spelling: Spelling | None = None  # only for single words; replaces `length.unknown`
    uses_penalty: bool = False  # an empty cell is scored by the penalty K, which explanations say
    document_frequency: NDArray[Any] | None = (
        None  # the training rows with each feature, for pruning
    )


class KnownWords(NamedTuple):
    """known_words counts a row's n-grams of this length that are in the mask, repeats included."""

    space: FeatureSpace
    length: int = 1
    mask: Mask | None = None  # None: the whole vocabulary


HeadName = Literal["softmax", "sigmoid"]


@dataclass(frozen=True, eq=False)
class Formula:
    """A whole model: its terms, a bias for each class, and its decision rule."""

    terms: Sequence[Term]
    bias: Floats
    known: KnownWords
    log_factors: Floats | None = None  # the decision rule; None: 0
    head: HeadName = "softmax"
    dense: DenseTerm | None = None
