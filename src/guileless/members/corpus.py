"""Labelled texts, tokenised once, from which any rows can be counted under any weighting."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Hashes, Ids, Ints
from guileless.errors import InputError
from guileless.features.inputs import Inputs
from guileless.features.label_sets import set_keys
from guileless.features.rows import Rows
from guileless.features.sampling import undersample
from guileless.features.texts import Texts
from guileless.features.tokenizer import CountedCells, Tokenizer
from guileless.features.vocabulary import Vocabulary
from guileless.features.weighting import WEIGHTINGS
from guileless.members.against_rest import LabelledMatrix
from guileless.members.counts import Counts
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.members.table import KnownFeatures
from guileless.members.totals import add_up
from guileless.work import map_ahead, share_threads


class Corpus:
    """Holds each row's features, and the counts of all rows, from which a fold's are taken."""

    def __init__(
        self,
        texts: Texts,
        labels: Ids,
        classes: int,
        tokenizer: Tokenizer,
        longest: int,
        *,
        weights: Floats | None = None,
        threads: int = 1,
    ) -> None:
        self.labels, self.weights = labels, weights
        vocabulary, self.encoded, hashes = tokenizer.learn(texts, longest, threads)
        self.seen = _seen_rows(texts, labels, weights, tokenizer, hashes, threads)
        self.fingerprints = self.seen.fingerprints
        entries = self.encoded.entries((1, longest))
        cells, self._cell = entries.find_cells(labels, len(vocabulary), threads)
        self._whole, self._occurrences = _plain_counts(vocabulary, cells, labels, classes)
        if weights is not None:
            self._whole = self._count_documents(np.arange(len(labels)), longest)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._whole.vocabulary

    def count_all(self, views: Iterable[View]) -> Counts:
        """Remembers the sums, so that folds can subtract from them."""
        views = list(views)
        whole = self._whole
        sums = {v: self._sum(whole, None, v) for v in _summed(views) if v not in whole.sums}
        self._whole = replace(whole, sums=whole.sums | sums)
        return self._whole.for_views(views)

    def count(self, rows: Ints, views: Iterable[View]) -> Counts:
        """The counts of these rows, in the corpus's cells; a row given twice counts twice."""
        views = list(views)
        longest = max(view.ngram_range[1] for view in views)
        summed = _summed(views)
        left_out = np.flatnonzero(np.bincount(rows, minlength=len(self.labels)) == 0)
        is_most = len(rows) + len(left_out) == len(self.labels) and len(left_out) < len(rows)
        if is_most:
            part = self._count_documents(left_out, longest)
            shared = [view for view in summed if view.adds_up and view in self._whole.sums]
            sums = {view: self._sum(part, left_out, view) for view in shared}
            counts = self._whole.less_own(replace(part, sums=sums))
        else:
            counts = self._count_documents(rows, longest)
        rest = {view: self._sum(counts, rows, view) for view in summed if view not in counts.sums}
        return replace(counts, sums=counts.sums | rest)

    def _count_documents(self, rows: Ints, longest: int) -> Counts:
        whole = self._whole
        features, cells = whole.extent(longest)
        entries = self._entries_by_cell((1, longest), rows)
        once = WEIGHTINGS["binary"].by_count(self.encoded.max_count)
        weights = None if self.weights is None else self.weights[rows]
        return Counts(
            whole.vocabulary.up_to(longest),
            whole.cell_start[: features + 1],
            whole.cell_label[:cells],
            entries.tally(once, None, cells),
            None if weights is None else entries.tally(once, weights, cells),
            {},
            np.bincount(self.labels[rows], minlength=whole.classes),
            np.bincount(self.labels[rows], weights, whole.classes).astype(float),
        )

    def _sum(self, counts: Counts, rows: Ints | None, view: View) -> Floats:
        cells = counts.extent(view.ngram_range[1])[1]
        if rows is None and self.weights is None and _is_plain(view):
            return _first(self._occurrences, cells)
        weighting, max_count = WEIGHTINGS[view.weighting], self.encoded.max_count
        factor = None
        if not view.adds_up:
            factor = KnownFeatures(counts, view.ngram_range, view.min_df).factor(view.weighting)
        entries = self.encoded.entries(view.ngram_range, rows)
        scale = weighting.row_scale(entries, max_count, factor, 1)
        if self.weights is not None:
            weights = self.weights if rows is None else self.weights[rows]
            scale = weights if scale is None else scale * weights
        by_cell = self._entries_by_cell(view.ngram_range, rows)
        return by_cell.tally(weighting.by_count(max_count), scale, cells)

    def _entries_by_cell(self, ngram_range: tuple[int, int], rows: Ints | None) -> _core.Entries:
        return _core.Entries(
            *self.encoded.spans(ngram_range, rows), self._cell, self.encoded.occurrences
        )


