"""A stack and its members as one formula for the predictor."""

from collections.abc import Sequence
from dataclasses import replace

from guileless.arrays import Labels
from guileless.members.counts import Counts
from guileless.members.family import Family
from guileless.members.naive_bayes import naive_bayes_terms
from guileless.members.smoothing import class_bias
from guileless.model.stack import Stack
from guileless.predict.terms import Formula


def formula_of(
    stack: Stack, classes: Labels, counts: Counts, families: Sequence[Family] = ()
) -> Formula:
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
                dense = member.dense._replace(weights=weight * member.dense.weights)
    return Formula(terms, bias, known, stack.log_factors, dense=dense)
