"""Checks on how the score depends on the way rows are split."""

from guileless.audit.comparisons import Comparisons
from guileless.schema import Finding
from guileless.stack.head import SearchNoise

_LEAST_DROP = 0.02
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
    if compared.run.held.scheme != "shuffled":
        return None
    if not (scores := _drop(noise.winner_score, compared.neighbours, noise, _LEAST_DROP_BY_ORDER)):
        return None
    return Finding(
        code="row-order",
        message=f"The rows' order matters: runs of neighbouring rows score {scores['split']:.3f}, "
        f"against {scores['shuffled']:.3f} when mixed. The forecast is probably too high.",
        advice="Say what orders them with --time or --group (times= or groups= in Python).",
        evidence=scores,
    )
