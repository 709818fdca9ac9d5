"""A model file and the rows file beside it, opened and saved as a pair.

The model holds its rows file's checksum. Two files can't be replaced at once, so a save takes
three steps, and a crash after any of them leaves a pair that opens:

1. The new rows are written under a hidden name. The old pair is untouched.
2. The model is replaced. Its rows are now the hidden ones, where `open_pair` looks too.
3. The hidden file takes the place of the old rows. Failing that, the next writer does it.
"""

import hashlib
import os
import shutil
import stat
import tempfile
import weakref
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guileless import atomic
from guileless.editing.editable import Editable
from guileless.errors import InputError
from guileless.features.labels import classes_to_json
from guileless.features.row_store import RowStore
from guileless.model.model import Model
from guileless.own_files import ROWS_SUFFIX, refuse_replacing_rows
from guileless.storage import load_model, save_model
from guileless.tuning.plan import Plan
from guileless.work import Notify, Work

if TYPE_CHECKING:
    from guileless.features.embedding.embedder import Embedder

AnyPath = str | os.PathLike[str]
_BYTES_TO_READ = 64_000_000  # A larger file stays on disk.
_BYTES_AT_ONCE = 1 << 24
_PRIVATE = 0o600


def rows_path(model_path: AnyPath) -> Path:
    """Beside the model itself, if its name is a link."""
    is_link = os.path.islink(model_path)
    return Path(os.fspath(os.path.realpath(model_path) if is_link else model_path) + ROWS_SUFFIX)


def open_pair(path: AnyPath) -> Editable:
    """A rows file that can't be used stops only edits: the model still predicts."""
    model, beside = load_model(path), rows_path(path)
    opened = Editable(model, embedder=embedder_of(model), was_stored=True)
    checksum = model.record.rows_checksum
    try:
        # A writer may rename the hidden file between two looks, hence the third.
        for candidate in (beside, _staged(beside), beside) if checksum else ():
            if (file := _open_if(candidate, checksum)) is not None:
                return replace(opened, rows=_read(file, opened), opened_checksum=checksum)
    except (OSError, ValueError, LookupError) as error:
        cause = getattr(error, "strerror", None) or error
        fault = f"Can't read {beside}, the rows of the model {path}: {cause}. Nothing was changed."
        return replace(opened, rows_fault=fault)
    if beside.exists():
        return replace(opened, rows_fault=_not_its_rows(beside, path))
    return replace(opened, missing_rows=str(beside)) if checksum else opened


def check_destination(path: AnyPath, keeps_rows: bool) -> None:
    """Refuse before the work what `save_pair` couldn't write."""
    atomic.check_writable(Path(path))
    refuse_replacing_rows(path)
    if keeps_rows and not atomic.is_stream(path):
        atomic.check_writable(rows_path(path))


def _refuse_losing_rows(edited: Editable, path: AnyPath) -> None:
    """A model that was opened may replace its own rows or a whole pair, but no other rows."""
    beside = rows_path(path)
    own = edited.opened_checksum or edited.record.rows_checksum
    if not (edited.was_stored and beside.exists()) or _has_checksum(beside, own):
        return
    if not os.path.exists(path):
        raise InputError(
            f"{beside} holds the rows of a model that is gone, and saving {path} would lose them. "
            "Choose another name, or remove that file first."
        )
    if not _has_checksum(beside, _expected_checksum(path)):
        raise InputError(_not_its_rows(beside, path))
    if edited.rows is None and _wants_rows(edited.last):
        raise InputError(
            f"{path} has its rows in {beside}, and the model that would replace it has lost its "
            "own, as a pickle does. Choose another name, or remove that file first."
        )


def save_pair(editable: Editable, path: AnyPath, work: Work) -> Path | None:
    """Gives the rows file's path, if one was written."""
    editable = editable.current(work)
    model, rows, beside = editable.last, editable.rows, rows_path(path)
    if atomic.is_stream(path):
        save_model(model.noting(rows_checksum=None), path)
        return None
    classes_to_json(model.classes)  # Labels that no file can hold are refused before any is made.
    with atomic.locked(path):
        check_destination(path, rows is not None)
        _finish_last_save(path, beside)
        _refuse_losing_rows(editable, path)
        if rows is None:
            _save_alone(model, path, beside, work.notify)
            return None
        try:
            checksum = _stage(editable, rows, beside)
            save_model(model.noting(rows_checksum=checksum), path)
        except BaseException:
            with suppress(OSError):
                _finish_last_save(path, beside)
            raise
        with suppress(OSError):  # The model is saved, and finds its rows under either name.
            atomic.rename(_staged(beside), Path(os.path.realpath(beside)))
    return beside


