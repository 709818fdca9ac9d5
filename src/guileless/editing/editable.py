"""A model with the rows that it was trained on, and what each edit does to the two.

| Edit | With its rows | Without |
|---|---|---|
| Learn | An update, until `model/staleness.py` says to train again | An update |
| Forget, relabel | Train again | Exact counts; the other members keep a trace |
| Add a class, join two, merge | Train again | Naive Bayes adds up; a stack refuses |
| Rename | Only the name changes, and the old one is remembered | The same |
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Labels, Mask
from guileless.audit.doubts import GivenLabels, given_labels
from guileless.editing.matching import Comparison, Moves
from guileless.editing.new_rows import dated_after, in_columns, new_class_notice
from guileless.errors import InputError
from guileless.features.label_sets import recoded_sets
from guileless.features.labels import unite_classes
from guileless.features.row_store import RowStore, places_among
from guileless.limits import LEAST_LABELS_TO_MEASURE
from guileless.model import learning, renaming, staleness
from guileless.model.former_names import FormerNames, spelling
from guileless.model.learning import usable
from guileless.model.model import Model, rows_by_label
from guileless.model.record import ColumnRecord, Record
from guileless.training.large_files import backend_for
from guileless.training.pipeline import train
from guileless.training.unmeasured import train_unmeasured
from guileless.tuning.plan import Plan
from guileless.tuning.ties import encode_groups
from guileless.work import Work, thread_count

if TYPE_CHECKING:
    from guileless.features.embedding.embedder import Embedder

_TRACE = (
    "The counts are exact, and words that no other row has are gone. But the model has no rows "
    "to train again on, so a trace remains in its other members' weights."
)


class HeldOutRows(NamedTuple):
    """What the folds said of each training row. A model file doesn't keep it."""

    probabilities: Floats
    given: GivenLabels

    def renumbered(self, new_label: Ids, classes: int) -> "HeldOutRows":
        """Class c becomes new_label[c]. Any other class has the probability 0."""
        probabilities = np.repeat(0 * self.probabilities[:, :1], classes, 1)
        probabilities[:, new_label] = self.probabilities
        labels = recoded_sets(self.given.labels, new_label, classes)
        return HeldOutRows(probabilities, self.given._replace(labels=labels))


