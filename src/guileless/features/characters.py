"""What each tokenizer makes of each character.

These rules are part of the model format. A change that alters any token needs a new
`RULES_VERSION`, and the old rules must stay for the models that name them.
"""

import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum

RULES_VERSION = 1


class Kind(IntEnum):
    """As `Kind` in core/tokenizer.h."""

    SPACE = 0
    LETTER = 1
    SINGLE = 2
    MARK = 3


# Soft hyphen, zero-width and direction characters, variation selectors and tags.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e01ef]"
)
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # Han signs, hiragana, katakana
    (0x31F0, 0x31FF),  # more katakana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
# Letters that NFKC may join to the one before: Hangul vowels and finals, Kirat Rai vowels.
_COMPOSING_LETTERS = ((0x1160, 0x11FF), (0x16D63, 0x16D6A))


def _within(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


def _kind_in_words(character: str) -> Kind:
    category = unicodedata.category(character)
    if character.isspace() or category == "Cc":
        return Kind.SPACE
    if category[0] == "M":
        return Kind.MARK
    is_letter = category[0] in "LN" or character == "_"
    return Kind.LETTER if is_letter and not _within(character, _UNSPACED_SCRIPTS) else Kind.SINGLE


def _kind_in_sklearn(character: str) -> Kind:
    return Kind.LETTER if re.match(r"\w", character) else Kind.SPACE


def _kind_in_whitespace(character: str) -> Kind:
    return Kind.SPACE if character.isspace() else Kind.LETTER


KIND_OF = {"words": _kind_in_words, "sklearn": _kind_in_sklearn, "whitespace": _kind_in_whitespace}


def to_utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


@dataclass(frozen=True)
class CharacterRules:
    """The core asks about each character once, then remembers the answer."""

    tokenizer: str
    lowercase: bool

    def normalise(self, text: str) -> str:
        if self.tokenizer == "words":
            text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        return text.lower() if self.lowercase else text

    def normalise_to_utf8(self, text: str) -> bytes:
        return to_utf8(self.normalise(text))

    def describe_normalised(self, code_point: int) -> list[tuple[bytes, int]]:
        return [(to_utf8(chr(code_point)), int(KIND_OF[self.tokenizer](chr(code_point))))]

    def describe_raw(self, code_point: int) -> list[tuple[bytes, int]] | None:
        """What the character normalises to, or None where that depends on its neighbours."""
        if self._needs_context(chr(code_point)):
            return None
        return [self.describe_normalised(ord(c))[0] for c in self.normalise(chr(code_point))]

    def _needs_context(self, character: str) -> bool:
        parts = character
        if self.tokenizer == "words" and not _INVISIBLE.match(character):
            parts = unicodedata.normalize("NFKD", character)
            if unicodedata.category(parts[0])[0] == "M" or _within(parts[0], _COMPOSING_LETTERS):
                return True
        return self.lowercase and "Σ" in parts  # it becomes ς at the end of a word
