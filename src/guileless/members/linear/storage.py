"""The linear members as arrays. What is read is checked, since the core trusts it.

A file calls a column's members a "panel", their algorithms "recipes", and the document frequencies
"holders". Released files fix those names.
"""

from dataclasses import asdict
from itertools import pairwise
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
from msgspec import Meta, convert

from guileless.arrays import Arrays
from guileless.errors import require
from guileless.features.characters import RULES_VERSION
from guileless.features.spaces import FeatureSpace, ValueSpace, WordSpace
from guileless.features.tokenizer import Tokenizer
from guileless.members.arrays import (
    LARGEST_SUM,
    CheckedArrays,
    narrowed,
    table_to_arrays,
    vocabulary_to_arrays,
)
from guileless.members.linear.algorithm import Coefficients, GramSums
from guileless.members.linear.column import ALGORITHMS, ColumnMembers
from guileless.members.linear.family import LinearFamily
from guileless.members.linear.lexicon import Lexicon
from guileless.members.linear.odds import FieldOdds
from guileless.members.linear.one_vs_rest import ClassCosts, OneVsRest

_LARGEST_COUNT = 2**31 - 2


class StoredTokenizer(TypedDict):
    """A `Tokenizer` that is built in."""

    splitter: Literal["words", "sklearn", "whitespace"]
    lowercase: bool
    stop_words: tuple[str, ...]
    rules: Annotated[int, Meta(ge=1, le=RULES_VERSION)]


class StoredColumn(TypedDict):
    """A `ColumnMembers`, but for its arrays."""

    column: str | None
    edges: tuple[float, ...] | None  # None for a text column
    recipes: Annotated[list[str], Meta(min_length=1)]
    rows: Annotated[int, Meta(ge=1, le=_LARGEST_COUNT)]


class StoredLinear(TypedDict):
    """A `LinearFamily`, but for its arrays."""

    tokenizer: StoredTokenizer
    target_classes: Annotated[list[Annotated[int, Meta(ge=-1)]], Meta(min_length=1)]
    unit_weight: Annotated[float, Meta(gt=0, le=1e300)]
    panels: list[StoredColumn]


def linear_to_arrays(family: LinearFamily, prefix: str) -> tuple[dict[str, Any], Arrays]:
    arrays: Arrays = {
        f"{prefix}yes_cost": family.class_costs.yes,
        f"{prefix}no_cost": family.class_costs.no,
    }
    for number, members in enumerate(family.columns):
        of_column = _column_to_arrays(members.sorted())
        arrays |= {f"{prefix}{number}_{name}": values for name, values in of_column.items()}
    description = {
        "tokenizer": asdict(family.tokenizer) | {"stop_words": list(family.tokenizer.stop_words)},
        "target_classes": family.problems.target_classes.tolist(),
        "unit_weight": float(family.class_costs.unit),
        "panels": [_described(members) for members in family.columns],
    }
    return description, arrays


def linear_from_arrays(description: Any, arrays: CheckedArrays, classes: int) -> LinearFamily:
    """`arrays` have the prefix that they were saved under. Raises ValueError on any fault."""
    stored = convert(description, StoredLinear)
    problems, unit = _problems(stored["target_classes"], classes), stored["unit_weight"]
    tokenizer = Tokenizer(**stored["tokenizer"])
    yes, no = (arrays.real(f"{side}_cost", problems.targets) for side in ("yes", "no"))
    require((np.append(yes, no) * unit <= LARGEST_SUM).all(), "a cost is out of range")
    columns = tuple(
        _column_members(arrays.within(f"{number}_"), tokenizer, problems, each)
        for number, each in enumerate(stored["panels"])
    )
    family = LinearFamily(problems, ClassCosts(yes, no, unit), columns, tokenizer)
    require(
        len(family.names) == sum(len(each.coefficients) for each in columns),
        "a member is listed twice",
    )
    return family


