"""A fitted model: what is saved, and what predicts."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from guileless.arrays import Floats, Ints, Labels, Mask
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.lazy import lazy
from guileless.members.counts import Counts
from guileless.members.family import Family
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.members.terms import Formula
from guileless.model import staleness
from guileless.model.facts import Facts
from guileless.model.formula import formula_of
from guileless.model.record import HeldOutSummary, Record
from guileless.model.scores import best_class
from guileless.model.stack import Stack


@dataclass(frozen=True, eq=False)
class Model:
    """Never changes: learning gives a new one. Threads can share it, and errors can't harm it."""

    settings: Settings
    classes: Labels
    counts: Counts  # with several labels a row, it has one more class: every row
    seen: SeenRows
    stack: Stack
    families: tuple[Family, ...] = ()  # the members beside Naive Bayes
    # Answers for bare texts, where `stack` has members that read a column of their own.
    text_stack: Stack | None = None
    # Every row's counts, for the untuned baseline, where `counts` holds an undersample.
    baseline_counts: Counts | None = None
    record: Record = field(default_factory=Record)

    @classmethod
    def of_counts(
        cls, settings: Settings, classes: Labels, counts: Counts, seen: SeenRows
    ) -> "Model":
        return cls(settings, classes, counts, seen, Stack.uncalibrated(settings))

    @property
    def is_multilabel(self) -> bool:
        """Whether a row may get several labels, or none."""
        return self.stack.head == "sigmoid"

    @property
    def rows(self) -> int:
        class_rows = self.counts.class_rows
        return int(class_rows[-1] if self.is_multilabel else class_rows.sum())

    @property
    def stacks(self) -> list[Stack]:
        return [self.stack] if self.text_stack is None else [self.stack, self.text_stack]

    @property
    def class_rows(self) -> Ints:
        """Before any undersampling."""
        return (self.baseline_counts or self.counts).class_rows[: len(self.classes)]

    @property
    def forecast_applies(self) -> bool:
        return staleness.forecast_applies(self.record, rows_by_label(self.classes, self.class_rows))

    @property
    def promise_applies(self) -> bool:
        return staleness.promise_applies(self.record, rows_by_label(self.classes, self.class_rows))

    def restacked(self, stack: Stack, text_stack: Stack | None) -> "Model":
        """Under other weights, and without the members that those leave out."""
        kept = {*stack.weights, *(text_stack.weights if text_stack else ())}
        families = tuple(each.only(kept) for each in self.families if kept & {*each.names})
        return replace(self, stack=stack, text_stack=text_stack, families=families)

    def for_bare_texts(self) -> "Model":
        """The model that its `text_stack` makes, which has no report."""
        assert self.text_stack is not None
        # A file of format 2 has no summary for it, and goes by the whole stack's.
        summary = self.record.text_summary or self.record.summary
        record = replace(self.record, summary=summary, text_summary=None, report=None)
        return replace(self, stack=self.text_stack, text_stack=None, record=record)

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
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        # In order of first occurrence, the features would spell out the training text. Sorting
        # can move a fraction's last bit, and a model with fixed settings pickles exactly.
        if self.record.search is not None or self.settings.weighting in ("count", "binary"):
            state["counts"] = self.counts.tidied(sort=True)
            state["baseline_counts"] = self.baseline_counts and self.baseline_counts.tidied(
                sort=True
            )
        return state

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
            for_texts=_facts_of(of_texts) if of_texts else None,
        )

    def has_learned(self, texts: Texts, threads: int) -> Mask:
        return self.seen.has_text(self.tokenizer.fingerprints(texts, threads))

    def formula(self) -> Formula:
        return formula_of(self.stack, self.classes, self.counts, self.families)

    @lazy
    def tokenizer(self) -> Tokenizer:
        return self.settings.tokens

    @property
    def views(self) -> set[View]:
        of_stacks = (view for stack in self.stacks for view in stack.views)
        return {self.settings.view, *self.counts.sums, *of_stacks}

    def with_settings(self, change: Callable[[Settings], Settings]) -> "Model":
        """With this change made to its own settings, and to those in its stacks."""

        def changed(stack: Stack) -> Stack:
            shares = tuple(each._replace(settings=change(each.settings)) for each in stack.shares)
            return replace(stack, shares=shares, prior=change(stack.prior))

        return replace(
            self,
            settings=change(self.settings),
            stack=changed(self.stack),
            text_stack=self.text_stack and changed(self.text_stack),
        )

    def uncalibrated(self) -> "Model":
        """The winning candidate alone."""
        counts = self.counts.for_views([self.settings.view])
        alone = Model.of_counts(self.settings, self.classes, counts, self.seen)
        return alone.noting(columns=self.record.columns)

    def untuned(self) -> "Model | None":
        """Plain Naive Bayes on the same rows, if its counts were kept."""
        settings, counts = self.settings.untuned(), self.baseline_counts or self.counts
        if settings.view not in counts.sums or counts.vocabulary.bounds[1] == 0:
            return None
        stack = replace(Stack.uncalibrated(settings), head=self.stack.head)
        return Model(settings, self.classes, counts, self.seen, stack)

    def decide(self, logits: Floats) -> Ints:
        log_factors = self.stack.log_factors
        return best_class(logits if log_factors is None else logits + log_factors)


def rows_by_label(classes: Labels, class_rows: Ints) -> dict[str, int]:
    return dict(zip(map(str, classes.tolist()), class_rows.tolist(), strict=True))


def _facts_of(summary: HeldOutSummary | None) -> Facts:
    if summary is None:
        return Facts()
    return Facts(routing=summary["routing"], familiarity=summary["familiarity"])
