"""A mail message as text. However broken the message, this gives a result."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import Parser
from email.utils import parseaddr, parsedate_to_datetime
from itertools import chain
from typing import Any, NamedTuple

from guileless.data.encoding import detect_encoding
from guileless.data.html_text import html_to_text

_HEADER = re.compile(rb"([A-Za-z][!-9;-~]*):")
_SEPARATOR_WITH_TIME = re.compile(rb"From \S+ +\w{3},? .*\d\d:\d\d.* \d{4}\b")
# Mailboxes quote such lines, each in its own way. Unquoted, a message reads the same in any file.
_QUOTED_FROM = re.compile(rb"(?<![^\r\n])>+(?=From )")
_USUAL_HEADERS = {b"from", b"to", b"subject", b"date", b"received", b"message-id", b"return-path"}
_ENCODED_WORD = r"=\?[^?\s]+\?[bqBQ]\?[ ->@-~]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?: ?{_ENCODED_WORD})*")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Mail(NamedTuple):
    date: str | None
    sender: str | None
    subject: str | None
    text: str


def looks_like_mail(start: bytes) -> bool:
    names = []
    for line in start.removeprefix(BOM_UTF8).splitlines():
        if header := _HEADER.match(line):
            names.append(header[1].lower())
        elif not line.startswith((b" ", b"\t", b"From ")):
            break
    # Lines that all start with "Subject:" are a list of texts, not one message.
    return len(set(names)) > 1 and not _USUAL_HEADERS.isdisjoint(names)


def looks_like_mbox(start: bytes) -> bool:
    lines = start.removeprefix(BOM_UTF8).lstrip().splitlines()
    return len(lines) > 1 and lines[0].startswith(b"From ") and bool(_HEADER.match(lines[1]))


def split_mbox(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Unlike `mailbox.mbox`, this streams, and doesn't split at a sentence that starts "From "."""
    message: list[bytes] = []
    for line in chain.from_iterable(piece.splitlines(keepends=True) for piece in lines):
        if message and message[-1].startswith(b"From ") and _starts_message(message, line):
            if any(map(bytes.strip, message[:-1])):
                yield b"".join(message[:-1])
            message = message[-1:]
        message.append(line)
    if any(map(bytes.strip, message)):
        yield b"".join(message)


def _starts_message(before: list[bytes], line: bytes) -> bool:
    has_time = bool(_SEPARATOR_WITH_TIME.match(before[-1]))
    after_blank = len(before) < 2 or not before[-2].strip()
    return has_time + after_blank + bool(_HEADER.match(line)) >= 2


def parse_mail(raw: bytes) -> Mail:
    # Latin-1 maps bytes to characters one to one, so each part can be decoded on its own later.
    source = _QUOTED_FROM.sub(b"", raw).removeprefix(BOM_UTF8).lstrip(b"\r\n").decode("latin-1")
    try:
        message = Parser().parsestr(source)
        body = _body(message)
    except (RecursionError, ValueError, TypeError, LookupError):  # MIME beyond repair.
        message = Parser().parsestr(source, headersonly=True)
        body = _decode(str(message.get_payload()).encode("latin-1", "replace"), None)
    subject, sender = _header(message, "subject"), _header(message, "from")
    address = date = None
    with suppress(RecursionError):
        address = parseaddr(_header(message, "from", decode_words=False))[1].lower()
    with suppress(ValueError, OverflowError, IndexError):
        date = parsedate_to_datetime(message.get("date", "")).isoformat()
    text = "\n".join(part for part in (subject, sender, body.strip()) if part)
    return Mail(date, address or sender or None, subject or None, re.sub("\r\n?", "\n", text))


def _body(part: Message) -> str:
    if part.get_content_disposition() == "attachment":
        return ""
    payload: Any = part.get_payload()
    if part.is_multipart():
        texts = [_body(child) for child in payload]
        if part.get_content_subtype() == "alternative":
            # The same content twice, unless one is a stub such as "view this in a browser".
            return max(texts, key=len, default="")
        return "\n".join(filter(None, texts))
    # A multipart whose boundary is missing arrives here as one piece of text.
    if part.get_content_maintype() not in ("text", "multipart"):
        return ""
    payload = part.get_payload(decode=True)
    text = _decode(payload or b"", part.get_content_charset())
    is_html = part.get_content_subtype() == "html" or text.lstrip()[:5].lower() == "<html"
    return html_to_text(text) if is_html else text


def _header(message: Message, name: str, decode_words: bool = True) -> str:
    value = _decode(message.get(name, "").encode("latin-1"), None)
    value = " ".join(value.split())
    return _ENCODED_WORDS.sub(_decode_words, value) if decode_words else value


def _decode_words(words: re.Match[str]) -> str:
    try:
        parts = decode_header(words[0])
    except HeaderParseError:
        return words[0]
    return "".join(p if isinstance(p, str) else _decode(p, charset) for p, charset in parts)


def _decode(data: bytes, charset: str | None) -> str:
    try:
        text = data.decode(charset or "ascii")
    except (LookupError, ValueError):  # Spam names charsets that are wrong or don't exist.
        text = data.decode(detect_encoding([data]) or "latin-1", "replace")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
