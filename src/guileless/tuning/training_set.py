"""The training rows, tokenised once for each tokenizer that the candidates use."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from threading import Event

import numpy as np

from guileless.arrays import Hashes, Ints, in_runs
from guileless.features.hints import with_descriptions
from guileless.features.near_copies import CopyIndex, Shingles
from guileless.features.rows import Rows
from guileless.features.sampling import undersample
from guileless.members.against_rest import LabelledMatrix
from guileless.members.corpus import Corpus
from guileless.members.counts import Counts
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.tuning.folds import rows_that_measure
from guileless.tuning.grids import Candidate
from guileless.tuning.sweep import Scored, grouped, sweep
from guileless.tuning.ties import Ties, encode_groups
from guileless.work import Progress, map_on_threads, no_progress

_ENTRIES_WORTH_THREADS = 50_000


class TrainingSet:
    """The rows with their corpora, from which any fold can be counted and scored.

    `descriptions` are a row for each class. They are in every count, and are never held out.
    """

    def __init__(
        self,
        rows: Rows,
        settings: Sequence[Settings],
        threads: int,
        progress: Progress = no_progress,
        finds_near_copies: bool = True,
        descriptions: Rows | None = None,
    ) -> None:
        self.taught = rows if descriptions is None else with_descriptions(rows, descriptions)
        self.rows, self.labels, self.classes = rows, rows.labels, rows.classes
        self.groups = None if rows.groups is None else encode_groups(rows.groups)
        self.measures = rows_that_measure(rows.picked, len(rows))
        self.progress, self._finds_near_copies = progress, finds_near_copies
        self._corpora = {}
        by_tokenizer = grouped(range(len(settings)), lambda i: settings[i].tokens)
        for done, (tokenizer, members) in enumerate(by_tokenizer.items()):
            progress("Counting words", done, len(by_tokenizer))
            views = [settings[i].view for i in members]
            longest = max(view.ngram_range[1] for view in views)
            corpus = Corpus(
                self.taught.texts,
                self.taught.labels,
                len(rows.classes),
                tokenizer,
                longest,
                weights=self.taught.weights,
                threads=threads,
            )
            corpus.count_all(views)
            self._corpora[tokenizer] = corpus
        entries = sum(len(corpus.encoded.feature) for corpus in self._corpora.values())
        self.threads = threads if entries >= _ENTRIES_WORTH_THREADS else 1

    @cached_property
    def fingerprints(self) -> Hashes:
        return next(iter(self._corpora.values())).fingerprints[: len(self.rows)]

    @cached_property
    def ties(self) -> Ties:
        rows, families = self.rows, self.fingerprints
        if self._finds_near_copies:
            families = CopyIndex.of(Shingles.of(rows.texts, self.threads)).families(self.threads)
        return Ties.of(families, self.groups, rows.times, rows.arrivals)

    def for_worker(self, threads: int) -> "TrainingSet":
        """The same rows, for one of several jobs that run at once. It shows no progress."""
        own = copy(self)
        own.threads, own.progress = threads, no_progress
        return own

    def corpus(self, settings: Settings) -> Corpus:
        return self._corpora[settings.tokens]

    @cached_property
    def against_rest(self) -> LabelledMatrix:
        """For rows with several labels, whose candidates all share one tokenizer."""
        (corpus,) = self._corpora.values()
        return LabelledMatrix(self.taught, corpus.vocabulary, corpus.encoded)

    def count(self, rows: Ints, settings: Sequence[Settings]) -> Counts:
        """For settings that share their tokenizer and their undersample."""
        seed = settings[0].undersample_seed
        if seed is not None:
            rows = rows[undersample(self.labels[rows], self.fingerprints[rows], seed)]
        views = [each.view for each in settings]
        return self.corpus(settings[0]).count(self.to_train_on(rows), views)

    def to_train_on(self, rows: Ints) -> Ints:
        """These rows' numbers in `taught`, and then the descriptions'."""
        return np.append(rows, np.arange(len(self.rows), len(self.taught)))

    def sweep_folds(
        self,
        stage: str,
        folds: Sequence[Fold],
        candidates: Sequence[Candidate],
        store: Callable[[int, slice, int, Scored], None],
    ) -> None:
        """Call store(fold, some of its test rows, candidate, their scores) from several threads.

        A candidate's runs of one fold's rows come in order.
        """
        settings = [candidate.settings for candidate in candidates]

        def shared(i: int) -> tuple[object, ...]:
            return settings[i].tokens, settings[i].undersample_seed, settings[i].ngram_range

        def work(task: tuple[int, list[int]]) -> None:
            number, members = task
            train, test = folds[number]
            counts = self.count(train, [settings[i] for i in members])
            encoded = self.corpus(settings[members[0]]).encoded
            team = [candidates[i] for i in members]
            for run in in_runs(len(test), len(self.classes)):
                for scored in sweep(counts, self.classes, encoded, test[run], team):
                    if abandoned.is_set():
                        return
                    store(number, run, members[scored.candidate], scored)

        # The largest tasks go first, so that the threads finish together.
        teams = sorted(
            grouped(range(len(settings)), shared).values(),
            key=lambda members: -settings[members[0]].ngram_range[1],
        )
        tasks = [(number, members) for members in teams for number in range(len(folds))]
        abandoned = Event()
        self.progress(stage, 0, len(tasks))
        try:
            for done, _ in enumerate(map_on_threads(work, tasks, self.threads), 1):
                self.progress(stage, done, len(tasks))
        finally:
            abandoned.set()  # after Ctrl-C, the tasks under way stop too
