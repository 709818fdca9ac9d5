"""The checks that apply to several labels a row."""

import numpy as np

from guileless.arrays import Mask
from guileless.audit.findings import classes, fields, in_order, predictions, rows, splits
from guileless.audit.several import comparisons
from guileless.schema import Evaluation, Finding, Forecast
from guileless.tuning.several.held_out import HeldOutSets
from guileless.tuning.several.tuned import TunedSets


def untested_labels(held: HeldOutSets) -> Mask:
    """Those that no fold both trained on and held a row out of."""
    return ~np.asarray((held.truth & held.is_taught[held.fold]).any(0))


def several_findings(
    tuned: TunedSets, forecast: Forecast, held: Evaluation, apart: float | None, noise: float
) -> list[Finding]:
    """`apart` is Naive Bayes' score on unseen groups, and `noise` a score's standard error."""
    data, scheme, model = tuned.data, tuned.held.scheme, tuned.model
    labels, class_rows, score = (
        model.classes.tolist(),
        model.counts.class_rows[:-1],
        tuned.stacks.alone.score,
    )
    is_untested = untested_labels(tuned.held) & (class_rows > 1)
    untested = classes.untested_finding(is_untested, scheme, labels, class_rows, [])
    with_words = data.fingerprints[data.fingerprints != 0]
    copies = len(with_words) - len(np.unique(with_words))
    findings = [
        untested,
        rows.rare_class(labels, class_rows),
        rows.giveaway_word(model.counts, labels),
        fields.giveaway_field(data.rows, labels),
        rows.duplicates(copies, len(data.rows)) if copies >= 0.01 * len(data.rows) else None,
        rows.conflicting_labels(data.fingerprints, data.rows.label_keys, data.rows.positions),
        predictions.no_skill(forecast, held, has_untested=bool(untested)),
        predictions.unknown_words(held, None),
    ]
    if scheme == "time":
        findings.append(splits.drift_between(comparisons.winner_without_drift(tuned), score, noise))
    if scheme == "shuffled":
        findings.append(splits.order_between(score, comparisons.winner_on_neighbours(tuned), noise))
    if apart is not None:
        findings.append(splits.leak_between(comparisons.winner_shuffled(tuned), apart, noise))
    return in_order(findings)
