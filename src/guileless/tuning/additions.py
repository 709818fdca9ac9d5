"""Calibration, the blend and the decision rule, each kept only where it helps on held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints
from guileless.model.stack import Stack
from guileless.predict.scores import best_class, log_softmax
from guileless.schema import Addition
from guileless.tuning.calibrator import Calibrator
from guileless.tuning.decision import FalsePositiveLimit, rule_for_limit, rule_for_metric
from guileless.tuning.held_out import HeldOut
from guileless.tuning.metrics import score_predictions


class Aim(NamedTuple):
    metric: str
    calibrate: bool
    given_prior: bool  # the user's prior then stands: no offsets, and no rule that would undo it
    limit: FalsePositiveLimit | None


@dataclass(frozen=True, eq=False)
class Additions:
    naive_bayes: Stack
    stack: Stack | None
    log_p: Floats  # cross-fitted, like `choice`
    choice: Ints
    trials: list[Addition]  # how the model did, cross-fitted, with each

    @property
    def is_blend(self) -> bool:
        return len(self.naive_bayes.shares) > 1


def fit_additions(held: HeldOut, others: Mapping[str, NDArray[np.float32]], aim: Aim) -> Additions:
    part = held.parts
    # A row whose class its fold never saw is always wrong, and can't inform a probability.
    usable = held.class_weight[held.fold, held.truth] > 0
    can_cross_fit = len(np.unique(part[usable])) > 1

    def losses(log_p: Floats) -> Floats:
        return -log_p[np.flatnonzero(usable), held.truth[usable]]

    def trial(step: Any, log_p: Floats, choice: Ints, kept: bool) -> Addition:
        score = score_predictions(aim.metric, held.truth, choice, log_p.shape[1])
        log_loss = float(losses(log_p).sum() / max(1, usable.sum()))
        return Addition(step=step, score=score, log_loss=log_loss, kept=kept)

    stack, log_factors, log_p = (
        Stack.uncalibrated(held.winner),
        None,
        log_softmax(held.winner_scores),
    )
    choice = best_class(log_p)
    trials = [trial("winner", log_p, choice, True)]

    if aim.calibrate and can_cross_fit:
        calibrator = Calibrator(held, usable, aim.given_prior)
        # A blend has weights enough to fit noise, so its gain must stand clear of that.
        attempts = [("calibration", calibrator.single, 0), ("blend", calibrator.blend, 2)]
        for step, attempt, standard_errors in attempts[: 2 if held.blend else 1]:
            tried = attempt()
            gain = losses(log_p) - losses(tried.log_p)
            kept = bool(gain.mean() > standard_errors * gain.std() / np.sqrt(len(gain)))
            tried_choice = best_class(tried.log_p)
            trials.append(trial(step, tried.log_p, tried_choice, kept))
            if kept:
                (stack, log_p), choice = tried, tried_choice

    if aim.limit is not None:
        log_factors, choice = rule_for_limit(aim.limit, log_p, held.truth, part)
        trials.append(trial("decision rule", log_p, choice, True))
    elif stack.offsets is not None and not aim.given_prior:
        bias = np.log(held.class_weight.mean(0) + 1) + stack.offsets
        factors, ruled = rule_for_metric(aim.metric, log_p, held.truth, part, bias)
        with_rule, without = (trial("decision rule", log_p, c, False) for c in (ruled, choice))
        kept = with_rule["score"] > without["score"] and bool(factors.any())
        trials.append({**with_rule, "kept": kept})
        if kept:
            log_factors, choice = factors, ruled
    return Additions(replace(stack, log_factors=log_factors), None, log_p, choice, trials)
