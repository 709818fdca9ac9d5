"""The whole model in plain Python: slow, and short enough to check against the formulas by eye.

It shares no code with the package.
"""

import math
import re
import unicodedata
from collections import Counter

INVISIBLE = {
    chr(code)
    for low, high in [
        *[(code, code) for code in (0x00AD, 0x034F, 0x061C, 0x180E, 0xFEFF)],
        *[(0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x2069), (0xFE00, 0xFE0F)],
        (0xE0000, 0xE01EF),
    ]
    for code in range(low, high + 1)
}
WRITTEN_WITHOUT_SPACES = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff]"
)


def split_words(text):
    tokens, open_token = [], None
    for character in text:
        category = unicodedata.category(character)
        is_letter = category[0] in "LN" or character == "_"
        if character.isspace() or category == "Cc":
            open_token = None
        elif category[0] == "M" and open_token:
            tokens[-1] += character
        elif is_letter and not WRITTEN_WITHOUT_SPACES.match(character):
            if open_token != "word":
                tokens.append("")
            tokens[-1] += character
            open_token = "word"
        else:
            tokens.append(character)
            open_token = "single"
    return tokens


SPLITTERS = {
    "sklearn": re.compile(r"\b\w\w+\b").findall,
    "whitespace": str.split,
}


OPTIONAL = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u0652"
    "\u0656-\u0658\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed\u0711\u0730-\u074a\u07fa"
    "\u08d3-\u08e1\u08e3-\u08f3\u180a-\u180d\u180f\ufb1e]"
)
PICTURE = "[↔↕☀-❵➔-➿⬀-\u2bff🌀-\U0001faff]"
TAG = "[\U000e0020-\U000e007f]"
EMOJI = re.compile(f"([🇦-🇿][🇦-🇿]?|[0-9#*]\u20e3|{PICTURE}(?:[🏻-🏿]|{TAG}|\u200d{PICTURE})*)")


def fold(text, lowercase):
    kept = (c for c in text if c not in INVISIBLE or re.match(f"\u200d|{TAG}", c))
    text = OPTIONAL.sub("", unicodedata.normalize("NFKD", "".join(kept)))
    text = text.casefold().replace("i\u0307", "i") if lowercase else text
    text = re.sub(f"((?<={PICTURE})\u200d(?={PICTURE})|🏴{TAG}+)|\u200d|{TAG}", r"\1", text)
    text = unicodedata.normalize("NFKC", text)
    return re.sub("([аеёиоуыэюяєіїАЕЁИОУЫЭЮЯЄІЇ])\u0301+", r"\1", text)


def emoji_and_rest(text):
    return [[part] if i % 2 else split_words(part) for i, part in enumerate(EMOJI.split(text))]


def tokens_of_version_1(text, lowercase=True):
    text = unicodedata.normalize("NFKC", "".join(c for c in text if c not in INVISIBLE))
    return split_words(text.lower() if lowercase else text)


def tokens(text, tokenizer="words", lowercase=True, stop_words=None):
    if tokenizer == "words":
        found = [t for piece in emoji_and_rest(fold(text, lowercase)) for t in piece]
    else:
        found = SPLITTERS.get(tokenizer, tokenizer)(text.lower() if lowercase else text)
    return [token for token in found if token not in (stop_words or ())]


def ngrams(words, ngram_range):
    lengths = range(ngram_range[0], ngram_range[1] + 1)
    return Counter(" ".join(words[i : i + n]) for n in lengths for i in range(len(words) - n + 1))


def unit_length(vector):
    length = math.hypot(*vector.values())
    return {word: value / length for word, value in vector.items()}


