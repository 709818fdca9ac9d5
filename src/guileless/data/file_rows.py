"""Inputs whose rows are messages or whole files: a mailbox, or a folder with a part per class."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from guileless.data.folders import as_utf8, is_in_maildir, labelled_files
from guileless.data.mailboxes import looks_like_mbox, stored_messages
from guileless.data.notices import Tally
from guileless.data.source import Source
from guileless.data.table import Chunk, Notify, Reader, in_chunks
from guileless.mail import Mail, looks_like_mail, parse_mail, read_headers

_NAMES = ["file", *Mail._fields]
_MAIL_SUFFIXES = {".eml": "eml", ".emlx": "eml", ".mbox": "mbox"}
_NOT_TEXTS = {".csv", ".tsv", ".json", ".jsonl", ".pdf", ".rtf", ".msf", ".ini", ".plist"}

Row = tuple[str, list, int]
# A file, how to read it ("eml", "mbox", "text" or "lines"), its name as shown, and its class.
_File = tuple[Source, str, str, str | None]


def open_mail(source: Source, format: str, expected: Sequence[str]) -> Reader:
    """Those of the `expected` column names that are headers become columns."""
    file = (source, format, as_utf8(source.name), None)
    chunks = partial(
        _chunks, lambda: [file], _headers_among([file], expected), False, source.notify
    )
    return Reader(chunks, "message", fixed_columns=True)


def open_folder(source: Source, format: str | None, expected: Sequence[str]) -> Reader:
    try:
        paths = list(labelled_files(source.path, by_lines=format == "lines"))
    except OSError as error:
        raise source.error(f"can't read {error.filename}: {error.strerror}.") from error
    files_read = 0

    def files() -> Iterator[_File]:
        nonlocal files_read
        skipped, guessed = Tally("file"), Tally("file")
        for number, (path, label) in enumerate(paths, 1):
            files_read = number
            name = as_utf8(path.relative_to(source.path).as_posix())
            notices: list[str] = []
            file = Source(path, source.given_encoding, notices.append)
            if kind := _kind(file, format):
                yield file, kind, name, label
            else:
                skipped.add(name)
            if notices:
                guessed.add(name)
        skipped.report(source.notify, "Skipped {} with neither plain text nor mail", "file")
        guessed.report(source.notify, "Guessed the --encoding of {} not in UTF-8", "file")

    has_classes = any(label for _, label in paths)
    chunks = partial(_chunks, files, _headers_among(files(), expected), has_classes, source.notify)
    return Reader(chunks, "file", fixed_columns=True, progress=lambda: files_read / len(paths))


def _chunks(
    files: Callable[[], Iterable[_File]], headers: list[str], has_classes: bool, notify: Notify
) -> Iterator[Chunk]:
    def rows() -> Iterator[Row]:
        deleted = Tally("message")
        for file, kind, name, label in files():
            if kind in ("eml", "mbox"):
                found = _messages(file, kind, name, headers, deleted)
            else:
                found = _texts(file, kind, name, headers)
            for place, cells, size in found:
                yield place, [place, *cells, *[label] * has_classes], size
        deleted.report(notify, "Skipped {} that the mail program marked as deleted", "message")

    return in_chunks([*_NAMES, *headers, *["label"] * has_classes], rows())


def _messages(
    file: Source, kind: str, name: str, headers: list[str], deleted: Tally
) -> Iterator[Row]:
    for number, (raw, is_deleted) in enumerate(stored_messages(file, kind == "mbox"), 1):
        place = f"{name}:{number}" if kind == "mbox" else name
        if is_deleted:
            deleted.add(place)
            continue
        mail = parse_mail(raw)
        yield place, [*mail, *(read_headers(raw, headers) if headers else ())], len(mail.text)


def _texts(file: Source, kind: str, name: str, headers: list[str]) -> Iterator[Row]:
    def row(place: str, text: str) -> Row:
        return place, [*Mail(None, None, None, text), *[None] * len(headers)], len(text)

    if kind == "text":
        yield row(name, "".join(file.lines()))
        return
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace():
            yield row(f"{name}:{number}", line.rstrip("\r\n"))


def _headers_among(files: Iterable[_File], expected: Sequence[str]) -> list[str]:
    """The names that some message has as a header. Reads only until it has met them all."""
    names = {name.lower(): name for name in reversed(expected) if not name.isdecimal()}
    wanted = [name for key, name in reversed(names.items()) if key not in (*_NAMES, "label")]
    unmet = wanted
    for file, kind, _, _ in files if wanted else ():
        for raw, _ in stored_messages(file, kind == "mbox") if kind in ("eml", "mbox") else ():
            unmet = [
                n for n, value in zip(unmet, read_headers(raw, unmet), strict=True) if not value
            ]
            if not unmet:
                return wanted
    return [name for name in wanted if name not in unmet]


def _kind(file: Source, format: str | None) -> str | None:
    if format in ("eml", "mbox") or file.suffix in _MAIL_SUFFIXES:
        return format if format in ("eml", "mbox") else _MAIL_SUFFIXES[file.suffix]
    plain = "lines" if format == "lines" else "text"
    if file.suffix == ".txt":
        return plain
    if is_in_maildir(file.path):
        return "eml"
    if looks_like_mbox(file.start):
        return "mbox"
    if looks_like_mail(file.start):
        return "eml"
    return None if b"\0" in file.start or file.suffix in _NOT_TEXTS else plain
