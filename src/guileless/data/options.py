"""What the user asked for, and the columns that were chosen."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from guileless.errors import InputError
from guileless.limits import MAX_SKIPPED_RANGE

_ROW_RANGE = re.compile(r"\s*([0-9]{1,12})(?:-([0-9]{1,12}))?\s*")


@dataclass(frozen=True)
class ReadOptions:
    """The flags of every command that reads data. `header=False` is `--no-header`."""

    text: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # --label may be repeated.
    group: str | None = None
    time: str | None = None
    format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    date_format: str | None = None
    label_as: str | None = None
    header: bool = True
    fields: tuple[str, ...] = ()  # Columns of whole values, such as a product or a sender.
    quote: str | None = None
    skip_rows: frozenset[int] = frozenset()  # As an editor or a spreadsheet numbers them.
    label_separator: str | None = None
    where: tuple[str, ...] = ()  # each as COL=VALUE
    # Its rows without a label are wanted as unlabelled rows. So an empty cell never means "none of
    # the labels applies", and there may be no label at all.
    is_partly_labelled: bool = False
    named_classes: tuple[str, ...] = ()  # by --classes, so many with a row each are no slip

    def __post_init__(self) -> None:
        for each in self.where:
            if (
                not isinstance(each, str)
                or each.find("=") < 1
                or "!=" in each.partition("=")[0] + "="
            ):
                raise InputError(f"--where takes COL=VALUE, such as status=closed, not {each!r}.")
        if self.label_separator == "":
            raise InputError("--label-separator takes what stands between two labels, such as ';'.")

    @property
    def names(self) -> list[str]:
        """The columns that flags name, or may: FIRST..LAST could be one column's name."""
        ends = [end for name in self.labels if ".." in name for end in name.split("..", 1)]
        named = *self.text, *self.labels, *ends, self.group, self.time, *self.fields
        return list(filter(None, [*named, *self.wanted_values]))

    @property
    def has_several_labels(self) -> bool:
        """Whether the flags say so. A file's own cells may too."""
        return len(self.labels) > 1 or bool(self.label_separator)

    @property
    def wanted_values(self) -> dict[str, list[str]]:
        """For each column of `where`, the values that keep a row."""
        values: dict[str, list[str]] = {}
        for name, _, value in (each.partition("=") for each in self.where):
            values.setdefault(name.strip(), []).append(value)
        return values


def label_options(columns: str | Iterable[str] | None, separator: str | None) -> dict[str, Any]:
    """`--label`, given once or more, and `--label-separator`, as `ReadOptions` holds them."""
    names = (columns,) if isinstance(columns, str) else tuple(columns or ())
    separator = "\t" if separator == r"\t" else separator
    return {"labels": names, "label_separator": separator}


def row_numbers(given: str | int | Iterable[int] | None) -> frozenset[int]:
    """`--skip-rows` as typed, such as "2,3,10-12", or as numbers."""
    if isinstance(given, str):
        given = given.split(",")  # type: ignore[assignment]
    numbers: set[int] = set()
    for part in given if isinstance(given, Iterable) else [] if given is None else [given]:
        found = _ROW_RANGE.fullmatch(str(part))
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else ()
        if not 0 < len(span) <= MAX_SKIPPED_RANGE:
            raise InputError(f"--skip-rows takes numbers such as 2,3 or 1-5, not {part!r}.")
        numbers.update(span)
    return frozenset(numbers)


@dataclass(frozen=True)
class Columns:
    """The columns in use, spelled as in the file."""

    text: tuple[str, ...]
    labels: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    fields: tuple[str, ...] = ()
    label_separator: str | None = None

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> "Columns":
        """A model's columns, but for its group and its time, which only learning needs."""
        return cls(
            tuple(record["text"]),
            tuple(record["labels"]),
            fields=tuple(record.get("fields", ())),
            label_separator=record.get("label_separator"),
        )
