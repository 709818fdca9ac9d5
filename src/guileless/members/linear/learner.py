"""Which linear members a data set gets, and their fit to every fold at once."""

import numpy as np

from guileless.arrays import Singles
from guileless.features.encoded import Encoded
from guileless.features.rows import Rows
from guileless.features.spaces import FeatureSpace, ValueSpace, WordSpace
from guileless.features.values import bin_edges
from guileless.features.vocabulary import Vocabulary
from guileless.members.family import FoldedRows, Learner, Validated
from guileless.members.linear.descent import Lesson
from guileless.members.linear.family import LinearFamily, shared_keys
from guileless.members.linear.odds import FieldOdds
from guileless.members.linear.panel import RECIPES, Panel, run_steps
from guileless.members.linear.recipes import CharacterSvm, NbSvm, WordSvm
from guileless.members.linear.storage import linear_from_arrays, linear_to_arrays
from guileless.members.linear.targets import Questions
from guileless.progress import Work

_STAGE = "Fitting linear members"
# Limits on memory, in numbers of 4 or 8 bytes.
_MOST_HELD_OUT_SCORES = 100_000_000  # members x rows x classes
_MOST_CELLS = 50_000_000  # of one member's sums
_MOST_DENSE_CELLS = 10_000_000  # words or values x targets, where each has a weight for all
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
    (rows, folds, words, encoded, seed, _), (threads, _, progress) = given, work
    questions = Questions.of(rows)
    spaces = _spaces(rows, words)
    scores = max(len(rows), sum(len(fold.test) for fold in folds)) * questions.classes
    if scores * sum(len(recipes) for _, recipes in spaces) > _MOST_HELD_OUT_SCORES:
        spaces = spaces[:1]
        if scores * len(spaces[0][1]) > _MOST_HELD_OUT_SCORES:
            return None
    answers = questions.answers(rows)
    balance = answers.balance(questions)
    shared = shared_keys(rows, answers, words.tokenizer, threads)
    panels = []
    held_out: dict[str, Singles] = {}
    for done, (space, recipes) in enumerate(spaces):
        progress(_STAGE, done, len(spaces))
        panel = Panel.empty(space, recipes, questions)
        vocabulary, tokens = (
            (words.vocabulary, encoded) if space is words else panel.tokenised(rows, threads)
        )
        fitting = [name for name in recipes if _fits(name, vocabulary, tokens, questions.targets)]
        if not fitting:
            continue
        panel = panel.only(fitting)
        lesson = Lesson(
            questions, answers, balance, panel.keys_of(rows, shared, threads), folds, seed
        )
        pending = panel.taught(vocabulary, tokens, lesson, None, threads)
        steps = sum(each.steps for each in pending.fittings.values())
        for step, _ in enumerate(run_steps(pending.fittings.values(), threads), 1):
            progress(_STAGE, done + step / steps, len(spaces))
        panels.append(pending.finish())
        held_out |= {panel.name_of(name): each.held_out for name, each in pending.fittings.items()}
    family = LinearFamily(questions, balance, tuple(panels), words.tokenizer)
    return Validated(family, held_out) if panels else None


def _spaces(rows: Rows, words: WordSpace) -> list[tuple[FeatureSpace, list[str]]]:
    spaces: list[tuple[FeatureSpace, list[str]]] = [
        (words, [WordSvm.name, CharacterSvm.name, NbSvm.name])
    ]
    for name in rows.inputs.columns:
        spaces.append((WordSpace(name, words.tokenizer, Vocabulary.empty(2)), [WordSvm.name]))
    for name, cells in rows.inputs.fields.items():
        spaces.append((ValueSpace(name, bin_edges(cells), Vocabulary.empty(1)), [FieldOdds.name]))
    return spaces


def _fits(recipe: str, vocabulary: Vocabulary, encoded: Encoded, targets: int) -> bool:
    if not RECIPES[recipe].reads_bigrams:
        return vocabulary.bounds[1] * targets <= _MOST_DENSE_CELLS
    if len(vocabulary) * targets <= _MOST_CELLS:
        return True
    holders = np.bincount(encoded.feature)
    return bool(np.minimum(holders * _DUALS_OF_ROW, targets).sum() <= _MOST_CELLS)


LEARNER = Learner(validate_linear, linear_to_arrays, linear_from_arrays)
