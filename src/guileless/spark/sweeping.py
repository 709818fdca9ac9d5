"""Score a batch's rows, each from the fold that holds it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from guileless.arrays import Ints
from guileless.features.encoded import Encoded
from guileless.features.tokenizer import Tokenizer
from guileless.spark.counting import Tables
from guileless.spark.folds import Folds
from guileless.spark.frame import Slab
from guileless.tuning.grids import Candidate
from guileless.tuning.sweep import Scored, grouped, sweep


@dataclass(frozen=True, eq=False)
class FoldModels:
    """What is broadcast for scoring."""

    folds: Folds
    tables: Tables


class SlabSweep:
    """A slab, tokenised once for each tokenizer that the candidates use."""

    def __init__(self, models: FoldModels, batch: Slab, candidates: Sequence[Candidate]) -> None:
        self._models, self._batch, self._candidates = models, batch, candidates
        self._teams = grouped(range(len(candidates)), lambda i: candidates[i].settings.tokens)
        self.documents: dict[Tokenizer, Encoded] = {
            tokenizer: tokenizer.encode(batch.texts, models.tables[tokenizer].vocabulary, 1)
            for tokenizer in self._teams
        }

    def held_out(self) -> Iterator[tuple[int, Ints]]:
        """Each fold that holds out some of the batch's rows, and those rows."""
        part = self._models.folds.part_of(self._batch)
        for fold in np.unique(part[part < len(self._models.folds)]).tolist():
            yield fold, np.flatnonzero(part == fold)

    def scores(self, fold: int, rows: Ints) -> Iterator[tuple[int, Scored]]:
        for tokenizer, members in self._teams.items():
            counts = self._models.tables[tokenizer].of(self._models.folds.trains_on[fold])
            team = [self._candidates[i] for i in members]
            for scored in sweep(counts, self._batch.classes, self.documents[tokenizer], rows, team):
                yield members[scored.candidate], scored
