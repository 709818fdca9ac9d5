"""guileless filter: one message in, and the same message out with a verdict in its headers.

Whatever could fail, even an import, happens inside `run_filter`'s guards.
"""

import os
import re
import sys
from codecs import BOM_UTF8
from contextlib import suppress

from guileless.cli.console import discard_if_failing, notices_as_lines, notify
from guileless.errors import InputError
from guileless.phrases import printable

TRY_AGAIN = 75  # EX_TEMPFAIL: the mail server keeps the message

_NEWLINE = rb"(?:\r\n|\r|\n)"
_FOLD = rb"(?:%b?[ \t])" % _NEWLINE
_OURS = rb"(?i:x-guileless-)[!-9;-~]*+%b*+:(?:[^\r\n]++|%b)*+" % (_FOLD, _FOLD)
# Only some readers end a line at a lone CR. There the CR goes, and the line keeps its own end.
_OURS_AFTER_CR = re.compile(rb"\r" + _OURS)
_OUR_LINES = re.compile(rb"(?<![^\n])%b%b?" % (_OURS, _NEWLINE))
# What must stay above new headers: a mailbox's separator, and lines that would continue them.
_OPENING = re.compile(rb"(?:From (?![ \t]*:)[^\n]*\n(?:>From [^\n]*\n)*)?(?:[ \t][^\n]*\n)*")
_PLAIN_VALUE = re.compile(r"(?! )(?!.*=\?)[ -~]{0,900}(?<! )")


def run_filter(arguments: list[str]) -> int:
    """The exit status. An unjudged message still goes out, for callers that ignore the status."""
    try:
        message = without_verdict(sys.stdin.buffer.read())
        try:
            message, status = with_headers(message, _verdict(arguments, message)), 0
        except Exception as error:
            status = _failed(error)
        _write(message)
    except BaseException as error:
        return _failed(error)
    return status


def without_verdict(message: bytes) -> bytes:
    """A sender may have forged one."""
    mark = BOM_UTF8 * message.startswith(BOM_UTF8)
    message = message.removeprefix(mark)
    # Where lines end in LF alone, procmail reads on past one that holds only a CR.
    first_end = re.search(rb"\r?\n", message[_opening_of(message) :])
    blank = rb"(?<![^\n])\n" if first_end and first_end[0] == b"\n" else rb"(?<![^\n])\r?\n"
    blank_line = re.search(blank if b"\n" in message else rb"(?<![^\r])\r", message)
    end = blank_line.start() if blank_line else len(message)
    return mark + _OUR_LINES.sub(b"", _OURS_AFTER_CR.sub(b"", message[:end])) + message[end:]


def with_headers(message: bytes, headers: dict[str, str]) -> bytes:
    """They go on top, as trace headers do, and end their lines as the message does."""
    above, below = message[: (opening := _opening_of(message))], message[opening:]
    first_end = re.search(rb"\r?\n", below) or re.search(rb"\r\n|\r", message)
    newline = first_end[0].decode() if first_end else "\n"
    lines = [f"{name}: {_safe(name, value, newline)}" for name, value in headers.items()]
    if below.startswith((b" ", b"\t")):
        lines.append("")
    return above + "".join(line + newline for line in lines).encode("ascii") + below


def _opening_of(message: bytes) -> int:
    opening = _OPENING.match(message, len(BOM_UTF8) * message.startswith(BOM_UTF8))
    assert opening is not None
    return opening.end()


def _safe(name: str, value: str, newline: str) -> str:
    """Anything but a short run of plain ASCII is encoded as RFC 2047 says."""
    from email.header import Header

    value = printable(value)
    if _PLAIN_VALUE.fullmatch(value):
        return value
    return Header(value, "utf-8", header_name=name).encode(linesep=newline)


def _verdict(arguments: list[str], message: bytes) -> dict[str, str]:
    if len(arguments) != 1:
        raise InputError("Usage: guileless filter MODEL < MESSAGE")
    # NumPy would start a thread for each core, for each message, and give them no work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from guileless.predict.answers import Asked
    from guileless.predict.predictor import Predictor
    from guileless.predict.queries import answer_all, query_of_mail

    predictor = Predictor.load(arguments[0])
    with notices_as_lines():
        (reply,) = answer_all(predictor, Asked(), [query_of_mail(message, predictor)])
    given = reply["prediction"]
    labels = given if isinstance(given, list) else [] if given is None else [given]
    return {
        "X-Guileless-Label": ", ".join(map(str, labels)),
        "X-Guileless-Confidence": f"{reply['confidence']:.4f}",
    }


def _write(message: bytes) -> None:
    rest = memoryview(message)
    while rest:  # Unbuffered, as under `python -u`, a write may take only a part.
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def _failed(error: BaseException) -> int:
    with suppress(Exception):
        notify(f"Error: {error if isinstance(error, InputError) else repr(error)}")
    for stream in (sys.stdout, sys.stderr):
        discard_if_failing(stream)
    return TRY_AGAIN
