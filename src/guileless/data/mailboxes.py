"""The messages in a file, as mail programs store them: mbox, Maildir, .eml and Apple's .emlx."""

import plistlib
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple
from xml.parsers.expat import ExpatError

from guileless.data.source import Source
from guileless.mail import HEADER, header_block, looks_like_mail

# A sender and a time (RFC 4155), or as little of them as Thunderbird and others write.
_SEPARATOR = re.compile(
    rb"From (?:"
    rb".{0,200}?\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:\w{3} +\d\d?|\d\d? \w{3} \d+) +\d\d?:\d\d"
    rb"|(?:-|MAILER-DAEMON|[^\s@]+@\S+)(?:\s*$| .{0,40}\d:\d\d:\d\d)"
    rb"|\s*$)"
)
# A deleted or moved message stays in an mbox, marked, until the program compacts the file.
_MARKED_DELETED = re.compile(
    rb"(?<![^\r\n])(?:"
    rb"X-Mozilla-Status: *[0-9a-f]{3}[89a-f]"  # Expunged, 0x0008.
    rb"|X-Mozilla-Status2: *[0-9a-f]{2}[2367abef]"  # Deleted on the server, 0x00200000.
    rb"|X-Status: *(?-i:[AFT]*D[AFT]*)\b"  # Mutt, Pine and Dovecot.
    rb")",
    re.IGNORECASE,
)
_TRASHED_IN_MAILDIR = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*$")
_EMLX_LENGTH = re.compile(rb"(\d{1,12}) *\r?\n")
_EMLX_DELETED = 2


class StoredMessage(NamedTuple):
    """A message's bytes, and whether the mail program has marked it as deleted."""

    raw: bytes
    is_deleted: bool


def looks_like_mbox(start: bytes) -> bool:
    start = start.removeprefix(BOM_UTF8).lstrip()
    lines = [line for line in start.splitlines(keepends=True) if not line.startswith(b">From ")]
    if len(lines) < 2 or not lines[0].startswith(b"From ") or not HEADER.match(lines[1]):
        return False
    return bool(_SEPARATOR.match(lines[0])) or looks_like_mail(start)


def stored_messages(source: Source, is_mbox: bool) -> Iterator[StoredMessage]:
    with source.open_bytes() as stream:
        if is_mbox:
            for raw in _split_mbox(stream):
                yield StoredMessage(raw, bool(_MARKED_DELETED.search(header_block(raw))))
        elif source.suffix == ".emlx":
            yield _unwrap_emlx(stream.read())
        else:
            yield StoredMessage(stream.read(), bool(_TRASHED_IN_MAILDIR.search(source.path.name)))


def _split_mbox(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Unlike `mailbox.mbox`, this streams, and doesn't split at a sentence that starts "From "."""
    message: list[bytes] = []
    is_standard = None  # Whether the first separator, and so every one, has a known form.
    for line in chain.from_iterable(piece.splitlines(keepends=True) for piece in lines):
        if is_standard is None and (first := line.removeprefix(BOM_UTF8)).strip():
            is_standard = not first.startswith(b"From ") or bool(_SEPARATOR.match(first))
        if line.startswith(b">From ") and message and _SEPARATOR.match(message[-1]):
            message[-1] += line  # It is the separator of a mailbox that the message was in before.
            continue
        if message and message[-1].startswith(b"From ") and HEADER.match(line):
            after_blank = len(message) < 2 or not message[-2].strip()
            if _SEPARATOR.match(message[-1]) or (after_blank and not is_standard):
                if any(map(bytes.strip, message[:-1])):
                    yield b"".join(message[:-1])
                message = message[-1:]
        message.append(line)
    if any(map(bytes.strip, message)):
        yield b"".join(message)


def _unwrap_emlx(content: bytes) -> StoredMessage:
    """A line with the message's length, the message, and a property list with its flags."""
    length = _EMLX_LENGTH.match(content)
    if length is None:
        return StoredMessage(content, False)
    # The list is found by its start, which survives a change of line ends; the length doesn't.
    stop = content.rfind(b"<?xml")
    if stop < 0 or b"<plist" not in content[stop:]:
        return StoredMessage(content[length.end() :], False)
    try:
        is_deleted = bool(plistlib.loads(content[stop:])["flags"] & _EMLX_DELETED)
    except (ExpatError, ValueError, LookupError, TypeError, AttributeError):
        is_deleted = False
    return StoredMessage(content[length.end() : stop], is_deleted)
