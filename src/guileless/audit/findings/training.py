"""Every check that a tuning run allows."""

from guileless.audit.comparisons import Comparisons
from guileless.audit.findings import data as of_data
from guileless.audit.findings import in_order, predictions, validation
from guileless.audit.forecast import Estimate
from guileless.audit.run import TrainingRun
from guileless.schema import Evaluation, Finding


def training_findings(
    run: TrainingRun, compared: Comparisons | None, estimate: Estimate, held: Evaluation
) -> list[Finding]:
    """Without `compared`, it leaves out those that need refits or the rows themselves."""
    ranking, labels = run.search.ranking, run.model.classes.tolist()
    lone = of_data.one_group_class(compared.data, labels) if compared else None
    named = lone["evidence"]["labels"] if lone else []
    untested = of_data.untested_class(run.held, labels, run.class_rows, named)
    is_described = run.model.naive_bayes.described is not None
    findings = [
        lone,
        untested,
        of_data.unmeasured_class(labels, run.class_rows) if is_described else None,
        of_data.rare_class(labels, run.class_rows),
        of_data.giveaway_word(run.model.counts, labels),
        predictions.no_skill(estimate.forecast, held, has_untested=bool(lone or untested)),
        # The known words are those of labelled rows. A model with a pool reads many more.
        None if run.unlabelled_rows else predictions.unknown_words(held, None),
    ]
    if run.head.is_exclusive:  # These assume that the classes compete for each row.
        findings += [
            of_data.imbalance(labels, run.class_rows),
            of_data.doubtful_labels(run),
            predictions.sink_class(held, "training"),
        ]
    if (differences := estimate.noise.differences) is not None:
        findings += [
            validation.tie(ranking, differences),
            validation.grid_edge(ranking, differences),
        ]
    if compared:
        data, is_given = compared.data, run.held.scheme == "given"
        findings += [
            of_data.giveaway_field(data.rows, labels),
            of_data.duplicates(data, compared.copies, is_given) if compared.has_copies else None,
            None if is_given else of_data.all_picked(data),
            None if is_given else of_data.late_class(data, labels),
            validation.copies_across_folds(compared),
            of_data.conflicting_labels(
                data.fingerprints, data.rows.label_keys, data.rows.positions
            ),
            validation.drift(compared, estimate.noise),
            validation.group_leak(compared, estimate.noise),
            validation.row_order(compared, estimate.noise),
        ]
    return in_order(findings)
