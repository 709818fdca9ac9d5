"""Save and load as pipeline stages do, on any file system that Spark can reach."""

import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter

from guileless.storage import load_model, save_model
from guileless.storage.description import params_from_json, params_to_json

_PIECE_BYTES = 8 << 20


class EstimatorWriter(DefaultParamsWriter):
    """Plain JSON would turn a prior's labels into strings."""

    def saveImpl(self, path: str) -> None:
        grid = _converted(self.instance.getOrDefault("paramGrid"), params_to_json)
        params = self.extractJsonParams(self.instance, []) | {"paramGrid": grid}
        self.saveMetadata(self.instance, path, self.sparkSession, paramMap=params)


class EstimatorReader(DefaultParamsReader):
    """Loads the estimator, and turns its grid back from JSON."""

    def load(self, path: str) -> Any:
        estimator = super().load(path)
        grid = _converted(estimator.getOrDefault("paramGrid"), params_from_json)
        return estimator.setParams(paramGrid=grid)


def _converted(grid: Any, convert: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    if isinstance(grid, str):
        return grid
    if isinstance(grid, Mapping):
        return {name: [convert({name: v})[name] for v in values] for name, values in grid.items()}
    return [_converted(part, convert) for part in grid]


class ModelWriter(DefaultParamsWriter):
    """The params, and an ordinary model file in numbered pieces."""

    def saveImpl(self, path: str) -> None:
        with TemporaryDirectory() as folder:
            save_model(self.instance._model, Path(folder, "model"))
            content = Path(folder, "model").read_bytes()
        super().saveImpl(path)
        pieces = [content[at : at + _PIECE_BYTES] for at in range(0, len(content), _PIECE_BYTES)]
        table = pa.table({"number": range(len(pieces)), "content": pieces})
        self.sparkSession.createDataFrame(table).write.parquet(posixpath.join(path, "data"))


class ModelReader(DefaultParamsReader):
    """Loads the stage, and joins the pieces of its model file."""

    def load(self, path: str) -> Any:
        stage = super().load(path)
        stored = self.sparkSession.read.parquet(posixpath.join(path, "data"))
        pieces = sorted(stored.select("number", "content").toLocalIterator())
        with TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(b"".join(piece.content for piece in pieces))
            stage._model = load_model(Path(folder, "model"))
        return stage
