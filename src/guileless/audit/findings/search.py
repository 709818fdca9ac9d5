"""Checks on the search's result."""

from dataclasses import replace

from guileless.audit.candidates import is_tied, plain_settings
from guileless.members.settings import STRENGTH_OF, spell
from guileless.schema import Finding
from guileless.tuning.search import Ranking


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
    idle = set(STRENGTH_OF.values()) - {STRENGTH_OF[theirs["smoothing"]]}
    changes = ", ".join(
        spell(name, value)
        for name, value in theirs.items()
        if value != ours[name] and name not in idle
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
    name = STRENGTH_OF[winner.smoothing]
    value = getattr(winner, name)
    line = {
        getattr(each.settings, name): i
        for i, each in enumerate(ranking.candidates)
        if replace(each.settings, **{name: value}) == winner and i in ranking.order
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
