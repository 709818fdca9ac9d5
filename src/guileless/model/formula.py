"""A stack and its members as one formula for the predictor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from guileless.arrays import Floats, Labels
from guileless.members.against_rest import against_rest_term, prior_log_odds
from guileless.members.counts import Counts
from guileless.members.family import Family
from guileless.members.naive_bayes import naive_bayes_terms
from guileless.members.smoothing import class_bias
from guileless.members.terms import Formula, KnownWords, Term
from guileless.model.stack import Stack


def formula_of(
    stack: Stack, classes: Labels, counts: Counts, families: Sequence[Family] = ()
) -> Formula:
    if stack.head == "sigmoid":
        terms, known, bias = _against_rest(stack, counts)
    else:
        terms, known = naive_bayes_terms(counts, stack.shares)
        bias = class_bias(counts, classes, stack.prior)
        if stack.offsets is not None:
            bias = bias + stack.offsets
    dense = None
    for family in families:
        for name in filter(stack.weights.__contains__, family.names):
            member, weight = family.member(name), stack.weights[name]
            terms += [replace(term, weight=term.weight * weight) for term in member.terms]
            bias = bias + weight * member.bias
            if member.dense:
                assert dense is None, "A formula has room for one member that reads vectors."
                dense = member.dense._replace(weights=weight * member.dense.weights)
    return Formula(terms, bias, known, stack.log_factors, stack.head, dense=dense)


def _against_rest(stack: Stack, counts: Counts) -> tuple[list[Term], KnownWords, Floats]:
    ((settings, weight, power),) = stack.shares
    term, known = against_rest_term(counts, settings)
    bias = prior_log_odds(counts) if stack.offsets is None else stack.offsets
    bias = np.where(counts.class_rows[:-1] > 0, bias, -np.inf)
    return [replace(term, weight=weight, power=power)], known, bias