class ReferenceNB:
    """`TextNB` without undersampling, whose random choice the formulas don't fix."""

    def __init__(
        self,
        *,
        min_df=1,
        ngram_range=(1, 1),
        weighting="count",
        smoothing="additive",
        alpha=1.0,
        penalty_ratio=1e-3,
        penalty_k=None,
        mix=0.5,
        complement=False,
        balance="none",
        prior="empirical",
        **tokenising,
    ):
        assert balance in ("none", "reweight")
        self.tokenising, self.ngram_range, self.min_df = tokenising, ngram_range, min_df
        self.weighting, self.balance, self.prior = weighting, balance, prior
        self.smoothing = "complement" if complement else smoothing
        self.alpha, self.penalty_ratio, self.mix = alpha, penalty_ratio, mix
        self.penalty_k = penalty_k

    def fit(self, texts, labels):
        self.classes = sorted(set(labels))
        frequency = Counter(word for text in texts for word in self.features(text))
        least = self.min_df if isinstance(self.min_df, int) else self.min_df * len(texts)
        self.idf = {
            word: math.log((1 + len(texts)) / (1 + found_in)) + 1
            for word, found_in in sorted(frequency.items())
            if found_in >= least
        }
        self.vocabulary = list(self.idf)

        self.count = {c: Counter() for c in self.classes}
        for text, label in zip(texts, labels, strict=True):
            self.count[label].update(self.vector(text))
        if self.balance == "reweight":
            mean = sum(row.total() for row in self.count.values()) / len(self.classes)
            for row in self.count.values():
                total = row.total()
                for word in row:
                    row[word] *= mean / total
        self.total = {c: row.total() for c, row in self.count.items()}
        self.smallest_ratio = min(
            n / self.total[c] for c, row in self.count.items() for n in row.values()
        )
        self.log_p = {
            c: {word: math.log(self.probability(word, c)) for word in self.vocabulary}
            for c in self.classes
        }
        self.log_prior = {c: math.log(p) for c, p in self.priors(labels).items()}
        return self

    def features(self, text):
        return ngrams(tokens(text, **self.tokenising), self.ngram_range)

    def vector(self, text):
        """x_w, for the known words."""
        counts = self.features(text)
        if self.weighting == "log-tfidf":
            scaled = unit_length({word: 1 + math.log(n) for word, n in counts.items()})
            return {word: x * self.idf[word] for word, x in scaled.items() if word in self.idf}
        known = {word: n for word, n in counts.items() if word in self.idf}
        if self.weighting == "binary":
            return dict.fromkeys(known, 1)
        if self.weighting == "tfidf":
            return unit_length({word: n * self.idf[word] for word, n in known.items()})
        return unit_length(known) if self.weighting == "tf" else known

    def probability(self, word, c):
        n, total, size = self.count[c][word], self.total[c], len(self.vocabulary)
        everywhere = sum(row[word] for row in self.count.values())
        corpus = sum(self.total.values())
        ratio = n / total if n else 0
        match self.smoothing:
            case "additive":
                return (n + self.alpha) / (total + self.alpha * size)
            case "complement":
                return (corpus - total + self.alpha * size) / (everywhere - n + self.alpha)
            case "penalty":
                return ratio or self.penalty_k or self.penalty_ratio * self.smallest_ratio
            case "interpolated":
                return (1 - self.mix) * ratio + self.mix * everywhere / corpus

    def priors(self, labels):
        if isinstance(self.prior, dict):
            total = sum(self.prior[c] for c in self.classes)
            return {c: self.prior[c] / total for c in self.classes}
        if self.prior == "uniform" or self.balance != "none":
            return dict.fromkeys(self.classes, 1 / len(self.classes))
        return {c: list(labels).count(c) / len(labels) for c in self.classes}

    def joint_log_proba(self, texts):
        return [
            [
                (0 if self.smoothing == "complement" else self.log_prior[c])
                + math.fsum(x * self.log_p[c][word] for word, x in vector.items())
                for c in self.classes
            ]
            for vector in map(self.vector, texts)
        ]

    def predict(self, texts):
        """Scores within 1e-9 are tied, and a tie goes to the first class."""
        return [
            next(c for c, score in zip(self.classes, row, strict=True) if score >= max(row) - 1e-9)
            for row in self.joint_log_proba(texts)
        ]
