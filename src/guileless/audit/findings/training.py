"""Every check that a tuning run allows."""

from guileless.audit.comparisons import Comparisons
from guileless.audit.findings import classes, fields, in_order, predictions, rows, search, splits
from guileless.audit.findings.labels import doubtful_labels
from guileless.audit.forecast import Estimate
from guileless.audit.run import TrainingRun
from guileless.schema import Evaluation, Finding


def training_findings(
    run: TrainingRun, compared: Comparisons | None, estimate: Estimate, held: Evaluation
) -> list[Finding]:
    """Without `compared`, it leaves out those that need refits or the rows themselves."""
    ranking, labels = run.search.ranking, run.model.classes.tolist()
    lone = classes.one_group_class(compared.data, labels) if compared else None
    named = lone["evidence"]["labels"] if lone else []
    untested = classes.untested_class(run.held, labels, run.class_rows, named)
    findings = [
        lone,
        untested,
        rows.rare_class(labels, run.class_rows),
        rows.giveaway_word(run.model.counts, labels),
        predictions.no_skill(estimate.forecast, held, has_untested=bool(lone or untested)),
        predictions.unknown_words(held, None),
    ]
    if run.head.is_exclusive:  # These assume that the classes compete for each row.
        findings += [
            rows.imbalance(labels, run.class_rows),
            doubtful_labels(run),
            predictions.sink_class(held, "training"),
        ]
    if (differences := estimate.noise.differences) is not None:
        findings += [search.tie(ranking, differences), search.grid_edge(ranking, differences)]
    if compared:
        data = compared.data
        findings += [
            fields.giveaway_field(data.rows, labels),
            rows.duplicates(compared.copies, len(data.labels)) if compared.has_copies else None,
            rows.conflicting_labels(data.fingerprints, data.rows.label_keys, data.rows.positions),
            splits.drift(compared, estimate.noise),
            splits.group_leak(compared, estimate.noise),
            splits.row_order(compared, estimate.noise),
        ]
    return in_order(findings)
