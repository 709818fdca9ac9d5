"""Words that the terminal and the page share."""

from collections.abc import Mapping
from typing import Any

from guileless.members.settings import DEFAULTS, STRENGTH_OF, spell

METRIC_NAMES = {
    "f1_macro": "macro-F1",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1_weighted": "weighted F1",
    "matthews_corrcoef": "Matthews correlation",
}
BASELINE_NAMES = {
    "untuned": "untuned Naive Bayes",
    "largest_class": "always the largest class",
    "class_share": "a guess by class share",
    "uniform": "a uniform guess",
}
SCHEME_NAMES = {
    "shuffled": "shuffled folds",
    "groups": "folds with groups apart",
    "time": "folds forward in time",
    "given": "given folds",
}
BALANCE_NAMES = {"none": "all rows", "undersample": "undersampled", "reweight": "reweighted"}
PAIR_KINDS = {
    "alike": "alike: confused both ways",
    "over-predicted": "predicted too often",
    "one-way": "mostly one way",
}
STALE = (
    "The model has learned or forgotten rows since it was tuned. "
    "Its forecast and calibration date from before."
)


def describe_settings(settings: Mapping[str, Any]) -> str:
    """As `--set` spells them: the weighting, n-grams and smoothing, and whatever isn't default."""
    shown = {"weighting", "ngram_range", STRENGTH_OF[settings["smoothing"]]}
    return " ".join(
        spell(name, value)
        for name, value in settings.items()
        if name in shown or (name not in ("smoothing", "random_state") and value != DEFAULTS[name])
    )
