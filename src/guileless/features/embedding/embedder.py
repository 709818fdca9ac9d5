"""Embed each text once, with an encoder that is named or handed over."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
from msgspec import Meta, convert
from numpy.typing import NDArray

from guileless.arrays import Singles
from guileless.errors import InputError
from guileless.features.embedding.cache import VectorCache, cache_path
from guileless.features.embedding.files import EXAMPLE, EncoderFiles, find_files
from guileless.features.embedding.network import Network, cannot_run, open_network
from guileless.features.texts import Texts
from guileless.lazy import lazy
from guileless.progress import Progress, no_progress

_STAGE = "Embedding"
_TEXTS_TO_TIME = 32
_TEXTS_IN_A_STEP = 256  # between one sign of progress, and one write to the cache, and the next
FEWEST_TO_CACHE = 32  # so that answering a message or two leaves no trace on disk


class EncoderRecord(TypedDict):
    name: str
    revision: Annotated[str, Meta(pattern="^[0-9a-f]{40}$")] | None
    checksum: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]


class Embedder(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def to_record(self) -> EncoderRecord:
        """What a file needs to find the same encoder again."""

    @abstractmethod
    def _compute(self, texts: list[str], threads: int) -> Singles: ...

    def _now(self) -> float:
        return time.perf_counter()

    def _cache(self) -> VectorCache | None:
        return None

    def embed(self, texts: Texts, threads: int) -> Singles:
        """A vector for each of one or more texts."""
        return self._completed({}, texts.strings(), threads, no_progress)

    def embed_timed(self, texts: Texts, threads: int, progress: Progress) -> tuple[Singles, float]:
        """Also the seconds that a new text takes, from a few of them that skip the cache."""
        strings = texts.strings()
        timed = list(dict.fromkeys(strings[:: -(-len(strings) // _TEXTS_TO_TIME)]))
        progress(_STAGE, 0, None)
        start = self._now()
        vectors = self._finite(self._compute(timed, threads))
        seconds = (self._now() - start) / len(timed)
        known = dict(zip(timed, vectors, strict=True))
        return self._completed(known, strings, threads, progress), seconds

    def _completed(
        self, vectors: dict[str, Singles], strings: Sequence[str], threads: int, progress: Progress
    ) -> Singles:
        cache = self._cache() if len(strings) >= FEWEST_TO_CACHE else None
        distinct = [text for text in dict.fromkeys(strings) if text not in vectors]
        vectors |= cache.read(distinct) if cache else {}
        missing = sorted((text for text in distinct if text not in vectors), key=len, reverse=True)
        for start in range(0, len(missing), _TEXTS_IN_A_STEP):
            progress(_STAGE, start, len(missing))
            step = missing[start : start + _TEXTS_IN_A_STEP]
            new = self._finite(self._compute(step, threads))
            self.require_dimensions(new, len(next(iter(vectors.values()), new[0])))
            computed = dict(zip(step, new, strict=True))
            vectors |= computed
            if cache:
                cache.write(computed)
        return np.array([vectors[text] for text in strings], np.float32)

    def require_dimensions(self, vectors: NDArray[Any], expected: int) -> None:
        if vectors.shape[1] != expected:
            raise InputError(
                f"The encoder {self.name} gave {vectors.shape[1]} numbers for a text, after "
                f"giving {expected}. Use one that always gives as many, and train again."
            )

    def _finite(self, vectors: Singles) -> Singles:
        if not np.isfinite(vectors).all():
            raise InputError(f"The encoder {self.name} gave NaN or infinity. Choose another.")
        return vectors


@dataclass(frozen=True, eq=False)
class OnnxEmbedder(Embedder):
    """It opens on first use, so a model can be loaded and inspected without its encoder."""

    record: EncoderRecord

    @classmethod
    def of_json(cls, record: Any) -> "OnnxEmbedder":
        return cls(convert(record, EncoderRecord))

    @property
    def name(self) -> str:
        return self.record["name"]

    def to_record(self) -> EncoderRecord:
        return self.record

    def __getstate__(self) -> dict[str, Any]:
        return {"record": self.record}

    @lazy
    def files(self) -> EncoderFiles:
        """Where they were at training or, failing that, a copy in the working directory."""
        copy = os.path.join(os.curdir, Path(self.name).name)
        try:
            return self._verified(find_files(self.name, self.record["revision"]))
        except InputError as error:
            with suppress(InputError):
                return self._verified(find_files(copy))
            raise InputError(
                f"{error} This model needs the encoder that it was trained with, and also looks "
                f"for it in {copy}."
            ) from error

    @lazy
    def network(self) -> Network:
        return open_network(self.files)

    def _verified(self, files: EncoderFiles) -> EncoderFiles:
        if files.checksum != self.record["checksum"]:
            raise InputError(
                f"The encoder {files.name} has changed: its checksum is {files.checksum:.12}, "
                f"and was {self.record['checksum']:.12}. Restore it, or train again."
            )
        return files

    def _now(self) -> float:
        return time.process_time()  # all its work is here, and a busy machine shouldn't count

    def _cache(self) -> VectorCache:
        checksum = self.files.checksum  # first, since it checks for the extra
        return VectorCache(cache_path(), checksum)

    def _compute(self, texts: list[str], threads: int) -> Singles:
        network = self.network
        try:
            return network.embed(texts, threads)
        except Exception as error:
            raise cannot_run(self.name, error) from error


@dataclass(frozen=True, eq=False)
class ObjectEmbedder(Embedder):
    """Nothing tells when the object's weights change, so its vectors stay off the disk."""

    encoder: Any

    @property
    def name(self) -> str:
        return type(self.encoder).__name__

    def to_record(self) -> EncoderRecord:
        raise InputError(
            f"A model whose encoder is a {self.name} object can't be saved or frozen, since such "
            "a file holds no code. Use pickle, or give the encoder's name or folder."
        )

    def _compute(self, texts: list[str], threads: int) -> Singles:
        answer = self.encoder.encode(texts)
        with suppress(TypeError, ValueError):
            vectors = np.asarray(answer, np.float32)
            if vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size:
                return vectors
        raise InputError(
            f"{self.name}.encode(texts) must give a row of numbers for each text, all as long."
        )


def open_embedder(encoder: Any) -> Embedder:
    """From a name on the hub, a folder, or an object with `encode`."""
    if isinstance(encoder, str | os.PathLike):
        files = find_files(os.fsdecode(encoder))
        embedder = OnnxEmbedder(
            EncoderRecord(name=files.name, revision=files.revision, checksum=files.checksum)
        )
        # Opened now, so that a bad encoder is refused before any training.
        vars(embedder).update(files=files, network=open_network(files))
        return embedder
    if isinstance(encoder, type) or not callable(getattr(encoder, "encode", None)):
        raise InputError(
            f"encoder must be a name such as {EXAMPLE!r}, a folder, or an object with "
            f"encode(texts), got {encoder!r:.60}."
        )
    return ObjectEmbedder(encoder)
