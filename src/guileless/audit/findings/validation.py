"""Checks on the validation: how the score depends on the folds, and how clear the winner is."""

from dataclasses import replace

import numpy as np

from guileless.audit.candidates import is_tied, plain_settings
from guileless.audit.comparisons import Comparisons
from guileless.members.settings import idle_strengths, spell
from guileless.schema import Finding
from guileless.stack.head import SearchNoise
from guileless.tuning.search import Ranking

_LEAST_DROP = 0.02
_MANY_PARTED = 0.05  # of the held-out rows; fewer could hardly add `_LEAST_DROP`
# Rows of one class are often a little alike when they are near each other, without harm.
_LEAST_DROP_BY_ORDER = 0.05


def _drop(
    high: float | None, low: float | None, noise: SearchNoise, least: float
) -> dict[str, float]:
    """The two scores, if the drop between them matters and is more than noise."""
    if high is None or low is None or high - low < max(least, 2.5 * noise.standard_error):
        return {}
    return {"shuffled": high, "split": low}


def drift(compared: Comparisons, noise: SearchNoise) -> Finding | None:
    if compared.run.held.scheme != "time":
        return None
    if not (scores := _drop(compared.same_size, noise.winner_score, noise, _LEAST_DROP)):
        return None
    return Finding(
        code="drift",
        message=f"The text changes over time: later rows score {scores['split']:.3f}, against "
        f"{scores['shuffled']:.3f} when old and new are mixed.",
        advice="The forecast allows for the next period only. Keep the model learning new rows.",
        evidence=scores,
    )


def group_leak(compared: Comparisons, noise: SearchNoise) -> Finding | None:
    if compared.data.groups is None:
        return None
    by_groups = compared.run.held.scheme == "groups"
    apart = noise.winner_score if by_groups else compared.run.groups_apart
    if not (scores := _drop(compared.without_leaks, apart, noise, _LEAST_DROP)):
        return None
    return Finding(
        code="group-leak",
        message=f"The model partly recognises groups, not classes: it scores {scores['split']:.3f} "
        f"on unseen groups, against {scores['shuffled']:.3f} on known ones.",
        advice="Expect the lower score on new groups. More groups help more than more rows do.",
        evidence=scores,
    )


def row_order(compared: Comparisons, noise: SearchNoise) -> Finding | None:
    if not (scores := _drop(noise.winner_score, compared.neighbours, noise, _LEAST_DROP_BY_ORDER)):
        return None
    return Finding(
        code="row-order",
        message=f"The rows' order matters: runs of neighbouring rows score {scores['split']:.3f}, "
        f"against {scores['shuffled']:.3f} when mixed. The forecast is probably too high.",
        advice="Say what orders them with --time or --group (times= or groups= in Python).",
        evidence=scores,
    )


def tie(ranking: Ranking, noise: dict[int, float]) -> Finding | None:
    winner = ranking.candidates[ranking.winner]
    others = [i for i in ranking.order[1:] if ranking.candidates[i].settings != winner.settings]
    equal = [i for i in others if ranking.rank[i] == 1]
    simpler = [
        i
        for i in others
        if ranking.candidates[i].structure < winner.structure and is_tied(ranking, noise, i)
    ]
    if not simpler and not equal:
        return None
    rival = min(simpler or equal, key=lambda i: (ranking.candidates[i].structure, -ranking.mean[i]))
    theirs, ours = (plain_settings(each.settings) for each in (ranking.candidates[rival], winner))
    changes = ", ".join(
        spell(name, value)
        for name, value in theirs.items()
        if value != ours[name] and name not in idle_strengths(theirs)
    )
    if simpler:
        message = (
            f"The winner is within noise of a simpler candidate, with {changes} "
            f"({ranking.mean[rival]:.3f} against {ranking.mean[ranking.winner]:.3f})."
        )
    else:
        message = (
            f"The winner tied with a candidate with {changes}, "
            "and won by being simpler or more smoothed."
        )
    return Finding(
        code="tie",
        message=message,
        advice="Don't read much into the winning settings: either would serve.",
        evidence={"tied": len({*simpler, *equal}), "settings": theirs},
    )


def grid_edge(ranking: Ranking, noise: dict[int, float]) -> Finding | None:
    """The score is still clearly rising where the grid stops."""
    winner = ranking.winning_settings
    name, value = winner.strength
    line = {
        getattr(each.settings, name): i
        for i, each in enumerate(ranking.candidates)
        if each.settings.strength[0] == name
        and replace(each.settings, **{name: value}) == winner
        and i in ranking.order
    }
    values = sorted(line)
    is_natural_end = ranking.winner in ranking.curves or (name != "alpha" and value == 1)
    if len(values) < 2 or values[0] < value < values[-1] or is_natural_end:
        return None
    end, neighbour = ("lowest", values[1]) if value == values[0] else ("highest", values[-2])
    # The winner was picked for its lead, so a lead of one standard error is what chance gives.
    if is_tied(ranking, noise, line[neighbour], standard_errors=2.5):
        return None
    return Finding(
        code="grid-edge",
        message=f"The best {name}, {value:g}, is the {end} that was tried, and it clearly beats "
        f"{neighbour:g}.",
        advice=f"Try {'lower' if end == 'lowest' else 'higher'} values of {name} too.",
        evidence={"parameter": name, "value": value, "tried": values},
    )


def copies_across_folds(compared: Comparisons) -> Finding | None:
    """The user's folds stand as they are, even where they part a text from its copies."""
    if compared.run.held.scheme != "given":
        return None
    families = compared.data.ties.families
    tested = [families[test] for _, test in compared.folds]
    parted = sum(
        np.count_nonzero(np.isin(own, families[train]) & (own != 0))
        for own, (train, _) in zip(tested, compared.folds, strict=True)
    )
    if parted < _MANY_PARTED * (rows := sum(map(len, tested))):
        return None
    return Finding(
        code="copies-across-folds",
        message=f"{parted:,} of the {rows:,} rows that your folds hold out have a copy or a "
        "near-copy among that fold's training rows. On unseen texts the score will be lower.",
        advice="Give cv a number, and the folds will keep them together.",
        evidence={"parted": int(parted), "rows": rows},
    )
