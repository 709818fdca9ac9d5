"""A short stretch of a text, around the words that decided its prediction."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from guileless.features.characters import KIND_OF, RULES_VERSION, CharacterRules, rules_for
from guileless.features.tokenizer import Tokenizer

_LENGTH = 260
_SEARCHED = 100_000  # characters: a whole book is not worth the wait
_LONGEST_WORD = 20  # how far a cut may move to fall between words


class Piece(NamedTuple):
    """A stretch of an excerpt, which is marked if its words decided the prediction."""

    text: str
    deciding: bool


class _Span(NamedTuple):
    """Where a word lies in its text."""

    word: str
    start: int
    end: int


def excerpt(text: str, words: Sequence[str], settings: Mapping[str, Any]) -> list[Piece]:
    """`words` come strongest first, as the model with these `settings` spells them."""
    text = " ".join(text[:_SEARCHED].split())
    words = list(map(_rules(settings).normalise, words))  # An older model spells some otherwise.
    found = list(_occurrences(list(_tokens(text, settings)), words))
    start, end = _window(text, found, words)
    marked = {
        place
        for span in found
        if span.start < end and span.end > start
        for place in range(span.start, span.end)
    }
    pieces = [
        Piece("".join(text[place] for place in places), deciding)
        for deciding, places in groupby(range(start, end), marked.__contains__)
    ]
    ellipsis = [Piece("…", False)]
    return ellipsis * (start > 0) + pieces + ellipsis * (end < len(text))


def _rules(settings: Mapping[str, Any]) -> CharacterRules:
    # A report has only the name of a callable tokenizer; ours is the best guess at what it does.
    splitter = settings["tokenizer"] if settings["tokenizer"] in KIND_OF else "words"
    return rules_for(splitter, settings["lowercase"], RULES_VERSION)


def _tokens(text: str, settings: Mapping[str, Any]) -> Iterator[_Span]:
    """The model's tokens, each traced back to its place in the text as written."""
    rules = _rules(settings)
    stands_alone = cache(lambda character: rules.describe_raw(ord(character)) is not None)
    # Case folding hides the one difference that splitting the text up makes: Greek's final sigma.
    fold = cache(lambda cluster: rules.normalise(cluster).casefold())
    borders = [i for i, character in enumerate(text) if i == 0 or stands_alone(character)]
    clusters = [_Span(fold(text[a:b]), a, b) for a, b in pairwise([*borders, len(text)])]
    folded = "".join(cluster.word for cluster in clusters)
    origin = [cluster for cluster in clusters for _ in cluster.word]

    stop_words, cursor = set(settings["stop_words"] or ()), 0
    for token in Tokenizer(rules.tokenizer, rules.lowercase).split(text):
        if (place := folded.find(token.casefold(), cursor)) >= 0:
            cursor = place + len(token.casefold())
            if token not in stop_words:
                yield _Span(token, origin[place].start, origin[cursor - 1].end)


def _occurrences(tokens: list[_Span], words: Sequence[str]) -> Iterator[_Span]:
    spelled = [token.word for token in tokens]
    ngrams = {word: word.split(" ") for word in words}
    for i, token in enumerate(tokens):
        for word, parts in ngrams.items():
            if token.word == parts[0] and spelled[i : i + len(parts)] == parts:
                yield _Span(word, token.start, tokens[i + len(parts) - 1].end)


def _window(text: str, found: list[_Span], words: Sequence[str]) -> tuple[int, int]:
    """The stretch that shows most of the words, the stronger ones counting for more."""
    worth = {word: 1 + 1 / place for place, word in enumerate(words, 1)}
    room = _LENGTH - 4 * _LONGEST_WORD  # leave some context on both sides

    def in_view(first: int) -> list[_Span]:
        limit = found[first].start + room
        return [found[first], *(span for span in found[first : first + room] if span.end <= limit)]

    def value(spans: list[_Span]) -> float:
        shown = {span.word for span in spans}
        return sum(worth[word] for word in words if word in shown)

    best = max(map(in_view, range(len(found))), key=value, default=None)
    middle = (best[0].start + max(span.end for span in best)) // 2 if best else 0
    start = max(0, min(middle - _LENGTH // 2, len(text) - _LENGTH))
    end = min(len(text), start + _LENGTH)
    if start > 0 and (space := text.find(" ", start, start + _LONGEST_WORD)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - _LONGEST_WORD, end)) >= 0:
        end = space
    return start, end
