"""Which encoding some bytes are in, by the name that is declared or else by their look."""

import codecs
from contextlib import suppress

# Browsers decode these two with the later, larger version that writers really use.
_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}


def codec_named(charset: str) -> str:
    """Python's name for what browsers and mail programs take a charset to be. Or a LookupError."""
    with suppress(LookupError):
        if (own := codecs.lookup(charset).name) in ("ascii", "utf-8", "utf-16"):
            return own
    import webencodings

    # For safety, browsers refuse some charsets that mail still uses, such as UTF-7.
    found = webencodings.lookup(charset)
    if found is None or found.name in ("replacement", "x-user-defined"):
        return codecs.lookup(charset).name
    return _SUPERSETS.get(found.codec_info.name, found.codec_info.name)


def is_plain_ascii(sample: bytes) -> bool:
    return sample.isascii() and 0 not in sample


def detect_encoding(sample: bytes) -> str | None:
    """The codec's name, or None if the bytes are not text."""
    if is_plain_ascii(sample):  # Nothing to detect, and chardet is slow to load.
        return "utf-8"
    import chardet

    return chardet.detect(
        sample,
        max_bytes=len(sample),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
