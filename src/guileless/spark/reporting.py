"""The parts of the report that need no further pass over the rows."""

import numpy as np

from guileless.audit import gap
from guileless.audit.candidates import penalty_curve
from guileless.audit.findings import in_order
from guileless.audit.forecast import look_ahead
from guileless.audit.outcomes import Judged, Outcomes
from guileless.audit.training_report import add_search, class_words, model_findings, plain_report
from guileless.model.model import Model
from guileless.schema import Evaluation, ReportData
from guileless.spark.counting import Tables
from guileless.spark.sample import Sample
from guileless.tuning.additions import Additions
from guileless.tuning.validation import Scheme

_FIRST_RUNG = {"shuffled": "copies", "groups": "groups", "time": "time", "given": "given-folds"}


def sample_report(
    model: Model,
    tables: Tables,
    sample: Sample,
    additions: Additions,
    scheme: Scheme,
    seed: int,
    notices: list[str],
) -> ReportData:
    ranking, class_rows = sample.search.ranking, model.counts.class_rows
    outlook = look_ahead(sample.search, additions, sample.units, scheme, len(model.classes), seed)
    report = plain_report(model, class_rows, ranking.metric, notices)
    add_search(report, ranking, scheme, additions, outlook)
    if (searcher := ranking.best_searcher) is not None:
        counts = tables[ranking.candidates[searcher].settings.tokens].whole()
        report["penalty_curve"] = penalty_curve(ranking, searcher, counts)
    held = report["out_of_fold"] = _out_of_fold(model, sample, additions)
    first: gap.Step = (_FIRST_RUNG[scheme], outlook.winner_score)
    report["gap"] = gap.ladder(
        report["metric"], [first, *gap.closing_steps(outlook, additions.trials)]
    )
    report["telling_words"] = class_words(model)
    report["findings"] = in_order(model_findings(model, class_rows, ranking, outlook, held))
    return report


def _out_of_fold(model: Model, sample: Sample, additions: Additions) -> Evaluation:
    found, choice = sample.search, additions.choice
    confidence = np.exp(additions.log_p[found.rows, choice])
    outcomes = Outcomes()
    outcomes.add(
        Judged(
            found.rows, found.truth, choice, confidence, sample.held.known_words, sample.words, None
        )
    )
    held = outcomes.evaluation(
        found.ranking.metric, model, model.classes.tolist(), model.counts.class_rows, None
    )
    held["confident_errors"] = []  # they go by row number, and a DataFrame has none
    return held
