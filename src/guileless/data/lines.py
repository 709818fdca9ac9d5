"""One text a line: plain, or with fastText's `__label__` marks."""

import re
from collections.abc import Iterator

from guileless.data.notices import quote_all
from guileless.data.source import Source
from guileless.data.table import Reader, in_chunks

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]?")


def open_lines(source: Source) -> Reader:
    def rows() -> Iterator[tuple[int, list, int]]:
        # Blank lines are rows too, so that line n of the input has prediction n.
        with source.open_text() as text:
            for number, line in enumerate(text, 1):
                yield number, [line.rstrip("\r\n")], len(line)

    return Reader(lambda: in_chunks(["text"], rows()), "line", fixed_columns=True)


def open_fasttext(source: Source, labelled: bool) -> Reader:
    def rows() -> Iterator[tuple[int, list, int]]:
        with source.open_text() as text:
            for number, line in enumerate(text, 1):
                if line.isspace():
                    continue
                parts = FASTTEXT_LABEL.split(line.rstrip("\r\n"))
                labels = list(dict.fromkeys(parts[1::2]))
                if len(labels) > 1 and labelled:
                    raise source.error(
                        f"a text can have only one label, but this has {quote_all(labels)}.",
                        f"line {number}",
                    )
                yield number, ["".join(parts[::2]), " ".join(labels) or None], len(line)

    return Reader(lambda: in_chunks(["text", "label"], rows()), "line", fixed_columns=True)
