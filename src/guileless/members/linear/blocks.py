"""The SVMs on rows that are too many to hold, on one machine or on each shard of a cluster's.

The lexicons are fixed beforehand. Each random block then gets a few passes of the usual descent,
from the sums that the blocks before it left, with a lower C than theirs. No row's dual is kept, so
a task that fails can simply run again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints, Singles
from guileless.features.rows import Rows
from guileless.features.sparse import Sparse
from guileless.limits import BLOCK_FIT_BYTES
from guileless.members.family import Pass
from guileless.members.linear.algorithm import Coefficients
from guileless.members.linear.column import ALGORITHMS, ColumnMembers
from guileless.members.linear.descent import Batch, Descent, lanes_for
from guileless.members.linear.lexicon import Lexicon
from guileless.members.linear.one_vs_rest import ClassCosts, OneVsRest
from guileless.members.linear.svm import Svm
from guileless.work import map_ahead, map_on_threads

Place = tuple[int, str]  # a column's number, and an algorithm's name
_EARLY_BLOCKS = 3  # Later ones change little, and get a single pass.
_SVMS = {name: algorithm for name, algorithm in ALGORITHMS.items() if isinstance(algorithm, Svm)}


class Fitted(NamedTuple):
    """What goes from block to block, and between the driver and the executors."""

    svms: Mapping[Place, Coefficients]
    blocks: int  # that it has been through


def svms_of(columns: Sequence[ColumnMembers]) -> dict[Place, Coefficients]:
    return {
        (place, name): coef
        for place, members in enumerate(columns)
        for name, coef in members.coefficients.items()
        if name in _SVMS
    }


class _Lanes(NamedTuple):
    """One member's sums and biases for the targets of one step, as descent adds to them."""

    sums: Singles  # [feature, lane]
    bias: Floats

    @classmethod
    def of(cls, by_target: Sparse, bias: Floats, targets: Ints) -> "_Lanes":
        padded = np.pad(targets, (0, lanes_for(len(targets)) - len(targets)), constant_values=-1)
        return cls(by_target.take(padded).transposed().dense(), np.append(bias, 0)[padded])


@dataclass(frozen=True, eq=False)
class BlockDescent:
    """The `BlockFit` of every SVM in a family."""

    lexicons: Sequence[Lexicon]  # of each column
    problems: OneVsRest
    class_costs: ClassCosts

    def continued(self, state: Fitted, blocks: Pass, shards: int, threads: int) -> Fitted:
        targets, width = self.problems.targets, _core.MANY_LANES
        steps = np.split(np.arange(targets), range(width, targets, width))
        by_target = {place: coef.sums.transposed() for place, coef in state.svms.items()}
        # Beside each sum there may be a gain.
        bytes_of_step = 8 * width * sum(each.columns for each in by_target.values())
        at_once, done = max(1, BLOCK_FIT_BYTES // max(1, bytes_of_step)), state.blocks
        found: dict[Place, list[tuple[Sparse, Floats]]] = {place: [] for place in by_target}
        for first in range(0, len(steps), at_once):
            lanes = {
                (place, step): _Lanes.of(by_target[place], state.svms[place].bias, steps[step])
                for place in by_target
                for step in range(first, min(first + at_once, len(steps)))
            }
            done = self._descend(lanes, blocks, state.blocks, shards, threads)
            for place, step in list(lanes):
                (sums, bias), used = lanes.pop((place, step)), len(steps[step])
                found[place].append((Sparse.of_dense(sums[:, :used]).transposed(), bias[:used]))

        def joined(pieces: list[tuple[Sparse, Floats]]) -> Coefficients:
            sums, biases = zip(*pieces, strict=True)
            of_updates = Sparse.empty(targets, sums[0].columns)
            return Coefficients(Sparse.stacked([*sums, of_updates]).transposed(), np.hstack(biases))

        return Fitted({place: joined(pieces) for place, pieces in found.items()}, done)

    def added(self, first: Fitted, second: Fitted) -> Fitted:
        def add(a: Coefficients, b: Coefficients) -> Coefficients:
            return Coefficients(a.sums.plus(b.sums, 1), a.bias + b.bias)

        svms = {place: add(coef, second.svms[place]) for place, coef in first.svms.items()}
        return Fitted(svms, max(first.blocks, second.blocks))

    def divided(self, total: Fitted, shards: int) -> Fitted:
        def divide(coef: Coefficients) -> Coefficients:
            sums = replace(coef.sums, value=coef.sums.values / np.float32(shards))
            return Coefficients(sums, coef.bias / shards)

        return total._replace(svms={place: divide(coef) for place, coef in total.svms.items()})

    def _descend(
        self,
        lanes: Mapping[tuple[Place, int], _Lanes],
        blocks: Pass,
        done: int,
        shards: int,
        threads: int,
    ) -> int:
        """One pass, in which the next block is made ready while this one is learned."""
        places = list(dict.fromkeys(place for place, _ in lanes))
        kept: dict[int, dict[Any, Any]] = {column: {} for column, _ in places}

        def set_up(numbered: tuple[int, Rows]) -> dict[Place, Descent]:
            number, rows = numbered
            indicators, keys = self.problems.indicators(rows), rows.positions.astype(np.uint64)
            c_scale, descents = _c_scale(number, shards), {}
            batch = Batch(self.problems, indicators, self.class_costs, keys, c_scale=c_scale)
            if number >= _EARLY_BLOCKS:
                batch = replace(batch, most_epochs=1)
            for column, shared in kept.items():
                lexicon, own = self.lexicons[column], replace(batch, kept=shared)
                vectorised = lexicon.vectorised(rows.inputs.column(lexicon.space.column), threads)
                for name in (name for at, name in places if at == column):
                    descent = _SVMS[name].fitting(lexicon, vectorised, own, None, threads)
                    descents[column, name] = descent
            return descents

        def learn(descents: dict[Place, Descent]) -> None:
            def run(key: tuple[Place, int]) -> None:
                descents[key[0]].carry_on(key[1], *lanes[key])

            list(map_on_threads(run, list(lanes), threads))

        ready = map_ahead(set_up, zip(count(done), blocks()), int(threads > 1))
        return done + sum(1 for _ in map(learn, ready))


def _c_scale(block: int, shards: int) -> float:
    """On held-out training rows, a steady pace scored as well, and a faster fall 0.01 worse.

    A shard stands for all the rows, since only its share of the average will count.
    """
    return shards * (1 + block * shards) ** -0.5
