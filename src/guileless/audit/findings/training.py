"""Every check that a tuning run allows."""

from guileless.audit.comparisons import Comparisons
from guileless.audit.findings import classes, fields, in_order, predictions, rows, search, splits
from guileless.audit.findings.labels import doubtful_labels
from guileless.audit.forecast import Outlook
from guileless.schema import Evaluation, Finding
from guileless.tuning.tuned import Tuned


def training_findings(
    tuned: Tuned, compared: Comparisons | None, outlook: Outlook, held: Evaluation
) -> list[Finding]:
    """Without `compared`, it leaves out those that need refits or the rows themselves."""
    ranking, labels = tuned.search.ranking, tuned.model.classes.tolist()
    lone = classes.one_group_class(compared.data, labels) if compared else None
    named = lone["evidence"]["labels"] if lone else []
    untested = classes.untested_class(tuned.held, labels, tuned.class_rows, named)
    findings = [
        lone,
        untested,
        rows.imbalance(labels, tuned.class_rows),
        rows.rare_class(labels, tuned.class_rows),
        rows.giveaway_word(tuned.model.counts, labels),
        doubtful_labels(tuned),
        search.tie(ranking, outlook.noise),
        search.grid_edge(ranking, outlook.noise),
        predictions.no_skill(outlook.forecast, held, has_untested=bool(lone or untested)),
        predictions.sink_class(held, "training"),
        predictions.unknown_words(held, None),
    ]
    if compared:
        data = compared.data
        findings += [
            fields.giveaway_field(data.rows, labels),
            rows.duplicates(compared.copies, len(data.labels)) if compared.has_copies else None,
            rows.conflicting_labels(data.fingerprints, data.labels, data.rows.positions),
            splits.drift(compared, outlook),
            splits.group_leak(compared, outlook),
            splits.row_order(compared, outlook),
        ]
    return in_order(findings)
