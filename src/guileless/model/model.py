"""A fitted model: what is saved, and what predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Labels
from guileless.features.encoded import Encoded
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.lazy import lazy
from guileless.members.counts import Counts
from guileless.members.family import Family
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.record import Record
from guileless.model.scorer import Scorer
from guileless.model.stack import Stack
from guileless.predict.scores import best_class, log_softmax

# Texts are scored a part at a time, which bounds the memory in use.
_ROWS_AT_ONCE = 1 << 14
_SCORES_AT_ONCE = 1 << 22


class Predictions(NamedTuple):
    choice: Ints
    confidence: Floats  # the chosen class's probability
    known_words: Floats
    words: Floats
    probabilities: Floats  # empty unless asked for


@dataclass(frozen=True, eq=False)
class Model:
    """Never changes: learning gives a new one. Threads can share it, and errors can't harm it."""

    settings: Settings
    classes: Labels
    counts: Counts
    seen: SeenRows
    naive_bayes: Stack  # alone, on the joined text
    stack: Stack | None = None  # with the other members, which answers wherever it can
    families: tuple[Family, ...] = ()  # those members
    # Every row's counts, for the untuned baseline, where `counts` holds an undersample.
    baseline_counts: Counts | None = None
    record: Record = field(default_factory=Record)

    @classmethod
    def of_counts(
        cls, settings: Settings, classes: Labels, counts: Counts, seen: SeenRows
    ) -> "Model":
        return cls(settings, classes, counts, seen, Stack.uncalibrated(settings))

    @property
    def shipped(self) -> Stack:
        return self.stack or self.naive_bayes

    def noting(self, **parts: Any) -> "Model":
        """With these parts of its record replaced."""
        return replace(self, record=replace(self.record, **parts))

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @lazy
    def scorer(self) -> Scorer:
        return Scorer(self.counts, self.classes, self.settings, self.naive_bayes)

    @lazy
    def tokenizer(self) -> Tokenizer:
        return self.settings.tokens

    @property
    def views(self) -> set[View]:
        return {self.settings.view, *self.counts.sums, *self.naive_bayes.views}

    def under_rules(self, rules: int) -> "Model":
        """The same counts, for texts that are split by this version of the tokenizer's rules."""
        shares = tuple(
            share._replace(settings=replace(share.settings, rules=rules))
            for share in self.naive_bayes.shares
        )
        naive_bayes = replace(self.naive_bayes, shares=shares)
        return replace(self, settings=replace(self.settings, rules=rules), naive_bayes=naive_bayes)

    def uncalibrated(self) -> "Model":
        """The winning candidate alone."""
        counts = self.counts.for_views([self.settings.view])
        alone = Model.of_counts(self.settings, self.classes, counts, self.seen)
        return alone.noting(columns=self.record.columns)

    def untuned(self) -> "Model | None":
        """Plain Naive Bayes on the same rows, if its counts were kept."""
        settings, counts = self.settings.untuned(), self.baseline_counts or self.counts
        if settings.view not in counts.sums or counts.vocabulary.bounds[1] == 0:
            return None
        return Model.of_counts(settings, self.classes, counts, self.seen)

    def logits(self, texts: Texts, threads: int) -> Floats:
        parts = self._encode_in_parts(texts, threads)
        return _joined([self.scorer.logits(part, threads) for part in parts])

    def choose(self, texts: Texts, threads: int) -> Ints:
        parts = self._encode_in_parts(texts, threads)
        return _joined([self.decide(self.scorer.logits(part, threads)) for part in parts])

    def predict(self, texts: Texts, threads: int, *, probabilities: bool = False) -> Predictions:
        parts = []
        for encoded in self._encode_in_parts(texts, threads):
            logits = self.scorer.logits(encoded, threads)
            known_words = self.scorer.known.count_in(encoded, None, threads)
            choice, p = self.decide(logits), np.exp(log_softmax(logits))
            confidence = p[np.arange(len(p)), choice]
            words = encoded.words(self.settings.ngram_range[0])
            parts.append(
                (choice, confidence, known_words, words, p if probabilities else np.empty(0))
            )
        return Predictions(*map(_joined, zip(*parts, strict=True)))

    def decide(self, logits: Floats) -> Ints:
        log_factors = self.shipped.log_factors
        return best_class(logits if log_factors is None else logits + log_factors)

    def _encode_in_parts(self, texts: Texts, threads: int) -> Iterator[Encoded]:
        stride = min(_ROWS_AT_ONCE, _SCORES_AT_ONCE // len(self.classes))
        for start in range(0, len(texts) or 1, stride):
            part = texts.part(start, start + stride)
            yield self.tokenizer.encode(part, self.scorer.vocabulary, threads)


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
