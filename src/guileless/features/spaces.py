"""One column as features, with its own vocabulary."""

from dataclasses import dataclass

from guileless.features.tokenizer import Tokenizer
from guileless.features.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class WordSpace:
    """A text column's words and word n-grams."""

    column: str | None  # None: the joined text
    tokenizer: Tokenizer
    vocabulary: Vocabulary


FeatureSpace = WordSpace
