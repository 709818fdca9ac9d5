"""Which linear members a data set gets, and their fit to every fold at once."""

from collections.abc import Sequence

import numpy as np

from guileless.arrays import Singles
from guileless.features.encoded import Encoded
from guileless.features.rows import Rows
from guileless.features.spaces import FeatureSpace, ValueSpace, WordSpace
from guileless.features.vocabulary import Vocabulary
from guileless.limits import MAX_DENSE_CELLS, MAX_HELD_OUT_SCORES, MAX_LINEAR_CELLS
from guileless.members.family import Fold, FoldedRows, Learner, Validated
from guileless.members.linear.column import ALGORITHMS, ColumnMembers, run_steps
from guileless.members.linear.descent import Batch
from guileless.members.linear.family import LinearFamily, shared_keys
from guileless.members.linear.odds import FieldOdds, best_edges
from guileless.members.linear.one_vs_rest import OneVsRest
from guileless.members.linear.storage import linear_from_arrays, linear_to_arrays
from guileless.members.linear.svm import CharacterSvm, NbSvm, WordSvm
from guileless.work import Work

_STAGE = "Fitting linear members"
_DUALS_OF_ROW = 12  # about how many targets a row matters to, when there are many


def validate_linear(given: FoldedRows, work: Work) -> Validated | None:
    validated = _validate(given, work)
    if validated is None:
        work.notify(
            "With so many classes and rows the linear members won't fit in memory, "
            "so they are left out."
        )
    return validated


def _validate(given: FoldedRows, work: Work) -> Validated | None:
    """Fit every member that memory allows to each fold and to all the rows. None if none fits.

    A member for each column, weighed by the stack, scored better than one member on all of them
    side by side.
    """
    (rows, folds, words, encoded, seed, *_), (threads, _, progress) = given, work
    problems = OneVsRest.of(rows)
    spaces = _spaces(rows, words, folds)
    scores = max(len(rows), sum(len(fold.test) for fold in folds)) * problems.classes
    if scores * sum(len(algorithms) for _, algorithms in spaces) > MAX_HELD_OUT_SCORES:
        spaces = spaces[:1]
        if scores * len(spaces[0][1]) > MAX_HELD_OUT_SCORES:
            return None
    indicators = problems.indicators(rows)
    class_costs = indicators.class_costs(problems)
    shared = shared_keys(rows, indicators, words.tokenizer, threads)
    columns = []
    held_out: dict[str, Singles] = {}
    for done, (space, algorithms) in enumerate(spaces):
        progress(_STAGE, done, len(spaces))
        members = ColumnMembers.empty(space, algorithms, problems)
        vocabulary, tokens = (
            (words.vocabulary, encoded) if space is words else members.tokenised(rows, threads)
        )
        affordable = [
            name for name in algorithms if _fits(name, vocabulary, tokens, problems.targets)
        ]
        if not affordable:
            continue
        members = members.only(affordable)
        batch = Batch(
            problems, indicators, class_costs, members.keys_of(rows, shared, threads), folds, seed
        )
        pending = members.fit(vocabulary, tokens, batch, threads)
        steps = sum(each.steps for each in pending.fittings.values())
        for step, _ in enumerate(run_steps(pending.fittings.values(), threads), 1):
            progress(_STAGE, done + step / steps, len(spaces))
        columns.append(pending.finish())
        held_out |= {
            members.name_of(name): each.held_out for name, each in pending.fittings.items()
        }
    family = LinearFamily(problems, class_costs, tuple(columns), words.tokenizer)
    return Validated(family, held_out) if columns else None


def _spaces(
    rows: Rows, words: WordSpace, folds: Sequence[Fold]
) -> list[tuple[FeatureSpace, list[str]]]:
    spaces: list[tuple[FeatureSpace, list[str]]] = [
        (words, [WordSvm.name, CharacterSvm.name, NbSvm.name])
    ]
    for name in rows.inputs.columns:
        spaces.append((WordSpace(name, words.tokenizer, Vocabulary.empty(2)), [WordSvm.name]))
    for name, cells in rows.inputs.fields.items():
        spaces.append(
            (
                ValueSpace(name, best_edges(cells, rows, folds), Vocabulary.empty(1)),
                [FieldOdds.name],
            )
        )
    return spaces


def _fits(algorithm: str, vocabulary: Vocabulary, encoded: Encoded, targets: int) -> bool:
    if not ALGORITHMS[algorithm].reads_bigrams:
        return vocabulary.bounds[1] * targets <= MAX_DENSE_CELLS
    if len(vocabulary) * targets <= MAX_LINEAR_CELLS:
        return True
    document_frequency = np.bincount(encoded.feature)
    return bool(np.minimum(document_frequency * _DUALS_OF_ROW, targets).sum() <= MAX_LINEAR_CELLS)


LEARNER = Learner(validate_linear, linear_to_arrays, linear_from_arrays)
