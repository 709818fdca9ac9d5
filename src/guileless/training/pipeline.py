"""Search, stack, count every row and audit: the one call behind every front that tunes."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from guileless.arrays import Ints, Labels, Singles
from guileless.audit.routing import out_of_reach
from guileless.audit.training_report import training_report
from guileless.members.counts import Counts
from guileless.members.family import Family, Validated
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.fitting import usable
from guileless.model.model import Model
from guileless.model.record import ColumnRecord, Record
from guileless.progress import Notify, Progress, no_progress
from guileless.schema import EncoderUse
from guileless.training.full_size import Apart, member_scores, rescore
from guileless.tuning.additions import fit_additions
from guileless.tuning.held_out import HeldOut
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking, Search
from guileless.tuning.summary import summarise
from guileless.tuning.tuned import Refits, Shipped, Tuned
from guileless.tuning.validation import Scheme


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

    def complete(
        self, model: Model, scheme: Scheme, held: Ints, fold: Ints
    ) -> tuple[Model, Apart | None]:
        """The model, with its other members fitted to every row.

        If that is far beyond a fold's rows, some of those `held` out, to score at full size.
        """


class Trained(NamedTuple):
    model: Model
    tuned: Tuned


class Notices:
    """Passes each notice on, and keeps it for the report."""

    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self.given: list[str] = []

    def __call__(self, notice: str) -> None:
        self.given.append(notice)
        self._notify(notice)


class Members(NamedTuple):
    """Those beside Naive Bayes, of all families together."""

    families: tuple[Family, ...]
    held_out: dict[str, Singles]
    encoder: EncoderUse | None


def text_names(families: Sequence[Family]) -> list[str]:
    return [name for family in families for name in family.text_names]


def load_encoder(plan: Plan, progress: Progress) -> None:
    """So that a bad one is refused before the search."""
    if plan.encoder is not None:
        progress("Loading the encoder", 0, None)
        _ = plan.embedder


def validate_members(backend: Backend, plan: Plan, notify: Notify, progress: Progress) -> Members:
    validated = backend.validate_others(plan, notify) if plan.all_members else []
    progress("Calibrating", 0, None)
    return Members(
        tuple(each.family for each in validated),
        {name: table for each in validated for name, table in each.held_out.items()},
        next((each.encoder for each in validated if each.encoder), None),
    )


def train(
    backend: Backend,
    plan: Plan,
    columns: ColumnRecord | None,
    threads: int,
    notify: Notify,
    progress: Progress = no_progress,
) -> Trained:
    record, aim = Notices(notify), plan.aim(backend.classes)
    load_encoder(plan, progress)
    found, held = backend.cross_validate(plan, record)
    for notice in found.ranking.skipped():
        record(notice)
    members = validate_members(backend, plan, record, progress)
    families, scores, encoder = members
    additions, for_texts = fit_additions(held, scores, text_names(families), aim, threads)
    del members, scores
    held = held.without_evidence()

    winner, untuned = held.winner, held.winner.untuned()
    holds_baseline = plan.audit and winner.undersample_seed is None
    views = [winner.view, *additions.naive_bayes.views] + [untuned.view] * holds_baseline
    counts, seen = backend.count(winner, views)
    model = Model(
        winner,
        backend.classes,
        counts,
        seen,
        additions.shipped,
        families,
        None,
        backend.count(untuned, [untuned.view])[0] if plan.audit and not holds_baseline else None,
        Record(plan.record(found.ranking), columns=columns),
    ).restacked(additions.shipped, for_texts.shipped if for_texts else None)
    del families
    model, apart = backend.complete(usable(model), held.scheme, found.rows, held.fold)
    shipped = Shipped(held, additions, found.rows)
    if apart:
        scores, rescored = member_scores(apart, threads), rescore(apart, held, threads)
        among = found.rows[apart.among]
        del apart
        again, for_texts = fit_additions(rescored, scores, text_names(model.families), aim, threads)
        shipped = Shipped(rescored.without_evidence(), again, among)
        model = model.restacked(again.shipped, for_texts.shipped if for_texts else None)
        del scores, rescored
    model = model.noting(
        summary=summarise(shipped.held, shipped.additions, model.classes, plan),
        text_summary=for_texts and summarise(shipped.held, for_texts, model.classes, plan),
    )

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
    report = training_report(tuned, record.given)
    if "routing" in report and (unmet := out_of_reach(report["routing"])):
        notify(f"{unmet['message']} {unmet['advice']}")
    return Trained(model.noting(report=report), tuned)
