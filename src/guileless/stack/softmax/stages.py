"""Calibration, the blend, the stack and the decision rule: each is kept only if it helps."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace

import numpy as np

from guileless.arrays import Floats, Ints, Singles, in_runs
from guileless.members.family import NAIVE_BAYES
from guileless.members.naive_bayes import WeightedCandidate
from guileless.model.scores import log_softmax
from guileless.model.stack import Stack
from guileless.schema import Addition, MemberScore
from guileless.stack.head import Stacking, Step, is_clearly_worse
from guileless.stack.held_out import HeldOut
from guileless.stack.softmax.decision import Rule, choose, fit_rule
from guileless.stack.softmax.stacker import Contribution, Stacked, Stacker
from guileless.tuning.bootstrap import standard_error_of_mean
from guileless.tuning.plan import Objective

# A blend has weights enough to fit noise, so its gain must stand clear of that.
_STANDARD_ERRORS_TO_CLEAR = {"calibration": 0, "blend": 2}


def fit_in_stages(
    held: HeldOut, text_names: Collection[str], objective: Objective, threads: int
) -> tuple[Stacking, Stacking | None]:
    """As `Head.fit`. Naive Bayes is calibrated or blended first, and then stacked as one member."""
    others = held.members
    trials = _Trials(held, objective)
    alone = trials.winner()
    stacker = Stacker(held, objective.given_prior, threads)
    if objective.calibrate and _can_cross_fit(held):
        alone = trials.better("calibration", alone, stacker.calibrate())
        if held.blend:
            alone = trials.better("blend", alone, stacker.blend())
    elif not (objective.calibrate and held.prior_shares):
        # With no rows to weigh them by, only members that know something beforehand are worth it.
        others = {}
    rule = trials.rule(alone)
    whole = _stacked(trials.copy(), stacker, alone, rule, others)
    if set(whole.shipped.others) <= set(text_names):
        return whole, None
    return whole, _stacked(trials, stacker, alone, rule, {n: others[n] for n in text_names})


def _can_cross_fit(held: HeldOut) -> bool:
    """Whether there are two parts to fit on, and two classes to tell apart."""
    parts = sum(bool(held.usable[part].any()) for _, part in held.cross_fitting)
    classes = len(np.unique(held.truth[held.usable]))
    return parts > 1 and classes > 1 and bool((held.usable & held.is_fair).any())


def _stacked(
    trials: "_Trials",
    stacker: Stacker,
    alone: Stacked,
    rule_alone: Rule,
    others: Mapping[str, Singles],
) -> Stacking:
    shipped, rule, objective = alone, rule_alone, trials.objective
    contributions: list[Contribution] = []
    if others:
        stacked, contributions = stacker.stack(alone, others)
        shipped = trials.better("stack", alone, stacked)
    if shipped is not alone:
        rule = trials.rule(shipped)
    answers = trials.scorer.answers(shipped.log_p, rule.choice)
    if objective.limit or trials.seeks_rule(shipped):
        trials.note("decision rule", shipped.log_p, rule.choice, rule.log_factors is not None)

    score_alone = trials.score(alone.log_p, rule_alone.choice)

    def member(name: str, its: Contribution) -> MemberScore:
        def score(log_p: Floats) -> float:
            return trials.score(log_p, choose(log_p, rule.log_factors))

        if name == NAIVE_BAYES:
            own = score_alone
        else:
            log_p = its.alone() if objective.metric.needs_probabilities else others[name]
            own = trials.score(log_p, choose(others[name], None))
        weight = its.weight if shipped is not alone else float(name == NAIVE_BAYES)
        is_stacked = weight > 0 and shipped is not alone
        earned = score(shipped.log_p) - score(its.without()) if is_stacked else 0.0
        return MemberScore(name=name, score=own, earned=earned, weight=weight, kept=weight > 0)

    return Stacking(
        trials.held.without_scores(),
        alone.blend,
        replace(alone.stack, log_factors=rule_alone.log_factors),
        None if shipped is alone else replace(shipped.stack, log_factors=rule.log_factors),
        shipped.log_p,
        answers,
        trials.score(shipped.log_p, rule.choice),
        score_alone,
        trials.listed,
        list(map(member, [NAIVE_BAYES, *others], contributions)),
    )


class _Trials:
    """Judges each addition by its gain over the winner on the rows that allow no look-ahead."""

    def __init__(self, held: HeldOut, objective: Objective) -> None:
        self.held, self.objective = held, objective
        self.scorer = held.scorer(objective.metric)
        self.listed: list[Addition] = []
        self._fair = np.flatnonzero(held.is_fair)
        self._informative = np.flatnonzero(held.is_fair & held.usable)
        self._shift = 0.0

    def copy(self) -> "_Trials":
        twin = copy(self)
        twin.listed = list(self.listed)
        return twin

    def winner(self) -> Stacked:
        held, log_p = self.held, np.empty_like(self.held.winner_evidence)
        for run in in_runs(*log_p.shape):
            log_p[run] = log_softmax(held.winner_evidence[run] + held.winner_bias[held.fold[run]])
        choice = choose(log_p, None)
        on_all = self.scorer.score(self.scorer.answers(log_p, choice))
        self._shift = on_all - self.score(log_p, choice)
        self.note("winner", log_p, choice, True)
        return Stacked((WeightedCandidate(held.winner),), Stack(held.winner), log_p)

    def better(self, step: Step, best: Stacked, tried: Stacked) -> Stacked:
        gain = self._losses(best.log_p) - self._losses(tried.log_p)
        units = self.held.units[self._informative]
        if step == "stack":
            kept = bool(tried.stack.others) and not is_clearly_worse(gain, units)
        else:
            noise = standard_error_of_mean(gain, units)
            kept = bool(gain.mean() > _STANDARD_ERRORS_TO_CLEAR[step] * noise)
        self.note(step, tried.log_p, choose(tried.log_p, None), kept)
        return tried if kept else best

    def seeks_rule(self, stacked: Stacked) -> bool:
        is_free = stacked.stack.offsets is not None and not self.objective.given_prior
        return is_free and not self.objective.metric.needs_probabilities

    def rule(self, stacked: Stacked) -> Rule:
        offsets = stacked.stack.offsets if self.seeks_rule(stacked) else None
        return fit_rule(
            self.held,
            self.scorer,
            stacked.log_p,
            offsets,
            self.objective.limit,
            self.objective.seed,
        )

    def score(self, log_p: np.ndarray, choice: Ints) -> float:
        answers = self.scorer.answers(log_p, choice)
        fair = self.scorer.take(self._fair).score(answers.take(self._fair))
        return self.objective.metric.clipped(fair + self._shift)

    def note(self, step: Step, log_p: Floats, choice: Ints, kept: bool) -> None:
        log_loss = float(self._losses(log_p).sum() / max(1, len(self._informative)))
        self.listed.append(
            Addition(step=step, score=self.score(log_p, choice), log_loss=log_loss, kept=kept)
        )

    def _losses(self, log_p: Floats) -> Floats:
        rows, weights = self._informative, self.held.weights
        losses = -log_p[rows, self.held.truth[rows]].astype(float)
        return losses if weights is None else losses * weights[rows] / weights.mean()
