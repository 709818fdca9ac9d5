"""Findings: small named checks, each with its evidence and what to do about it."""

from collections.abc import Iterable

from guileless.schema import Finding

# Most important first: those that make the numbers untrustworthy lead.
CODES = (
    "precision-out-of-reach",
    "one-group-class",
    "untested-class",
    "all-picked",
    "no-skill",
    "copies-across-folds",
    "giveaway-field",
    "giveaway-word",
    "row-order",
    "test-overlap",
    "late-class",
    "drift",
    "group-leak",
    "class-mix-shift",
    "unknown-words",
    "sink-class",
    "unmeasured-class",
    "rare-class",
    "doubtful-labels",
    "conflicting-labels",
    "imbalance",
    "duplicates",
    "grid-edge",
    "tie",
)


def in_order(findings: Iterable[Finding | None]) -> list[Finding]:
    """Of two with one code, the later stays."""
    by_code = {finding["code"]: finding for finding in findings if finding is not None}
    return [by_code[code] for code in sorted(by_code, key=CODES.index)]
