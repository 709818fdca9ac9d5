"""What a model keeps of its encoder. It stands apart so that reading it loads nothing heavy."""

from typing import Annotated, TypedDict

from msgspec import Meta


class EncoderRecord(TypedDict):
    """Enough to find the same encoder again, and to notice if it has changed."""

    name: str
    revision: Annotated[str, Meta(pattern="^[0-9a-f]{40}$")] | None
    checksum: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
