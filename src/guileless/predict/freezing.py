"""A model as a frozen file."""

import math
import os
from collections.abc import Callable
from numbers import Real

from guileless.atomic import replacing
from guileless.errors import InputError
from guileless.model.model import Model
from guileless.own_files import refuse_replacing_model
from guileless.predict.frozen import Frozen, frozen_parts
from guileless.predict.packing import pack
from guileless.predict.pruning import prune
from guileless.predict.tables import PackedFormula

_MEGABYTE = 1_000_000


def freeze(
    model: Model,
    path: str | os.PathLike[str],
    max_mb: float | None,
    notify: Callable[[str], None],
) -> int:
    """Gives the file's size in bytes. `notify` hears what pruning took, if it was needed."""
    is_number = isinstance(max_mb, Real) and not isinstance(max_mb, bool)
    if max_mb is not None and not (is_number and 0 < max_mb < math.inf):
        raise InputError(f"The size must be a number of megabytes above 0, got {max_mb!r}.")
    refuse_replacing_model(path)
    formulas = list(map(model.formula, model.stacks))
    packed = [pack(formula, to_freeze=True) for formula in formulas]
    facts, notice = model.facts, None

    def size_of(candidate: list[PackedFormula]) -> int:
        return sum(map(len, frozen_parts(Frozen(model.classes, candidate, facts))))

    if max_mb is not None and (whole := size_of(packed)) > (most := int(max_mb * _MEGABYTE)):
        _refuse_breaking_a_promise(model, whole)
        facts = facts.after_pruning()
        rows = model.rows
        packed, features, kept = prune(formulas, packed, rows, lambda f: size_of(f) <= most, most)
        if not kept:
            raise InputError(
                f"{max_mb:g} MB leaves no room for any word: this model's classes and settings "
                f"alone take {megabytes(size_of(packed))}. Allow more."
            )
        notice = (
            f"To come down from {megabytes(whole)}, it keeps {kept:,} of {features:,} features "
            f"({kept / features:.1%}), with rounded weights. Its forecast, calibration "
            "and familiarity were measured on the whole model. To see what it has lost, use "
            "`guileless evaluate FROZEN DATA --against MODEL`."
        )
    with replacing(path) as temporary, temporary.open("wb") as file:
        size = sum(map(file.write, frozen_parts(Frozen(model.classes, packed, facts))))
    if notice:
        notify(notice)
    return size


def _refuse_breaking_a_promise(model: Model, whole_bytes: int) -> None:
    """Thresholds were set on the folds' whole models, and pruning moves every confidence."""
    search = model.record.search
    has_limit = search is not None and search["arguments"]["max_false_positives"] is not None
    if has_limit or model.record.precision is not None:
        promise = "false-positive limit" if has_limit else "precision"
        raise InputError(
            f"Pruning would break this model's promised {promise}. Freeze it whole, which takes "
            f"{megabytes(whole_bytes)}, or train one without the promise and prune that."
        )


def megabytes(size: int) -> str:
    return f"{size / _MEGABYTE:,.{1 if size >= 10 * _MEGABYTE else 3}f} MB"
