"""Which columns hold the text and the label."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from guileless.data.label_cells import as_flags
from guileless.data.labels import plain_key
from guileless.data.notices import quote, quote_all
from guileless.data.options import Columns, ReadOptions
from guileless.data.source import Source
from guileless.data.table import Chunk, Column
from guileless.errors import InputError
from guileless.features.cells import as_list, canonical, in_order_of, tidy
from guileless.mail import is_part_of_mail

_TEXT_NAMES = {
    *("text", "body", "comment", "content", "description", "document", "message", "review"),
    *("sentence", "sms", "tweet", "utterance", "words"),
}
_LABEL_NAMES = {"label", "labels", "category", "class", "intent", "sentiment", "target"}
_NAMES_OF_SEVERAL = {"tags", "cats", "categories", "codes", "intents", "topics"}
_OTHER_NAMES = {"id", "date", "title", "subject"}
PICKED = "picked"  # the column that `predict --pick` adds
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
_SAMPLE_ROWS = 1000
_FLAGS_IN_A_RUN = 3  # Two columns of 0 and 1 may well be a label and something else.


class NoLabelsError(InputError):
    """Nothing in the input could be its labels."""


class ColumnsError(InputError):
    """The columns to read aren't clear, and a flag could name them."""

    @classmethod
    def of(cls, source: Source, message: str) -> "ColumnsError":
        return cls(str(source.error(message)))


def is_usual_name(name: str) -> bool:
    return canonical(name) in _TEXT_NAMES | _LABEL_NAMES | _OTHER_NAMES


def is_label_name(name: str) -> bool:
    return _is_called(name, _LABEL_NAMES)


def is_picked_name(name: str) -> bool:
    """A name that was taken got a suffix, as in `picked_2`."""
    return re.fullmatch(rf"{PICKED}(_[0-9]+)?", canonical(name)) is not None


def is_object_of_flags(name: str, value: dict) -> bool:
    """Such as "labels": {"bug": 1, "idea": 0}, which is one cell and not a column for each key."""
    are_flags = all(isinstance(v, int | float | None) and not (v or 0) > 1 for v in value.values())
    return canonical(name) in _LABEL_NAMES | _NAMES_OF_SEVERAL and are_flags and "id" not in value


