"""`Session`: one file being labelled. Any thread may call it, and every change is logged first."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from guileless.atomic import locked
from guileless.audit.doubts import find_doubts
from guileless.audit.training_report import current_report
from guileless.editing.editable import Editable
from guileless.errors import InputError
from guileless.features.label_sets import label_pairs
from guileless.labelling import results
from guileless.labelling.background import Background
from guileless.labelling.classes import Conflict, require_distinct
from guileless.labelling.labelled import Labelled
from guileless.labelling.ledger import Ledger
from guileless.labelling.log import Event, How, Log
from guileless.labelling.lookahead import Pick
from guileless.labelling.sheet import Sheet
from guileless.limits import LEAST_LABELS_TO_MEASURE
from guileless.tuning.folds import LEAST_TO_MEASURE
from guileless.work import Notify, Progress, Work, thread_count

_CHECK_EVERY = 3  # One text in so many is a check row.
_TRIES_FOR_A_FIRST_ROW = 2  # for each class. Some classes may not be in the file at all.
_SECONDS_HELD = 600  # for a tab that shows a text and then falls silent
_UNDOABLE = ("label", "skip", "class", "join", "remove")


class Destination(NamedTuple):
    """Where Finish writes, and the command that the report names."""

    model: Path
    command: str
    export: Path | None = None
    escape_formulas: bool = True


class Session:
    """`ledger` is replaced or changed only under `lock`."""

    def __init__(
        self,
        sheet: Sheet,
        log: Log,
        is_multilabel: bool,
        destination: Destination,
        encoder: Any,
        notify: Notify,
    ) -> None:
        self.sheet, self.log, self.destination, self._notify = sheet, log, destination, notify
        self.ledger = Ledger(sheet, log.events, is_multilabel)
        self.background = Background(sheet, self.snapshot, encoder, notify)
        self.lock = threading.RLock()
        # Held from checking a change until it is applied. Readers needn't wait for the disk.
        self.writing = threading.RLock()
        self._finishing = threading.Lock()
        self._version = log.events[-1].action
        self._shown: dict[str, tuple[Pick, float]] = {}  # by tab, with when
        self._how: dict[int, How] = {}  # each item that was ever shown, and why
        self._trained: tuple[Labelled, Editable] | None = None

    def snapshot(self) -> Labelled:
        with self.lock:
            return Labelled.of(self.sheet, self.ledger, self._version)

    def next(self, tab: str) -> Pick | None:
        """The same text until it is labelled or skipped, and never one that another tab shows."""
        with self.lock:
            now, is_done = time.monotonic(), self.ledger.is_done
            self._shown = {
                name: (pick, since)
                for name, (pick, since) in self._shown.items()
                if not is_done(pick.item) and (name == tab or now - since < _SECONDS_HELD)
            }
            if tab in self._shown:
                return self._shown[tab][0]
            taken = {pick.item for pick, _ in self._shown.values()}
            pick = (None if self._is_time_to_check() else self._next_pick(taken)) or (
                self._next_check(taken)
            )
            if pick is not None:
                self._shown[tab] = pick, now
                self._how.setdefault(pick.item, pick.how)
            return pick

    def label(
        self,
        items: Sequence[int],
        names: Sequence[Any] | None,
        how: How = "edit",
        expected: Sequence[Sequence[Any] | None] | None = None,
        adds: bool = False,
    ) -> int:
        """Give each item these classes, or with None take its label away. Gives the action.

        `expected` are the labels that the user saw them with. If another tab has changed one since,
        nothing is changed. With `adds`, and several labels a row, each keeps those that it has.
        """
        with self.writing:
            classes = self._numbers(names)
            for item, seen in zip(items, expected or (), strict=False):
                now = entry.classes if (entry := self.ledger.labels.get(item)) else None
                if now != classes and now != self._numbers(seen, Conflict):
                    raise Conflict("Another tab has changed this label since. Nothing was changed.")

            def event(item: int) -> Event:
                own, entry = classes, self.ledger.labels.get(item)
                if adds and self.ledger.is_multilabel and own is not None and entry is not None:
                    own = tuple(sorted({*own, *entry.classes}))
                detail = {"classes": own, "names": None if own is None else self.ledger.names(own)}
                return self._about("label", detail, item, how)

            return self.record(list(map(event, items)))

    def skip(self, item: int) -> int:
        with self.writing:
            if item in self.ledger.labels:
                raise Conflict("That text has a label, so it can't be skipped.")
            return self.record([self._about("skip", {}, item, "edit")])

    def undo(self, action: int) -> None:
        """Only that action, whatever came after it."""
        with self.writing:
            own = [event for event in self.log.events if event.action == action]
            # A class that was added stays, since later labels may name it. It can be removed.
            if not own or own[0].kind not in _UNDOABLE or "is_late" in own[0].detail:
                raise InputError(f"There is no label or change numbered {action} to undo.")
            if action not in self.ledger.undone:
                undo = Event("undo", {"action": action})
                ledger = Ledger(self.sheet, [*self.log.events, undo], self.ledger.is_multilabel)
                require_distinct(ledger)
                self.record([undo], ledger)

    def record(self, events: Sequence[Event], replayed: Ledger | None = None) -> int:
        """Write one action, and then apply it. The caller holds `writing`."""
        numbered = self.log.append(events)
        with self.lock:
            self.ledger = replayed or self.ledger
            for event in numbered:
                self.ledger.apply(event)
            self._version = numbered[0].action
        self.background.wake()
        return self._version

    def doubts(self) -> list[tuple[int, list[int]]]:
        """Labelled items for which a model that never saw them prefers other classes, worst first.

        Check rows are left out. Mending only those that the model gets wrong would flatter it.
        """
        labelled, background = self.snapshot(), self.background
        if len(labelled) < LEAST_LABELS_TO_MEASURE:
            return []
        rows = labelled.store(replace(labelled.rows(), picked=None), self.sheet.sample)
        trained = Editable.train(rows, replace(background.plan, audit=False), None, self._work())
        if (held := trained.held_out) is None:
            return []
        found = find_doubts(trained.last.stack, held.probabilities[held.given.rows], held.given)
        suggested: dict[int, list[int]] = {place: [] for place in range(len(found.rows))}
        for place, c in zip(*label_pairs(found.suggested), strict=True):
            suggested[place].append(labelled.numbers[c])
        return [
            (item, suggested[place])
            for place, row in enumerate(found.rows)
            if not labelled.measures[row]
            and labelled.entries[item := int(labelled.items[row])].how != "review"
        ]

    def finish(self) -> dict[str, str]:
        """Train in full, and write the model, its report and any table. Gives their names."""
        path = self.destination.model
        with self._finishing, locked(path):
            if cause := results.why_not_replace(path, self.log.events):
                raise Conflict(f"{cause} Move it away, and finish again. No label is lost.")
            labelled, trained = self._in_full(None)
            # The log hears of it first, so that a crash can't leave a model that it disowns.
            with self.writing:
                self.log.append([Event("model", {"digest": results.digest_of(trained.last)})])
            written = results.write_model(
                trained, path, lambda row: self.sheet.text(labelled.items[row]), self._work()
            )
            self.background.show(labelled, trained)
        if (table := self.destination.export) is not None:
            self.export(table)
            written["table"] = str(table)
        self._notify(f"Wrote {', '.join(written.values())}.")
        return written

    def export(self, path: Path, progress: Progress | None = None) -> None:
        with self._finishing:
            labelled, trained = self._in_full(progress)
            work, escape = self._work(progress), self.destination.escape_formulas
            work = work._replace(notify=self._notify)
            results.write_table(labelled, trained.last, path, escape, work)

    def _in_full(self, progress: Progress | None) -> tuple[Labelled, Editable]:
        plan, labelled = self.background.final_plan(), self.snapshot()
        if self._trained is None or self._trained[0].version != labelled.version:
            rows = labelled.store(labelled.rows(), self.sheet.sample)
            trained = Editable.train(rows, plan, self.sheet.columns, self._work(progress))
            report = current_report(trained.last) | {"command": self.destination.command}
            self._trained = labelled, replace(trained, last=trained.last.noting(report=report))
        return self._trained

    def _work(self, progress: Progress | None = None) -> Work:
        return self.background.work(thread_count(-1), progress)

    def _numbers(
        self, names: Sequence[Any] | None, error: type[InputError] = InputError
    ) -> tuple[int, ...] | None:
        if names is None:
            return None
        numbers = {name: self.ledger.number_of(name) for name in names}
        if unknown := [name for name, number in numbers.items() if number is None]:
            raise error(f"There is no class {unknown[0]!r:.80}. It may have been renamed.")
        if len(names) != 1 and not self.ledger.is_multilabel:
            raise InputError("A text takes one label. For several, start afresh with --several.")
        return tuple(sorted({number for number in numbers.values() if number is not None}))

    def _about(self, kind: Any, detail: dict[str, Any], item: int, how: How) -> Event:
        """How a text was chosen is the server's to say, unless the user went looking for it."""
        if how == "edit" and item not in self.ledger.labels:
            how = self._how.get(item, how)
        return Event(kind, detail, self.sheet.id_of(item), self.sheet.text(item), how)

    def _is_time_to_check(self) -> bool:
        """Labels from the file or from a search bring the first check rows sooner."""
        ledger = self.ledger
        shown = [pick.how == "check" for pick, _ in self._shown.values()]
        checks = sum(item in ledger.labels for item in ledger.checked) + sum(shown)
        picks = sum(item in ledger.labels for item in ledger.picked) + len(shown) - sum(shown)
        is_behind = checks < min(LEAST_TO_MEASURE, len(ledger.labels) // _CHECK_EVERY)
        return is_behind or _CHECK_EVERY * checks <= checks + picks

    def _next_check(self, taken: set[int]) -> Pick | None:
        is_done = self.ledger.is_done
        free = (i for i in map(int, self.sheet.draw) if not is_done(i) and i not in taken)
        if (item := next(free, None)) is None:
            return None
        # In a small file the draw may come to a text that was once shown with suggestions.
        return Pick(item, self._how.get(item, "check"), None, [])

    def _next_pick(self, taken: set[int]) -> Pick | None:
        ledger = self.ledger
        firsts = [item for item, how in ledger.picked.items() if how == "first"]
        may_seek = len(firsts) < _TRIES_FOR_A_FIRST_ROW * len(ledger.classes)
        found = {c for item in firsts if item in ledger.labels for c in ledger.labels[item].classes}
        for pick in self.background.lookahead.picks:
            is_free = not ledger.is_done(pick.item) and pick.item not in taken
            is_wanted = pick.how != "first" or (may_seek and pick.wanted not in found)
            if is_free and is_wanted and self._how.get(pick.item) != "check":
                return pick
        return None
