"""A model of class names, unlabelled rows and a few labels at most, with nothing held out.

No rows can weigh its members, so the prototypes answer alone, at the weights that they start from.
"""

from dataclasses import replace

import numpy as np

from guileless.audit.findings import in_order
from guileless.audit.findings.data import unmeasured_class
from guileless.audit.training_report import plain_report
from guileless.errors import InputError
from guileless.features.hints import fingerprints_of, with_descriptions
from guileless.features.rows import Rows
from guileless.features.spaces import WordSpace
from guileless.limits import LEAST_LABELS_TO_MEASURE
from guileless.members.corpus import count_rows
from guileless.members.family import NAIVE_BAYES, FoldedRows
from guileless.members.naive_bayes import NaiveBayes
from guileless.members.settings import Settings
from guileless.model.model import Model
from guileless.model.record import ColumnRecord, Record
from guileless.model.stack import Stack
from guileless.phrases import counted, listing
from guileless.stack.sigmoid.thresholds import USUAL_THRESHOLD
from guileless.training.memory import MemoryBackend
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking
from guileless.work import Work


def train_unmeasured(
    backend: MemoryBackend, plan: Plan, columns: ColumnRecord | None, work: Work
) -> Model:
    """`backend` has descriptions. Its rows, if it has any, teach the prototypes."""
    from guileless.members.prototypes.em import smoothed_prior
    from guileless.members.prototypes.learner import validate_prototypes

    head, labelled, descriptions = backend.head, backend.rows, backend.descriptions
    assert descriptions is not None
    head.check(plan)
    if plan.precision is not None or plan.max_false_positives is not None:
        raise InputError(
            "A precision or a false-positive limit rests on held-out labels, and there are "
            f"{counted(len(labelled), 'labelled row')}. Label at least {LEAST_LABELS_TO_MEASURE}, "
            "or train without the promise."
        )
    objective = plan.objective(backend.classes, not head.is_exclusive)
    rows = with_descriptions(labelled, descriptions)
    notices = _classes_without_words(rows)
    for notice in notices:
        work.notify(notice)

    candidate = head.candidates(plan)[0]
    settings = candidate.settings
    vocabulary, encoded, _ = settings.tokens.learn(rows.texts, 2, work.threads)
    words = WordSpace(None, settings.tokens, vocabulary)
    embedder = None if plan.encoder is None else plan.embedder
    given = FoldedRows(rows, [], words, encoded, plan.seed, embedder, backend.pool)
    prototypes = validate_prototypes(given, work)

    counts, seen = count_rows(
        settings, {settings.view, settings.untuned().view}, rows, work.threads
    )
    naive_bayes = replace(
        NaiveBayes.of(settings, counts, seen),
        against_rest=not head.is_exclusive,
        described=descriptions.class_rows,
    )
    weights = {NAIVE_BAYES: 0.0, **dict.fromkeys(prototypes.family.names, 1.0)}
    prior = smoothed_prior(labelled.class_rows, labelled.is_asked.sum(0), head.is_exclusive)
    if head.is_exclusive:  # The offsets put the smoothed prior in the place of the counted one.
        stack = Stack(Settings(), np.log(prior / counts.class_weight), weights)
    else:
        factors = np.full(len(prior), -USUAL_THRESHOLD)
        stack = Stack(Settings(), np.log(prior / (1 - prior)), weights, factors, "sigmoid")
    unscored = Ranking(objective.metric, [candidate], np.zeros((1, 1)), {})
    search = plan.record(unscored) | {"split_scores": [[None]]}
    record = Record(search, columns=columns)  # type: ignore[arg-type]
    model = Model(backend.classes, naive_bayes, stack, (prototypes.family,), record=record)

    report = plain_report(model, labelled.class_rows, objective.metric.name, notices)
    report["unmeasured"] = True
    report["data"]["unlabelled_rows"] = len(backend.pool or ())
    if len(labelled):
        report["findings"] = in_order([unmeasured_class(rows.classes.tolist(), model.class_rows)])
    return model.noting(report=report)


def _classes_without_words(rows: Rows) -> list[str]:
    """Without held-out rows, nothing else would show that a class is hardly ever predicted."""
    has_words = rows.take(np.flatnonzero(fingerprints_of(rows.inputs))).class_rows > 0
    if has_words.all():
        return []
    message = (
        f"Nothing says what {listing(rows.classes[~has_words].tolist())} means: a name that is a "
        "number has no words. Describe each such class in a few words, or label a row of it."
    )
    if not has_words.any():
        raise InputError(message)
    return [message]
