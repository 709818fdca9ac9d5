"""Words that the terminal and the page share."""

from collections.abc import Mapping
from typing import Any

from guileless.model.settings import DEFAULTS, STRENGTH_OF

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
STALE = "The model has learned or forgotten rows since it was tuned. Its forecast and calibration date from before."


def describe_settings(settings: Mapping[str, Any]) -> str:
    """As `--set` spells them: the weighting, n-grams and smoothing, and whatever isn't default."""
    shown = {"weighting", "ngram_range", STRENGTH_OF[settings["smoothing"]]}
    parts = []
    for name, value in settings.items():
        if name in ("smoothing", "random_state") or (name not in shown and value == DEFAULTS[name]):
            continue
        if name == "ngram_range":
            value = f"{value[0]}-{value[1]}"
        elif name == "stop_words":
            value = f"({len(value)} words)"
        elif isinstance(value, float):
            value = f"{value:.3g}"
        parts.append(f"{name}={value}")
    return " ".join(parts)
