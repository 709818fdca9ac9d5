"""The command line. Results go to standard output; progress and notices to standard error."""

import os
import sys
from typing import NoReturn

from guileless.errors import InputError
from guileless.printable import printable


def main() -> None:
    from guileless.cli.app import app

    try:
        try:
            app(prog_name="guileless")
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
    print(f"Error: {printable(message, keep_lines=True)}", file=sys.stderr)
    sys.exit(2)
