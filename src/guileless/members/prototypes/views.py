"""Three ways to see a text, and to turn a class's sum of texts into weights.

A view makes each text a row x. Its `sums` are [feature, class]: the sum of weight x row over each
class's rows. They add up, so a view learns by adding to them. Its scores are x @ weights + bias,
and are about 0 for the average text.

On six corpora with few labels, the first two together scored 0.03 of macro-F1 above either alone.
They err differently: one finds "arrive" in "arrival", and the other trusts a single rare word.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from guileless.arrays import Floats, Ints, Singles, in_runs
from guileless.features.embedding.embedder import Embedder
from guileless.features.sparse import Sparse
from guileless.features.texts import Texts
from guileless.lazy import lazy
from guileless.members.family import Member
from guileless.members.linear.lexicon import Lexicon, log_counts
from guileless.members.terms import CellWeights, DenseTerm, Length, Term

Matrix = Any  # one of SciPy's sparse arrays, or one of NumPy's
_CLASS_SHARE = 9  # P(w | c) is nine parts the class's own share of w, and one part the corpus's.
_SHRINKAGE = 12  # mean variances that are added to each of the vectors' own


@dataclass(frozen=True, eq=False)
class View(ABC):
    """The prototypes of every class, in one kind of feature."""

    name: ClassVar[str]
    usual_spread: ClassVar[float]  # of a new text's scores, where no pool can show it

    mean: Singles  # of all rows, labelled or not
    sums: Matrix
    mass: Floats  # each class's total weight
    gain: float  # brings the scores to log odds

    @abstractmethod
    def vectorised(self, texts: Texts, threads: int) -> Matrix:
        """[text, feature]."""

    @abstractmethod
    def weights(self) -> Matrix:
        """[feature, class], before the gain."""

    @abstractmethod
    def _lowered(self, weights: Matrix, bias: Floats) -> Member: ...

    def plus(self, rows: Matrix, targets: csr_array) -> Self:
        """`targets` is [row, class]: the weight with which each row counts for each class."""
        return replace(self, sums=self.sums + rows.T @ targets, mass=self.mass + targets.sum(0))

    def scores(self, rows: Matrix) -> Singles:
        """[row, class], before the gain."""
        weights = self._weights
        product = rows @ weights
        return (product if isinstance(product, np.ndarray) else product.toarray()) - self._level

    def member(self) -> Member:
        bias = -self.gain * self._level.astype(float)
        return self._lowered(self._weights * np.float32(self.gain), bias)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @lazy
    def _weights(self) -> Matrix:
        return self.weights()

    @lazy
    def _level(self) -> Singles:
        return self.mean @ self._weights


@dataclass(frozen=True, eq=False)
class WordView(View):
    """A row has 1 + log(count) for each feature, at unit length."""

    longest: ClassVar[int]  # n-grams that it reads

    lexicon: Lexicon

    @classmethod
    def empty(cls, lexicon: Lexicon, classes: int) -> Self:
        features = cls.features_of(lexicon)
        sums = csr_array((features, classes), dtype=np.float32)
        return cls(np.zeros(features, np.float32), sums, np.zeros(classes), 1, lexicon)

    @classmethod
    def features_of(cls, lexicon: Lexicon) -> int:
        return lexicon.space.vocabulary.bounds[cls.longest]

    @abstractmethod
    def length(self) -> Length:
        """An unknown feature counts like a rare one, or new rows would outscore held-out ones."""

    def vectorised(self, texts: Texts, threads: int) -> csr_array:
        space = self.lexicon.space
        vocabulary = space.vocabulary.up_to(self.longest)
        rows = log_counts(space.tokenizer.encode(texts, vocabulary, threads), len(vocabulary))
        squared, unknown = self._length
        each = rows.values**2 * np.append(np.asarray(squared), unknown)[rows.index]
        lengths = np.sqrt(np.diff(np.append(0, np.cumsum(each))[rows.start]))
        return as_scipy(rows.where(rows.index >= 0).scaled(1 / np.where(lengths > 0, lengths, 1)))

    def with_features(self, lexicon: Lexicon, former: Ints) -> Self:
        """In a lexicon whose feature f was number former[f]."""
        own = former[: self.features_of(lexicon)]
        return replace(self, lexicon=lexicon, mean=self.mean[own], sums=self.sums.tocsr()[own])

    def _lowered(self, weights: Matrix, bias: Floats) -> Member:
        # A term's arrays cover its whole vocabulary.
        cells, lacking = csr_array(weights), len(self.lexicon) - len(self.mean)
        cells.sort_indices()
        squared, unknown = self._length
        term = Term(
            self.lexicon.space,
            (1, self.longest),
            "log",
            CellWeights(np.pad(cells.indptr, (0, lacking), "edge"), cells.indices, cells.data),
            length=Length(np.pad(np.asarray(squared), (0, lacking)), unknown),
            document_frequency=self.lexicon.document_frequency,
        )
        return Member([term], bias)

    @lazy
    def _length(self) -> Length:
        return self.length()


class SpellingMeans(WordView):
    """Nearest class mean, by the tf-idf of character n-grams.

    With G as [word, n-gram], a text is x G, and class c's mean less that of all texts is m_c G.
    The score x G G' m_c / |m_c G| is a sum over the text's words, so no n-gram is ever stored.
    """

    name, usual_spread, longest = "spelling", 0.04, 1

    def length(self) -> Length:
        _, of_words, _, idf = self.lexicon.grams
        squared = of_words.squared_lengths(idf**2, 1)
        return Length(squared, float(np.median(squared)) if len(squared) else 0)

    def weights(self) -> Singles:
        _, of_words, _, idf = self.lexicon.grams
        grams = as_scipy(of_words)
        means = self.sums.toarray() - np.outer(self.mean, self.mass.astype(np.float32))
        weights = np.empty_like(means)
        for classes in in_runs(len(self.mass), len(idf)):
            weights[:, classes] = grams @ (idf[:, None] ** 2 * (grams.T @ means[:, classes]))
        return weights * _inverse_root(np.einsum("wc,wc->c", means, weights))


class NaiveBayesOdds(WordView):
    """Naive Bayes on the tf-idf of words and bigrams, with interpolated smoothing."""

    name, usual_spread, longest = "naive_bayes", 1.5, 2

    def length(self) -> Length:
        idf = self.lexicon.idf
        return Length(idf(self.lexicon.document_frequency) ** 2, float(idf(0) ** 2))

    def weights(self) -> csr_array:
        idf, cells = self.lexicon.idf(self.lexicon.document_frequency), self.sums.tocoo()
        class_share = cells.data.clip(0) * _inverse(idf @ self.sums)[cells.col]
        corpus_share = self.mean * _inverse(idf @ self.mean)
        lift = _CLASS_SHARE * class_share * _inverse(corpus_share)[cells.row]
        return csr_array((idf[cells.row] * np.log1p(lift), (cells.row, cells.col)), cells.shape)


@dataclass(frozen=True, eq=False)
class VectorMeans(View):
    """Nearest class mean among an encoder's vectors, once their widest directions are damped."""

    name: ClassVar[str] = "vectors"
    usual_spread: ClassVar[float] = 0.12

    embedder: Embedder
    precision: Singles  # [dimension, dimension]: the inverse of the shrunk covariance

    @classmethod
    def empty(cls, embedder: Embedder, vectors: Singles, classes: int) -> Self:
        """Scaled so that these vectors lie at a mean distance of 1 from their centre."""
        (rows, size), centred = vectors.shape, vectors - vectors.mean(0)
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / rows)
        variances = variances.clip(0)
        # A few rows always lie in a few directions, which are then no wider than the others.
        shrunk = variances * rows / (rows + size) + _SHRINKAGE * (variances.mean() or 1)
        precision = (axes / shrunk) @ axes.T / ((variances / shrunk).sum() or 1)
        sums = np.zeros((size, classes), np.float32)
        return cls(sums[:, 0], sums, np.zeros(classes), 1, embedder, precision.astype(np.float32))

    def vectorised(self, texts: Texts, threads: int) -> Singles:
        vectors = self.embedder.embed_to_learn(texts, threads)
        self.embedder.require_dimensions(vectors, len(self.mean))
        return vectors.astype(np.float32)

    def weights(self) -> Singles:
        means = self.sums - np.outer(self.mean, self.mass.astype(np.float32))
        weights = self.precision @ means
        return weights * _inverse_root(np.einsum("dc,dc->c", means, weights))

    def _lowered(self, weights: Matrix, bias: Floats) -> Member:
        dense = DenseTerm(self.embedder, self.mean.astype(float), weights.astype(float))
        return Member([], np.zeros(len(bias)), dense)


def as_scipy(table: Sparse) -> csr_array:
    return csr_array((table.values, table.index, table.start), (len(table), table.columns))


def _inverse(values: Any) -> Any:
    """0 where there is nothing, but for rounding."""
    return (values > 1e-12) / np.maximum(values, np.float32(1e-12))


def _inverse_root(squares: Singles) -> Singles:
    return np.sqrt(_inverse(squares) * (squares > 1e-8))
