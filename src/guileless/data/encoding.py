"""Which encoding some bytes are in."""

from collections.abc import Iterable


def detect_encoding(blocks: Iterable[bytes]) -> str | None:
    """The codec's name, or None if the bytes are not text.

    Plain ASCII says nothing about what follows it, so chardet is shown the first block that has
    more. (Zero bytes are the mark of UTF-16.)
    """
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
    if sample is None:
        return "utf-8"
    import chardet

    return chardet.detect(
        sample,
        max_bytes=len(sample),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