def choose_columns(
    source: Source,
    chunk: Chunk,
    fixed: bool,
    options: ReadOptions,
    remembered: Columns | None,
    needs_labels: bool,
    classes: Sequence,
    label_names: Sequence = (),
    aside: Container[str] = (),
) -> Columns:
    """The user's choice comes first, then the model's, then what is obvious from the data.

    `classes` are those of a model that the rows will change or score. Then nothing is guessed.
    `label_names` are the same, if it gives several labels a row. No guess falls on a
    column that is set `aside`.
    """
    names = list(chunk.columns)
    known = set(map(plain_key, classes))
    is_headerless = names == [str(i + 1) for i in range(len(names))]
    remembered = remembered or Columns(())
    if known and is_headerless and needs_labels and _has_one_of(names, remembered.labels):
        # A position is no name: this file may have the same columns in another order.
        holders = [name for name in names if _profile(name, chunk.columns[name]).holds(known)]
        if holders and not _has_one_of(holders, remembered.labels):
            remembered = Columns(())

    def pick(flag: str, given: str | None, preferred: str | None = None) -> str | None:
        if given is not None:
            return require_column(source, names, flag, given)
        return _find(names, preferred) if preferred else None

    text = tuple(
        dict.fromkeys(require_column(source, names, "--text", name) for name in options.text)
    )
    if len(text) == len(remembered.text):
        text = tuple(in_order_of(remembered.text, text))
    group = pick("--group", options.group, remembered.group)
    time = pick("--time", options.time, remembered.time)
    labels = _label_columns(source, names, options, remembered, label_names, fixed, needs_labels)
    separator = options.label_separator or remembered.label_separator
    fields = tuple(
        dict.fromkeys(require_column(source, names, "--field", n) for n in options.fields)
    )
    fields = fields or _remembered(source, names, remembered.fields, "--field")
    if not text:
        text = _models_text(source, chunk, fixed, remembered.text)
    if not options.labels and len(labels) == 1 and labels[0] in text:
        labels = ()

    def profiles() -> list[_Profile]:
        taken = (*text, *fields, *labels, group, time)
        free = (n for n in names if not (n in taken or n in aside or is_picked_name(n)))
        return [_profile(name, chunk.columns[name]) for name in free]

    if not text:
        text = (_guess_text(source, names, profiles()),)
        wordy = [c for c in profiles() if c.letters and not c.holds(known)]
        is_alone = len(names) == 1 or (is_headerless and len(wordy) <= needs_labels)
        if known and not (is_alone or _is_called(text[0], _TEXT_NAMES)):
            raise _no_guessing(source, names, "text", remembered.text)
    if not needs_labels:
        return Columns(text, (), group, time, fields, separator)
    if not fixed and not any(_profile(name, chunk.columns[name]).filled for name in text):
        raise source.error(f"there is no text in {quote_all(text)}. Choose a column with --text.")
    if not labels and fixed:
        if "label" not in names:
            raise NoLabelsError(
                f"{source.name} has texts but no labels. Give a table with a label column (see "
                "--format), or a folder with a subfolder or an mbox file for each class. If each "
                "line starts with its label, add --format fasttext; if each file is a class with a "
                "text a line, --format lines. To learn or forget it all as one class,"
                " use --label-as."
            )
        labels = ("label",)
    for name in filter((*text, *fields).__contains__, labels):
        flag = "--text" if name in text else "--field"
        raise source.error(f"{quote(name)} can't be both {flag} and --label.")
    if not labels and known:
        if (evident := _evident_label(profiles(), known)) is None:
            raise _no_guessing(source, names, "label", remembered.labels)
        labels = (evident,)
    labels = labels or _guess_labels(source, names, profiles())
    return Columns(text, labels, group, time, fields, separator)


def _models_text(
    source: Source, chunk: Chunk, fixed: bool, wanted: Sequence[str]
) -> tuple[str, ...]:
    """The model's text columns, or a bare text in their place. None are left to a guess."""
    names = list(chunk.columns)
    if fixed:
        found = tuple(
            filter(None, (_find(names, name) for name in wanted if is_part_of_mail(name)))
        )
        is_mail = any(any(chunk.columns.get(name, ())) for name in ("date", "sender", "subject"))
        return found if found and len(found) == len(wanted) and is_mail else ("text",)
    found = _remembered(source, names, wanted, "--text")
    if found or len(wanted) < 2 or len(names) == 1:
        return found
    if bare := _find(names, "text"):
        return (bare,)
    raise _other_columns(source, names, wanted, "--text")


def named_labels(source: Source, names: list[str], given: Sequence[str]) -> tuple[str, ...]:
    """The columns that `--label` names. FIRST..LAST is those two and all between."""
    found: list[str] = []
    for name in given:
        ends = [name] if _find(names, name) else name.split("..", 1)
        places = [names.index(require_column(source, names, "--label", end)) for end in ends]
        found += names[min(places) : max(places) + 1]
    return tuple(dict.fromkeys(found))


def _label_columns(
    source: Source,
    names: list[str],
    options: ReadOptions,
    remembered: Columns,
    label_names: Sequence,
    fixed: bool,
    are_needed: bool,
) -> tuple[str, ...]:
    """Those that the user or the model names, or one for each of its labels. Or else none."""
    if options.labels:
        return named_labels(source, names, options.labels)
    if are_needed and len(remembered.labels) > 1:
        if found := _remembered(source, names, remembered.labels, "--label"):
            return found
    elif are_needed and label_names and not _has_one_of(names, remembered.labels):
        found = tuple(name for label in label_names if (name := _find(names, str(label))))
        is_headerless = names[0] == "1"
        if len(found) == len(label_names) and not is_headerless:
            return found
    # Of mail's columns, only a header such as X-Gmail-Labels is surely the one that a model means.
    meant = [name for name in remembered.labels if not fixed or "-" in name]
    return tuple(filter(None, (_find(names, name) for name in meant)))


