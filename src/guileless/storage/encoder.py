"""The encoder's member as arrays. The encoder itself stays outside the file."""

from typing import Annotated, Any, TypedDict

import msgspec
import numpy as np

from guileless.errors import require
from guileless.features.characters import RULES_VERSION
from guileless.features.embedding.embedder import EncoderRecord, OnnxEmbedder
from guileless.features.tokenizer import Tokenizer
from guileless.members.encoder import LARGEST_HALF, EncoderFamily, Examples
from guileless.members.family import Family
from guileless.members.logistic import Logistic
from guileless.storage.arrays import CheckedArrays, narrowed
from guileless.storage.container import Arrays

_LARGEST = 1e30


class StoredEncoder(TypedDict):
    encoder: EncoderRecord
    tokenizer_rules: int
    exclusive: bool
    prior_variance: Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]


def encoder_to_arrays(family: Family, prefix: str) -> tuple[dict[str, Any], Arrays]:
    assert isinstance(family, EncoderFamily)
    description = StoredEncoder(
        encoder=family.embedder.to_record(),
        tokenizer_rules=family.tokenizer.rules,
        exclusive=family.exclusive,
        prior_variance=family.prior_variance,
    )
    arrays: Arrays = family.head._asdict() | {
        "row_key": family.examples.keys,
        "row_vector": family.examples.vectors,
        "row_targets": np.packbits(family.examples.targets),
        "row_weight": narrowed(family.examples.weights),
    }
    return dict(description), {prefix + name: values.ravel() for name, values in arrays.items()}


def encoder_from_arrays(description: Any, arrays: CheckedArrays, classes: int) -> EncoderFamily:
    stored = msgspec.convert(description, StoredEncoder)
    require(1 <= stored["tokenizer_rules"] <= RULES_VERSION, "it names unknown tokenizer rules")

    def numbers(name: str, size: int | None, largest: float = _LARGEST) -> Any:
        return arrays.checked(name, size, -largest, largest, "f")

    centre = numbers("centre", None)
    keys = arrays.whole("row_key", None, 0, 2**64 - 1, np.uint64)
    rows, width = len(keys), len(centre)
    bits = arrays.whole("row_targets", -(-rows * classes // 8), 0, 255, np.uint8)
    targets = np.unpackbits(bits, count=rows * classes).view(bool).reshape(rows, classes)
    require(not stored["exclusive"] or (targets.sum(1) == 1).all(), "a row lacks its one class")
    vectors = numbers("row_vector", rows * width, LARGEST_HALF).reshape(rows, width)
    weights = numbers("weights", width * classes).reshape(width, classes)
    return EncoderFamily(
        OnnxEmbedder(stored["encoder"]),
        Tokenizer(rules=stored["tokenizer_rules"]),
        stored["exclusive"],
        stored["prior_variance"],
        Examples(keys, vectors, targets, arrays.real("row_weight", rows)),
        Logistic(centre, weights, numbers("bias", classes)),
    )
