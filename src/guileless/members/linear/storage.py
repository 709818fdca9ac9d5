"""The linear members as arrays. What is read is checked, since the core trusts it."""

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
from guileless.members.linear.family import LinearFamily
from guileless.members.linear.lexicon import Lexicon
from guileless.members.linear.odds import FieldOdds
from guileless.members.linear.panel import RECIPES, Panel
from guileless.members.linear.recipes import GramSums, Ledger
from guileless.members.linear.targets import Balance, Questions

_LARGEST_COUNT = 2**31 - 2
_LARGEST_SUM = 1e15  # far from overflow in 32 bits, whatever it is multiplied by


def linear_to_arrays(family: LinearFamily, prefix: str) -> tuple[dict[str, Any], Arrays]:
    arrays: Arrays = {
        f"{prefix}yes_cost": family.balance.yes,
        f"{prefix}no_cost": family.balance.no,
    }
    for number, panel in enumerate(family.panels):
        of_panel = _panel_to_arrays(panel.sorted())
        arrays |= {f"{prefix}{number}_{name}": values for name, values in of_panel.items()}
    description = {
        "tokenizer": asdict(family.tokenizer) | {"stop_words": list(family.tokenizer.stop_words)},
        "target_classes": family.questions.asked.tolist(),
        "unit_weight": float(family.balance.unit),
        "panels": [_described(panel) for panel in family.panels],
    }
    return description, arrays


def linear_from_arrays(description: Any, arrays: CheckedArrays, classes: int) -> LinearFamily:
    """`arrays` have the prefix that they were saved under. Raises ValueError on any fault."""
    try:
        questions, unit = (
            _questions(description["target_classes"], classes),
            description["unit_weight"],
        )
        require(type(unit) is float and 0 < unit < np.inf, "the unit weight is out of range")
        tokenizer = _tokenizer(**description["tokenizer"])
        yes, no = (arrays.real(f"{side}_cost", questions.targets) for side in ("yes", "no"))
        require((np.append(yes, no) * unit <= _LARGEST_SUM).all(), "a cost is out of range")
        require(type(description["panels"]) is list, "its members are not a list")
        panels = tuple(
            _panel(arrays.within(f"{number}_"), tokenizer, questions, **each)
            for number, each in enumerate(description["panels"])
        )
    except (KeyError, TypeError) as error:
        raise ValueError("the description of its linear members is wrong") from error
    family = LinearFamily(questions, Balance(yes, no, unit), panels, tokenizer)
    require(len(family.names) == sum(len(p.ledgers) for p in panels), "a member is listed twice")
    return family


def _described(panel: Panel) -> dict[str, Any]:
    return {
        "column": panel.space.column,
        "edges": list(panel.space.edges) if isinstance(panel.space, ValueSpace) else None,
        "recipes": list(panel.ledgers),
        "rows": panel.lexicon.rows,
    }


def _panel_to_arrays(panel: Panel) -> Arrays:
    lexicon = panel.lexicon
    whole = vocabulary_to_arrays(lexicon.space.vocabulary)
    whole["holders"] = lexicon.holders
    arrays: Arrays = {}
    tables = {} if lexicon.yes_holders is None else {"yes_holders": lexicon.yes_holders}
    for number, ledger in enumerate(panel.ledgers.values()):
        tables[f"{number}_sums"], arrays[f"{number}_bias"] = ledger.sums, ledger.bias
        if ledger.inherited is not None:
            grams = vocabulary_to_arrays(ledger.inherited.grams)
            whole |= {f"{number}_inherited_{name}": values for name, values in grams.items()}
            tables[f"{number}_inherited_sums"] = ledger.inherited.sums
    for name, table in tables.items():
        whole[f"{name}_sizes"] = table.sizes
        if table.columns > 1:
            whole[f"{name}_index"] = table.index
        (whole if name == "yes_holders" else arrays)[f"{name}_value"] = table.values
    return arrays | {name: narrowed(values) for name, values in whole.items()}


def _panel(
    arrays: CheckedArrays,
    tokenizer: Tokenizer,
    questions: Questions,
    *,
    column: Any,
    edges: Any,
    recipes: Any,
    rows: Any,
) -> Panel:
    rows = _whole(rows, _LARGEST_COUNT)
    require(type(recipes) is list and recipes and rows, "a member is missing")
    require(all((name == FieldOdds.name) == (edges is not None) for name in recipes), "odd member")
    space = _space(arrays, tokenizer, column, edges)
    features = len(space.vocabulary)
    holders = arrays.whole("holders", features, 1, rows)
    yes = None
    if any(RECIPES[name].counts_labels for name in recipes):
        yes = _table(arrays, "yes_holders", features, questions.targets)
        is_possible = (yes.values > 0) & (yes.values <= np.repeat(holders, yes.sizes).astype("f"))
        require(is_possible.all(), "its counts contradict each other")
    lexicon = Lexicon(space, rows, holders, yes)
    ledgers = {}
    for number, name in enumerate(recipes):
        height, width = RECIPES[name].shape(lexicon, questions)
        ledgers[name] = Ledger(
            _table(arrays, f"{number}_sums", height, width),
            _sums(arrays, f"{number}_bias", questions.targets).astype(float),
            _inherited(arrays.within(f"{number}_inherited_"), width),
        )
    return Panel(lexicon, ledgers)


def _inherited(arrays: CheckedArrays, columns: int) -> GramSums | None:
    if "word_sizes" not in arrays:
        return None
    grams = arrays.vocabulary()
    require(grams.longest == 1, "its n-grams are too long")
    return GramSums(grams, _table(arrays, "sums", len(grams), columns))


def _questions(asked: Any, classes: int) -> Questions:
    are_classes = type(asked) is list and all(type(c) is int and -1 <= c < classes for c in asked)
    require(are_classes and asked, "a target has no class")
    present = [c for c in asked if c >= 0]
    require(len(set(present)) == len(present), "two targets have one class")
    return Questions(classes, np.array(asked, np.int32))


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
