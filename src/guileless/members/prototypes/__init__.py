"""A prototype of each class, from its name, its labelled rows and the unlabelled rows.

`views.py` has the three ways to see a text, `em.py` labels the unlabelled rows, `family.py` is the
fitted result, and `learner.py` trains and stores it. They need SciPy, which is slow to import, so a
training that has no use for them doesn't load them.
"""

from importlib import import_module
from typing import Any

from guileless.members.family import Learner


def _learner() -> Any:
    return import_module("guileless.members.prototypes.learner")


LEARNER = Learner(
    lambda given, work: None if given.pool is None else _learner().validate_prototypes(given, work),
    lambda family, prefix: _learner().to_arrays(family, prefix),
    lambda description, arrays, classes: _learner().from_arrays(description, arrays, classes),
)