def _has_one_of(names: list[str], wanted: Sequence[str]) -> bool:
    return not set(names).isdisjoint(wanted)


def _no_guessing(source: Source, names: list[str], role: str, wanted: Sequence[str]) -> InputError:
    absent = f"the expected {role} column {quote_all(wanted)} is missing, and " * any(wanted)
    return ColumnsError.of(
        source,
        f"{absent}it is not certain which column holds the {role}. The columns are "
        f"{quote_all(names)}. Name one with --{role}, or rename it '{role}'.",
    )


def notify_of_namesakes(source: Source, names: list[str], columns: Columns) -> None:
    """`distinct_names` tells columns of one name apart as `Comment` and `Comment (3)`."""
    used = {*columns.text, *columns.fields, *columns.labels, columns.group, columns.time}
    for name in filter(used.__contains__, names):
        namesake = re.compile(rf"{re.escape(name)} \([0-9]+\)")
        if others := [n for n in names if n not in used and namesake.fullmatch(n)]:
            advice = " To join them, add a --text for each." * (name in columns.text)
            source.notify(
                f"Several columns are called {quote(name)}. Used the first, and not "
                f"{quote_all(others, 5)}.{advice}"
            )


def as_model_names(columns: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Columns under a model's names. Any with another name were given by a flag, in order."""
    if not names:
        return columns
    if len(columns) != len(names):
        return {}
    return {
        name: columns[own] for name, own in zip(names, in_order_of(names, columns), strict=True)
    }


def _find(names: list[str], wanted: str) -> str | None:
    matches = [name for name in names if canonical(name) == canonical(wanted)]
    return wanted if wanted in names else matches[0] if len(matches) == 1 else None


def require_column(source: Source, names: list[str], flag: str, wanted: str) -> str:
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    if found := _find(names, wanted) or by_position.get(wanted):
        return found
    raise ColumnsError.of(
        source,
        f"there is no column {quote(wanted)} for {flag}. The columns are {quote_all(names)}.",
    )


def _remembered(
    source: Source, names: list[str], wanted: Sequence[str], flag: str
) -> tuple[str, ...]:
    """All of the model's columns, or none of them."""
    found = tuple(name for want in wanted if (name := _find(names, want)))
    if 0 < len(found) < len(wanted):
        raise _other_columns(source, names, wanted, flag)
    return found


def _other_columns(
    source: Source, names: list[str], wanted: Sequence[str], flag: str
) -> InputError:
    return ColumnsError.of(
        source,
        f"the model was trained on the columns {quote_all(wanted)}, but these are "
        f"{quote_all(names)}. Choose with {flag}, once for each column and in that order, or "
        "rename them.",
    )


@dataclass(frozen=True)
class _Profile:
    """What a sample of a column's cells looks like, to guess its role from."""

    name: str
    filled: int
    counts: Counter[str]
    letters: float  # Per row.
    spaces: float
    has_dates: bool

    @property
    def repeats(self) -> bool:
        return len(self.counts) <= self.filled / 2 or len(self.counts) < self.filled < 20

    def holds(self, classes: set[str]) -> bool:
        rows = sum(n for cell, n in self.counts.items() if plain_key(cell) in classes)
        return rows > 0.9 * self.filled

    def is_called(self, usual: set[str]) -> bool:
        return _is_called(self.name, usual)


def _is_called(name: str, usual: set[str]) -> bool:
    """`review_text` and `ReviewText` are text; `text_id` is not."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return bool(words) and words[-1].lower() in usual


def _profile(name: str, column: Column) -> _Profile:
    # Spread over the chunk, because files are often sorted by label.
    sample = as_list(column[:: -(-len(column) // _SAMPLE_ROWS)])
    cells = [cell[:200] for cell in map(tidy, sample) if cell]
    letters = sum(sum(map(str.isalpha, cell)) for cell in cells) / len(sample)
    if any(isinstance(cell[0], dict) for cell in sample if isinstance(cell, list) and cell):
        letters = 0  # A list of objects is no text, however long.
    spaces = sum(cell.count(" ") for cell in cells) / len(sample)
    has_dates = bool(cells) and all(map(DATE.match, cells))
    return _Profile(name, len(cells), Counter(cells), letters, spaces, has_dates)


def _guess_text(source: Source, names: list[str], columns: list[_Profile]) -> str:
    exact = [c for c in columns if canonical(c.name).partition(" (")[0] == "text"]
    named = [c for c in columns if c.is_called(_TEXT_NAMES) and c.letters]
    unnamed = [c for c in columns if c.letters and not c.is_called(_LABEL_NAMES | {"id"})]
    longest = max((c.letters for c in columns), default=0)
    # A usual name doesn't outweigh a column with far more text in it.
    candidates = exact or [c for c in named if 3 * c.letters > longest] or unnamed
    if not exact and len(candidates) > 1:
        longest = max(c.letters for c in candidates)
        candidates = [c for c in candidates if 3 * c.letters > longest]
        # Among columns of like length, those of single words or of few values are not the text.
        prose = [c for c in candidates if c.spaces >= 0.5 and not c.repeats]
        candidates = [c for c in candidates if c.letters == longest or c in prose]
    if len(candidates) != 1:
        raise ColumnsError.of(
            source,
            f"can't tell which column holds the text. The columns are {quote_all(names)}. "
            "Choose with --text, once for each column.",
        )
    return candidates[0].name


def _evident_label(columns: list[_Profile], classes: set[str]) -> str | None:
    named = [c.name for c in columns if c.filled and c.is_called(_LABEL_NAMES)]
    holding = [c.name for c in columns if c.holds(classes)]
    candidates = (
        [c.name for c in columns if canonical(c.name) == "label"]
        or [name for name in named if name in holding]
        or named + holding
    )
    return candidates[0] if len(candidates) == 1 else None


def _guess_labels(source: Source, names: list[str], columns: list[_Profile]) -> tuple[str, ...]:
    possible = [c for c in columns if c.filled and not (c.has_dates or c.is_called({"id"}))]
    fullest = max((c.filled for c in possible), default=0)
    candidates = (
        [c for c in columns if canonical(c.name).partition(" (")[0] == "label"]
        or [c for c in possible if c.is_called(_LABEL_NAMES)]
        or [c for c in possible if c.repeats and 2 * c.filled > fullest]
        or [c for c in possible if c.is_called(_NAMES_OF_SEVERAL)]
        or [c for c in possible if c.filled < 20]  # Too few rows for labels to repeat.
    )
    flags = _longest_run_of_flags(names, columns)
    is_named = any(c.is_called(_LABEL_NAMES) for c in candidates)
    if len(flags) >= _FLAGS_IN_A_RUN and not is_named and {c.name for c in candidates} <= {*flags}:
        return flags
    if len(candidates) != 1:
        run = quote(f"{flags[0]}..{flags[-1]}") if len(flags) > 1 else None
        raise (InputError if candidates else NoLabelsError)(
            f"{source.name}: can't tell which column holds the labels. The columns are "
            f"{quote_all(names)}. Choose one with --label"
            + (f" or, for several labels a row, give --label {run}." if run else ".")
        )
    return (candidates[0].name,)


def _longest_run_of_flags(names: list[str], columns: list[_Profile]) -> tuple[str, ...]:
    """Neighbouring columns of 0 and 1."""
    flags = {c.name for c in columns if c.filled and as_flags(c.counts) is not None}
    runs = (tuple(run) for is_flag, run in groupby(names, flags.__contains__) if is_flag)
    return max(runs, key=len, default=())
