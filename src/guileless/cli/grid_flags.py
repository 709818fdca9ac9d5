"""--members, --grid and --set: what to search."""

from pathlib import Path
from typing import Any

from guileless.cli.console import notify
from guileless.data.source import bare_source
from guileless.errors import InputError
from guileless.members.settings import check_parameter

_WORDS = {"true": True, "false": False, "none": None}


def grid_arguments(name: str | None, flags: list[str], seed: int) -> dict[str, Any]:
    """`--set` alone spells out the grid; with `--grid` it overrides that part of the named one."""
    grid: dict[str, list[Any]] = {}
    for flag in flags:
        parameter, has_values, values = flag.partition("=")
        parameter = parameter.strip().lower().replace("-", "_")
        if not has_values or not values.strip():
            raise InputError(f"--set takes NAME=V1,V2, such as --set alpha=1,0.1; got {flag!r}.")
        grid.setdefault(parameter, []).extend(_values(parameter, values))
    base = {"random_state": check_parameter("random_state", seed)} if seed else {}
    if name is None and grid:
        return {"grid": grid, "base": base}
    return {"grid": (name or "default").lower(), "base": base, "overrides": grid}


def wants_all_members(
    members: str | None, spells_search: bool, has_fields: bool, needing_all: list[str]
) -> bool:
    """`needing_all` are the other flags given that add a member."""
    members = (members or ("nb" if spells_search else "all")).strip().lower()
    if members not in ("all", "nb"):
        raise InputError(f"--members takes all or nb, got {members!r}.")
    spelling = "--grid, --set, --no-blend and --no-calibrate"
    if members == "all" and spells_search:
        raise InputError(f"{spelling} are for Naive Bayes alone. Drop them, or --members all.")
    if members == "nb" and has_fields:
        raise InputError(
            f"--field needs all the members, but --members nb, {spelling} keep Naive Bayes alone. "
            "To have it read that column as words, name it with --text."
        )
    if members == "nb" and needing_all:
        raise InputError(
            f"{needing_all[0]} needs all the members, but --members nb, {spelling} keep Naive "
            "Bayes alone. Drop one or the other."
        )
    return members == "all"


def word_files(flags: list[str]) -> list[str]:
    """The files that `--set` reads."""
    values = [value.strip() for flag in flags for value in flag.partition("=")[2].split(",")]
    return [value[1:] for value in values if value.startswith("@")]


def _values(parameter: str, text: str) -> list[Any]:
    parts = [part.strip() for part in text.split(",")]
    if parameter == "prior" and ":" in text:
        return [
            {label.strip(): _value("", p) for label, _, p in (s.rpartition(":") for s in parts)}
        ]
    return [_value(parameter, part) for part in parts]


def _value(parameter: str, text: str) -> Any:
    if parameter == "stop_words" and text.lower() != "none":
        if not text.startswith("@"):
            raise InputError("--set stop_words takes none, or a file of words: @words.txt.")
        return _read_words(Path(text[1:]))
    text = text.strip().lower()
    if parameter == "ngram_range":
        low, dash, high = text.partition("-")
        if not (dash and low.isdecimal() and high.isdecimal()):
            raise InputError(f"--set ngram_range takes LOW-HIGH, such as 1-1,1-2; got {text!r}.")
        return int(low), int(high)
    if parameter != "balance" and text in _WORDS:
        return _WORDS[text]
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


def _read_words(path: Path) -> list[str]:
    return "".join(bare_source(path, notify).lines()).split()
