"""The score to expect on new data, and which candidates can't be told from the winner."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.audit.bootstrap import Bootstrap, bounded, winners_luck
from guileless.schema import Forecast
from guileless.tuning.metrics import score_predictions
from guileless.tuning.penalty import LOWEST_RATIO
from guileless.tuning.search import Search
from guileless.tuning.tuned import Tuned

_RATIO_GRID = np.geomspace(LOWEST_RATIO, 1, 25)
# A candidate this many standard errors behind the winner never wins a sample.
_HOPELESS = 8

_SPEAKS_FOR = {
    "shuffled": "new rows from the same source and period",
    "groups": "rows from new groups",
    "time": "rows from the period that comes next",
    "given": "rows like those that your folds held out",
}


class Outlook(NamedTuple):
    forecast: Forecast
    winner_score: float  # pooled over the folds
    luck: float
    standard_error: float  # of the winner's score
    # For the candidates near the winner: the standard error of their difference from it.
    noise: dict[int, float]


def look_ahead(tuned: Tuned, growth: float) -> Outlook:
    """`growth` is what the final model may gain from having more rows than the folds had."""
    search, additions, classes = tuned.search, tuned.additions, tuned.search.classes
    metric, winner = search.ranking.metric, search.ranking.winner
    bootstrap = Bootstrap(metric, search.truth, tuned.held.units, classes, tuned.plan.seed)

    def pooled(prediction: Ints) -> float:
        return score_predictions(metric, search.truth, prediction, classes)

    winner_score = pooled(search.predictions[winner])
    winner_samples = bootstrap.scores(search.predictions[winner])
    standard_error = float(winner_samples[0].std())
    contenders: list[tuple[Floats, Floats]] = []
    noise = {}
    for i in search.ranking.order:
        if pooled(search.predictions[i]) < winner_score - _HOPELESS * standard_error:
            continue
        samples = bootstrap.scores(search.predictions[i])
        noise[i] = float((winner_samples[0] - samples[0]).std())
        # A searched ratio was picked on these same rows, so each sample picks its own.
        contenders += (
            map(bootstrap.scores, _at_each_ratio(search, i)) if i in search.crossings else [samples]
        )
    luck = winners_luck(contenders, winner_samples)

    # A blend's members are fixed and its weights cross-fitted, so it owes nothing to the winner.
    expected = pooled(additions.choice) - (0 if additions.is_blend else luck)
    expected = bounded(metric, expected, 0)[0]
    low, high = bounded(metric, expected, bootstrap.margin(additions.choice))
    speaks_for = _SPEAKS_FOR[tuned.held.scheme]
    forecast = Forecast(
        score=expected, low=low, high=min(1.0, high + growth), speaks_for=speaks_for
    )
    if tuned.held.scheme == "time" and tuned.groups_apart is not None:
        forecast["unseen_groups"] = tuned.groups_apart
        forecast["speaks_for"] += ", from known and new groups alike"
    return Outlook(forecast, winner_score, luck, standard_error, noise)


def _at_each_ratio(search: Search, candidate: int) -> Iterator[Ints]:
    previous = None
    for ratio in _RATIO_GRID:
        prediction = search.predictions_at(candidate, float(ratio))
        if previous is None or (prediction != previous).any():
            yield prediction
        previous = prediction
