"""Made-up labelled text, from a source that can give as many fresh rows as are wanted."""

from typing import NamedTuple

import numpy as np


class Sample(NamedTuple):
    texts: list
    labels: np.ndarray
    groups: np.ndarray


class Source:
    """Words follow Zipf's law. Each class tilts their odds by `signal`, each group by `quirk`."""

    def __init__(self, seed, shares=(1, 1), signal=0.3, quirk=0.0, words=600, length=25):
        self.random = np.random.default_rng(seed)
        self.shares = np.array(shares) / np.sum(shares)
        self.quirk, self.length = quirk, length
        self.names = np.array([f"w{i}" for i in range(words)], object)
        tilt = signal * self.random.standard_normal((len(shares), words))
        self.log_odds = tilt - np.log(np.arange(words) + 10)

    def draw(self, rows, group_size=1):
        """Rows from fresh groups. A group has one class, as a speaker has one party."""
        groups = np.arange(rows) // group_size
        group_labels = self.random.choice(len(self.shares), groups[-1] + 1, p=self.shares)
        log_odds, source = self.log_odds, group_labels[groups]
        if self.quirk:
            quirks = self.random.standard_normal((len(group_labels), len(self.names)))
            log_odds, source = log_odds[group_labels] + self.quirk * quirks, groups
        return Sample(self._texts(np.exp(log_odds), source), group_labels[groups], groups)

    def _texts(self, odds, source):
        # With each source's cumulative shares offset by its number, one search draws every word.
        cumulative = odds.cumsum(1) / odds.sum(1, keepdims=True) + np.arange(len(odds))[:, None]
        lengths = 1 + self.random.poisson(self.length - 1, len(source))
        draws = np.repeat(source, lengths) + self.random.random(lengths.sum())
        words = self.names[np.searchsorted(cumulative.ravel(), draws) % len(self.names)].tolist()
        ends = lengths.cumsum().tolist()
        return [" ".join(words[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
