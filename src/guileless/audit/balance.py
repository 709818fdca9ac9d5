"""All rows, undersampled or reweighted: which is best, with each at its own best settings?

The winner's settings would not do for all three. Undersampling shrinks the counts, and so wants
less smoothing; it also evens out the prior, which the other two can do without losing a row.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, get_args

from guileless.errors import InputError
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.schema import Balance, BalanceScores
from guileless.tuning.grids import Candidate
from guileless.tuning.search import Search, search
from guileless.tuning.training_set import TrainingSet

# A way that the search left out tries this many of the search's settings at most.
_MOST_TRIED = 16


class _Best(NamedTuple):
    found: Search
    candidate: int


def balance_scores(found: Search, data: TrainingSet, folds: Sequence[Fold]) -> list[BalanceScores]:
    """On the search's own folds, whose held-out rows keep their real class mix."""
    best = _best_of_each_way(found)
    untried = [way for way in get_args(Balance) if way not in best]
    candidates = [Candidate({}, each) for way in untried for each in _worth_trying(found, way)]
    if candidates:
        with suppress(InputError):  # so few rows leave no candidate a single feature
            again = search(data, folds, candidates, found.ranking.metric, "Auditing")
            best |= _best_of_each_way(again)
    return [
        BalanceScores(
            balance=way,
            accuracy=best[way].found.pooled(best[way].candidate, "accuracy"),
            f1_macro=best[way].found.pooled(best[way].candidate, "f1_macro"),
        )
        for way in get_args(Balance)
        if way in best
    ]


def _best_of_each_way(found: Search) -> dict[str, _Best]:
    ranking = found.ranking
    worst_first = reversed(ranking.order)
    return {ranking.candidates[i].settings.balance: _Best(found, i) for i in worst_first}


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
