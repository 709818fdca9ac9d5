"""The pass that scores every candidate on every held-out row, and the ranking that follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Longs
from guileless.limits import MAX_CROSSINGS
from guileless.spark import passes
from guileless.spark.frame import Frame, Slab, require_same_rows
from guileless.spark.sweeping import SlabSweep
from guileless.tuning.grids import Candidate
from guileless.tuning.metrics import Answers, Metric, Scorer, Tallies
from guileless.tuning.penalty import Crossings, RatioScores, score_steps
from guileless.tuning.search import Ranking, decide


class Changes(NamedTuple):
    """Crossings without their row numbers: all that the penalty curve needs."""

    at: Floats
    truth: Ints
    old: Ints
    new: Ints


class SampledDecisions(NamedTuple):
    """For one batch's sampled rows in one fold."""

    row_hash: Longs
    decided: dict[int, Any]  # by candidate


@dataclass(eq=False)
class FoldResult:
    """What the executors found for one fold, added up."""

    # [candidate, 3, class]: a candidate's `Tallies`, at the lowest ratio if it searches for one.
    # They stay 0 if it knew no feature.
    tallies: Floats
    actual: Longs
    changes: list[dict[int, Changes]] = field(default_factory=list)
    sampled: list[SampledDecisions] = field(default_factory=list)


def score_folds(rows: Frame, models: Any, candidates: Sequence[Candidate]) -> list[FoldResult]:
    """`models` is a broadcast of `FoldModels`."""
    limit = passes.Limit(
        MAX_CROSSINGS,
        f"The exact search for penalty_ratio found {{:,}} changes of prediction, and the driver "
        f"takes {MAX_CROSSINGS:,}. Give a paramGrid that lists ratios in place of 'auto'.",
    )

    def score_batch(batch: Slab) -> Iterator[tuple[int, FoldResult]]:
        swept = SlabSweep(models.value, batch, candidates)
        for fold, held in swept.held_out():
            yield fold, _score_fold(batch, swept, fold, held, len(candidates))

    def combine(fold: int, results: Iterator[FoldResult]) -> tuple[int, FoldResult]:
        total, size = None, 0
        for result in results:
            total = total or FoldResult(0 * result.tallies, 0 * result.actual)
            total.tallies += result.tallies
            total.actual += result.actual
            total.sampled += result.sampled
            size += sum(len(each.at) for changes in result.changes for each in changes.values())
            total.changes += result.changes if size <= limit.size else []
        assert total is not None
        return size, total

    folds, table = len(models.value.folds), next(iter(models.value.tables.values()))
    reducers = min(rows.reducers, folds)
    work = passes.each_slab(score_batch)
    found = dict(passes.reduce(rows.frame, rows.classes, work, combine, reducers, limit))
    results = [found[fold] for fold in sorted(found)]
    require_same_rows(np.array([each.actual for each in results]), table.rows.T[:folds])
    return results


def _score_fold(
    batch: Slab, swept: SlabSweep, fold: int, held: Ints, candidates: int
) -> FoldResult:
    truth, classes = batch.labels[held], len(batch.classes)
    sampled = batch.column("sampled")[held]
    scorer = Scorer(Metric("accuracy"), truth, classes)  # any metric of predictions would do
    tallies, changes = np.zeros((candidates, 3, classes)), {}
    decided: dict[int, Answers | Crossings] = {}
    for i, scored in swept.scores(fold, held):
        decision = decide(scored, scorer)
        if isinstance(decision, Crossings):
            first, at, row, old, new = decision
            changes[i] = Changes(at, *(each.astype(np.int16) for each in (truth[row], old, new)))
            kept, new_row = sampled[row], np.cumsum(sampled) - 1
            decided[i] = Crossings(
                first[sampled], at[kept], new_row[row[kept]], old[kept], new[kept]
            )
        else:
            first, decided[i] = decision.choice, decision.take(sampled.nonzero()[0])
        tallies[i] = scorer.tallies(first)
    pieces = [SampledDecisions(batch.column("row_hash")[held][sampled], decided)] * bool(
        sampled.any()
    )
    return FoldResult(tallies, np.bincount(truth, minlength=classes), [changes], pieces)


def rank(results: Sequence[FoldResult], candidates: Sequence[Candidate], metric: Metric) -> Ranking:
    resolved, curves = list(candidates), {}
    split_scores = np.full((len(candidates), len(results)), np.nan)
    for i, candidate in enumerate(candidates):
        if not all(result.tallies[i].any() for result in results):
            continue
        tallies = [Tallies(*result.tallies[i]) for result in results]
        if candidate.searches_ratio:
            steps = [
                score_steps(metric, start, *_in_order([each[i] for each in result.changes]))
                for start, result in zip(tallies, results, strict=True)
            ]
            curves[i] = RatioScores.of(steps)
            ratio, split_scores[i] = curves[i].best()
            resolved[i] = candidate.at_ratio(ratio)
        else:
            split_scores[i] = [metric.of(each) for each in tallies]
    return Ranking(metric, resolved, split_scores, curves)


def _in_order(pieces: list[Changes]) -> Changes:
    columns = [np.concatenate(column) for column in zip(*pieces, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return Changes(*(column[order] for column in columns))
