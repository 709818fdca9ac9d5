"""A fitted model: what is saved, and what predicts."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints, Labels, Mask
from guileless.features.rows import Inputs
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.lazy import lazy
from guileless.members.counts import Counts
from guileless.members.family import Family
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.formula import formula_of
from guileless.model.others import Others
from guileless.model.record import Record
from guileless.model.stack import Stack
from guileless.predict.inner import InnerPredictor
from guileless.predict.packing import pack
from guileless.predict.scorer import Predictions
from guileless.predict.scores import best_class
from guileless.predict.tables import PackedFormula
from guileless.predict.terms import Formula


@dataclass(frozen=True, eq=False)
class Model:
    """Never changes: learning gives a new one. Threads can share it, and errors can't harm it."""

    settings: Settings
    classes: Labels
    counts: Counts  # with several labels a row, it has one more class: every row
    seen: SeenRows
    naive_bayes: Stack  # alone, on the joined text
    others: Others | None = None
    # Every row's counts, for the untuned baseline, where `counts` holds an undersample.
    baseline_counts: Counts | None = None
    record: Record = field(default_factory=Record)

    @classmethod
    def of_counts(
        cls, settings: Settings, classes: Labels, counts: Counts, seen: SeenRows
    ) -> "Model":
        return cls(settings, classes, counts, seen, Stack.uncalibrated(settings))

    @property
    def gives_several(self) -> bool:
        """Whether a row may get several labels, or none."""
        return self.naive_bayes.head == "sigmoid"

    @property
    def rows(self) -> int:
        class_rows = self.counts.class_rows
        return int(class_rows[-1] if self.gives_several else class_rows.sum())

    @lazy
    def stack(self) -> Stack | None:
        """Naive Bayes with the other members, if they can answer."""
        can_answer = self.others is not None and np.array_equal(self.others.classes, self.classes)
        return self.others.stack if self.others and can_answer else None

    @property
    def families(self) -> tuple[Family, ...]:
        return self.others.families if self.others and self.stack else ()

    @property
    def fallback_notice(self) -> str | None:
        is_resting = self.others is not None and self.stack is None
        if not is_resting and not self.record.lost_others:
            return None
        cause = "can't be merged, or forget a row without its columns"
        if is_resting:
            cause = "know other classes than the model now has"
        return (
            f"Naive Bayes answers alone, since the other members {cause}. "
            "Train anew on all the rows to get them back."
        )

    @property
    def shipped(self) -> Stack:
        return self.stack or self.naive_bayes

    def noting(self, **parts: Any) -> "Model":
        """With these parts of its record replaced."""
        noted = replace(self, record=replace(self.record, **parts))
        if "_packed" in vars(self):  # it takes long to make, and owes nothing to the record
            vars(noted)["_packed"] = self._packed
        return noted

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @lazy
    def predictor(self) -> InnerPredictor:
        # Not a method of this model, which would make a cycle and keep its counts in memory.
        alone = partial(formula_of, self.naive_bayes, self.classes, self.counts)
        return InnerPredictor(self.classes, self._packed, lambda: pack(alone()), self.about)

    @lazy
    def _packed(self) -> PackedFormula:
        return pack(self.formula())

    @property
    def about(self) -> dict[str, Any]:
        """What a predictor keeps of the record."""
        report, summary = self.record.report, self.record.summary
        forecast = report and report.get("forecast")
        return {
            "columns": self.record.columns,
            "metric": report and report["metric"],
            "forecast": forecast,
            "changed_since_tuning": self.record.changed_since_tuning,
            "routing": summary and summary["routing"],
            "familiarity": summary and summary["familiarity"],
        }

    def has_learned(self, texts: Texts, threads: int) -> Mask:
        return self.seen.has_text(self.tokenizer.fingerprints(texts, threads))

    def formula(self) -> Formula:
        return formula_of(self.shipped, self.classes, self.counts, self.families)

    @lazy
    def tokenizer(self) -> Tokenizer:
        return self.settings.tokens

    @property
    def views(self) -> set[View]:
        return {
            self.settings.view,
            *self.counts.sums,
            *self.naive_bayes.views,
            *(self.others.stack.views if self.others else ()),
        }

    def under_rules(self, rules: int) -> "Model":
        """The same counts, for texts that are split by this version of the tokenizer's rules."""
        shares = tuple(
            share._replace(settings=replace(share.settings, rules=rules))
            for share in self.naive_bayes.shares
        )
        naive_bayes = replace(self.naive_bayes, shares=shares)
        return replace(self, settings=replace(self.settings, rules=rules), naive_bayes=naive_bayes)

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
        stack = replace(Stack.uncalibrated(settings), head=self.naive_bayes.head)
        return Model(settings, self.classes, counts, self.seen, stack)

    def logits(self, inputs: Inputs, threads: int) -> Floats:
        return self.predictor.logits(inputs, threads)

    def choose(self, inputs: Inputs, threads: int) -> Ints:
        return self.predictor.choose(inputs, threads)

    def predict(self, inputs: Inputs, threads: int, *, probabilities: bool = False) -> Predictions:
        return self.predictor.answer(inputs, threads, probabilities=probabilities)

    def decide(self, logits: Floats) -> Ints:
        log_factors = self.shipped.log_factors
        return best_class(logits if log_factors is None else logits + log_factors)
