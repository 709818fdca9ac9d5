"""The one exception for bad input, and the one warning for things worth knowing."""

import inspect
import warnings


class InputError(ValueError):
    """The `ValueError` for bad input. Its message names the cause and the way out."""


class Notice(UserWarning):
    """The `UserWarning` for something that doesn't stop the job, such as rows without a time."""


def require(condition: object, fault: str) -> None:
    """For the checks of a model file, whose reader turns the fault into `damaged`."""
    if not condition:
        raise ValueError(fault)


def damaged(path: object, cause: object) -> InputError:
    return InputError(f"The model {path} is damaged: {cause}. Restore a copy, or train again.")


def warn(notice: str) -> None:
    """Raise a `Notice` at the line that called into this package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("guileless."):
        level, frame = level + 1, frame.f_back
    warnings.warn(notice, Notice, level)
