"""Vectors on disk, under a hash of the encoder and the text. It holds no text.

It only ever saves time: when it is damaged, locked or read-only, the vectors are computed again.
"""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from guileless.arrays import Singles
from guileless.limits import MAX_CACHE_BYTES

_SECONDS_TO_WAIT = 2
# SQLite quotes damaged bytes in its message, which Python then fails to decode.
_FAULTS = (sqlite3.Error, UnicodeDecodeError, OSError)
_CREATE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB, crc INTEGER)"
_BYTES_USED = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_DROP_OLDEST = """DELETE FROM vectors
    WHERE rowid <= (SELECT min(rowid) + (max(rowid) - min(rowid)) / 8 FROM vectors)"""


def cache_path() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "guileless" / "embeddings.sqlite"


class VectorCache:
    """One encoder's vectors, in a SQLite file that all encoders share."""

    def __init__(self, path: Path, encoder_checksum: str) -> None:
        self._path, self._salt = path, bytes.fromhex(encoder_checksum)

    def read(self, texts: Sequence[str]) -> dict[str, Singles]:
        found = {}
        with suppress(*_FAULTS), self._transaction() as database:
            for text in texts:
                key = self._key(text)
                query = database.execute("SELECT vector, crc FROM vectors WHERE key = ?", [key])
                for vector, crc in query.fetchall():
                    if isinstance(vector, bytes) and zlib.crc32(key + vector) == crc:
                        found[text] = np.frombuffer(vector, "<f4")
        return found

    def write(self, vectors: Mapping[str, Singles]) -> None:
        pairs = [(self._key(text), v.astype("<f4").tobytes()) for text, v in vectors.items()]
        rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in pairs]
        with suppress(*_FAULTS), self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            while database.execute(_BYTES_USED).fetchone()[0] > MAX_CACHE_BYTES:
                if not database.execute(_DROP_OLDEST).rowcount:
                    break

    def delete(self, texts: Sequence[str]) -> bool:
        """Whether none of their vectors is left."""
        if self._path.exists():
            with suppress(*_FAULTS):
                with self._transaction() as database:
                    keys = [[self._key(text)] for text in texts]
                    database.executemany("DELETE FROM vectors WHERE key = ?", keys)
                return True
        return not self._path.exists()  # A damaged cache has just been removed.

    def _key(self, text: str) -> bytes:
        content = text.encode(errors="surrogatepass")
        return hashlib.blake2b(content, digest_size=16, key=self._salt).digest()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # Private, since a vector gives away what its text is about.
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, _SECONDS_TO_WAIT)) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # Damage is caught on reading.
                database.execute("PRAGMA secure_delete = ON")
                database.execute(_CREATE)
                database.execute("BEGIN")
                yield database
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                self._path.unlink(missing_ok=True)
            raise
