"""How the members' scores become one.

    logit(c) = log P(c) + offset[c] + the sum over the members of weight x score(c)

A softmax gives the probabilities, and the answer is the class with the highest probability x
factor[c]. With several labels a row the head is a sigmoid for each. The offset then holds the
prior, and a label is given where its odds x factor[c] are above 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from guileless.arrays import Floats, Ids, Ints, Labels
from guileless.members.against_rest import prior_log_odds
from guileless.members.counts import Counts
from guileless.members.family import NAIVE_BAYES, Family
from guileless.members.naive_bayes import NaiveBayes
from guileless.members.settings import Settings
from guileless.members.smoothing import class_bias
from guileless.members.terms import DenseTerm, Formula, HeadName, Term
from guileless.model.scores import best_class


@dataclass(frozen=True, eq=False)
class Stack:
    """The members' weights, an offset for each class, and the decision rule."""

    prior: Settings  # only its prior is used
    offsets: Floats | None = None  # None: Naive Bayes stands alone and uncalibrated
    # By member. Naive Bayes is always among them, if only with a weight of 0.
    weights: Mapping[str, float] = field(default_factory=lambda: {NAIVE_BAYES: 1.0})
    log_factors: Floats | None = None  # the decision rule
    head: HeadName = "softmax"

    @property
    def others(self) -> list[str]:
        """The members beside Naive Bayes."""
        return [name for name in self.weights if name != NAIVE_BAYES]

    def best_class(self, logits: Floats) -> Ints:
        """Each row's answer under a softmax."""
        return best_class(logits if self.log_factors is None else logits + self.log_factors)

    def relabelled(self, new_label: Ids, classes: int) -> "Stack":
        """Class c becomes new_label[c], or goes at -1. A new one has no offset or factor."""

        def moved(per_class: Floats | None) -> Floats | None:
            if per_class is None:
                return None
            result = np.zeros(classes)
            result[new_label[new_label >= 0]] = per_class[new_label >= 0]
            return result

        return replace(self, offsets=moved(self.offsets), log_factors=moved(self.log_factors))

    def formula(
        self, classes: Labels, naive_bayes: NaiveBayes, others: Sequence[Family]
    ) -> Formula:
        """The stack and its members as one sum, for the predictor."""
        terms: list[Term] = []
        bias, known, dense = self._bias(classes, naive_bayes.counts), None, None
        for family in (naive_bayes, *others):
            for name in filter(self.weights.__contains__, family.names):
                member, weight = family.member(name), self.weights[name]
                terms += [replace(term, weight=term.weight * weight) for term in member.terms]
                bias, known = bias + weight * member.bias, member.known or known
                if member.dense:
                    embedder, centre, weights = member.dense
                    dense = dense or DenseTerm(embedder, centre, 0 * weights)
                    dense = dense._replace(weights=dense.weights + weight * weights)
                    bias = bias + weight * (dense.centre - centre) @ weights
        assert known is not None
        return Formula(terms, bias, known, self.log_factors, self.head, dense=dense)

    def _bias(self, classes: Labels, counts: Counts) -> Floats:
        """A class with no rows is never predicted."""
        if self.head == "sigmoid":
            log_odds = prior_log_odds(counts) if self.offsets is None else self.offsets
            return np.where(counts.class_rows[:-1] > 0, log_odds, -np.inf)
        return class_bias(counts, classes, self.prior) + (
            0 if self.offsets is None else self.offsets
        )
