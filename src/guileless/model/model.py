"""A fitted model: what is saved, and what predicts."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from guileless.arrays import Ints, Labels, Mask
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.lazy import lazy
from guileless.members.counts import Counts
from guileless.members.family import Family
from guileless.members.naive_bayes import Blend, NaiveBayes
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings
from guileless.members.terms import Formula
from guileless.model import staleness
from guileless.model.facts import Facts
from guileless.model.former_names import hashed
from guileless.model.record import HeldOutSummary, Record
from guileless.model.stack import Stack


@dataclass(frozen=True, eq=False)
class Model:
    """Never changes: learning gives a new one. Threads can share it, and errors can't harm it."""

    classes: Labels
    naive_bayes: NaiveBayes
    stack: Stack
    others: tuple[Family, ...] = ()  # the families beside Naive Bayes
    # Answers for bare texts, where `stack` has members that read a column of their own.
    text_stack: Stack | None = None
    record: Record = field(default_factory=Record)

    @classmethod
    def of_counts(
        cls, settings: Settings, classes: Labels, counts: Counts, seen: SeenRows
    ) -> "Model":
        """Naive Bayes alone, uncalibrated."""
        return cls(classes, NaiveBayes.of(settings, counts, seen), Stack(settings))

    @property
    def families(self) -> tuple[Family, ...]:
        return self.naive_bayes, *self.others

    @property
    def settings(self) -> Settings:
        return self.naive_bayes.settings

    @property
    def counts(self) -> Counts:
        return self.naive_bayes.counts

    @property
    def seen(self) -> SeenRows:
        return self.naive_bayes.seen

    @property
    def is_multilabel(self) -> bool:
        """Whether a row may get several labels, or none."""
        return self.stack.head == "sigmoid"

    @property
    def rows(self) -> int:
        return self.naive_bayes.rows

    @property
    def stacks(self) -> list[Stack]:
        return [self.stack] if self.text_stack is None else [self.stack, self.text_stack]

    @property
    def class_rows(self) -> Ints:
        return self.naive_bayes.class_rows

    @property
    def is_measured(self) -> bool:
        """False if it was trained on too few labels to hold any out."""
        return not (self.record.report and self.record.report.get("unmeasured"))

    @property
    def forecast_applies(self) -> bool:
        return staleness.forecast_applies(self.record, rows_by_label(self.classes, self.class_rows))

    @property
    def promise_applies(self) -> bool:
        return staleness.promise_applies(self.record, rows_by_label(self.classes, self.class_rows))

    def with_families(self, change: Callable[[Any], Any]) -> "Model":
        """With each family replaced by what `change` makes of it."""
        naive_bayes, *others = map(change, self.families)
        return replace(self, naive_bayes=naive_bayes, others=tuple(others))

    def restacked(self, blend: Blend, stack: Stack, text_stack: Stack | None) -> "Model":
        """Under other weights, and without the members that those leave out."""
        kept = {*stack.weights, *(text_stack.weights if text_stack else ())}
        return replace(
            self,
            naive_bayes=replace(self.naive_bayes, blend=blend),
            stack=stack,
            others=tuple(each.only(kept) for each in self.others if kept & {*each.names}),
            text_stack=text_stack,
        )

    def for_bare_texts(self) -> "Model":
        """The model that its `text_stack` makes, which has no report."""
        assert self.text_stack is not None
        # A file of format 2 has no summary for it, and goes by the whole stack's.
        summary = self.record.text_summary or self.record.summary
        record = replace(self.record, summary=summary, text_summary=None, report=None)
        alone = replace(self.naive_bayes, seen=replace(self.seen, held_out=None))
        return replace(
            self, naive_bayes=alone, stack=self.text_stack, text_stack=None, record=record
        )

    @lazy
    def derived(self) -> dict[str, Any]:
        """What took long to make of its weights, such as their packed table."""
        return {}

    def noting(self, **parts: Any) -> "Model":
        """With these parts of its record replaced."""
        noted = replace(self, record=replace(self.record, **parts))
        vars(noted)["derived"] = self.derived
        return noted

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def facts(self) -> Facts:
        report, of_texts = self.record.report, self.record.text_summary
        return replace(
            _facts_of(self.record.summary),
            columns=self.record.columns,
            metric=report["metric"] if report else None,
            forecast=report.get("forecast") if report and self.forecast_applies else None,
            changed_since_tuning=self.record.changed_rows > 0,
            promise_applies=self.promise_applies,
            is_measured=self.is_measured,
            former_names=hashed(self.record.former_names),
            for_texts=_facts_of(of_texts) if of_texts else None,
        )

    def has_learned(self, texts: Texts, threads: int) -> Mask:
        return self.seen.has_text(self.tokenizer.fingerprints(texts, threads))

    def formula(self, stack: Stack | None = None) -> Formula:
        """Under this stack, or else its own."""
        return (stack or self.stack).formula(self.classes, self.naive_bayes, self.others)

    @lazy
    def tokenizer(self) -> Tokenizer:
        return self.settings.tokens

    def with_settings(self, change: Callable[[Settings], Settings]) -> "Model":
        """With this change made to Naive Bayes' settings, and to the stacks' priors."""
        stack, *for_texts = (replace(each, prior=change(each.prior)) for each in self.stacks)
        return replace(
            self,
            naive_bayes=self.naive_bayes.with_settings(change),
            stack=stack,
            text_stack=next(iter(for_texts), None),
        )

    def uncalibrated(self) -> "Model":
        """The winning candidate alone."""
        counts = self.counts.for_views([self.settings.view])
        alone = Model.of_counts(
            self.settings, self.classes, counts, replace(self.seen, held_out=None)
        )
        described = replace(alone.naive_bayes, described=self.naive_bayes.described)
        alone = replace(alone, naive_bayes=described)
        return alone.noting(columns=self.record.columns, former_names=self.record.former_names)

    def untuned(self) -> "Model | None":
        """Plain Naive Bayes on the same rows, if its counts were kept."""
        settings, counts = self.settings.untuned(), self.naive_bayes.baseline_counts or self.counts
        if settings.view not in counts.sums or counts.vocabulary.bounds[1] == 0:
            return None
        plain = replace(NaiveBayes.of(settings, counts, self.seen), against_rest=self.is_multilabel)
        return Model(self.classes, plain, Stack(settings, head=self.stack.head))


def rows_by_label(classes: Labels, class_rows: Ints) -> dict[str, int]:
    return dict(zip(map(str, classes.tolist()), class_rows.tolist(), strict=True))


def _facts_of(summary: HeldOutSummary | None) -> Facts:
    if summary is None:
        return Facts()
    return Facts(routing=summary["routing"], familiarity=summary["familiarity"])