def count_batches(
    count: Callable[[Rows, int], tuple[Counts, SeenRows]],
    batches: Iterable[Rows],
    threads: int,
    watch: Callable[[Rows, SeenRows], None],
    earlier: Counts | None = None,
) -> Counts:
    """`count` takes a batch and its threads, and `watch` gets each in turn once it is counted."""
    batches = iter(batches)
    first = list(islice(batches, 2))
    workers, each = share_threads(threads) if len(first) > 1 else (0, threads)
    batches = chain(iter(first), batches)
    del first

    def parts() -> Iterator[Counts]:
        yield from [earlier] if earlier else []
        for rows, (counts, seen) in map_ahead(lambda b: (b, count(b, each)), batches, workers):
            watch(rows, seen)
            del rows
            yield counts

    return add_up(parts())


def count_column(
    tokenizer: Tokenizer, views: Iterable[View], column: str | None, rows: Rows, threads: int
) -> tuple[Counts, SeenRows]:
    """As `count_rows`, of any column. None is the joined text."""
    settings = Settings(tokenizer.splitter, tokenizer.lowercase, tokenizer.stop_words)
    alone = replace(rows, inputs=Inputs(rows.inputs.column(column)))
    return count_rows(replace(settings, rules=tokenizer.rules), views, alone, threads)


def count_rows(
    settings: Settings,
    views: Iterable[View],
    rows: Rows,
    threads: int,
    class_codes: Ids | None = None,
) -> tuple[Counts, SeenRows]:
    rows = rows.with_weight()
    weights = rows.weights
    refuse_undersampling_weights(settings, weights)
    views = list(views)
    longest = max(view.ngram_range[1] for view in views)
    if rows.label_sets is not None:
        vocabulary, encoded, hashes = settings.tokens.learn(rows.texts, longest, threads)
        counts = LabelledMatrix(rows, vocabulary, encoded).count(views)
        return counts, SeenRows(hashes, set_keys(rows.label_sets, class_codes), weights).latest()
    labelled = rows.texts, rows.labels, len(rows.classes), settings.tokens
    if settings.undersample_seed is None:
        counts, seen = count_whole(*labelled, views, weights=weights, threads=threads)
        return counts, seen.latest()
    corpus = Corpus(*labelled, longest, weights=weights, threads=threads)
    return count_corpus(corpus, settings, views), corpus.seen.latest()


def refuse_undersampling_weights(settings: Settings, weights: Floats | None) -> None:
    if weights is not None and settings.balance == "undersample" and (weights != 1).any():
        raise InputError(
            "Undersampling keeps or drops whole rows, so it can't even out classes under a "
            "sample_weight. Use balance='reweight'."
        )


def count_corpus(corpus: Corpus, settings: Settings, views: Iterable[View]) -> Counts:
    if settings.undersample_seed is None:
        return corpus.count_all(views)
    rows = undersample(corpus.labels, corpus.fingerprints, settings.undersample_seed)
    return corpus.count(rows, views).tidied()


def count_whole(
    texts: Texts,
    labels: Ids,
    classes: int,
    tokenizer: Tokenizer,
    views: list[View],
    *,
    weights: Floats | None = None,
    threads: int = 1,
) -> tuple[Counts, SeenRows]:
    """What a corpus would count of all its rows, and every one of the rows; often without one."""
    longest = max(view.ngram_range[1] for view in views)
    if weights is not None or longest > 2 or not all(map(_is_plain, _summed(views))):
        corpus = Corpus(
            texts, labels, classes, tokenizer, longest, weights=weights, threads=threads
        )
        return corpus.count_all(views), corpus.seen
    vocabulary, cells, hashes = tokenizer.count(texts, labels, longest, threads)
    counts, occurrences = _plain_counts(vocabulary, cells, labels, classes)
    sums = {v: _first(occurrences, counts.extent(v.ngram_range[1])[1]) for v in _summed(views)}
    return replace(counts, sums=sums), _seen_rows(texts, labels, None, tokenizer, hashes, threads)


def _plain_counts(
    vocabulary: Vocabulary, cells: CountedCells, labels: Ids, classes: int
) -> tuple[Counts, Floats]:
    start, label, documents, occurrences = cells
    rows = np.bincount(labels, minlength=classes)
    counts = Counts(vocabulary, start, label, documents, None, {}, rows, rows.astype(float))
    return counts, occurrences


def _seen_rows(
    texts: Texts,
    labels: Ids,
    weights: Floats | None,
    tokenizer: Tokenizer,
    token_hashes: Hashes,
    threads: int,
) -> SeenRows:
    if tokenizer.is_usual:
        return SeenRows(token_hashes, labels, weights)
    return SeenRows(tokenizer.fingerprints(texts, threads), labels, weights, token_hashes)


def _is_plain(view: View) -> bool:
    """Whether its sums are the occurrences, which finding the cells gives on the way."""
    return view.weighting == "count" and view.ngram_range[0] == 1


def _first(values: Floats, size: int) -> Floats:
    """Not a view, which would keep the rest alive."""
    return values if size == len(values) else values[:size].copy()


def _summed(views: Iterable[View]) -> list[View]:
    return [view for view in dict.fromkeys(views) if view.weighting != "binary"]
