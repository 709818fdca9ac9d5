"""The little that a model keeps of its held-out scores, for use after training."""

from typing import NamedTuple

from guileless.arrays import Floats, Ints, Labels, Mask
from guileless.features.label_sets import has_labels, label_pairs
from guileless.model.familiarity import fit_familiarity, lead_of
from guileless.model.record import HeldOutSummary
from guileless.stack.head import Head, Stacking
from guileless.tuning.plan import Plan
from guileless.tuning.routing import RankedAnswers
from guileless.tuning.shares import fit_shares

_SCORES_TO_SUMMARISE = 16_000_000


class Given(NamedTuple):
    """An entry for each label that a model gave. With one label a row, that is one for each row."""

    row: Ints
    label: Ints
    confidence: Floats  # the label's probability
    is_right: Mask


def summarise(head: Head, stacking: Stacking, classes: Labels, plan: Plan) -> HeldOutSummary:
    # So few numbers are kept that more scores would hardly move them.
    held, some = stacking.held, slice(None, None, -(-stacking.logits.size // _SCORES_TO_SUMMARISE))
    logits = stacking.logits[some]
    routing = None
    if plan.precision is not None:
        routing = ranked_answers(head, stacking).routing(float(plan.precision), classes)
    is_asked, labels = None if held.is_asked is None else held.is_asked[some], classes.tolist()
    p = head.probabilities(logits.astype(float, copy=False))
    shares = fit_shares(p, held.truth[some], is_asked, held.fold[some], labels, plan.seed)
    words = held.known_words[some], held.words[some]
    familiarity = fit_familiarity(lead_of(logits), *words, head.is_exclusive)
    return HeldOutSummary(routing=routing, familiarity=familiarity, shares=shares)


def given_on_held_out(head: Head, stacking: Stacking) -> Given:
    row, label = label_pairs(stacking.choice)
    confidence = head.probabilities(stacking.logits[row, label].astype(float))
    return Given(row, label, confidence, has_labels(stacking.held.truth, row, label))


def ranked_answers(head: Head, stacking: Stacking) -> RankedAnswers:
    held, (row, label, confidence, is_right) = stacking.held, given_on_held_out(head, stacking)
    return RankedAnswers(label, confidence, is_right, held.units[row], held.known_words[row] > 0)
