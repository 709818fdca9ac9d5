"""Checks on how the score depends on the way rows are split."""

from guileless.audit.comparisons import Comparisons
from guileless.audit.forecast import Outlook
from guileless.schema import Finding

_LEAST_DROP = 0.02
# Rows of one class are often a little alike when they are near each other, without harm.
_LEAST_DROP_BY_ORDER = 0.05


def _drop(
    high: float | None, low: float | None, standard_error: float, least: float
) -> dict[str, float]:
    """The two scores, if the drop between them matters and is more than noise."""
    if high is None or low is None or high - low < max(least, 2.5 * standard_error):
        return {}
    return {"shuffled": high, "split": low}


def drift(compared: Comparisons, outlook: Outlook) -> Finding | None:
    if compared.tuned.held.scheme != "time":
        return None
    return drift_between(compared.same_size, outlook.winner_score, outlook.standard_error)


def drift_between(mixed: float | None, forward: float, standard_error: float) -> Finding | None:
    if not (scores := _drop(mixed, forward, standard_error, _LEAST_DROP)):
        return None
    return Finding(
        code="drift",
        message=f"The text changes over time: later rows score {scores['split']:.3f}, against "
        f"{scores['shuffled']:.3f} when old and new are mixed.",
        advice="The forecast allows for the next period only. Keep the model learning new rows.",
        evidence=scores,
    )


def group_leak(compared: Comparisons, outlook: Outlook) -> Finding | None:
    if compared.data.groups is None:
        return None
    by_groups = compared.tuned.held.scheme == "groups"
    apart = outlook.winner_score if by_groups else compared.tuned.groups_apart
    return leak_between(compared.without_leaks, apart, outlook.standard_error)


def leak_between(mixed: float | None, apart: float | None, standard_error: float) -> Finding | None:
    if not (scores := _drop(mixed, apart, standard_error, _LEAST_DROP)):
        return None
    return Finding(
        code="group-leak",
        message=f"The model partly recognises groups, not classes: it scores {scores['split']:.3f} "
        f"on unseen groups, against {scores['shuffled']:.3f} on known ones.",
        advice="Expect the lower score on new groups. More groups help more than more rows do.",
        evidence=scores,
    )


def row_order(compared: Comparisons, outlook: Outlook) -> Finding | None:
    if compared.tuned.held.scheme != "shuffled":
        return None
    return order_between(outlook.winner_score, compared.neighbours, outlook.standard_error)


def order_between(mixed: float, in_runs: float | None, standard_error: float) -> Finding | None:
    if not (scores := _drop(mixed, in_runs, standard_error, _LEAST_DROP_BY_ORDER)):
        return None
    return Finding(
        code="row-order",
        message=f"The rows' order matters: runs of neighbouring rows score {scores['split']:.3f}, "
        f"against {scores['shuffled']:.3f} when mixed. The forecast is probably too high.",
        advice="Say what orders them with --time or --group (times= or groups= in Python).",
        evidence=scores,
    )
