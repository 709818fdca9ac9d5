"""Grids of settings, spelled out into candidates, and which of those are blended into one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from guileless.errors import InputError
from guileless.limits import MAX_BLEND_SCORES, MAX_CANDIDATES
from guileless.members.settings import CHOICES, SMOOTHING_OF, Settings, check_parameter

Grid = dict[str, list[Any]]
# Where the exact search for the ratio can't be had.
LISTED_RATIOS = (1e-12, 1e-9, 1e-6, 1e-3, 0.01, 0.1, 0.3, 1.0)
# (smoothing, complement, strength). The candidates are fixed, so cross-fitting sees all that is
# chosen. Weights of either sign on a light and a heavy smoothing cover those between as well.
_BLENDED = {
    ("additive", False, 0.1),
    ("additive", True, 0.1),
    ("additive", True, 3.0),
    ("interpolated", False, 0.3),
    ("interpolated", False, 0.9),
}


@dataclass(frozen=True)
class Candidate:
    """One point of a grid."""

    params: dict[str, Any]  # what the grid set
    settings: Settings
    searches_ratio: bool = False

    def at_ratio(self, ratio: float) -> "Candidate":
        params = self.params | {"penalty_ratio": ratio}
        return Candidate(params, replace(self.settings, penalty_ratio=ratio))

    @property
    def complexity(self) -> tuple[Any, ...]:
        """Ties go to the lowest: the simpler candidate, then the more smoothed."""
        s = self.settings
        return (
            *self.structure,
            *(CHOICES[name].index(getattr(s, name)) for name in ("weighting", "smoothing")),
            -s.strength[1],
            repr(s),
        )

    @property
    def structure(self) -> tuple[Any, ...]:
        """The part of complexity that a user would notice: features, then added devices."""
        s = self.settings
        low, high = s.ngram_range
        devices = s.complement + (s.balance != "none") + (s.prior != "empirical")
        return high, high - low, -s.min_df, devices


def at_listed_ratios(candidates: Sequence[Candidate]) -> list[Candidate]:
    listed = [c.at_ratio(ratio) for c in candidates if c.searches_ratio for ratio in LISTED_RATIOS]
    return [each for each in candidates if not each.searches_ratio] + listed


def named_grid(name: str) -> list[Grid]:
    if name == "classic":
        return [
            {"weighting": ["count", "binary"], "ngram_range": [(1, 1), (1, 2)], "alpha": [1.0, 0.1]}
        ]
    if name != "default":
        raise InputError(f"The named grids are 'default' and 'classic', got {name!r}.")
    # All of these add up, so a default model can always learn and forget.
    views: Grid = {"weighting": ["binary", "log-tfidf"], "ngram_range": [(1, 1), (1, 2)]}
    priors: Grid = {"prior": ["empirical", "uniform"]}
    alphas: Grid = {"alpha": [0.01, 0.03, 0.1, 0.3, 1.0]}
    plain: Grid = {"weighting": ["count"], "ngram_range": [(1, 1)]}
    complement: Grid = {"complement": [True]}
    reweighted: Grid = {"balance": ["reweight"]}
    return [
        views | priors | alphas,
        views | reweighted | {"alpha": [0.03, 0.1, 0.3, 1.0]},
        views | complement | {"alpha": [0.3, 1.0, 3.0]},
        views | complement | reweighted | {"alpha": [0.1, 0.3, 1.0, 3.0, 10.0]},
        views | priors | {"mix": [0.1, 0.3, 0.6, 0.9, 0.98]},
        views | priors | {"penalty_ratio": ["auto"]},
        plain | alphas,
    ]


def expand(
    grid: str | Mapping[str, Any] | Sequence[Mapping[str, Any]],
    base: Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
) -> list[Candidate]:
    """`base` has the non-default settings to start from; `overrides` edit a named grid."""
    if isinstance(grid, str):
        overrides = _listed(overrides or {})
        if grid == "default":
            # What the user set on the estimator is a choice that the search must not undo.
            changed = {name: [value] for name, value in base.items()}
            overrides = changed | overrides
        grids = _overridden(named_grid(grid), overrides)
    else:
        parts = [grid] if isinstance(grid, Mapping) else grid
        if not isinstance(parts, Sequence) or not all(isinstance(p, Mapping) for p in parts):
            raise InputError("param_grid must be 'default', 'classic', a dict or a list of dicts.")
        grids = [_listed(part) for part in parts]
    size = sum(prod(map(len, each.values())) for each in grids)
    if not 0 < size <= MAX_CANDIDATES:
        raise InputError(f"The grid has {size:,} candidates; it needs 1 to {MAX_CANDIDATES:,}.")
    candidates = [_candidate(p, base) for each in grids for p in _combinations(each, base)]
    if isinstance(grid, str):  # overrides can make parts of it overlap
        return list({(each.settings, each.searches_ratio): each for each in candidates}.values())
    return candidates


def _listed(grid: Mapping[str, Any]) -> Grid:
    listed = {}
    for name, values in grid.items():
        if isinstance(values, np.ndarray):
            values = values.tolist()
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise InputError(f"{name} needs a non-empty list of values, got {values!r:.60}.")
        if len(values) > MAX_CANDIDATES:
            raise InputError(f"{name} has {len(values):,} values; the limit is {MAX_CANDIDATES:,}.")
        for value in values:
            check_parameter(name, 1 if _is_auto(name, value) else value)
        listed[name] = list(values)
    return listed


def _is_auto(name: str, value: Any) -> bool:
    return name == "penalty_ratio" and isinstance(value, str) and value == "auto"


def _smoothings(grid: Grid) -> list[str]:
    """Those the grid names, or else those its strengths imply."""
    implied = (smoothing for strength, smoothing in SMOOTHING_OF.items() if strength in grid)
    return grid.get("smoothing") or list(dict.fromkeys(implied))


def _foreign_to(smoothing: str) -> set[str]:
    """The strengths of the other smoothings."""
    return {strength for strength, own in SMOOTHING_OF.items() if own != smoothing}


def _overridden(grids: list[Grid], overrides: Grid) -> list[Grid]:
    """Parts of the grid that can't take the overrides drop out."""
    wanted = _smoothings(overrides) or (
        ["additive"] if overrides.get("complement") == [True] else []
    )
    if wanted:
        suited = [grid for grid in grids if _smoothings(grid)[0] in wanted]
        others = {name: values for name, values in grids[0].items() if name not in SMOOTHING_OF}
        lacking = set(wanted) - {_smoothings(grid)[0] for grid in suited}
        grids = suited + [others | {"smoothing": [smoothing]} for smoothing in sorted(lacking)]
        _refuse_idle_strengths(overrides, wanted)
    result: list[Grid] = []
    for grid in grids:
        smoothing = _smoothings(grid)[0]
        foreign = _foreign_to(smoothing) | {"smoothing"}
        if "penalty_k" in overrides:
            grid = {name: values for name, values in grid.items() if name != "penalty_ratio"}
        merged = grid | {name: v for name, v in overrides.items() if name not in foreign}
        for complement in merged.get("complement", [False]):
            part = merged | {"complement": [complement]} if "complement" in merged else merged
            if complement and "prior" not in overrides:
                part = {name: values for name, values in part.items() if name != "prior"}
            conflicts = smoothing != "additive" or "empirical" not in part.get(
                "prior", ["empirical"]
            )
            if complement and conflicts and overrides.get("complement") != [True]:
                continue
            if complement and not conflicts and "prior" in part:
                part = part | {"prior": ["empirical"]}
            if part not in result:
                result.append(part)
    return result


