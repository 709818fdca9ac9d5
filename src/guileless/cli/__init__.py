"""The command line. Results go to standard output; progress and notices to standard error."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from guileless.cli.console import discard_if_failing, notices_as_lines, prepare_streams
from guileless.errors import InputError
from guileless.phrases import printable

_SECONDS_TO_CLEAN_UP = 10


@contextmanager
def _cleaning_up_when_stopped() -> Iterator[None]:
    """Have SIGTERM and SIGHUP unwind the command as Ctrl-C does, which removes temporary files."""
    is_possible = os.name == "posix" and threading.current_thread() is threading.main_thread()
    stops = (signal.SIGTERM, signal.SIGHUP) if is_possible else ()
    handled = [each for each in stops if signal.getsignal(each) == signal.SIG_DFL]  # not by nohup

    def stop(number: int, frame: object) -> NoReturn:
        for each in handled:  # They often come twice: to the process, then to its group.
            signal.signal(each, signal.SIG_IGN)
        signal.alarm(_SECONDS_TO_CLEAN_UP)  # Ends the process even if a full pipe holds it up.
        sys.exit(128 + number)

    for each in handled:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each in handled:
            if signal.getsignal(each) is stop:
                signal.signal(each, signal.SIG_DFL)


@_cleaning_up_when_stopped()
def main() -> None:
    # A filter starts once for each message, so it goes round Typer and the readers.
    if sys.argv[1:2] == ["filter"] and "--help" not in sys.argv:
        from guileless.cli.filter import run_filter

        sys.exit(run_filter(sys.argv[2:]))
    prepare_streams()
    # Arrow's own allocator reserves a gigabyte at once, which counts against a cap on memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        from guileless.cli.app import app
    except ModuleNotFoundError as error:
        _fail(
            f"{error.name} isn't installed. A light install has one command, guileless filter "
            "MODEL. For the others, install guileless with its dependencies."
        )

    try:
        try:
            with notices_as_lines():
                # On Windows Typer does the shell's work on `*.csv`, but a text must stay as it is.
                app(prog_name="guileless", windows_expand_args=sys.argv[1:2] != ["explain"])
        except SystemExit as stop:
            # Typer turns a closed pipe into exit status 1.
            if isinstance(stop.__context__, BrokenPipeError):
                raise stop.__context__ from None
            raise
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(
            f"{error.filename}: {error.strerror}."
            if error.filename
            else f"{error.strerror or error}."
        )
    except MemoryError:
        _fail("Out of memory. Try a lower --tune-rows, or words alone: --set ngram_range=1-1.")


def _fail(message: str) -> NoReturn:
    with suppress(OSError):
        print(f"Error: {printable(message, keep_lines=True)}", file=sys.stderr)
    for stream in (sys.stdout, sys.stderr):
        discard_if_failing(stream)
    sys.exit(2)
