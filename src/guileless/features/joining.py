"""The text of each row: its text columns joined, with accents composed."""

from typing import Any

import numpy as np

from guileless.features.cells import as_list, as_text, compose

# Marks and Hangul vowels are what composition joins to the character before.
_COMPOSABLE = r"[\p{M}\x{1161}-\x{11C2}]"
_FIRST_COMPOSABLE_BYTE = 0xCC


def composed(column: Any) -> Any:
    if _is_composed_arrow_text(column):
        return column
    return [
        None if cell is None else compose(cell if type(cell) is str else _text(cell))
        for cell in as_list(column)
    ]


def join_texts(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return ["\n".join(filter(None, row)) for row in zip(*map(as_list, parts), strict=True)]


def first_longer_than(texts: Any, limit: int) -> int | None:
    if not isinstance(texts, list) and texts.nbytes <= limit:
        return None
    texts = as_list(texts)
    if max(map(len, filter(None, texts)), default=0) <= limit:
        return None
    return next(i for i, text in enumerate(texts) if text and len(text) > limit)


def blanks(texts: Any) -> list[int]:
    if isinstance(texts, list):
        return [i for i, text in enumerate(texts) if not text or text.isspace()]
    import pyarrow.compute as pc

    is_blank = pc.or_(pc.utf8_is_space(texts), pc.invert(pc.binary_length(texts).cast("bool")))
    return pc.indices_nonzero(pc.or_kleene(is_blank, texts.is_null())).to_pylist()


def _text(cell: Any) -> str:
    # A list is a text that was already split into words or paragraphs.
    return " ".join(map(as_text, cell)) if isinstance(cell, list) else as_text(cell)


def _is_composed_arrow_text(column: Any) -> bool:
    if isinstance(column, list) or str(column.type) not in ("string", "large_string"):
        return False
    buffers = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in column.chunks)
    if all(data.max(initial=0) < _FIRST_COMPOSABLE_BYTE for data in buffers):
        return True
    import pyarrow.compute as pc

    return not pc.any(pc.match_substring_regex(column, _COMPOSABLE)).as_py()
