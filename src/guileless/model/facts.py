"""What the fronts need to know of a model beside its weights. A frozen file keeps it as JSON."""

from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from guileless.errors import require
from guileless.model.familiarity import Familiarity, check_familiarity
from guileless.model.routing import Routing, check_routing

if TYPE_CHECKING:  # A frozen model opens without msgspec, which the record needs.
    from guileless.model.record import ColumnRecord
    from guileless.schema import Forecast

UNMEASURED = (
    "The model has had too few labels to test itself, so its confidences are unmeasured: they rank "
    "the rows, but aren't the chance of being right."
)


@dataclass(frozen=True)
class Facts:
    """A model's columns, its forecast and its promises, as far as they still apply."""

    columns: "ColumnRecord | None" = None
    metric: str | None = None
    forecast: "Forecast | None" = None  # None too if it no longer applies
    changed_since_tuning: bool = False
    routing: Routing | None = None  # the thresholds of a promised precision
    promise_applies: bool = True
    is_measured: bool = True  # False: it had too few labels, so its confidences are a guess
    familiarity: Familiarity | None = None
    pruned: bool = False  # to a size, when it was frozen
    former_names: dict[str, str] = field(default_factory=dict)  # as `hashed` gives them
    # The routing and the familiarity of the stack that answers for bare texts, if it has its own.
    for_texts: "Facts | None" = None

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Empty for a model that was fitted to bare texts."""
        return tuple(self.columns["text"]) if self.columns else ()

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(self.columns.get("fields", ())) if self.columns else ()

    def of_bare_texts(self) -> "Facts":
        """A file of 0.2.0 has only the whole stack's thresholds, which then promise nothing."""
        own = self.for_texts or self
        return replace(
            self,
            forecast=None,
            routing=own.routing,
            promise_applies=self.promise_applies and self.for_texts is not None,
            familiarity=own.familiarity,
            for_texts=None,
        )

    def after_pruning(self) -> "Facts":
        for_texts = self.for_texts and self.for_texts.after_pruning()
        return replace(self, forecast=None, familiarity=None, pruned=True, for_texts=for_texts)

    def to_json(self) -> dict[str, Any]:
        columns = self.columns and _with_first_label_apart(self.columns)
        for_texts = self.for_texts and self.for_texts.to_json()
        return vars(self) | {"columns": columns, "for_texts": for_texts}

    @classmethod
    def of_json(cls, stored: dict[str, Any]) -> "Facts":
        """Raises ValueError, or the error of a failed look-up, if it is damaged."""
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        facts = cls(**known)
        if facts.for_texts is not None:
            facts = replace(facts, for_texts=cls.of_json(known["for_texts"]))
        if "promise_applies" not in stored and facts.changed_since_tuning:
            # 0.2.0 didn't say by how much, so its figures may not apply.
            facts = replace(facts, forecast=None, promise_applies=False)
        if facts.columns is not None:
            facts = replace(facts, columns=(names := with_labels_joined(known["columns"])))
            lists: Any = names["text"], names.get("fields", []), names["labels"]
            are_names = all(type(n) is list and all(type(s) is str for s in n) for n in lists)
            is_separator = isinstance(names.get("label_separator"), str | None)
            require(are_names and is_separator, "a column has an odd name")
        is_text = all(type(name) is str for name in dict(facts.former_names).values())
        require(type(facts.former_names) is dict and is_text, "a class has an odd former name")
        if facts.routing is not None:
            check_routing(facts.routing)
        if facts.familiarity is not None:
            check_familiarity(facts.familiarity)
        return facts


def with_labels_joined(stored: dict[str, Any]) -> Any:
    """Frozen format 1 and model format 2 hold the first label column apart from the others."""
    first, more = stored["label"], stored.get("more_labels", [])
    rest = {key: value for key, value in stored.items() if key not in ("label", "more_labels")}
    return rest | {"labels": [] if first is None else [first, *more]}


def _with_first_label_apart(columns: "ColumnRecord") -> dict[str, Any]:
    first, *more = columns["labels"] or [None]
    rest = {key: value for key, value in columns.items() if key != "labels"}
    return rest | {"label": first, "more_labels": more}
