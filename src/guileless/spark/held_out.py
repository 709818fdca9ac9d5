"""The sample of out-of-fold scores that calibration and the forecast rest on.

Its rows are put in order of fold and then of their hash, so the partitions leave no trace.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from guileless.arrays import Ints
from guileless.errors import InputError
from guileless.members.settings import Settings
from guileless.members.smoothing import class_bias
from guileless.spark import passes
from guileless.spark.folds import Sample
from guileless.spark.frame import Frame, Slab, require_same_rows
from guileless.spark.scoring import FoldResult
from guileless.spark.sweeping import SlabSweep
from guileless.stack.held_out import HeldOut
from guileless.stack.softmax.naive_bayes import centred
from guileless.tuning.folds import cross_fitting, resampling_units
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Answers
from guileless.tuning.penalty import Crossings
from guileless.tuning.search import Ranking, Search


def rows_sampled(results: Sequence[FoldResult]) -> int:
    return sum(len(piece.row_hash) for result in results for piece in result.sampled)


def collect_sample(
    rows: Frame,
    sample: Sample,
    models: Any,
    results: Sequence[FoldResult],
    ranking: Ranking,
    members: list[Settings],
) -> tuple[Search, HeldOut]:
    """Score the sample again under the winner and the blend's members."""
    winner = ranking.winning_settings
    candidates = [Candidate({}, settings) for settings in [*members, winner]]

    def score_batch(batch: Slab) -> list[dict[str, np.ndarray]]:
        swept = SlabSweep(models.value, batch, candidates)
        return [_describe(batch, swept, *each, candidates) for each in swept.held_out()]

    pieces = [p for each in passes.collect(rows.sample, rows.classes, score_batch) for p in each]
    if not pieces:
        raise InputError(
            "No held-out row fell in the sample: too few rows have a time, or nearly all are "
            "the same."
        )
    found = {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in [*pieces[0]]}
    order = np.lexsort((found["row_hash"], found["fold"]))
    found = {name: values[order] for name, values in found.items()}

    folds, table = models.value.folds, models.value.tables[winner.tokens]
    trained = [table.without_words(parts) for parts in folds.trains_on]
    units = resampling_units(folds.scheme, sample.ties.take(sample.places_of(found["row_hash"])))
    held = HeldOut(
        scheme=folds.scheme,
        rows=np.arange(len(order)),
        units=units,
        weights=None,
        cross_fitting=cross_fitting(folds.scheme, np.arange(len(order)), found["fold"], units),
        words=found["words"],
        truth=found["truth"],
        is_asked=None,
        fold=found["fold"],
        known_words=found["known_words"],
        winner=winner,
        winner_evidence=found["winner"],
        winner_bias=np.array([class_bias(each, rows.classes, winner) for each in trained]),
        class_weight=np.array([each.class_weight for each in trained]),
        blend=members,
        blend_evidence=np.ascontiguousarray(found["members"].swapaxes(0, 1)),
    )
    return _search(results, ranking, held, found["row_hash"]), held


def _describe(
    batch: Slab, swept: SlabSweep, fold: int, rows: Ints, candidates: list[Candidate]
) -> dict[str, np.ndarray]:
    winner, members = candidates[-1].settings, len(candidates) - 1
    found = {
        "row_hash": batch.column("row_hash")[rows],
        "fold": np.full(len(rows), fold),
        "truth": batch.labels[rows],
        "words": swept.documents[winner.tokens].words(winner.ngram_range[0], rows),
        "members": np.empty((len(rows), members, len(batch.classes)), np.float32),
    }
    for i, scored in swept.scores(fold, rows):
        if i < members:
            found["members"][:, i] = centred(scored)
        else:
            found |= {"winner": centred(scored), "known_words": scored.known_words}
    return found


def _search(
    results: Sequence[FoldResult], ranking: Ranking, held: HeldOut, row_hash: Ints
) -> Search:
    pieces = [piece for result in results for piece in result.sampled]
    sizes = [len(piece.row_hash) for piece in pieces]
    folds = [fold for fold, result in enumerate(results) for _ in result.sampled]
    their_hashes = np.concatenate([piece.row_hash for piece in pieces])
    order = np.lexsort((their_hashes, np.repeat(folds, sizes)))
    require_same_rows(their_hashes[order], row_hash.astype(np.int64))
    answers, crossings = {}, {}
    for i in ranking.order:
        decided = [piece.decided[i] for piece in pieces]
        if i in ranking.curves:
            joined = Crossings.joined(decided)
            crossings[i] = joined._replace(
                first=joined.first[order], row=order.argsort()[joined.row]
            )
            ratio = ranking.candidates[i].settings.penalty_ratio
            answers[i] = Answers(crossings[i].predictions(ratio))
        else:
            answers[i] = Answers.joined(decided).take(order)
    scorer = held.scorer(ranking.metric)
    return Search(ranking, np.arange(len(order)), held.fold, scorer, answers, crossings)