def _described(members: ColumnMembers) -> StoredColumn:
    return StoredColumn(
        column=members.space.column,
        edges=members.space.edges if isinstance(members.space, ValueSpace) else None,
        recipes=list(members.coefficients),
        rows=members.lexicon.rows,
    )


def _column_to_arrays(members: ColumnMembers) -> Arrays:
    lexicon = members.lexicon
    whole = vocabulary_to_arrays(lexicon.space.vocabulary)
    whole["holders"] = lexicon.document_frequency
    arrays: Arrays = {}
    tables = {} if lexicon.yes_frequency is None else {"yes_holders": lexicon.yes_frequency}
    for number, coef in enumerate(members.coefficients.values()):
        tables[f"{number}_sums"], arrays[f"{number}_bias"] = coef.sums, coef.bias
        if coef.inherited is not None:
            grams = vocabulary_to_arrays(coef.inherited.grams)
            whole |= {f"{number}_inherited_{name}": values for name, values in grams.items()}
            tables[f"{number}_inherited_sums"] = coef.inherited.sums
    for name, table in tables.items():
        (whole if name == "yes_holders" else arrays).update(table_to_arrays(table, name))
    return arrays | {name: narrowed(values) for name, values in whole.items()}


def _column_members(
    arrays: CheckedArrays, tokenizer: Tokenizer, problems: OneVsRest, described: StoredColumn
) -> ColumnMembers:
    edges, algorithms, rows = described["edges"], described["recipes"], described["rows"]
    require(set(algorithms) <= set(ALGORITHMS), "it has an unknown member")
    require(
        all((name == FieldOdds.name) == (edges is not None) for name in algorithms), "odd member"
    )
    space = _space(arrays, tokenizer, described["column"], edges)
    features = len(space.vocabulary)
    document_frequency = arrays.whole("holders", features, 1, rows)
    yes = None
    if any(ALGORITHMS[name].counts_labels for name in algorithms):
        yes = arrays.table("yes_holders", features, problems.targets)
        is_possible = (yes.values > 0) & (
            yes.values <= np.repeat(document_frequency, yes.sizes).astype("f")
        )
        require(is_possible.all(), "its counts contradict each other")
    lexicon = Lexicon(space, rows, document_frequency, yes)
    coefficients = {}
    for number, name in enumerate(algorithms):
        height, width = ALGORITHMS[name].shape(lexicon, problems)
        coefficients[name] = Coefficients(
            arrays.table(f"{number}_sums", height, width),
            _sums(arrays, f"{number}_bias", problems.targets).astype(float),
            _inherited(arrays.within(f"{number}_inherited_"), width),
        )
    return ColumnMembers(lexicon, coefficients)


def _inherited(arrays: CheckedArrays, columns: int) -> GramSums | None:
    if "word_sizes" not in arrays:
        return None
    grams = arrays.vocabulary()
    require(grams.longest == 1, "its n-grams are too long")
    return GramSums(grams, arrays.table("sums", len(grams), columns))


def _problems(target_classes: list[int], classes: int) -> OneVsRest:
    require(max(target_classes) < classes, "a target has no class")
    present = [c for c in target_classes if c >= 0]
    require(len(set(present)) == len(present), "two targets have one class")
    return OneVsRest(classes, np.array(target_classes, np.int32))


def _space(
    arrays: CheckedArrays, tokenizer: Tokenizer, column: str | None, edges: tuple[float, ...] | None
) -> FeatureSpace:
    vocabulary = arrays.vocabulary()
    require(vocabulary.longest <= (2 if edges is None else 1), "its n-grams are too long")
    if edges is None:
        return WordSpace(column, tokenizer, vocabulary)
    require(column is not None, "a field has no name")
    require(all(a < b for a, b in pairwise([-np.inf, *edges, np.inf])), "bins are out of order")
    return ValueSpace(str(column), edges, vocabulary)


def _sums(arrays: CheckedArrays, name: str, size: int) -> Any:
    return arrays.checked(name, size, -LARGEST_SUM, LARGEST_SUM, "uf")
