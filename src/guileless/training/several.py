"""The pipeline under the sigmoid head: the same backends, folds and members, for several labels."""

from dataclasses import replace

import numpy as np

from guileless.audit.several.training_report import several_report
from guileless.errors import InputError
from guileless.members.against_rest import prior_log_odds
from guileless.model.fitting import usable
from guileless.model.model import Model
from guileless.model.others import Others
from guileless.model.record import ColumnRecord, Record
from guileless.progress import Notify, Progress, no_progress
from guileless.training.full_size import Apart, member_scores
from guileless.training.memory import MemoryBackend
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
    notices: list[str] = []

    def record(notice: str) -> None:
        notices.append(notice)
        notify(notice)

    check_plan_for_several(plan)
    if len(backend.classes) < 2 or not backend.class_rows.any():
        raise InputError(
            "Several labels a row needs at least two labels, and rows that have them. For a single "
            "label, give every row one of two classes, such as yes and no."
        )
    if plan.encoder is not None:
        progress("Loading the encoder", 0, None)
        _ = plan.embedder  # a bad one is refused before the search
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

    validated = backend.validate_others(plan, record) if plan.all_members else []
    progress("Calibrating", 0, None)
    scores = {name: table for each in validated for name, table in each.held_out.items()}
    encoder = next((each.encoder for each in validated if each.encoder), None)
    stacks = stacker.stack(winner, own, scores)
    others = None
    if stacks.shipped is not stacks.alone:
        families = tuple(each.family for each in validated)
        others = Others(backend.classes, stacks.shipped.stack, families).restacked(
            stacks.shipped.stack
        )
        del families
    del validated, scores
    if others is not None:
        others = replace(others, families=tuple(map(backend.complete, others.families)))
    counts, seen = backend.count(winner, [winner.view] + [winner.untuned().view] * plan.audit)
    model = Model(
        winner,
        backend.classes,
        counts,
        seen,
        stacks.alone.stack,
        others,
        record=Record(plan.record(ranking), columns=columns),
    )
    final = stacks
    if apart := backend.at_full_size(usable(model), held.scheme, held.rows, held.fold):
        final = _stacked_again(apart, held, ranking.metric, data.threads)
        is_stacked = final.shipped is not final.alone
        others = others.restacked(final.shipped.stack) if others and is_stacked else None
        model = replace(model, naive_bayes=final.alone.stack, others=others)
    progress("Auditing", 0, None)
    tuned = TunedSets(
        plan, data, matrix, folds, held, prior, known_words, ranking, stacks, final, model
    )
    report = several_report(tuned, notices)
    if encoder:
        report["encoder"] = encoder
    return model.noting(report=report), tuned


def _stacked_again(apart: Apart, first: HeldOutSets, metric: Metric, threads: int) -> Stacks:
    model, inputs = apart.model, apart.rows.inputs
    held = first.take(apart.among, model.counts.class_rows[:-1] > 0)
    share = model.naive_bayes.shares[0]._replace(weight=1)
    bare = replace(model.naive_bayes, shares=(share,), offsets=np.zeros(len(model.classes)))
    own = replace(model, naive_bayes=bare, others=None).logits(inputs, threads)
    names = model.stack.weights if model.stack else ()
    return SigmoidStacker(held, prior_log_odds(model.counts), metric).stack(
        model.settings,
        np.where(np.isfinite(own), own, 0).astype(np.float32),
        {name: member_scores(name, model, inputs, threads) for name in names},
    )
