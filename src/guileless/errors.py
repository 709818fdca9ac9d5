"""The one exception for bad input, and the one warning for things worth knowing."""


class InputError(ValueError):
    """Bad input. The message names the cause and the way out."""


class Notice(UserWarning):
    """Something about the data that doesn't stop the job, such as rows without a time."""