def rows_notice(beside: Path) -> str:
    return (
        f"{beside} holds the training text, so that corrections can train the model again. "
        "Predicting doesn't need it: ship the model alone."
    )


def embedder_of(model: Model) -> "Embedder | None":
    """Its encoder, which opens on first use."""
    for family in model.others:
        if embedder := getattr(family, "embedder", None):
            return embedder
    search = model.record.search
    if search is None or "encoder_record" not in search["arguments"]:
        return None
    from guileless.features.embedding.embedder import OnnxEmbedder

    return OnnxEmbedder(search["arguments"]["encoder_record"])


def _staged(beside: Path) -> Path:
    return atomic.hidden_beside(Path(os.path.realpath(beside)), "new")


def _stage(editable: Editable, rows: RowStore, beside: Path) -> str:
    """Write the rows under their hidden name, and give their checksum."""
    from guileless.storage.rows_file import write_rows

    vectors = None if editable.embedder is None else editable.embedder.learned
    with atomic.replacing(_staged(beside), _PRIVATE) as temporary:
        with temporary.open("w+b") as file:
            write_rows(file, rows, editable.record.columns, vectors)
            file.seek(0)
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if beside.exists():
            # Its owner may have shared it with a group. Open to everyone, it was merely copied.
            atomic.copy_permissions(old := beside.stat(), temporary)
            if old.st_mode & stat.S_IRWXO:
                temporary.chmod(_PRIVATE)
    return checksum


def _finish_last_save(path: AnyPath, beside: Path) -> None:
    """If one was cut short, its hidden rows are either the model's or nobody's."""
    atomic.remove_leftovers(Path(os.path.realpath(beside)))
    atomic.remove_leftovers(staged := _staged(beside))
    if staged.exists():
        if _has_checksum(staged, _expected_checksum(path)):
            atomic.rename(staged, Path(os.path.realpath(beside)))
        else:
            staged.unlink()


def _save_alone(model: Model, path: AnyPath, beside: Path, notify: Notify) -> None:
    """The rows of the model that it replaces go too, unless it has only been parted from them."""
    if not beside.exists() or _has_checksum(beside, model.record.rows_checksum):
        return save_model(model, path)
    is_replaced = _has_checksum(beside, _expected_checksum(path)) and not _wants_rows(model)
    save_model(model, path)
    if is_replaced:
        with suppress(OSError):
            beside.unlink()
            return notify(f"Removed {beside}, the rows of the model that this one replaced.")
    notify(f"{beside} isn't this model's, and was left. Move it away before you edit the model.")


def _wants_rows(model: Model) -> bool:
    if model.record.search is None or not model.record.search["arguments"].get("keep_rows"):
        return False
    return Plan.of_record(model.record, None).keeps_rows(model.is_multilabel)


def _expected_checksum(path: AnyPath) -> str | None:
    try:
        return load_model(path).record.rows_checksum
    except InputError:
        return None


def _has_checksum(path: Path, checksum: str | None) -> bool:
    if checksum is None or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == checksum
    except FileNotFoundError:
        return False


def _open_if(path: Path, checksum: str | None) -> Any:
    """The file, for Arrow to read, if it is there and has this checksum."""
    if checksum is None or not path.is_file():
        return None
    try:
        file = _snapshot(path)
    except FileNotFoundError:
        return None
    digest = hashlib.sha256()
    while block := file.read_buffer(_BYTES_AT_ONCE):
        digest.update(block)
    return file if digest.hexdigest() == checksum else None


def _snapshot(path: Path) -> Any:
    """The file as it is now. A later save can't take it away, and it doesn't stop that save."""
    import pyarrow as pa

    if path.stat().st_size <= _BYTES_TO_READ:
        return pa.BufferReader(path.read_bytes())
    if atomic.CAN_REPLACE_OPEN_FILES:
        return pa.OSFile(os.fsencode(path))
    with path.open("rb") as original, ExitStack() as on_failure:
        copy = on_failure.enter_context(tempfile.TemporaryFile())
        shutil.copyfileobj(original, copy)
        copy.seek(0)
        weakref.finalize(file := pa.PythonFile(copy, "r"), on_failure.pop_all().close)
    return file


def _read(file: Any, opened: Editable) -> RowStore:
    from guileless.storage.rows_file import read_rows

    vectors = None if opened.embedder is None else opened.embedder.learned
    return read_rows(file, opened.classes, opened.is_multilabel, vectors)


def _not_its_rows(beside: Path, path: AnyPath) -> str:
    return (
        f"{beside} isn't the rows file of {path}: it belongs to another model, or it has been "
        "changed or damaged. Nothing was changed. Put the right file back, or move this one away "
        f"to go on without rows, or train on it: guileless train {beside} -o NEW_MODEL"
    )
