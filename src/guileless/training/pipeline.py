"""Search, stack, count every row and audit: the one call behind every front that tunes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from guileless.arrays import Ints, Labels
from guileless.audit.balance import best_of_each_way, is_uneven
from guileless.audit.routing import out_of_reach
from guileless.audit.run import Refits, TrainingRun, mean_by_row
from guileless.audit.training_report import training_report
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.limits import MAX_KEPT_SCORES
from guileless.members.counts import Counts
from guileless.members.family import Family, Validated
from guileless.members.naive_bayes import NaiveBayes
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.learning import usable
from guileless.model.model import Model
from guileless.model.record import ColumnRecord, Record
from guileless.predict.predictor import Predictor
from guileless.stack.head import Head, Stacking
from guileless.stack.held_out import HeldOut
from guileless.stack.summary import summarise
from guileless.tuning.plan import Plan
from guileless.tuning.search import Ranking, Search
from guileless.work import Notify, Work


class Holdout(NamedTuple):
    """Held-out rows of a sample, with a model that has seen the rest of the large file.

    Weights and thresholds that suit a sample's scores don't suit those of fifty times the rows,
    where more words are known and the evidence is surer. So the stack is fitted again to these.
    """

    model: Model  # of the whole file but these rows, and those that go with them
    rows: Rows
    among: Ints  # their places among those that tuning held out


class Backend(Protocol):
    """Where the rows are. It may tune on a sample of them, but it counts them all."""

    @property
    def head(self) -> Head: ...

    @property
    def classes(self) -> Labels: ...

    @property
    def class_rows(self) -> Ints: ...

    @property
    def descriptions(self) -> Rows | None:
        """A row for each class, with its name and any words about it, if those are to count."""

    @property
    def pool(self) -> Texts | None:
        """The unlabelled rows to learn from, as in `FoldedRows`."""

    @property
    def refits(self) -> Refits | None:
        """After `cross_validate`: the tuning rows, if the audit can have them in memory."""

    def cross_validate(self, plan: Plan, notify: Notify) -> tuple[Search, HeldOut]:
        """Score every Naive Bayes candidate on every fold."""

    def validate_others(self, plan: Plan, notify: Notify) -> list[Validated]:
        """The members beside Naive Bayes, on the same folds."""

    def score_groups_apart(self, ranking: Ranking, plan: Plan, notify: Notify) -> float | None:
        """The best score on unseen groups; None without groups."""

    def count(self, settings: Settings, views: Sequence[View]) -> tuple[Counts, SeenRows]:
        """The counts of the rows that were tuned on."""

    def complete(self, model: Model, held: HeldOut) -> tuple[Model, Holdout | None]:
        """The model, with its members fitted to every row.

        If that is far beyond a fold's rows, also some of those held out, to score at full size.
        """


def train(backend: Backend, plan: Plan, columns: ColumnRecord | None, work: Work) -> TrainingRun:
    """The run's `model` has the report. Large tables are dropped as soon as they have served."""
    head, (threads, _, progress) = backend.head, work
    notices: list[str] = []

    def notify(notice: str) -> None:
        notices.append(notice)
        work.notify(notice)

    head.check(plan, backend.class_rows if backend.descriptions is None else None)
    objective = plan.objective(backend.classes, not head.is_exclusive)
    if plan.encoder is not None:  # A bad one is refused before the search.
        progress("Loading the encoder", 0, None)
        _ = plan.embedder

    # Every member scores the held-out rows, and the stack is fitted to those scores.
    search, held = backend.cross_validate(plan, notify)
    for notice in search.ranking.skipped():
        notify(notice)
    others = backend.validate_others(plan, notify) if plan.all_members else []
    families = tuple(each.family for each in others)
    encoder = next((each.encoder for each in others if each.encoder), None)
    held = replace(
        held,
        members={name: scores for each in others for name, scores in each.held_out.items()},
        prior_shares={name: share for each in others for name, share in each.prior_shares.items()},
    )
    assert len(held.members) == sum(len(each.names) for each in families), "Members share a name."
    progress("Calibrating", 0, None)
    stacking, for_texts = head.fit(held, _text_names(families), objective, threads)
    del held, others

    # The members are fitted to every row.
    record = Record(plan.record(search.ranking), columns=columns)
    naive_bayes = _counted(backend, plan, stacking)
    model = Model(backend.classes, naive_bayes, stacking.shipped, families, record=record)
    model = _restacked(model, stacking, for_texts)
    del naive_bayes, families
    model, holdout = backend.complete(usable(model), stacking.held)
    shipped = stacking
    if holdout:
        held = _rescored(head, holdout, stacking.held, threads)
        del holdout
        shipped, for_texts = head.fit(held, _text_names(model.others), objective, threads)
        model = _restacked(model, shipped, for_texts)
        del held
    model = model.noting(
        summary=summarise(head, shipped, model.classes, plan),
        text_summary=for_texts and summarise(head, for_texts, model.classes, plan),
    )

    progress("Auditing", 0, None)
    ranking, searcher = search.ranking, search.ranking.best_searcher
    penalised = None if searcher is None else ranking.candidates[searcher].settings
    mixes_groups = plan.audit and stacking.held.scheme in ("time", "given")
    refits, balanced = backend.refits, []
    if plan.audit and refits and is_uneven(head, refits.data.rows.class_rows):
        balanced = best_of_each_way(search, *refits)
    run = TrainingRun(
        plan,
        head,
        objective,
        search,
        stacking,
        shipped,
        model,
        backend.class_rows,
        refits,
        None if penalised is None else backend.count(penalised, [penalised.view])[0],
        backend.score_groups_apart(ranking, plan, notify) if mixes_groups else None,
        encoder,
        None if backend.descriptions is None else len(backend.pool or ()),
        balanced,
    )
    report = training_report(run, notices)
    if "routing" in report and (unmet := out_of_reach(report["routing"])):
        work.notify(f"{unmet['message']} {unmet['advice']}")
    return replace(run, model=model.noting(report=report))


