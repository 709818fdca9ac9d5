"""One text a line: plain, after its label, or with fastText's `__label__` marks."""

import re
from collections.abc import Iterator, Sequence

from guileless.data.labels import plain_key
from guileless.data.notices import Tally
from guileless.data.source import Source
from guileless.data.table import Reader, in_chunks

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]?")
_LABEL_IN_A_FIELD = re.compile(r"(?<![^\s,;|])__label__([^\s,;|]+)[,;|]?[ \t]?")
_SEPARATOR = re.compile(r"[,;|]")
# First words that no sentence starts with, such as LOC:city, SPAM and -1.
_CODE = re.compile(
    r"[A-Za-z]+[:_][\w:]+|[A-Z]{2,}|[+-]?[0-9]{1,2}|spam|ham|pos|neg|neutral|(posi|nega)tive"
)


def open_lines(source: Source) -> Reader:
    def rows() -> Iterator[tuple[int, list, int]]:
        # Blank lines are rows too, so that line n of the input has prediction n.
        for number, line in enumerate(source.lines(), 1):
            yield number, [line.rstrip("\r\n")], len(line)

    return Reader(lambda: in_chunks(["text"], rows()), "line", fixed_columns=True)


def starts_with_labels(lines: list[str], needs_labels: bool, classes: Sequence) -> bool:
    """Whether lines are `LABEL text`: their first words are a model's classes, or codes."""
    rows = [line.partition(" ") for line in lines[:1000] if not line.isspace()]
    if not rows or any(rest.startswith((",", ";", "|")) for _, _, rest in rows):
        return False
    words = [word for word, _, rest in rows if rest.strip()]
    are_codes = sum(bool(_CODE.fullmatch(word)) for word in words) > 0.98 * len(rows)
    recur = all(":" in word for word in words) or 1 < len(set(words)) <= len(rows) / 2
    if not classes:
        return needs_labels and are_codes and recur
    known = set(map(plain_key, classes))
    are_classes = sum(plain_key(word) in known for word in words) > 0.9 * len(rows)
    # A text to classify may well start with a class's name, as "weather in Oslo" does.
    return are_classes and (needs_labels or (are_codes and recur))


def open_fasttext(source: Source, labelled: bool) -> Reader:
    marks = [found[1] for found in map(FASTTEXT_LABEL.search, source.head) if found]
    if not marks:
        source.notify(f"Took the first word of each line of {source.name} for its label.")
    # fastText ends a label only at a space, but its lines are often written as CSV.
    in_fields = 2 * sum(bool(_SEPARATOR.search(mark)) for mark in marks) > len(marks)
    if in_fields:
        source.notify("Ended each __label__ at a comma, semicolon or bar, as in a CSV file.")
    pattern = _LABEL_IN_A_FIELD if in_fields else FASTTEXT_LABEL

    def rows() -> Iterator[tuple[int, list, int]]:
        joined = Tally("line")
        for number, line in enumerate(source.lines(), 1):
            if line.isspace():
                continue
            line = line.rstrip("\r\n")
            parts = pattern.split(line) if marks else ["", *line.split(maxsplit=1)]
            glued = (label for mark in parts[1::2] for label in mark.split("__label__"))
            labels = list(dict.fromkeys(filter(None, glued)))
            if len(labels) > 1 and labelled:
                yield number, ["".join(parts[::2]), labels], len(line)
                continue
            if labels and labelled and _SEPARATOR.search(labels[0]):
                joined.add(number)
            yield number, ["".join(parts[::2]), " ".join(labels) or None], len(line)
        joined.report(source.notify, "Only a space ends a label, so it holds a separator in {}")

    names = ["text", "label"]
    return Reader(lambda: in_chunks(names, rows()), "line", True, may_mix_labels=bool(marks))