@dataclass(frozen=True, eq=False)
class Editable:
    """It never changes: an edit gives a new one, so one that fails leaves the old as it was."""

    last: Model  # as it was last trained or updated
    rows: RowStore | None = None
    is_due: bool = False  # to train again. Until then, of `last` only the record is up to date.
    embedder: "Embedder | None" = None  # also where its member earned no place
    held_out: HeldOutRows | None = None
    trainings: int = 0  # since it was first trained or opened
    missing_rows: str | None = None  # where its rows file should have been
    rows_fault: str | None = None  # why the file that is there can't be used
    was_stored: bool = False  # It came from a file or a pickle, and not straight from a training.
    opened_checksum: str | None = None  # of the rows file that it was opened with

    @classmethod
    def of_training(cls, model: Model, rows: RowStore, plan: Plan) -> "Editable":
        kept = replace(rows.with_weight(), places=None)
        embedder = None if plan.encoder is None else plan.embedder
        return cls(model, kept if plan.keeps_rows(rows.is_multilabel) else None, False, embedder)

    @classmethod
    def train(
        cls, rows: RowStore, plan: Plan, columns: ColumnRecord | None, work: Work
    ) -> "Editable":
        backend = backend_for(rows, plan, work)
        if not backend.can_measure:
            return cls.of_training(train_unmeasured(backend, plan, columns, work), rows, plan)
        run = train(backend, plan, columns, work)
        trained = cls.of_training(run.model, rows, plan)
        if len(backend.rows) < len(rows.with_weight()):  # Only a sample was held out.
            return trained
        held_out = HeldOutRows(run.held_out_probabilities(len(rows)), given_labels(run))
        return replace(trained, held_out=held_out)

    def __deepcopy__(self, memo: Any) -> "Editable":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds no text, so it goes without the rows."""
        current = self.current(Work(thread_count(-1), lambda notice: None))
        state = {"embedder": current.embedder, "held_out": current.held_out, "was_stored": True}
        return Editable, (current.last,), state

    @property
    def classes(self) -> Labels:
        return self.last.classes if self.rows is None else self.rows.classes

    @property
    def class_rows(self) -> Ints:
        return self.last.class_rows if self.rows is None else self.rows.class_rows

    @property
    def is_taught(self) -> Mask:
        """For each class: whether it has a row or a description."""
        if self.rows is not None:
            return self.rows.is_taught
        return self.last.counts.class_rows[: len(self.classes)] > 0

    @property
    def record(self) -> Record:
        return self.last.record

    @property
    def former_names(self) -> FormerNames:
        return FormerNames(self.record.former_names, self.classes)

    @property
    def is_multilabel(self) -> bool:
        return self.last.is_multilabel

    @property
    def latest(self) -> "Editable":
        """Itself or, if the training that was due has been done since, the result."""
        return vars(self).get("_trained", self)

    def current(self, work: Work) -> "Editable":
        """After any training that is due. It waits for this, so a loop of edits costs one."""
        if self.latest.is_due:
            notices: list[str] = []
            vars(self).setdefault(
                "_trained", self._train_again(work._replace(notify=notices.append))
            )
            for notice in notices:
                work.notify(notice)
        return self.latest

    def compare(self, given: RowStore, threads: int) -> Comparison:
        """`given` has the model's classes."""
        if self.rows is None:
            return Comparison.with_hashes(self.last, given, threads)
        return Comparison.with_rows(self.rows, self.last.tokenizer, given, threads)

    def with_room_for(self, given: RowStore) -> tuple["Editable", RowStore]:
        """The model with any classes that these rows add, and the rows in its terms."""
        self.require_editable()
        if self.rows is not None or self.last.others:
            given = in_columns(given, self.record.columns)
        united, old, new = unite_classes(self.classes, given.classes)
        if self.is_multilabel and self.rows is None and len(united) > len(old):
            raise self._needs_rows(f"take the new label {np.delete(united, old).tolist()[0]!r}")
        wider = self.announcing(given.classes)
        return wider, given.with_weight().recoded(wider.classes, new)

    def announcing(self, classes: Labels) -> "Editable":
        """With these classes too, which are never predicted until they have rows."""
        united, old, _ = unite_classes(self.classes, classes)
        if len(united) == len(old):
            return self
        if self.is_due:
            last = replace(self.last, record=self.record.renumbered(old, len(united)))
        else:
            last = learning.renumbered(self.last, united, old)
        if (named := self.record.columns) and {*map(str, self.classes)} <= {*named["labels"]}:
            # Each label has a column of 0 and 1, so a new label needs one too.
            flags = dict.fromkeys([*named["labels"], *map(str, united.tolist())])
            last = last.noting(columns={**named, "labels": tuple(flags)})
        held = self.held_out and self.held_out.renumbered(old, len(united))
        rows = None if self.rows is None else self.rows.widened(united, old)
        return replace(self, last=last, rows=rows, held_out=held)

    def new_class_notice(self, given: RowStore, threads: int) -> str | None:
        """For rows that are about to be learned."""
        wider, rows = self.with_room_for(given)
        is_new = (rows.class_rows > 0) & ~wider.is_taught
        if not is_new.any():
            return None
        return new_class_notice(self.last, rows, rows.classes[is_new].tolist(), threads)

    def require_editable(self) -> None:
        if self.rows_fault is not None:
            raise InputError(self.rows_fault)

    def learned(self, given: RowStore, work: Work) -> "Editable":
        wider, new = self.with_room_for(given)
        if len(new) == 0:
            return wider
        wider._require_known_classes(new)
        return self._after(wider._learned(new, work), work)

    def forgotten(self, given: RowStore, work: Work) -> "Editable":
        wider, gone = self.with_room_for(given)
        if self.rows is None:
            learning.require_additive(self.last.settings, "forget")
        if len(gone) == 0:
            return self
        places = wider.compare(gone, work.threads).to_forget()
        is_described = wider.last.naive_bayes.described is not None
        is_all = len(gone) == (wider.last.rows if wider.rows is None else len(wider.rows))
        if is_all and not is_described:
            raise InputError("That would forget every row, and leave no model.")
        forgotten = gone
        if wider.rows is None:
            less = wider._updated(learning.forget(wider.last, gone, places, work.threads))
        else:
            is_gone = np.isin(np.arange(len(wider.rows)), places)
            forgotten = wider.rows.where(is_gone)
            less = wider._due(wider.rows.where(~is_gone))
        less = self._after(less._without_emptied(wider.class_rows), work, leaves_trace=True)
        self._clear_cache([gone, forgotten], work)
        return less

    def relabelled(self, given: RowStore, work: Work) -> tuple["Editable", Moves]:
        """Each row moves a learned copy of itself to its label. One never learned is learned."""
        wider, rows = self.with_room_for(given)
        if self.rows is None:
            learning.require_additive(self.last.settings, "relabel")
        if self.is_multilabel and self.rows is None:
            raise self._needs_rows(
                "tell which labels a row had",
                "Forget the rows with their old labels, then learn them with the new",
            )
        if len(rows) == 0:
            return self, Moves(np.zeros(0, bool), np.zeros(0, int), np.zeros(0, bool), 0)
        moves = wider.compare(rows, work.threads).to_move()
        if not (moves.moved | moves.new).any():
            return self, moves
        wider._require_known_classes(rows)
        edited = (
            wider._moved(rows.where(moves.moved), moves.places, work)
            if len(moves.places)
            else wider
        )
        if moves.new.any():
            edited = edited._learned(rows.where(moves.new), work)
        edited = edited._without_emptied(wider.class_rows)
        return self._after(edited, work, leaves_trace=len(moves.places) > 0), moves

    def renamed(self, names: renaming.Names, work: Work) -> "Editable":
        """Classes that get one name join. A former name that is renamed to itself is let go."""
        self.require_editable()
        former = self.former_names
        freed = {spelling(old) for old, new in names.items() if spelling(old) == spelling(new)}
        names = {
            old: new for old, new in names.items() if spelling(old) not in freed & {*former.names}
        }
        after = self._renamed(names, work) if names else self
        kept = former.after(names, after.classes)
        return after._remembering({old: new for old, new in kept.items() if old not in freed})

    def _remembering(self, former_names: dict[str, str]) -> "Editable":
        if former_names == self.record.former_names:
            return self
        return replace(self, last=self.last.noting(former_names=former_names))

    def _renamed(self, names: renaming.Names, work: Work) -> "Editable":
        classes, new_label = renaming.renamed_classes(self.classes, names)
        joins = len(classes) < len(self.classes)
        rows = None if self.rows is None else self.rows.recoded(classes, new_label)
        if rows is not None and rows.hints:
            rows = replace(rows, hints=rows.hints.renamed(names))
        if rows is not None and (joins or self.is_due):
            record = renaming.renamed_record(self.record, self.classes, names)
            last = replace(self.last, record=record.renumbered(new_label, len(classes)))
            return self._after(replace(self, last=last)._due(rows), work)
        if joins:
            if self.last.others or self.is_multilabel:
                raise self._needs_rows("join classes")
            learning.require_additive(self.last.settings, "join classes")
        held = (
            None if joins else self.held_out and self.held_out.renumbered(new_label, len(classes))
        )
        last = renaming.rename(self.last, names)
        return self._after(replace(self, last=last, rows=rows, held_out=held), work)

    def merged(self, others: Sequence["Editable"], work: Work) -> "Editable":
        """One model of all the rows, with the first one's options and its names for the classes."""
        others = [self._under_own_names(other, work) for other in others]
        former: dict[str, str] = {}
        for each in (*others, self):
            former |= each.record.former_names
        in_use = {spelling(label) for each in (self, *others) for label in each.classes.tolist()}
        if (old := min(in_use & {*former}, default=None)) is not None:
            raise InputError(
                f"One model has the class {old!r}, which another has renamed {former[old]!r}. "
                f"Rename it in both or, to keep the two apart, rename {old!r} to itself in the "
                "one that lacks it. Nothing was merged."
            )
        return self._merged(others, work)._remembering(former)

    def _under_own_names(self, other: "Editable", work: Work) -> "Editable":
        names = self.former_names.among(other.classes.tolist())
        for old, new in names.items():
            work.notify(f"Took another model's {old!r} as {new!r}, since the class was renamed.")
        return other.renamed(names, work) if names else other

    def _merged(self, others: Sequence["Editable"], work: Work) -> "Editable":
        everyone = [self, *others]
        for each in everyone:
            each.require_editable()
        if len({each.is_multilabel for each in everyone}) > 1:
            raise InputError("A model with several labels a row can't be merged with any other.")
        if not others:
            return self
        if (lacking := next((each for each in everyone if each.rows is None), None)) is None:
            merged = self
            for other in others:
                merged = merged._with_rows_of(other, work)
            return self._after(merged, work)
        models = [each.current(work).last for each in everyone]
        is_unlike = self.is_stack and any(
            m.settings.differences(models[0].settings) for m in models
        )
        if is_unlike or any(model.others or model.is_multilabel for model in models):
            which = f"model {everyone.index(lacking) + 1} of the {len(everyone)}"
            raise lacking._needs_rows("be merged into a stack", who=which)
        model = models[0]
        for other_model in models[1:]:
            model = learning.merge(model, other_model)
        if self.rows is not None:
            work.notify("Another model has no rows, so the merged one keeps none.")
        return self._after(Editable(model, was_stored=self.was_stored), work)

    def retrained(self) -> "Editable":
        self.require_editable()
        if self.rows is None:
            raise self._needs_rows("train again")
        return self._due(self.rows)

    @property
    def is_stack(self) -> bool:
        """Whether it was trained as one, even if Naive Bayes alone then won."""
        search = self.record.search
        return search is not None and search["arguments"].get("all_members", False)

    def _learned(self, new: RowStore, work: Work) -> "Editable":
        if self.rows is None:
            return self._updated(learning.learn(self.last, new, work.threads))
        rows = self.rows.plus(dated_after(new, self.rows))
        record = self.record.after_changing(learning.size_of_change(self.last, new))
        class_rows = rows_by_label(rows.classes, rows.class_rows)
        is_update = (
            not self.is_due
            and self.last.is_measured
            and self.last.settings.why_not_additive() is None
            and staleness.forecast_applies(record, class_rows)
            and staleness.promise_applies(record, class_rows)
        )
        if not is_update:
            return self._due(rows)
        return replace(self, last=learning.learn(self.last, new, work.threads), rows=rows)

    def _moved(self, moved: RowStore, places: Ints, work: Work) -> "Editable":
        if self.rows is not None:
            return self._due(self.rows.with_targets_at(places, moved.targets))
        old = self.last.seen.take(places)
        as_learned = replace(moved, targets=replace(moved.targets, index=old.labels))
        less = learning.forget(self.last, as_learned, places, work.threads)
        return self._updated(
            learning.learn(less, replace(moved, weights=old.weights), work.threads)
        )

    def _with_rows_of(self, other: "Editable", work: Work) -> "Editable":
        wider = self.announcing(other.classes)
        ours = wider.rows
        assert ours is not None
        assert other.rows is not None
        if self.is_multilabel and len(wider.classes) > min(len(self.classes), len(other.classes)):
            work.notify("The models' labels differ. A row counts only for its own model's.")
        theirs = in_columns(other.rows, self.record.columns)
        if lost := _lost_in_merging(self, other, theirs):
            work.notify(
                "The merged model has the first one's options and columns, so it leaves out "
                f"another's {' and '.join(lost)}."
            )
        theirs = theirs.widened(wider.classes, unite_classes(wider.classes, other.classes)[2])
        return wider._due(ours.plus(dated_after(theirs, ours)))

    def _updated(self, model: Model) -> "Editable":
        return replace(self, last=model)

    def _due(self, rows: RowStore) -> "Editable":
        return replace(self, rows=rows, is_due=True, held_out=None)

    def _without_emptied(self, class_rows_before: Ints) -> "Editable":
        """A class goes with its last row. With several labels a row it stays, never to be given."""
        kept = self.is_taught | (class_rows_before == 0)
        if kept.all() or self.is_multilabel:
            return self
        if self.rows is not None:
            return replace(self, rows=self.rows.with_classes_among(kept))
        last = learning.renumbered(self.last, self.classes[kept], places_among(kept))
        return replace(self, last=last, held_out=None)

    def _after(self, edited: "Editable", work: Work, leaves_trace: bool = False) -> "Editable":
        """The result of an edit, once it is known to give a model. Says what the edit cost."""
        least, what = (1, "one label") if edited.is_multilabel else (2, "two classes")
        if (edited.is_due or edited.last.others) and np.count_nonzero(edited.is_taught) < least:
            raise InputError(
                f"That would leave fewer than {what}, which this model needs. It is unchanged."
            )
        if edited.rows is not None and edited.is_due:
            edited._plan().objective(edited.classes[edited.is_taught], edited.is_multilabel)
            # A training that would fail must do so now, while the edit can still be refused.
            return edited.current(work) if self._may_lack_folds(edited.rows) else edited
        usable(edited.last)
        if self.missing_rows is not None:
            work.notify(
                f"The rows file {self.missing_rows} is missing, so the model was changed without "
                "it, and that file no longer fits it."
            )
        if leaves_trace and edited.last.others:
            work.notify(_TRACE)
        if self.last.promise_applies and not edited.last.promise_applies:
            work.notify(staleness.LAPSED_PROMISE)
        return replace(edited, missing_rows=None)

    def _may_lack_folds(self, rows: RowStore) -> bool:
        """Whether an edit that leaves these rows may leave too few texts, groups or times."""
        if rows.hints and self.last.rows < LEAST_LABELS_TO_MEASURE <= len(rows):
            return True  # It is about to be measured for the first time.
        is_growing = rows.hints is not None and self.rows is not None and len(rows) > len(self.rows)
        if not is_growing and len(rows) < max(self.last.rows / 2, 2 * len(rows.classes)):
            return True
        if self.rows is not None and len(rows) >= len(self.rows):
            return False
        if rows.times is not None:
            return len(np.unique(rows.times[~np.isnan(rows.times)])) < 2
        return rows.groups is not None and bool(encode_groups(rows.groups).max() < 1)

    def _plan(self) -> Plan:
        return Plan.of_record(self.record, self.embedder)

    def _train_again(self, work: Work) -> "Editable":
        assert self.rows is not None
        rows = replace(self.rows.with_classes_among(self.rows.is_taught), places=None)
        trained = Editable.train(rows, self._plan(), self.record.columns, work)
        trained = trained.announcing(self.classes)
        last = trained.last.noting(
            label_form=self.record.label_form, former_names=self.record.former_names
        )
        return replace(
            self,
            last=last,
            rows=replace(self.rows, places=None),
            is_due=False,
            embedder=trained.embedder,
            held_out=trained.held_out,
            trainings=self.trainings + 1,
        )

    def _require_known_classes(self, new: RowStore) -> None:
        """The members beside Naive Bayes can score only the classes that they were trained on."""
        if self.rows is None and self.last.others and self.record.report is not None:
            trained = self.record.report["data"]["classes"]
            is_new = new.class_rows > 0
            if self.is_multilabel:
                is_new &= [not trained.get(str(label)) for label in new.classes.tolist()]
            else:
                is_new &= self.class_rows == 0
            if (described := self.last.naive_bayes.described) is not None:
                is_new &= described == 0
            if is_new.any():
                raise self._needs_rows(f"learn the new class {new.classes[is_new].tolist()[0]!r}")

    def _needs_rows(self, action: str, way_out: str = "", who: str = "it") -> InputError:
        cause = f"{who} keeps none"
        if self.missing_rows is not None:
            cause = f"{self.missing_rows} is missing"
        way_out = way_out or (
            "Train on all the rows instead, as in `guileless train OLD_DATA NEW_DATA -o MODEL` or "
            "with fit"
        )
        return InputError(
            f"A model needs its rows to {action}, and {cause}. {way_out}. The model is unchanged."
        )

    def _clear_cache(self, gone: Sequence[RowStore], work: Work) -> None:
        if self.embedder is not None:
            pieces = (inputs for rows in gone for inputs in rows.pieces())
            cleared = [self.embedder.clear_cache_of(inputs.texts.strings()) for inputs in pieces]
            if not all(cleared):
                work.notify(
                    "The encoder's cache is locked or read-only, and may still hold these rows' "
                    "vectors. Delete the folder guileless among Hugging Face's assets."
                )


def _lost_in_merging(first: Editable, other: Editable, fitted: RowStore) -> list[str]:
    """`fitted` are the other model's rows in the first one's columns."""
    assert other.rows is not None
    columns = {*other.rows.columns, *other.rows.fields} - {*fitted.columns, *fitted.fields}
    ours, theirs = first._plan(), other._plan()
    promises = {
        "precision": (ours.precision, theirs.precision),
        "false-positive limit": (ours.max_false_positives, theirs.max_false_positives),
    }
    return [
        *(name for name, (kept, given) in promises.items() if given not in (None, kept)),
        *(f"separate column {name!r}" for name in sorted(columns)),
    ]
