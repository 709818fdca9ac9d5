"""Which encoding some bytes are in, where nothing declares it."""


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
