"""Search, stack, count every row and audit: the one call behind every front that tunes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from guileless.arrays import Ints, Labels
from guileless.audit.routing import out_of_reach
from guileless.audit.training_report import training_report
from guileless.members.counts import Counts
from guileless.members.family import Family, Validated
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.fitting import usable
from guileless.model.model import Model
from guileless.model.others import Others
from guileless.model.record import ColumnRecord, Record
from guileless.progress import Notify, Progress, no_progress
from guileless.training.full_size import Rescored
from guileless.tuning.additions import fit_additions
from guileless.tuning.held_out import HeldOut
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking, Search
from guileless.tuning.summary import summarise
from guileless.tuning.tuned import Refits, Shipped, Tuned


class Backend(Protocol):
    """Where the rows are. It may tune on a sample of them, but it counts them all."""

    @property
    def classes(self) -> Labels: ...

    @property
    def class_rows(self) -> Ints: ...

    @property
    def refits(self) -> Refits | None:
        """After `cross_validate`: the tuning rows, if the audit can have them in memory."""

    def cross_validate(self, plan: Plan, notify: Notify) -> tuple[Search, HeldOut]:
        """Score every Naive Bayes candidate on every fold."""

    def validate_others(self, plan: Plan, notify: Notify) -> list[Validated]:
        """The members beside Naive Bayes, on the same folds."""

    def score_groups_apart(self, ranking: Ranking, plan: Plan, notify: Notify) -> float | None:
        """The best score on unseen groups; None without groups."""

    def count_tuned(self, settings: Settings) -> Counts:
        """The counts of the rows that were tuned on."""

    def count(self, settings: Settings, views: Sequence[View]) -> tuple[Counts, SeenRows]:
        """The counts of every row."""

    def complete(self, family: Family) -> Family:
        """The family, fitted to every row."""

    def rescore(self, model: Model, found: Search, held: HeldOut) -> Rescored | None:
        """Held-out scores at the model's full size, if that is far beyond the folds'."""


class Trained(NamedTuple):
    model: Model
    tuned: Tuned


def train(
    backend: Backend,
    plan: Plan,
    columns: ColumnRecord | None,
    threads: int,
    notify: Notify,
    progress: Progress = no_progress,
) -> Trained:
    notices: list[str] = []

    def record(notice: str) -> None:
        notices.append(notice)
        notify(notice)

    aim = plan.aim(backend.classes)
    if plan.encoder is not None:
        progress("Loading the encoder", 0, None)
        _ = plan.embedder  # a bad one is refused before the search
    found, held = backend.cross_validate(plan, record)
    for notice in found.ranking.skipped():
        record(notice)
    validated = backend.validate_others(plan, record) if plan.all_members else []
    progress("Calibrating", 0, None)
    scores = {name: table for each in validated for name, table in each.held_out.items()}
    additions = fit_additions(held, scores, aim, threads)
    others = None
    if additions.stack is not None:
        others = Others(backend.classes, additions.stack, tuple(each.family for each in validated))
        others = others.restacked(additions.stack)
    encoder = next((each.encoder for each in validated if each.encoder), None)
    del validated, scores
    held = held.without_evidence()

    winner, untuned = held.winner, held.winner.untuned()
    holds_baseline = plan.audit and winner.undersample_seed is None
    views = [winner.view, *additions.naive_bayes.views] + [untuned.view] * holds_baseline
    counts, seen = backend.count(winner, views)
    if others is not None:
        others = replace(others, families=tuple(map(backend.complete, others.families)))
    model = Model(
        winner,
        backend.classes,
        counts,
        seen,
        additions.naive_bayes,
        others,
        backend.count(untuned, [untuned.view])[0] if plan.audit and not holds_baseline else None,
        Record(plan.record(found.ranking), columns=columns),
    )
    shipped = Shipped(held, additions, found.rows)
    if rescored := backend.rescore(usable(model), found, held):
        again = fit_additions(rescored.held, rescored.others, aim, threads)
        shipped = Shipped(rescored.held, again, found.rows[rescored.among])
        others = others.restacked(again.stack) if others and again.stack else None
        model = replace(model, naive_bayes=again.naive_bayes, others=others)
    model = model.noting(summary=summarise(shipped.held, shipped.additions, model.classes, plan))

    ranking, searcher = found.ranking, found.ranking.best_searcher
    tuned = Tuned(
        plan,
        aim,
        found,
        held,
        additions,
        shipped,
        model,
        backend.class_rows,
        backend.refits,
        None if searcher is None else backend.count_tuned(ranking.candidates[searcher].settings),
        backend.score_groups_apart(ranking, plan, record)
        if plan.audit and held.scheme in ("time", "given")
        else None,
        encoder,
    )
    report = training_report(tuned, notices)
    if "routing" in report and (unmet := out_of_reach(report["routing"])):
        notify(f"{unmet['message']} {unmet['advice']}")
    return Trained(model.noting(report=report), tuned)
