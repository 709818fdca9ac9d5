"""Calibration, the blend, the stack and the decision rule: each is kept only if it helps."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Singles, in_runs
from guileless.model.scores import log_softmax
from guileless.model.stack import Stack
from guileless.schema import Addition, MemberScore
from guileless.tuning.bootstrap import standard_error_of_mean
from guileless.tuning.decision import FalsePositiveLimit, Rule, choose, fit_rule
from guileless.tuning.held_out import HeldOut
from guileless.tuning.metrics import Answers, Judge, Metric
from guileless.tuning.stacker import Contribution, Stacked, Stacker

NAIVE_BAYES = "Naive Bayes"
Step = Literal["winner", "calibration", "blend", "stack", "decision rule"]
# A blend has weights enough to fit noise, so its gain must stand clear of that.
_STANDARD_ERRORS_TO_CLEAR = {"calibration": 0, "blend": 2, "stack": 0}


class Aim(NamedTuple):
    metric: Metric
    calibrate: bool
    given_prior: bool  # the user's prior then stands: no offsets, and no rule that would undo it
    limit: FalsePositiveLimit | None
    seed: int


@dataclass(frozen=True, eq=False)
class Additions:
    naive_bayes: Stack
    stack: Stack | None
    log_p: Floats  # cross-fitted, like `answers`
    answers: Answers
    score: float  # of those answers, with no look-ahead
    trials: list[Addition]  # how the model did with each addition
    members: list[MemberScore]

    @property
    def shipped(self) -> Stack:
        return self.stack or self.naive_bayes

    @property
    def choice(self) -> Ints:
        return self.answers.choice

    @property
    def winner_share(self) -> float:
        """How much rests on the search's winner. A blend's candidates are fixed, not chosen."""
        if len(self.naive_bayes.shares) > 1:
            return 0
        return self.members[0]["weight"] if self.stack else 1


def fit_additions(
    held: HeldOut,
    others: Mapping[str, Singles],
    text_names: Collection[str],
    aim: Aim,
    threads: int,
) -> tuple[Additions, Additions | None]:
    """Those for whole rows and, if they need more than the joined text, those for bare texts.

    `others` are the members' held-out scores, and `text_names` those that read the joined text.
    """
    trials = _Trials(held, aim)
    alone = trials.winner()
    stacker = Stacker(held, aim.given_prior, threads)
    if aim.calibrate and held.can_cross_fit:
        alone = trials.better("calibration", alone, stacker.calibrate())
        if held.blend:
            alone = trials.better("blend", alone, stacker.blend())
    else:
        others = {}
    rule = trials.rule(alone)
    whole = _stacked(trials.copy(), stacker, alone, rule, others)
    if set(whole.shipped.weights) <= set(text_names):
        return whole, None
    return whole, _stacked(trials, stacker, alone, rule, {n: others[n] for n in text_names})


def _stacked(
    trials: "_Trials",
    stacker: Stacker,
    alone: Stacked,
    rule_alone: Rule,
    others: Mapping[str, Singles],
) -> Additions:
    shipped, rule, aim = alone, rule_alone, trials.aim
    contributions: list[Contribution] = []
    if others:
        stacked, contributions = stacker.stack(alone, others)
        shipped = trials.better("stack", alone, stacked, is_possible=bool(stacked.stack.weights))
    if shipped is not alone:
        rule = trials.rule(shipped)
    answers = trials.judge.answers(shipped.log_p, rule.choice)
    if aim.limit or trials.seeks_rule(shipped):
        trials.note("decision rule", shipped.log_p, rule.choice, rule.log_factors is not None)

    def member(name: str, its: Contribution) -> MemberScore:
        def score(log_p: Floats) -> float:
            return trials.score(log_p, choose(log_p, rule.log_factors))

        if name == NAIVE_BAYES:
            own = trials.score(alone.log_p, rule_alone.choice)
        else:
            log_p = its.alone() if aim.metric.needs_probabilities else others[name]
            own = trials.score(log_p, choose(others[name], None))
        weight = its.weight if shipped is not alone else float(name == NAIVE_BAYES)
        is_stacked = weight > 0 and shipped is not alone
        earned = score(shipped.log_p) - score(its.without()) if is_stacked else 0.0
        return MemberScore(name=name, score=own, earned=earned, weight=weight, kept=weight > 0)

    return Additions(
        replace(alone.stack, log_factors=rule_alone.log_factors),
        None if shipped is alone else replace(shipped.stack, log_factors=rule.log_factors),
        shipped.log_p,
        answers,
        trials.score(shipped.log_p, rule.choice),
        trials.listed,
        list(map(member, [NAIVE_BAYES, *others], contributions)),
    )


class _Trials:
    """Judges each addition by its gain over the winner on the rows that allow no look-ahead."""

    def __init__(self, held: HeldOut, aim: Aim) -> None:
        self._held, self.aim = held, aim
        self.judge = Judge(aim.metric, held.truth, held.class_weight.shape[1], held.weights)
        self.listed: list[Addition] = []
        self._fair = np.flatnonzero(held.is_fair)
        self._informative = np.flatnonzero(held.is_fair & held.usable)
        self._shift = 0.0

    def copy(self) -> "_Trials":
        twin = copy(self)
        twin.listed = list(self.listed)
        return twin

    def winner(self) -> Stacked:
        held, log_p = self._held, np.empty_like(self._held.winner_evidence)
        for run in in_runs(*log_p.shape):
            log_p[run] = log_softmax(held.winner_evidence[run] + held.winner_bias[held.fold[run]])
        choice = choose(log_p, None)
        on_all = self.judge.score(self.judge.answers(log_p, choice))
        self._shift = on_all - self.score(log_p, choice)
        self.note("winner", log_p, choice, True)
        return Stacked(Stack.uncalibrated(held.winner), log_p)

    def better(
        self, step: Step, best: Stacked, tried: Stacked, is_possible: bool = True
    ) -> Stacked:
        gain = self._losses(best.log_p) - self._losses(tried.log_p)
        noise = standard_error_of_mean(gain, self._held.units[self._informative])
        kept = is_possible and bool(gain.mean() > _STANDARD_ERRORS_TO_CLEAR[step] * noise)
        self.note(step, tried.log_p, choose(tried.log_p, None), kept)
        return tried if kept else best

    def seeks_rule(self, stacked: Stacked) -> bool:
        is_free = stacked.stack.offsets is not None and not self.aim.given_prior
        return is_free and not self.aim.metric.needs_probabilities

    def rule(self, stacked: Stacked) -> Rule:
        offsets = stacked.stack.offsets if self.seeks_rule(stacked) else None
        return fit_rule(
            self._held, self.judge, stacked.log_p, offsets, self.aim.limit, self.aim.seed
        )

    def score(self, log_p: np.ndarray, choice: Ints) -> float:
        answers = self.judge.answers(log_p, choice)
        fair = self.judge.take(self._fair).score(answers.take(self._fair))
        return self.aim.metric.clipped(fair + self._shift)

    def note(self, step: Step, log_p: Floats, choice: Ints, kept: bool) -> None:
        log_loss = float(self._losses(log_p).sum() / max(1, len(self._informative)))
        self.listed.append(
            Addition(step=step, score=self.score(log_p, choice), log_loss=log_loss, kept=kept)
        )

    def _losses(self, log_p: Floats) -> Floats:
        rows, weights = self._informative, self._held.weights
        losses = -log_p[rows, self._held.truth[rows]].astype(float)
        return losses if weights is None else losses * weights[rows] / weights.mean()
