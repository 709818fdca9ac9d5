"""All rows, undersampled or reweighted: how Naive Bayes scores each way on uneven classes.

Each way is compared at its own best settings. Undersampling shrinks the counts, and so wants less
smoothing. It also evens out the prior, which the others can do without losing a row.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, get_args

from guileless.arrays import Ints
from guileless.audit.candidates import plain_settings
from guileless.errors import InputError
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.schema import Balance, BalanceScores
from guileless.stack.head import Head
from guileless.tuning.grids import Candidate
from guileless.tuning.search import Search, search
from guileless.tuning.training_set import TrainingSet

_UNEVEN = 1.5  # the largest class over the smallest
# A way that the search left out tries this many of the search's settings at most.
_MOST_TRIED = 16


class BestBalanced(NamedTuple):
    """The best candidate under one way of balancing, and its scores on the held-out rows."""

    balance: Balance
    settings: Settings
    accuracy: float
    f1_macro: float

    def plain(self) -> BalanceScores:
        return BalanceScores(
            balance=self.balance,
            accuracy=self.accuracy,
            f1_macro=self.f1_macro,
            settings=plain_settings(self.settings),
        )


def is_uneven(head: Head, class_rows: Ints) -> bool:
    """Whether balancing the classes could matter. It needs one label a row."""
    return head.is_exclusive and bool(class_rows.max() >= _UNEVEN * class_rows.min())


def best_of_each_way(found: Search, data: TrainingSet, folds: Sequence[Fold]) -> list[BestBalanced]:
    """On the search's own folds, whose held-out rows keep their real class mix."""
    best = _best_in(found)
    untried = [way for way in get_args(Balance) if way not in best]
    candidates = [Candidate({}, each) for way in untried for each in _worth_trying(found, way)]
    if candidates:
        with suppress(InputError):  # so few rows leave no candidate a single feature
            best |= _best_in(search(data, folds, candidates, found.ranking.metric, "Auditing"))
    return [best[way] for way in get_args(Balance) if way in best]


def _best_in(found: Search) -> dict[Balance, BestBalanced]:
    best = {}
    for way in get_args(Balance):
        ranked = ((i, found.ranking.candidates[i].settings) for i in found.ranking.order)
        if first := next((each for each in ranked if each[1].balance == way), None):
            i, settings = first
            scores = found.pooled(i, "accuracy"), found.pooled(i, "f1_macro")
            best[way] = BestBalanced(way, settings, *scores)
    return best


def _worth_trying(found: Search, way: Balance) -> list[Settings]:
    """A small grid whole. Of a wide one, the best that count words as the winner does."""
    ranked = [found.ranking.candidates[i].settings for i in found.ranking.order]
    # Even classes make the two named priors one.
    evened = dict.fromkeys(
        replace(each, balance=way, prior="empirical")
        if way != "none" and each.prior == "uniform"
        else replace(each, balance=way)
        for each in ranked
    )
    if len(evened) <= _MOST_TRIED:
        return list(evened)
    return [each for each in evened if each.view == ranked[0].view][:_MOST_TRIED]
