"""The encoder's member as arrays. The encoder itself stays outside the file."""

from typing import Annotated, Any, TypedDict

import msgspec

from guileless.features.embedding.embedder import OnnxEmbedder
from guileless.features.embedding.record import EncoderRecord
from guileless.members.encoder import EncoderFamily
from guileless.members.family import Family
from guileless.members.logistic import Logistic
from guileless.storage.arrays import CheckedArrays
from guileless.storage.container import Arrays

_LARGEST = 1e30


class StoredEncoder(TypedDict):
    encoder: EncoderRecord
    exclusive: bool
    prior_variance: Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]
    stiffness: Annotated[float, msgspec.Meta(ge=1e-30, le=1e30)]


def encoder_to_arrays(family: Family, prefix: str) -> tuple[dict[str, Any], Arrays]:
    assert isinstance(family, EncoderFamily)
    centre, weights, bias, stiffness = family.head
    description = StoredEncoder(
        encoder=family.embedder.to_record(),
        exclusive=family.exclusive,
        prior_variance=family.prior_variance,
        stiffness=stiffness,
    )
    arrays = {"centre": centre, "weights": weights.ravel(), "bias": bias}
    return dict(description), {prefix + name: values for name, values in arrays.items()}


def encoder_from_arrays(description: Any, arrays: CheckedArrays, classes: int) -> EncoderFamily:
    stored = msgspec.convert(description, StoredEncoder)

    def numbers(name: str, size: int | None) -> Any:
        return arrays.checked(name, size, -_LARGEST, _LARGEST, "f")

    centre = numbers("centre", None)
    weights = numbers("weights", len(centre) * classes).reshape(len(centre), classes)
    head = Logistic(centre, weights, numbers("bias", classes), stored["stiffness"])
    embedder = OnnxEmbedder(stored["encoder"])
    return EncoderFamily(embedder, stored["exclusive"], stored["prior_variance"], head)
