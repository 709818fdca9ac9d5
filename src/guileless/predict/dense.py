"""The one term that isn't a sum over features: a pretrained encoder's vector, times weights."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from guileless.arrays import Floats
from guileless.features.texts import Texts

if TYPE_CHECKING:
    from guileless.features.embedding.embedder import Embedder

_TEXTS_AT_ONCE = 1 << 14


class DenseTerm(NamedTuple):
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
