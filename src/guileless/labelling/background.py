"""The threads that learn while a person labels."""

import threading
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from guileless.arrays import Singles
from guileless.editing.editable import Editable
from guileless.errors import InputError
from guileless.features.embedding.embedder import Embedder, open_embedder
from guileless.features.embedding.record import EncoderRecord
from guileless.features.texts import Texts
from guileless.labelling.figures import Figures, Measurer
from guileless.labelling.labelled import Labelled
from guileless.labelling.lookahead import Lookahead, look_ahead
from guileless.labelling.sheet import Sheet
from guileless.model.staleness import SHARE_OF_ROWS
from guileless.tuning.plan import Plan
from guileless.work import Notify, Progress, Work

PLAN = Plan(all_members=True, tune_rows="auto")
_SECONDS_TO_STOP = 5
_FEW_LABELS = 5


class Stopped(Exception):
    """Raised in a thread's progress callback, to end its work early."""


class Background:
    """Each thread works on the latest snapshot, and leaves its result in an attribute."""

    def __init__(
        self, sheet: Sheet, snapshot: Callable[[], Labelled], encoder: Any, notify: Notify
    ) -> None:
        self._sheet, self._snapshot, self._encoder, self._notify = sheet, snapshot, encoder, notify
        self.lookahead, self.figures = Lookahead(0, []), Figures()
        self.embedded: float | None = None if encoder is None else 0  # the share that is done
        self.problems: dict[str, str] = {}  # by the thread that met it
        self._embedder: Embedder | None = None
        self._measurer, self._measuring = Measurer(), threading.Lock()
        self._is_stopping, self._measured = False, -1
        self._jobs = {job: threading.Event() for job in (self.choose, self.measure)}
        self._threads = [
            threading.Thread(target=self._repeat, args=each, daemon=True)
            for each in self._jobs.items()
        ]
        self._embedding = threading.Thread(target=self._guarded, args=[self.embed], daemon=True)

    def start(self) -> None:
        for thread in (*self._threads, self._embedding):
            thread.start()
        self.wake()

    def wake(self) -> None:
        for is_due in self._jobs.values():
            is_due.set()

    def stop(self) -> None:
        self._is_stopping = True
        self.wake()
        for thread in filter(threading.Thread.is_alive, (*self._threads, self._embedding)):
            thread.join(_SECONDS_TO_STOP)

    @property
    def learned(self) -> int:
        """The labels that the suggestions have, unless the figures are too far behind for them."""
        ahead, behind = self.lookahead.labels, self.figures.labels
        return ahead if abs(ahead - behind) <= max(_FEW_LABELS, SHARE_OF_ROWS * behind) else behind

    @property
    def plan(self) -> Plan:
        """It has the encoder once the sample's vectors are there."""
        return replace(PLAN, encoder=self._embedder and _Remembering(self._embedder))

    def final_plan(self) -> Plan:
        """It waits for the encoder."""
        if self._embedding.is_alive():
            self._embedding.join()
        elif self._encoder is not None and self._embedder is None:
            self.embed()
        if self._encoder is not None and self._embedder is None:
            raise InputError(self.problems["embed"])
        return replace(PLAN, encoder=self._embedder)

    def work(self, threads: int = 1, progress: Progress | None = None) -> Work:
        """Its notices are about rows that the user didn't choose, so nobody is told."""

        def checked(stage: str, done: float, total: float | None) -> None:
            if self._is_stopping:
                raise Stopped
            if progress:
                progress(stage, done, total)

        return Work(threads, lambda notice: None, checked)

    def choose(self) -> None:
        self.lookahead = look_ahead(self._snapshot(), self.plan, self.work())

    def measure(self) -> None:
        labelled, plan = self._snapshot(), self.plan
        rows = labelled.store(labelled.rows(), self._sheet.sample)
        try:
            trained = Editable.train(rows, plan, None, self.work())
        except InputError:  # There is nothing to learn from yet, or no way to hold rows out.
            self.figures = Figures(len(labelled), int(labelled.measures.sum()))
        else:
            self.show(labelled, trained)

    def show(self, labelled: Labelled, trained: Editable) -> None:
        """Make this model's figures the current ones, unless a later model's are."""
        with self._measuring:
            if labelled.version >= self._measured:
                self.figures = self._measurer.figures(labelled, trained, self.plan, self.work())
                self._measured = labelled.version

    def embed(self) -> None:
        if self._encoder is None:
            return

        def progress(stage: str, done: float, total: float | None) -> None:
            self.embedded = done / total if total else 0

        embedder, sheet = open_embedder(self._encoder), self._sheet
        for items in (sheet.sample, self._snapshot().items):
            if len(items):
                texts = sheet.inputs.texts.take(items)
                embedder.embed_to_learn(texts, 2, self.work(progress=progress).progress)
        self._embedder, self.embedded = embedder, None
        self.problems.pop("embed", None)
        self.wake()

    def _repeat(self, job: Callable[[], None], is_due: threading.Event) -> None:
        while is_due.wait() and not self._is_stopping:
            is_due.clear()
            self._guarded(job)

    def _guarded(self, job: Callable[[], None]) -> None:
        """Labelling goes on whatever befalls a model, since the log needs none."""
        try:
            job()
            self.problems.pop(job.__name__, None)
        except Stopped:
            return
        except Exception as error:
            # Of an unforeseen error only the place is told, since its message may quote a text.
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__} at {place.filename}:{place.lineno}."
            problem = str(error) if isinstance(error, InputError) else f"Learning failed: {cause}"
            if job == self.embed:
                self.embedded = None
            if self.problems.get(job.__name__) != problem:
                self._notify(f"{problem} Labels are still being saved.")
            self.problems[job.__name__] = problem


class _Remembering(Embedder):
    """Keeps the vectors of texts that it only predicts too, since every model reads the same."""

    def __init__(self, inner: Embedder) -> None:
        self._inner = inner
        vars(self)["learned"] = inner.learned

    @property
    def name(self) -> str:
        return self._inner.name

    def to_record(self) -> EncoderRecord:
        return self._inner.to_record()

    def embed(self, texts: Texts, threads: int) -> Singles:
        return self.embed_to_learn(texts, threads).astype("f")

    def seconds_per_text(self, texts: Texts, threads: int, progress: Progress) -> float:
        return 0  # Nobody reads these models' reports.

    def _compute(self, texts: list[str], threads: int) -> Singles:
        return self._inner._compute(texts, threads)
