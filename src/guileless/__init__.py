"""Naive Bayes for text that tunes itself exactly and says what score to expect on new data."""

from importlib import import_module as _import_module

__version__ = "0.3.0"
__all__ = [
    "Predictor",
    "TextClassifier",
    "TextNB",
    "TextNBCV",
    "evaluate",
    "load",
    "read",
    "survey",
]

# Importing scikit-learn takes seconds, so each name is loaded when it is first used. Type
# checkers and editors read `__init__.pyi`.
_HOMES = {
    "Predictor": "predict.predictor",
    "TextClassifier": "estimators.stacked",
    "TextNB": "estimators.fixed",
    "TextNBCV": "estimators.tuned",
    "evaluate": "estimators.functions",
    "load": "estimators.functions",
    "read": "data",
    "survey": "estimators.functions",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'guileless' has no attribute {name!r}")
    return getattr(_import_module(f"guileless.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
