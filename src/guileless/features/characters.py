"""What each tokenizer makes of each character.

These rules are part of the model format. A change that alters any token needs a new
`RULES_VERSION`, and the old rules must stay for the models that name them.
"""

import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from typing import Literal

RULES_VERSION = 2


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
# Emoji sequences, after Unicode Technical Standard 51.
_JOINER, _TAGS, _SKIN_TONES = "\u200d", "\U000e0020-\U000e007f", "\U0001f3fb-\U0001f3ff"
_FLAG_HALVES = "\U0001f1e6-\U0001f1ff"
_PICTURES = "\u2194\u2195\u2600-\u2775\u2794-\u27bf\u2b00-\u2bff\U0001f300-\U0001faff"
_EMOJI = re.compile(
    f"[{_FLAG_HALVES}]{{1,2}}|[0-9#*]\u20e3"
    f"|[{_PICTURES}](?:[{_SKIN_TONES}{_TAGS}]|{_JOINER}[{_PICTURES}])*"
)
_EMOJI_PART = re.compile(f"[{_PICTURES}{_FLAG_HALVES}{_JOINER}{_TAGS}]")
_EMOJI_SEQUEL = re.compile(f"[{_SKIN_TONES}{_FLAG_HALVES}{_JOINER}{_TAGS}]")
_INVISIBLE_OUTSIDE_EMOJI = re.compile(f"{_INVISIBLE.pattern}(?<![{_JOINER}{_TAGS}])")
_STRAY_EMOJI_PARTS = re.compile(
    f"(?<![{_PICTURES}]){_JOINER}|{_JOINER}(?![{_PICTURES}])|(?<![🏴{_TAGS}])[{_TAGS}]+"
)
# What a writer may put in or leave out. Hamza and madda spell letters, so they stay.
_OPTIONAL = re.compile(
    "[\u0640\u07fa\u180a"  # strokes that stretch a word in Arabic, N'Ko and Mongolian
    "\u064b-\u0652\u0656-\u0658\u0670"  # Arabic vowel marks
    "\u0610-\u061a\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed\u08d3-\u08e1\u08e3-\u08f3"  # Quranic
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\ufb1e"  # Hebrew points and accents
    "\u0711\u0730-\u074a"  # Syriac points
    "\u180b-\u180d\u180f]"  # Mongolian variation selectors
)
_STRESS = re.compile("(?<=[аеёиоуыэюяєіїАЕЁИОУЫЭЮЯЄІЇ])\u0301+")
# Marks are no word characters, but for two half-width ones. Symbols match too, and do no harm.
_LONG_RUN_OF_MARKS = re.compile(r"(?:[^\w\0-\u02ff]|[\uff9e\uff9f]){64,}")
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


def _joins_backwards(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" or _within(character, _COMPOSING_LETTERS)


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


def _normal_form(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """`unicodedata` sorts marks by insertion, in quadratic time, so long runs come presorted."""
    return unicodedata.normalize(form, _LONG_RUN_OF_MARKS.sub(_in_canonical_order, text))


def _in_canonical_order(run: re.Match[str]) -> str:
    parts = "".join(unicodedata.normalize("NFKD", character) for character in run[0])
    stretches = groupby(parts, lambda part: unicodedata.combining(part) == 0)
    return "".join("".join(sorted(each, key=unicodedata.combining)) for _, each in stretches)


@dataclass(frozen=True)
class CharacterRules:
    """Version 1. The core asks about each character once, then remembers the answer."""

    tokenizer: str
    lowercase: bool

    def normalise(self, text: str) -> str:
        if self.tokenizer == "words":
            text = _normal_form("NFKC", _INVISIBLE.sub("", text))
        return text.lower() if self.lowercase else text

    def normalise_to_utf8(self, text: str) -> bytes:
        return to_utf8(self.normalise(text))

    def describe_normalised(self, code_point: int) -> list[tuple[bytes, int]]:
        return self._describe(chr(code_point))

    def describe_raw(self, code_point: int) -> list[tuple[bytes, int]] | None:
        """What the character normalises to, or None where that depends on its neighbours."""
        character = chr(code_point)
        return None if self._needs_context(character) else self._describe(self.normalise(character))

    def _describe(self, characters: str) -> list[tuple[bytes, int]]:
        return [(to_utf8(each), int(KIND_OF[self.tokenizer](each))) for each in characters]

    def _needs_context(self, character: str) -> bool:
        parts = character
        if self.tokenizer == "words" and not _INVISIBLE.match(character):
            parts = unicodedata.normalize("NFKD", character)
            if _joins_backwards(parts[0]):
                return True
        return self.lowercase and "Σ" in parts  # it becomes ς at the end of a word


class FoldingRules(CharacterRules):
    """Version 2 of "words": case is folded, optional marks go, and an emoji is one token."""

    def normalise(self, text: str) -> str:
        text = _OPTIONAL.sub("", _normal_form("NFKD", _INVISIBLE_OUTSIDE_EMOJI.sub("", text)))
        if self.lowercase:
            text = text.casefold().replace("i\u0307", "i")  # İ keeps its dot, and i has one
        return _STRESS.sub("", _normal_form("NFKC", _STRAY_EMOJI_PARTS.sub("", text)))

    def normalise_to_utf8(self, text: str) -> bytes:
        """Each emoji is set between spaces, so that its characters can run on as letters do."""
        return to_utf8(_EMOJI.sub(r" \g<0> ", self.normalise(text)))

    def describe_normalised(self, code_point: int) -> list[tuple[bytes, int]]:
        if _EMOJI_PART.match(chr(code_point)):
            return [(to_utf8(chr(code_point)), int(Kind.LETTER))]
        return super().describe_normalised(code_point)

    def _needs_context(self, character: str) -> bool:
        if _EMOJI_SEQUEL.match(character):
            return True
        parts = _OPTIONAL.sub("", unicodedata.normalize("NFKD", _INVISIBLE.sub("", character)))
        return bool(parts) and _joins_backwards(parts[0])


def rules_for(tokenizer: str, lowercase: bool, version: int) -> CharacterRules:
    is_folding = tokenizer == "words" and version >= 2
    return (FoldingRules if is_folding else CharacterRules)(tokenizer, lowercase)


def is_same_in_every_version(token: str, lowercase: bool) -> bool:
    """Whether whatever gave this token under version 1 of "words" still gives it."""
    if token.isascii():
        return True
    return not _EMOJI.search(token) and FoldingRules("words", lowercase).normalise(token) == token
