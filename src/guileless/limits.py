"""Sizes past which input is refused. Each lies well above real use."""

MAX_TEXT_CHARACTERS = 50_000_000
MAX_CLASSES = 5_000
MAX_NGRAM_LENGTH = 8
MAX_CANDIDATES = 10_000
MAX_FOLDS = 10_000
MAX_JSON_DEPTH = 100