def _refuse_idle_strengths(grid: Grid, smoothings: list[str]) -> None:
    if "penalty_k" in grid and "penalty_ratio" in grid:
        raise InputError("penalty_k and penalty_ratio both set K. Give one of the two.")
    if "smoothing" not in grid and len(smoothings) > 1:
        names = " and ".join(strength for strength in SMOOTHING_OF if strength in grid)
        raise InputError(
            f"{names} belong to different smoothings. To try them all, "
            f"list smoothing={','.join(smoothings)} as well."
        )
    for strength, smoothing in SMOOTHING_OF.items():
        if strength in grid and smoothing not in smoothings:
            raise InputError(
                f"{strength} has no effect with smoothing={smoothings[0]!r}; "
                f"it needs smoothing={smoothing!r}."
            )


def _combinations(grid: Grid, base: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """In `GridSearchCV`'s order. Each strength is varied only under its own smoothing."""
    inherited = base.get("smoothing", "additive")
    smoothings = _smoothings(grid) or [inherited]
    _refuse_idle_strengths(grid, smoothings)
    if "smoothing" not in grid and smoothings != [inherited]:
        if inherited != "additive":
            _refuse_idle_strengths(grid | {"smoothing": [inherited]}, [inherited])
        grid = grid | {"smoothing": smoothings}
    names = sorted(grid)
    for picks in product(*(range(len(grid[name])) for name in names)):
        pick = dict(zip(names, picks, strict=True))
        smoothing = grid["smoothing"][pick["smoothing"]] if "smoothing" in grid else inherited
        idle = _foreign_to(smoothing)
        if not any(pick.get(name) for name in idle):
            yield {name: grid[name][pick[name]] for name in names if name not in idle}


def _candidate(params: dict[str, Any], base: Mapping[str, Any]) -> Candidate:
    searches = _is_auto("penalty_ratio", params.get("penalty_ratio"))
    ratio = {"penalty_ratio": 1.0} if searches else {}
    # A ratio in the grid takes the place of the estimator's K.
    inherited = {**base, "penalty_k": None} if "penalty_ratio" in params else base
    return Candidate(params, Settings.from_params({**inherited, **params, **ratio}), searches)


def blend_candidates(winner: Settings, tried: Sequence[Settings], scores: int) -> list[Settings]:
    """The candidates to blend, each with this many scores; none if they wouldn't fit in memory."""

    def counting(s: Settings) -> tuple[Any, ...]:
        return s.tokens, s.undersample_seed, s.min_df, s.ngram_range[0], s.view.adds_up

    blend: dict[tuple[Any, ...], Settings] = {}
    for each in tried:
        kind = each.smoothing, each.complement, each.strength[1]
        is_wanted = (
            kind in _BLENDED and each.weighting != "count" and counting(each) == counting(winner)
        )
        if is_wanted and ((each.view, kind) not in blend or each.balance == "reweight"):
            blend[each.view, kind] = each.without_prior
    return list(blend.values()) if 2 <= len(blend) <= MAX_BLEND_SCORES // scores else []
