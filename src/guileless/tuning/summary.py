"""The little that a model keeps of its held-out scores, for use after training."""

import numpy as np

from guileless.arrays import Floats, Labels
from guileless.model.record import HeldOutSummary
from guileless.predict.familiarity import fit_familiarity, lead_of
from guileless.tuning.additions import Additions
from guileless.tuning.held_out import HeldOut
from guileless.tuning.plan import Plan
from guileless.tuning.routing import RankedAnswers
from guileless.tuning.shares import fit_shares


def summarise(held: HeldOut, additions: Additions, classes: Labels, plan: Plan) -> HeldOutSummary:
    log_p, labels = additions.log_p, classes.tolist()
    routing = None
    if plan.precision is not None:
        routing = held_out_answers(held, additions).routing(float(plan.precision), classes)
    return HeldOutSummary(
        routing=routing,
        familiarity=fit_familiarity(lead_of(log_p).astype(float), held.known_words, held.words),
        shares=fit_shares(np.exp(log_p, dtype=float), held.truth, held.fold, labels, plan.seed),
    )


def held_out_confidence(additions: Additions) -> Floats:
    return np.exp(additions.log_p[np.arange(len(additions.choice)), additions.choice].astype(float))


def held_out_answers(held: HeldOut, additions: Additions) -> RankedAnswers:
    choice, confidence = additions.choice, held_out_confidence(additions)
    return RankedAnswers(choice, confidence, choice == held.truth, held.units, held.known_words > 0)
