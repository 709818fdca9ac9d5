"""Tell models, rows files and label logs from other files, so that no output replaces them."""

import os
import re

from guileless.errors import InputError

ROWS_SUFFIX = ".rows.parquet"
LOG_SUFFIX, REPORT_SUFFIX = ".labels.sqlite", ".report.html"  # of those that `label` writes
MODEL_STAMP = re.compile(rb'"guileless":"format (\d{1,9}), sha256 ([0-9a-f]{64})"')
STAMP_WITHIN = 1 << 16
FROZEN_SIGNATURE = b"guileless frozen"


def is_model(path: str | os.PathLike[str]) -> bool:
    """Whether it is a full model, of any format."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return MODEL_STAMP.search(file.read(STAMP_WITHIN)) is not None


def is_frozen(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path):  # Looking into a pipe would use up its start.
        return False
    try:
        with open(path, "rb") as file:
            return file.read(len(FROZEN_SIGNATURE)) == FROZEN_SIGNATURE
    except OSError as error:
        raise InputError(f"Can't read the model {path}: {error.strerror}.") from error


def refuse_replacing_model(path: str | os.PathLike[str]) -> None:
    """For an output that isn't a full model."""
    if is_model(path):
        raise InputError(f"Won't write over {path}, which is a full model. Choose another name.")
    refuse_replacing_rows(path)


def refuse_replacing_rows(path: str | os.PathLike[str]) -> None:
    for name in (os.fspath(path), os.path.realpath(path)):
        if name.endswith(LOG_SUFFIX) and os.path.exists(name):
            raise InputError(f"Won't write over {path}, which is a label log. Choose another name.")
        if name.endswith(ROWS_SUFFIX) and is_model(model := name.removesuffix(ROWS_SUFFIX)):
            raise InputError(
                f"Won't write {path}: the model {model} keeps its rows under that name. "
                "Choose another."
            )
