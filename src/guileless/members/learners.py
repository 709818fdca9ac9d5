"""The learners beside Naive Bayes. A new kind of member is one module, and one line here."""

from importlib import import_module

from guileless.errors import require
from guileless.members.family import Learner

# Each kind of family, and the module that has its `LEARNER`. They train in this order. The modules
# are imported on use, so that a model opens without the code of members that it lacks.
LEARNERS = {
    "linear": "guileless.members.linear.learner",
    "encoder": "guileless.members.encoder",
    "prototypes": "guileless.members.prototypes",
}


def learner_of(kind: str) -> Learner:
    require(kind in LEARNERS, "it has an unknown kind of member")
    learner: Learner = import_module(LEARNERS[kind]).LEARNER
    return learner
