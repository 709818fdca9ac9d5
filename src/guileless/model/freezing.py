"""A model as a frozen file."""

import os
from typing import NamedTuple

from guileless.atomic import replacing
from guileless.model.formula import formula_of
from guileless.model.model import Model
from guileless.predict.frozen import Frozen, frozen_parts
from guileless.predict.packing import pack


class Freezing(NamedTuple):
    size: int


def freeze(model: Model, path: str | os.PathLike[str], max_mb: float | None = None) -> Freezing:
    formulas = [model.formula()]
    if any(term.space.column is not None for term in formulas[0].terms):
        formulas.append(formula_of(model.naive_bayes, model.classes, model.counts))
    packed = [pack(formula, to_freeze=True) for formula in formulas]
    parts = frozen_parts(Frozen(model.classes, packed, model.about))
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(parts)
    return Freezing(sum(map(len, parts)))
