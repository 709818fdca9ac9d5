"""The Python with another system's build, such as an emulated Arm's. OTHER_PYTHON starts it."""

import os
import shlex
from pathlib import Path

import pytest
from checks import output_of

_COMMAND = shlex.split(os.environ.get("OTHER_PYTHON", ""))
needs_other_python = pytest.mark.skipif(not _COMMAND, reason="make test-arm runs these")


def run_module(*arguments):
    return output_of([*_COMMAND, "-m", *map(str, arguments)], cwd=Path(__file__).parents[1])
