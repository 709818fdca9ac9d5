"""Comparisons and child processes that several folders of tests need."""

import subprocess
import sys
from collections import Counter
from itertools import product
from textwrap import dedent

import numpy as np


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)


def combinations(**values):
    return [dict(zip(values, pick, strict=True)) for pick in product(*values.values())]


def spelled(params):
    """A test's id for a dict of parameters."""
    return ",".join(f"{name}={getattr(v, '__name__', v)}" for name, v in params.items())


def counts_of(model):
    """N_cw by (word, label)."""
    rows = model.ratio_table().to_pylist()
    counts = Counter({(row["word"], row["label"]): row["count"] for row in rows})
    assert len(counts) == len(rows)
    return counts


def assert_same_model(actual, expected):
    """Of two `TextNB` models."""
    assert actual.classes_.tolist() == expected.classes_.tolist()
    assert actual.get_feature_names_out().tolist() == expected.get_feature_names_out().tolist()
    assert_close(actual.class_log_prior_, expected.class_log_prior_)
    assert_close(actual.feature_log_prob_, expected.feature_log_prob_)
    probe = [" ".join(expected.get_feature_names_out()[:40]), "", "unheard of"]
    assert_close(actual.predict_log_proba(probe), expected.predict_log_proba(probe))


def python(script, *arguments):
    """The command line that runs a script in a new interpreter."""
    return [sys.executable, "-c", dedent(script), *map(str, arguments)]


def output_of(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
