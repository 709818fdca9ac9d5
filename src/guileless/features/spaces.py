"""One column as features, with its own vocabulary."""

from dataclasses import dataclass

from guileless.features.encoded import Encoded
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.features.values import ValueSplitter
from guileless.features.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class WordSpace:
    """A text column's words and word n-grams."""

    column: str | None  # None: the joined text
    tokenizer: Tokenizer
    vocabulary: Vocabulary

    def encode(self, texts: Texts, threads: int) -> Encoded:
        return self.tokenizer.encode(texts, self.vocabulary, threads)


@dataclass(frozen=True, eq=False)
class ValueSpace:
    """A field's whole values. A row has one, or none where it is missing."""

    column: str
    edges: tuple[float, ...]  # between the bins, if the field holds many different numbers
    vocabulary: Vocabulary

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(ValueSplitter(self.edges), lowercase=False)

    def encode(self, texts: Texts, threads: int) -> Encoded:
        return self.tokenizer.encode(texts, self.vocabulary, threads)


FeatureSpace = WordSpace | ValueSpace
