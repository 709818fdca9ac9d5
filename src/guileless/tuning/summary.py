"""The little that a model keeps of its held-out scores, for use after training."""

import numpy as np

from guileless.arrays import Floats, Labels
from guileless.model.familiarity import fit_familiarity, lead_of
from guileless.model.record import HeldOutSummary
from guileless.tuning.additions import Additions
from guileless.tuning.held_out import HeldOut
from guileless.tuning.plan import Plan
from guileless.tuning.routing import RankedAnswers
from guileless.tuning.shares import fit_shares

_SCORES_TO_SUMMARISE = 16_000_000


def summarise(held: HeldOut, additions: Additions, classes: Labels, plan: Plan) -> HeldOutSummary:
    # So few numbers are kept that more scores would hardly move them.
    some = slice(None, None, -(-additions.log_p.size // _SCORES_TO_SUMMARISE))
    log_p, labels = additions.log_p[some].astype(float, copy=False), classes.tolist()
    routing = None
    if plan.precision is not None:
        routing = held_out_answers(held, additions).routing(float(plan.precision), classes)
    return HeldOutSummary(
        routing=routing,
        familiarity=fit_familiarity(lead_of(log_p), held.known_words[some], held.words[some]),
        shares=fit_shares(np.exp(log_p), held.truth[some], held.fold[some], labels, plan.seed),
    )


def held_out_confidence(additions: Additions) -> Floats:
    return np.exp(additions.log_p[np.arange(len(additions.choice)), additions.choice].astype(float))


def held_out_answers(held: HeldOut, additions: Additions) -> RankedAnswers:
    choice, confidence = additions.choice, held_out_confidence(additions)
    return RankedAnswers(choice, confidence, choice == held.truth, held.units, held.known_words > 0)
