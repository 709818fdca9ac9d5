"""Which encoding some bytes are in."""

from collections.abc import Iterable


def detect_encoding(blocks: Iterable[bytes]) -> str | None:
    """The codec's name, or None if the bytes are not text.

    Plain ASCII says nothing about what follows it, so chardet is shown the first block that has
    more. Many zero bytes are the mark of UTF-16, but a stray one would mislead it.
    """
    cleaned = (
        b if 0 not in b or 20 * b.count(0) > len(b) else b.replace(b"\0", b"") for b in blocks
    )
    sample = next((block for block in cleaned if not block.isascii() or b"\0" in block), None)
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
