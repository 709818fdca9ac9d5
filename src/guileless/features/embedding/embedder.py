"""Embed each text once, with an encoder that is named or handed over."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import convert
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from guileless.arrays import Halves, Singles
from guileless.errors import InputError
from guileless.features.characters import to_utf8
from guileless.features.embedding.cache import VectorCache, cache_path
from guileless.features.embedding.files import EXAMPLE, EncoderFiles, find_files
from guileless.features.embedding.network import Network, cannot_run, open_network
from guileless.features.embedding.record import EncoderRecord
from guileless.features.texts import Texts
from guileless.lazy import lazy
from guileless.work import Progress, no_progress

_STAGE = "Embedding"
_TEXTS_TO_TIME = 32
_TEXTS_IN_A_STEP = 256  # between one sign of progress, and one write to the cache, and the next
_LARGEST_HALF = float(np.finfo(np.float16).max)
FEWEST_TO_CACHE = 32  # fewer are as quickly computed again


class LearnedVectors:
    """Vectors in memory, under a hash of their text. It only ever saves time."""

    def __init__(self) -> None:
        self._vectors: dict[bytes, Halves] = {}

    def add(self, texts: Sequence[str], vectors: Iterable[NDArray[Any]]) -> list[Halves]:
        halves = [each.clip(-_LARGEST_HALF, _LARGEST_HALF).astype(np.float16) for each in vectors]
        self._vectors.update(zip(map(self._key, texts), halves, strict=True))
        return halves

    def find(self, texts: Sequence[str]) -> list[Halves | None]:
        return [self._vectors.get(self._key(text)) for text in texts]

    @staticmethod
    def _key(text: str) -> bytes:
        return xxh3_128_digest(to_utf8(text))


class Embedder(ABC):
    """Turns texts into a [text, dimension] array, by a named encoder or a user's object."""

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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "learned"}

    @lazy
    def learned(self) -> "LearnedVectors":
        """Its training texts' vectors. They go to the rows file, never to a model or a pickle."""
        return LearnedVectors()

    def embed(self, texts: Texts, threads: int) -> Singles:
        """A vector for each of one or more texts. Nothing is stored."""
        strings = texts.strings()
        vectors = self._computed(list(dict.fromkeys(strings)), None, threads, no_progress)
        return np.array([vectors[text] for text in strings], np.float32)

    def embed_to_learn(
        self, texts: Texts, threads: int, progress: Progress = no_progress
    ) -> Halves:
        """At half precision. They are kept in `learned`, and if they are many in the cache too."""
        strings = texts.strings()
        cache = self._cache() if len(strings) >= FEWEST_TO_CACHE else None
        known = dict(zip(strings, self.learned.find(strings), strict=True))
        missing = [text for text, vector in known.items() if vector is None]
        new = cache.read(missing) if cache else {}
        missing = [text for text in missing if text not in new]
        new |= self._computed(missing, cache, threads, progress)
        known |= zip(new, self.learned.add(list(new), new.values()), strict=True)
        vectors: list[Any] = [known[text] for text in strings]
        for vector in {len(each): each for each in vectors}.values():
            self.require_dimensions(vector[None], len(vectors[0]))
        return np.array(vectors)

    def seconds_per_text(self, texts: Texts, threads: int, progress: Progress) -> float:
        """What a new text takes, from a few of these."""
        strings = texts.strings()
        timed = list(dict.fromkeys(strings[:: -(-len(strings) // _TEXTS_TO_TIME)]))
        progress(_STAGE, 0, None)
        start = self._now()
        vectors = self._finite(self._compute(timed, threads))
        seconds = (self._now() - start) / len(timed)
        self.learned.add(timed, vectors)
        return seconds

    def clear_cache_of(self, texts: Sequence[str]) -> bool:
        """Whether their vectors are now surely gone from the disk."""
        return True

    def _computed(
        self, texts: list[str], cache: VectorCache | None, threads: int, progress: Progress
    ) -> dict[str, Singles]:
        vectors: dict[str, Singles] = {}
        texts = sorted(texts, key=len, reverse=True)
        for start in range(0, len(texts), _TEXTS_IN_A_STEP):
            progress(_STAGE, start, len(texts))
            step = texts[start : start + _TEXTS_IN_A_STEP]
            new = self._finite(self._compute(step, threads))
            self.require_dimensions(new, len(next(iter(vectors.values()), new[0])))
            computed = dict(zip(step, new, strict=True))
            vectors |= computed
            if cache:
                cache.write(computed)
        return vectors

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
        """A true copy in the working directory needs no network, so it comes first."""
        copy = os.path.join(os.curdir, Path(self.name).name)
        with suppress(InputError):
            return self._verified(find_files(copy))
        try:
            return self._verified(find_files(self.name, self.record["revision"]))
        except InputError as error:
            raise InputError(
                f"{error} This model needs the encoder that it was trained with, and also looks "
                f"for it in {copy}."
            ) from error

    @lazy
    def network(self) -> Network:
        return open_network(self.files)

    def _verified(self, files: EncoderFiles) -> EncoderFiles:
        if self.record["checksum"] not in (files.checksum, files.checksum_in_format_2):
            raise InputError(
                f"The encoder {files.name} has changed: its checksum is {files.checksum:.12}, "
                f"and was {self.record['checksum']:.12}. Restore it, or train again."
            )
        return files._replace(checksum=self.record["checksum"])

    def _now(self) -> float:
        return time.process_time()  # all its work is here, and a busy machine shouldn't count

    def _cache(self) -> VectorCache:
        checksum = self.files.checksum  # first, since it checks for the extra
        return VectorCache(cache_path(), checksum)

    def clear_cache_of(self, texts: Sequence[str]) -> bool:
        try:
            return VectorCache(cache_path(), self.record["checksum"]).delete(texts)
        except ModuleNotFoundError:  # Without the extra, nothing was cached here.
            return True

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
    if isinstance(encoder, Embedder):
        return encoder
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
