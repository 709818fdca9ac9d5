"""What the user asked for, and the columns that were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The flags of every command that reads data. `header=False` is `--no-header`."""

    text: tuple[str, ...] = ()
    label: str | None = None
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


@dataclass(frozen=True)
class Columns:
    """The columns in use, spelled as in the file."""

    text: tuple[str, ...]
    label: str | None = None
    group: str | None = None
    time: str | None = None
    fields: tuple[str, ...] = ()
