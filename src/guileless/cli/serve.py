"""guileless serve."""

import os
from pathlib import Path

from guileless.cli.console import notify
from guileless.errors import InputError


def run_serve(model_path: Path, host: str, port: int) -> None:
    try:
        from guileless.server.running import serve
    except ModuleNotFoundError as error:
        raise InputError(
            f"serve needs {error.name}. Install guileless with its extra: pip install '.[serve]'"
        ) from error
    serve(model_path, host, port, os.environ.get("GUILELESS_TOKEN", "").strip(), notify)
