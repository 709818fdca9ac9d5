"""Texts to encoded, through the core."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Hashes, Ids
from guileless.errors import InputError
from guileless.features.characters import RULES_VERSION, rules_for, to_utf8
from guileless.features.encoded import Encoded
from guileless.features.texts import Texts
from guileless.features.vocabulary import Vocabulary, word_set
from guileless.lazy import lazy

Splitter = str | Callable[[str], Iterable[str]]
# Where each feature's cells start; then each cell's class, documents and occurrences.
CountedCells = tuple[Ids, Ids, Floats, Floats]


@cache
def _scanner(name: str, lowercase: bool, rules: int) -> _core.Tokenizer:
    return _core.Tokenizer(rules_for(name, lowercase, rules))


_stop_word_set = lru_cache(maxsize=16)(word_set)


class Scanning(NamedTuple):
    """A tokenizer as the core takes it."""

    scanner: _core.Tokenizer
    stop_words: _core.Words | None
    drops_single_characters: bool


@dataclass(frozen=True)
class Tokenizer:
    """How a text is cut into tokens. Equal tokenizers give equal tokens."""

    splitter: Splitter = "words"
    lowercase: bool = True
    stop_words: tuple[str, ...] = ()
    rules: int = RULES_VERSION  # a saved model keeps the version that it was trained under

    def fingerprints(self, texts: Texts, threads: int) -> Hashes:
        """Equal for copies: the same words in the same order, case and spacing aside."""
        # The other tokenizers have one version, so their models all remember rows alike.
        rules = self.rules if self.splitter == "words" else 1
        return _scanner("words", True, rules).fingerprints(texts.core, threads)

    @lazy
    def stop_tokens(self) -> tuple[str, ...]:
        """The stop words as tokens spell them: "daß" stops "dass". Capitals still stop nothing."""
        if self.splitter != "words" or self.rules == 1:
            return self.stop_words
        normalise = rules_for("words", self.lowercase, self.rules).normalise
        return tuple(normalise(word) if word == word.lower() else word for word in self.stop_words)

    def learn(self, texts: Texts, longest: int, threads: int) -> tuple[Vocabulary, Encoded, Hashes]:
        """Tokenise training texts into a new vocabulary. Also gives their `token_hashes`."""
        growing = Vocabulary.empty(longest)
        encoded, hashes = self._encode(texts, growing, True, threads)
        if texts.tokenised is not None:
            counts = encoded.occurrences.astype(np.min_scalar_type(encoded.max_count))
            texts.tokenised[self, longest] = (
                growing.to_arrays(),
                encoded._replace(occurrences=counts),
            )
        return Vocabulary(growing.words, growing.ngrams), encoded, hashes

    def count(
        self, texts: Texts, labels: Ids, longest: int, threads: int
    ) -> tuple[Vocabulary, CountedCells, Hashes]:
        """As `learn`, up to bigrams, but gives only the totals by class."""
        growing = Vocabulary.empty(longest)
        scanner, stop_words, drops_single_characters = self.scanning()
        cells, hashes = scanner.count(
            self.prepare(texts),
            labels,
            stop_words,
            drops_single_characters,
            growing.words,
            growing.ngrams,
            threads,
        )
        return Vocabulary(growing.words, growing.ngrams), cells, hashes

    @property
    def is_usual(self) -> bool:
        """Whether texts with one fingerprint always have the same tokens."""
        return (self.splitter, self.lowercase) == ("words", True)

    def token_hashes(self, texts: Texts, threads: int) -> Hashes:
        return self.scanning().scanner.fingerprints(self.prepare(texts), threads)

    def encode(self, texts: Texts, vocabulary: Vocabulary, threads: int) -> Encoded:
        if not (texts.tokenised and (found := texts.tokenised.get((self, vocabulary.longest)))):
            return self._encode(texts, vocabulary, False, threads)[0]
        own, encoded = found
        features = vocabulary.find(own).take(encoded.feature)
        return encoded._replace(feature=features, occurrences=encoded.occurrences.astype(np.int32))

    def split(self, text: str) -> list[str]:
        """The tokens that count, in order."""
        split = self.scanning().scanner.split(self.prepare(Texts((text,))), 0)
        tokens = (token.decode("utf-8", "surrogatepass") for token in split)
        shortest = 2 if self.splitter == "sklearn" else 1
        stop_words = set(self.stop_tokens)
        return [token for token in tokens if len(token) >= shortest and token not in stop_words]

    def _encode(
        self, texts: Texts, vocabulary: Vocabulary, learn: bool, threads: int
    ) -> tuple[Encoded, Hashes]:
        scanner, stop_words, drops_single_characters = self.scanning()
        start, feature, count, hashes, max_count = scanner.encode(
            self.prepare(texts),
            stop_words,
            drops_single_characters,
            vocabulary.words,
            vocabulary.ngrams,
            learn,
            threads,
        )
        return Encoded(start, feature, count, max_count, vocabulary.longest), hashes

    def scanning(self) -> Scanning:
        name = self.splitter if isinstance(self.splitter, str) else "whitespace"
        return Scanning(
            _scanner(name, self.lowercase and not callable(self.splitter), self.rules),
            _stop_word_set(self.stop_tokens) if self.stop_words else None,
            self.splitter == "sklearn",
        )

    def prepare(self, texts: Texts) -> _core.Texts:
        """What the scanner reads: the texts, or the tokens that a callable makes of them."""
        if isinstance(self.splitter, str):
            return texts.core
        split = [self.splitter(t.lower() if self.lowercase else t) for t in texts.strings()]
        return _core.Texts(tuple(map(_join_tokens, split)))


def _join_tokens(tokens: Iterable[str]) -> bytes:
    listed = list(tokens) if isinstance(tokens, Iterable) and not isinstance(tokens, str) else None
    if listed is None or not all(isinstance(token, str) for token in listed):
        raise InputError(f"The tokenizer must return a list of strings, got {tokens!r:.60}.")
    return b"\xff".join(map(to_utf8, listed))
