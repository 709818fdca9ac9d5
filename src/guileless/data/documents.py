"""Inputs where a row is a whole file or message: mail, mbox, Maildir and a folder per class."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from guileless.data.mail import Mail, looks_like_mail, looks_like_mbox, parse_mail, split_mbox
from guileless.data.notices import Tally
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader, in_chunks

_NAMES = ["file", *Mail._fields]
_NOT_DOCUMENTS = {".csv", ".tsv", ".json", ".jsonl", ".pdf", ".rtf", ".msf", ".ini"}

Row = tuple[str, list, int]


def open_mail(source: Source, format: str) -> Reader:
    return Reader(
        lambda: in_chunks(_NAMES, _rows(source, format, _printable(source.name), [])),
        "message",
        fixed_columns=True,
    )


def open_folder(source: Source, format: str | None) -> Reader:
    try:
        files = list(_labelled_files(source.path))
    except OSError as error:
        raise source.error(f"can't read {error.filename}: {error.strerror}.") from error
    has_classes = any(label for _, label in files)
    files_read = 0

    def rows() -> Iterator[Row]:
        nonlocal files_read
        skipped, guessed = Tally("file"), Tally("file")
        for number, (path, label) in enumerate(files, 1):
            files_read = number
            name = _printable(path.relative_to(source.path).as_posix())
            notices: list[str] = []
            file = Source(path, source.given_encoding, notices.append)
            if kind := _kind(file, format):
                yield from _rows(file, kind, name, [label] if has_classes else [])
            else:
                skipped.add(name)
            if notices:
                guessed.add(name)
        skipped.report(source.notify, "Skipped {} with neither plain text nor mail", "file")
        guessed.report(source.notify, "Guessed the --encoding of {} not in UTF-8", "file")

    def chunks() -> Iterator[Chunk]:
        return in_chunks([*_NAMES, "label"] if has_classes else _NAMES, rows())

    return Reader(chunks, "file", fixed_columns=True, progress=lambda: files_read / len(files))


def _rows(source: Source, kind: str, name: str, extra: list) -> Iterator[Row]:
    if kind == "text":
        with source.open_text() as file:
            text = file.read()
        yield name, [name, None, None, None, text, *extra], len(text)
        return
    with source.open_bytes() as stream:
        messages = split_mbox(stream) if kind == "mbox" else [stream.read()]
        for number, mail in enumerate(map(parse_mail, messages), 1):
            place = f"{name}:{number}" if kind == "mbox" else name
            yield place, [place, *mail, *extra], len(mail.text)


def _kind(file: Source, format: str | None) -> str | None:
    if format in ("eml", "mbox") or file.suffix in (".eml", ".mbox"):
        return format or file.suffix[1:]
    if file.suffix == ".txt":
        return "text"
    if file.path.parent.name in ("cur", "new") and _is_maildir(file.path.parent.parent):
        return "eml"
    with file.open_bytes() as stream:
        start = stream.read(8192)
    if looks_like_mbox(start):
        return "mbox"
    if looks_like_mail(start):
        return "eml"
    return None if b"\0" in start or file.suffix in _NOT_DOCUMENTS else "text"


def _labelled_files(root: Path) -> Iterator[tuple[Path, str | None]]:
    if _is_maildir(root):
        # A Maildir keeps its other folders inside it, under names such as ".Spam".
        others = [path for path in sorted(root.glob(".*")) if _is_maildir(path)]
        yield from ((path, "inbox" if others else None) for path in _files(root))
        for folder in others:
            yield from ((path, _printable(folder.name[1:])) for path in _files(folder))
        return
    for entry in _visible(root):
        if entry.is_dir():
            label = _printable(entry.name.removesuffix(".mbox"))
            yield from ((path, label) for path in _files(entry))
        elif entry.is_file():
            yield entry, _mailbox_name(entry)


def _mailbox_name(path: Path) -> str | None:
    name, is_named_mbox, _ = path.name.partition(".mbox")
    if is_named_mbox:
        return _printable(name)
    if path.suffix:
        return None
    with path.open("rb") as file:  # Thunderbird's mailboxes have no extension.
        return _printable(name) if looks_like_mbox(file.read(8192)) else None


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.resolve() in above:  # A link that leads back up.
        return
    parts = [folder / "cur", folder / "new"] if _is_maildir(folder) else [folder]
    for entry in chain.from_iterable(map(_visible, parts)):
        if entry.is_dir():
            yield from _files(entry, (*above, folder.resolve()))
        elif entry.is_file() or not entry.exists():  # A broken link is reported when it is read.
            yield entry


def _visible(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))


def _is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() and (folder / "new").is_dir()


def _printable(name: str) -> str:
    """File names can hold bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
