"""A mail message as text. However broken the message, this gives a result.

A mail filter starts once for each message, so only the standard library is imported up front.
"""

import codecs
import email.policy
import re
from collections.abc import Iterable
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from guileless.encoding import codec_named, detect_encoding

HEADER = re.compile(rb"(?!From )([A-Za-z][!-9;-~]*)[ \t]*:")
# RFC 5322 has readers accept a space before the colon, where Python's parser ends the headers.
_SPACED_NAME = re.compile(rb"(?<![^\r\n])([!-9;-~]++)[ \t]++:")
_QUOTED_OR_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*+")|\((?:[^()\\]|\\.|\([^()]*+\))*+\)""")
_IN_ANGLES = re.compile(r"<\s*+([^<>@\s]++@[^<>\s]++)\s*>")
_BARE_ADDRESS = re.compile(r"(?<![^\s<>,;:\[\]])[^\s<>,;:@\[\]]++@[^\s<>,;]++")
_TEXT_HEADERS = {"from", "to", "cc", "bcc", "received", "references"}
_END_OF_HEADERS = re.compile(rb"\n\r?\n|\r\r|\Z")
# Mailboxes quote such lines, each in its own way. Unquoted, a message reads the same in any file.
_QUOTED_FROM = re.compile(rb"(?<![^\r\n])>+(?=From )")
_USUAL_HEADERS = {b"from", b"to", b"subject", b"date", b"received", b"message-id", b"return-path"}
_ENCODED_WORD = r"=\?[^?\s]+\?[bqBQ]\?[ ->@-~]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?: ?{_ENCODED_WORD})*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_HEADER = 10_000  # The standard library takes quadratic time over some headers.
_ATTACHED_MESSAGES = ("message/rfc822", "message/global")


def _header_value(name: str, value: str) -> str:
    """A comment may follow a MIME header's value, and Python would take it for a part of that."""
    value = value[:_LONGEST_HEADER]
    if name.lower() in ("content-type", "content-transfer-encoding", "content-disposition"):
        value = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "", value)
    return value.strip(" \t")


# Headers stay strings: the policy's own header classes raise errors on malformed addresses, and
# leave a whole subject undecoded for one character that is not in its charset.
_POLICY = email.policy.default.clone(header_factory=_header_value)


class Mail(NamedTuple):
    """The parts of a message that become columns."""

    date: str | None
    sender: str | None
    subject: str | None
    text: str


def is_part_of_mail(column: str) -> bool:
    """Not just any header, or a sender could hide a message's `body` behind one of that name."""
    return column.lower() in {*Mail._fields, *_TEXT_HEADERS} or "-" in column


def looks_like_mail(start: bytes) -> bool:
    names = []
    for line in start.removeprefix(codecs.BOM_UTF8).splitlines():
        if header := HEADER.match(line):
            names.append(header[1].lower())
        elif not line.startswith((b" ", b"\t", b"From ", b">From ")):
            break
    # Lines that all start with "Subject:" are a list of texts, not one message.
    return len(set(names)) > 1 and not _USUAL_HEADERS.isdisjoint(names)


def parse_mail(raw: bytes) -> Mail:
    raw = _QUOTED_FROM.sub(b"", _trimmed(raw))
    try:
        message = BytesParser(policy=_POLICY).parsebytes(raw)
        body = _body(message)
    except (RecursionError, ValueError, TypeError, LookupError):  # MIME beyond repair.
        message = BytesParser(policy=_POLICY).parsebytes(raw, headersonly=True)
        body = _decode(_content(message), None)
    date = None
    with suppress(ValueError, OverflowError, IndexError):
        date = parsedate_to_datetime(message.get("date", "")).isoformat()
    return Mail(
        date,
        (_address(_unfolded(message.get("from", ""))) or _header(message, "from")) or None,
        _header(message, "subject") or None,
        re.sub("\r\n?", "\n", _text(message, body)),
    )


def header_block(raw: bytes) -> bytes:
    return _END_OF_HEADERS.split(_trimmed(raw), 1)[0]


def read_headers(raw: bytes, names: Iterable[str]) -> list[str | None]:
    """The values of a header that comes several times are joined by commas."""
    message = BytesParser(policy=_POLICY).parsebytes(header_block(raw), headersonly=True)
    return [", ".join(map(_readable, message.get_all(name, []))) or None for name in names]


def _trimmed(raw: bytes) -> bytes:
    raw = raw.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    headers = _END_OF_HEADERS.split(raw, 1)[0]
    return _SPACED_NAME.sub(rb"\1:", headers) + raw[len(headers) :]


def _address(sender: str) -> str:
    """`email.utils.parseaddr` gives up at a comma or a bracket in a name, in some versions."""
    bare = _QUOTED_OR_COMMENT.sub(" ", sender)
    found = _IN_ANGLES.findall(bare) or _BARE_ADDRESS.findall(bare) or _IN_ANGLES.findall(sender)
    return found[0].lower() if found else ""


def _text(message: Message, body: str) -> str:
    parts = _header(message, "subject"), _header(message, "from"), body.strip()
    return "\n".join(filter(None, parts))


def _body(part: Message) -> str:
    kind = part.get_content_type()
    children: Any = part.get_payload() if part.is_multipart() else []
    # Attaching a message is how people report spam, so it is the one attachment that is read.
    if kind in _ATTACHED_MESSAGES and children:
        if part.get("content-transfer-encoding", "").lower() == "base64":  # Against RFC 2046.
            return parse_mail(codecs.decode(_content(children[0]) + b"==", "base64")).text
        return _text(children[0], _body(children[0]))
    if not children and (part.get_filename() or "").lower().endswith(".eml"):
        return parse_mail(_content(part)).text
    if part.get_content_disposition() == "attachment":
        return ""
    if part.is_multipart():
        texts = [_body(child) for child in children]
        if kind == "multipart/alternative":
            # The same content twice, unless one is a stub such as "view this in a browser".
            return max(texts, key=len, default="")
        return "\n".join(filter(None, texts))
    # A multipart whose boundary is missing arrives here as one piece of text.
    if part.get_content_maintype() not in ("text", "multipart"):
        return ""
    text = _decode(_content(part), part.get_content_charset())
    if kind == "text/html" or text.lstrip()[:5].lower() == "<html":
        from guileless.html_text import html_to_text

        return html_to_text(text)
    return text


def _content(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _header(message: Message, name: str) -> str:
    return _readable(message.get(name, ""))


def _readable(value: str) -> str:
    return _ENCODED_WORDS.sub(_decode_words, _unfolded(value))


def _unfolded(value: str) -> str:
    return " ".join(_decode(value.encode("ascii", "surrogateescape"), None).split())


def _decode_words(words: re.Match[str]) -> str:
    try:
        parts = decode_header(words[0])
    except HeaderParseError:
        return words[0]
    return "".join(p if isinstance(p, str) else _decode(p, charset) for p, charset in parts)


def _decode(data: bytes, charset: str | None) -> str:
    """In the declared charset, replacing only the characters that aren't in it."""
    codec = _codec(charset) or detect_encoding(data) or "latin-1"
    text = data.decode(codec, "replace")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _codec(charset: str | None) -> str | None:
    """None for ASCII, which mailers declare whatever they send, and for names that spam invents."""
    try:
        name = codec_named(charset or "ascii")
        b"\xff".decode(name, "replace")  # Python has codecs, such as "hex", that aren't charsets.
    except (LookupError, ValueError):
        return None
    return None if name in ("ascii", "punycode") else name
