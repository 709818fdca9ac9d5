"""The pipeline under the sigmoid head: the same backends, folds and members, for several labels."""

from dataclasses import replace

import numpy as np

from guileless.arrays import Singles
from guileless.audit.several.training_report import several_report
from guileless.errors import InputError
from guileless.members.against_rest import prior_log_odds
from guileless.members.settings import Settings
from guileless.model.fitting import usable
from guileless.model.model import Model
from guileless.model.record import ColumnRecord, Record
from guileless.model.stack import Stack
from guileless.progress import Notify, Progress, no_progress
from guileless.training.full_size import Apart, finite_logits, member_scores
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import Notices, load_encoder, text_names, validate_members
from guileless.tuning.metrics import Metric
from guileless.tuning.plan import Plan
from guileless.tuning.several.held_out import HeldOutSets, naive_bayes_scores
from guileless.tuning.several.stacker import CANDIDATES, SigmoidStacker, Stacks
from guileless.tuning.several.tuned import TunedSets

_METRICS = ("f1_macro", "f1_weighted")


def metric_for_several(name: str) -> Metric:
    if name not in _METRICS:
        raise InputError(
            f"The scoring {name} is for one label a row. With several, each label's threshold is "
            f"set for its F1, so use {' or '.join(_METRICS)}."
        )
    return Metric(name)


def check_plan_for_several(plan: Plan) -> None:
    metric_for_several(plan.metric)
    if plan.grid != "default" or plan.overrides or not (plan.calibrate and plan.blend):
        raise InputError(
            "--grid, --set, --no-blend and --no-calibrate spell out a search for one label a row. "
            "Several labels have their own search, and need calibrated thresholds. Drop those "
            "flags; --members nb keeps Naive Bayes alone."
        )
    if plan.positive is not None or plan.precision is not None:
        what = "A false-positive limit" if plan.precision is None else "A precision"
        raise InputError(
            f"{what} is a promise about a row's one answer, and these rows have several labels. "
            "Drop it, or train on that one label alone, as two classes."
        )


def train_several(
    backend: MemoryBackend,
    plan: Plan,
    columns: ColumnRecord | None,
    notify: Notify,
    progress: Progress = no_progress,
) -> tuple[Model, TunedSets]:
    record = Notices(notify)
    check_plan_for_several(plan)
    if len(backend.classes) < 2 or not backend.class_rows.any():
        raise InputError(
            "Several labels a row needs at least two labels, and rows that have them. For a single "
            "label, give every row one of two classes, such as yes and no."
        )
    load_encoder(plan, progress)
    tried = [candidate.settings for candidate in CANDIDATES]
    data, validation = backend.split(plan, tried, record)
    held, folds, matrix = (
        HeldOutSets.of(data, validation),
        validation.folds,
        backend.matrix(tried[0]),
    )
    progress("Trying settings", 0, None)
    prior = prior_log_odds(matrix.count([tried[0].view]))
    stacker = SigmoidStacker(held, prior, metric_for_several(plan.metric))
    tables, known_words = naive_bayes_scores(matrix, folds, tried, data.threads)
    ranking = stacker.rank(tables)
    winner, own = ranking.winning_settings, tables[ranking.winner]
    del tables

    families, scores, encoder = validate_members(backend, plan, record, progress)
    stacks, for_texts = _stacks(stacker, winner, own, scores, text_names(families))
    del scores
    counts, seen = backend.count(winner, [winner.view] + [winner.untuned().view] * plan.audit)
    model = Model(
        winner,
        backend.classes,
        counts,
        seen,
        stacks.shipped.stack,
        families,
        record=Record(plan.record(ranking), columns=columns),
    ).restacked(stacks.shipped.stack, for_texts)
    del families
    model, apart = backend.complete(usable(model), held.scheme, held.rows, held.fold)
    final = stacks
    if apart:
        final, for_texts = _stacked_again(apart, held, ranking.metric, data.threads)
        model = model.restacked(final.shipped.stack, for_texts)
        del apart
    progress("Auditing", 0, None)
    tuned = TunedSets(
        plan, data, matrix, folds, held, prior, known_words, ranking, stacks, final, model
    )
    report = several_report(tuned, record.given)
    if encoder:
        report["encoder"] = encoder
    return model.noting(report=report), tuned


def _stacks(
    stacker: SigmoidStacker,
    winner: Settings,
    own: Singles,
    others: dict[str, Singles],
    of_text: list[str],
) -> tuple[Stacks, Stack | None]:
    """Those for whole rows and, if they need more than the joined text, one for bare texts."""
    stacks = stacker.stack(winner, own, others)
    if set(stacks.shipped.stack.weights) <= set(of_text):
        return stacks, None
    return stacks, stacker.stack(winner, own, {n: others[n] for n in of_text}).shipped.stack


def _stacked_again(
    apart: Apart, first: HeldOutSets, metric: Metric, threads: int
) -> tuple[Stacks, Stack | None]:
    model, inputs = apart.model, apart.rows.inputs
    held = first.take(apart.among, model.counts.class_rows[:-1] > 0)
    share, none = model.stack.shares[0]._replace(weight=1), np.zeros(len(model.classes))
    bare = replace(model.stack, shares=(share,), offsets=none, weights={})
    own = finite_logits(model.restacked(bare, None), inputs, threads)
    stacker, scores = (
        SigmoidStacker(held, prior_log_odds(model.counts), metric),
        member_scores(apart, threads),
    )
    return _stacks(stacker, model.settings, own, scores, text_names(model.families))
