"""A fitted model: what is saved, and what predicts."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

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
from guileless.model.record import Record
from guileless.model.stack import Stack
from guileless.predict.packing import pack
from guileless.predict.predictor import Predictor
from guileless.predict.scorer import Predictions
from guileless.predict.scores import best_class
from guileless.predict.terms import Formula


@dataclass(frozen=True, eq=False)
class Model:
    """Never changes: learning gives a new one. Threads can share it, and errors can't harm it."""

    settings: Settings
    classes: Labels
    counts: Counts
    seen: SeenRows
    naive_bayes: Stack  # alone, on the joined text
    stack: Stack | None = None  # with the other members, which answers wherever it can
    families: tuple[Family, ...] = ()  # those members
    # Every row's counts, for the untuned baseline, where `counts` holds an undersample.
    baseline_counts: Counts | None = None
    record: Record = field(default_factory=Record)

    @classmethod
    def of_counts(
        cls, settings: Settings, classes: Labels, counts: Counts, seen: SeenRows
    ) -> "Model":
        return cls(settings, classes, counts, seen, Stack.uncalibrated(settings))

    @property
    def shipped(self) -> Stack:
        return self.stack or self.naive_bayes

    def noting(self, **parts: Any) -> "Model":
        """With these parts of its record replaced."""
        return replace(self, record=replace(self.record, **parts))

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @lazy
    def predictor(self) -> Predictor:
        # Not a method of this model, which would make a cycle and keep its counts in memory.
        alone = partial(formula_of, self.naive_bayes, self.classes, self.counts)
        return Predictor(self.classes, pack(self.formula()), lambda: pack(alone()), self.about)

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
        return {self.settings.view, *self.counts.sums, *self.naive_bayes.views}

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
        return Model.of_counts(settings, self.classes, counts, self.seen)

    def logits(self, inputs: Inputs | Texts, threads: int) -> Floats:
        return self.predictor.logits(_inputs(inputs), threads)

    def choose(self, inputs: Inputs | Texts, threads: int) -> Ints:
        return self.predictor.choose(_inputs(inputs), threads)

    def predict(
        self, inputs: Inputs | Texts, threads: int, *, probabilities: bool = False
    ) -> Predictions:
        return self.predictor.answer(_inputs(inputs), threads, probabilities=probabilities)

    def decide(self, logits: Floats) -> Ints:
        log_factors = self.shipped.log_factors
        return best_class(logits if log_factors is None else logits + log_factors)


def _inputs(given: Inputs | Texts) -> Inputs:
    return Inputs(given) if isinstance(given, Texts) else given
