"""The search, as the report tells it."""

from typing import Any

import numpy as np

from guileless.members.counts import Counts
from guileless.members.settings import Settings
from guileless.members.smoothing import penalty_constant
from guileless.members.table import KnownFeatures
from guileless.schema import CandidateScore, PenaltyCurve
from guileless.tuning.search import Ranking

_CURVE_POINTS = 600
_RARELY_VARIED = ("tokenizer", "lowercase", "stop_words", "random_state")


def plain_settings(settings: Settings) -> dict[str, Any]:
    """`TextNB`'s parameters in JSON's types."""
    params = settings.to_params() | {"ngram_range": list(settings.ngram_range)}
    if callable(settings.tokenizer):
        params["tokenizer"] = getattr(settings.tokenizer, "__name__", "callable")
    if not isinstance(settings.prior, str):
        params["prior"] = {str(label): share for label, share in settings.prior}
    return params


def _brief(ranking: Ranking) -> list[dict[str, Any]]:
    settings = [candidate.settings for candidate in ranking.candidates]
    constant = [n for n in _RARELY_VARIED if len({getattr(each, n) for each in settings}) == 1]
    return [
        {n: v for n, v in plain_settings(each).items() if n not in constant} for each in settings
    ]


def is_tied(
    ranking: Ranking, noise: dict[int, float], candidate: int, standard_errors: float = 1
) -> bool:
    """Whether it trails the winner by no more than this many standard errors."""
    behind = ranking.mean[ranking.winner] - ranking.mean[candidate]
    return bool(ranking.rank[candidate] == 1 or behind <= standard_errors * noise.get(candidate, 0))


def candidate_scores(ranking: Ranking, noise: dict[int, float] | None) -> list[CandidateScore]:
    brief = _brief(ranking)
    skipped = np.flatnonzero(np.isnan(ranking.mean)).tolist()
    listed = []
    for i in ranking.order + skipped:
        mean = None if i in skipped else float(ranking.mean[i])
        listed.append(CandidateScore(settings=brief[i], score=mean, rank=int(ranking.rank[i])))
        if noise is not None:
            listed[-1]["tied"] = is_tied(ranking, noise, i)
    return listed


def penalty_curve(ranking: Ranking, candidate: int, counts: Counts) -> PenaltyCurve:
    """`counts` are those of all rows, under the candidate's view."""
    settings = ranking.candidates[candidate].settings
    low, _, scores = ranking.curves[candidate].stretches()
    kept = np.arange(len(low))
    if len(low) > _CURVE_POINTS:
        ratios = np.append(np.geomspace(low[0], 1, _CURVE_POINTS), settings.penalty_ratio)
        kept = np.unique(np.searchsorted(low, ratios, "right").clip(1) - 1)
    known = KnownFeatures(counts, settings.ngram_range, settings.min_df)
    return PenaltyCurve(
        ratio=[*low[kept].tolist(), 1.0],
        score=scores[kept].tolist(),
        best_ratio=settings.penalty_ratio,
        best_score=float(ranking.mean[candidate]),
        k=penalty_constant(known.table(settings.view, known.all_cells()), settings),
        settings=_brief(ranking)[candidate],
    )
