"""Which Naive Bayes candidates are blended into one."""

from collections.abc import Sequence
from typing import Any

from guileless.limits import MAX_BLEND_SCORES
from guileless.members.settings import STRENGTH_OF, Settings

# (smoothing, complement, strength). The candidates are fixed, so cross-fitting sees all that is
# chosen. Weights of either sign on a light and a heavy smoothing cover those between as well.
_BLENDED = {
    ("additive", False, 0.1),
    ("additive", True, 0.1),
    ("additive", True, 3.0),
    ("interpolated", False, 0.3),
    ("interpolated", False, 0.9),
}


def blend_candidates(winner: Settings, tried: Sequence[Settings], scores: int) -> list[Settings]:
    """The candidates to blend, each with this many scores; none if they wouldn't fit in memory."""

    def counting(s: Settings) -> tuple[Any, ...]:
        return s.tokens, s.undersample_seed, s.min_df, s.ngram_range[0], s.view.adds_up

    blend: dict[tuple[Any, ...], Settings] = {}
    for each in tried:
        kind = each.smoothing, each.complement, getattr(each, STRENGTH_OF[each.smoothing])
        is_wanted = (
            kind in _BLENDED and each.weighting != "count" and counting(each) == counting(winner)
        )
        if is_wanted and ((each.view, kind) not in blend or each.balance == "reweight"):
            blend[each.view, kind] = each.without_prior
    return list(blend.values()) if 2 <= len(blend) <= MAX_BLEND_SCORES // scores else []
