"""The linear members as arrays. What is read is checked, since the core trusts it.

A file calls a column's members a "panel", their algorithms "recipes", and the document frequencies
"holders". Released files fix those names.
"""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from guileless.arrays import Arrays
from guileless.errors import require
from guileless.features.characters import KIND_OF, RULES_VERSION
from guileless.features.spaces import FeatureSpace, ValueSpace, WordSpace
from guileless.features.sparse import Sparse
from guileless.features.tokenizer import Tokenizer
from guileless.members.arrays import CheckedArrays, narrowed, vocabulary_to_arrays
from guileless.members.linear.algorithm import Coefficients, GramSums
from guileless.members.linear.column import ALGORITHMS, ColumnMembers
from guileless.members.linear.family import LinearFamily
from guileless.members.linear.lexicon import Lexicon
from guileless.members.linear.odds import FieldOdds
from guileless.members.linear.one_vs_rest import ClassCosts, OneVsRest

_LARGEST_COUNT = 2**31 - 2
_LARGEST_SUM = 1e15  # far from overflow in 32 bits, whatever it is multiplied by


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
    try:
        problems, unit = (
            _problems(description["target_classes"], classes),
            description["unit_weight"],
        )
        require(type(unit) is float and 0 < unit < np.inf, "the unit weight is out of range")
        tokenizer = _tokenizer(**description["tokenizer"])
        yes, no = (arrays.real(f"{side}_cost", problems.targets) for side in ("yes", "no"))
        require((np.append(yes, no) * unit <= _LARGEST_SUM).all(), "a cost is out of range")
        require(type(description["panels"]) is list, "its members are not a list")
        columns = tuple(
            _column_members(arrays.within(f"{number}_"), tokenizer, problems, each)
            for number, each in enumerate(description["panels"])
        )
    except (KeyError, TypeError) as error:
        raise ValueError("the description of its linear members is wrong") from error
    family = LinearFamily(problems, ClassCosts(yes, no, unit), columns, tokenizer)
    require(
        len(family.names) == sum(len(each.coefficients) for each in columns),
        "a member is listed twice",
    )
    return family


def _described(members: ColumnMembers) -> dict[str, Any]:
    return {
        "column": members.space.column,
        "edges": list(members.space.edges) if isinstance(members.space, ValueSpace) else None,
        "recipes": list(members.coefficients),
        "rows": members.lexicon.rows,
    }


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
        whole[f"{name}_sizes"] = table.sizes
        if table.columns > 1:
            whole[f"{name}_index"] = table.index
        (whole if name == "yes_holders" else arrays)[f"{name}_value"] = table.values
    return arrays | {name: narrowed(values) for name, values in whole.items()}


def _column_members(
    arrays: CheckedArrays, tokenizer: Tokenizer, problems: OneVsRest, described: Any
) -> ColumnMembers:
    column, edges, algorithms = (described[key] for key in ("column", "edges", "recipes"))
    rows = _whole(described["rows"], _LARGEST_COUNT)
    require(type(algorithms) is list and algorithms and rows, "a member is missing")
    require(
        all((name == FieldOdds.name) == (edges is not None) for name in algorithms), "odd member"
    )
    space = _space(arrays, tokenizer, column, edges)
    features = len(space.vocabulary)
    document_frequency = arrays.whole("holders", features, 1, rows)
    yes = None
    if any(ALGORITHMS[name].counts_labels for name in algorithms):
        yes = _table(arrays, "yes_holders", features, problems.targets)
        is_possible = (yes.values > 0) & (
            yes.values <= np.repeat(document_frequency, yes.sizes).astype("f")
        )
        require(is_possible.all(), "its counts contradict each other")
    lexicon = Lexicon(space, rows, document_frequency, yes)
    coefficients = {}
    for number, name in enumerate(algorithms):
        height, width = ALGORITHMS[name].shape(lexicon, problems)
        coefficients[name] = Coefficients(
            _table(arrays, f"{number}_sums", height, width),
            _sums(arrays, f"{number}_bias", problems.targets).astype(float),
            _inherited(arrays.within(f"{number}_inherited_"), width),
        )
    return ColumnMembers(lexicon, coefficients)


def _inherited(arrays: CheckedArrays, columns: int) -> GramSums | None:
    if "word_sizes" not in arrays:
        return None
    grams = arrays.vocabulary()
    require(grams.longest == 1, "its n-grams are too long")
    return GramSums(grams, _table(arrays, "sums", len(grams), columns))


def _problems(target_classes: Any, classes: int) -> OneVsRest:
    are_classes = type(target_classes) is list and all(
        type(c) is int and -1 <= c < classes for c in target_classes
    )
    require(are_classes and target_classes, "a target has no class")
    present = [c for c in target_classes if c >= 0]
    require(len(set(present)) == len(present), "two targets have one class")
    return OneVsRest(classes, np.array(target_classes, np.int32))


def _space(arrays: CheckedArrays, tokenizer: Tokenizer, column: Any, edges: Any) -> FeatureSpace:
    vocabulary = arrays.vocabulary()
    require(vocabulary.longest <= (2 if edges is None else 1), "its n-grams are too long")
    require(type(column) is str or (column is None and edges is None), "a column has no name")
    if edges is None:
        return WordSpace(column, tokenizer, vocabulary)
    require(type(edges) is list and all(type(edge) is float for edge in edges), "a bin is wrong")
    require(all(a < b for a, b in pairwise([-np.inf, *edges, np.inf])), "bins are out of order")
    return ValueSpace(column, tuple(edges), vocabulary)


def _tokenizer(*, splitter: Any, lowercase: Any, stop_words: Any, rules: Any) -> Tokenizer:
    is_known = splitter in KIND_OF and type(lowercase) is bool and _whole(rules, RULES_VERSION)
    are_words = type(stop_words) is list and all(type(word) is str for word in stop_words)
    require(is_known and are_words, "its tokenizer is unknown")
    return Tokenizer(splitter, lowercase, tuple(stop_words), rules)


def _table(arrays: CheckedArrays, name: str, rows: int, columns: int) -> Sparse:
    sizes = arrays.whole(f"{name}_sizes", rows, 0, columns)
    cells = _whole(int(sizes.sum(dtype=np.int64)), _LARGEST_COUNT)
    value = _sums(arrays, f"{name}_value", cells)
    index = np.zeros(cells, np.int32)
    if columns > 1:
        index = arrays.whole(f"{name}_index", cells, 0, columns - 1)
    table = Sparse.of_sizes(sizes, index, value, columns)
    rises = np.append(np.diff(index, prepend=-1) > 0, True)
    rises[table.start] = True
    require(rises.all(), f"{name} is out of order")
    return table


def _sums(arrays: CheckedArrays, name: str, size: int) -> Any:
    return arrays.checked(name, size, -_LARGEST_SUM, _LARGEST_SUM, "uf")


def _whole(number: Any, high: int) -> int:
    require(type(number) is int and 0 <= number <= high, "a count is out of range")
    return int(number)