def _text_names(families: Sequence[Family]) -> list[str]:
    return [name for family in families for name in family.text_names]


def _restacked(model: Model, whole: Stacking, for_texts: Stacking | None) -> Model:
    return model.restacked(whole.blend, whole.shipped, for_texts.shipped if for_texts else None)


def _counted(backend: Backend, plan: Plan, stacking: Stacking) -> NaiveBayes:
    """With the counts that its blend needs, and those of the audit's untuned baseline."""
    winner, untuned = stacking.held.winner, stacking.held.winner.untuned()
    holds_baseline = plan.audit and winner.undersample_seed is None
    views = [winner.view, *(each.settings.view for each in stacking.blend)]
    counts, seen = backend.count(winner, views + [untuned.view] * holds_baseline)
    if backend.refits and len(seen) == len(backend.refits.data.taught):
        seen = _with_held_out(seen, backend.head, stacking)
    baseline = None
    if plan.audit and not holds_baseline:
        baseline = backend.count(untuned, [untuned.view])[0]
    against_rest = not backend.head.is_exclusive
    described = None if backend.descriptions is None else backend.descriptions.class_rows
    return NaiveBayes(winner, stacking.blend, counts, seen, against_rest, baseline, described)


def _with_held_out(seen: SeenRows, head: Head, stacking: Stacking) -> SeenRows:
    if len(seen) * stacking.held.classes > MAX_KEPT_SCORES:
        return seen
    p = mean_by_row(head.probabilities(stacking.logits), stacking.held.rows, len(seen))
    return replace(seen, held_out=p.astype(np.float16))


def _rescored(head: Head, holdout: Holdout, first: HeldOut, threads: int) -> HeldOut:
    model, rows, among = holdout
    members = {
        name: Predictor.of_member(model.classes, family.member(name))
        .logits(rows.inputs, threads)
        .astype(np.float32)
        for family in model.others
        for name in family.names
    }
    held = first.to_rescore(among, model.counts.class_weight[: len(model.classes)])
    return replace(head.scored_by(model, rows, held, threads), members=members)
