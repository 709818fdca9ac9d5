"""One model's settings, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from math import inf, isclose
from numbers import Integral, Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from guileless.errors import InputError
from guileless.features.characters import KIND_OF, RULES_VERSION
from guileless.features.encoded import NgramRange
from guileless.features.tokenizer import Splitter, Tokenizer
from guileless.features.weighting import WEIGHTINGS
from guileless.lazy import lazy
from guileless.limits import MAX_NGRAM_LENGTH

# The parameters that set how strongly to smooth, each with the smoothing that it belongs to.
SMOOTHING_OF = {
    "alpha": "additive",
    "penalty_ratio": "penalty",
    "penalty_k": "penalty",
    "mix": "interpolated",
}
CHOICES = {
    "weighting": tuple(WEIGHTINGS),
    "smoothing": tuple(dict.fromkeys(SMOOTHING_OF.values())),
    "balance": ("none", "undersample", "reweight"),
}


class View(NamedTuple):
    """All that decides a table of weighted counts. Models with one view share that table."""

    weighting: str
    ngram_range: NgramRange
    min_df: int | float

    @property
    def adds_up(self) -> bool:
        """Whether a row's weights are independent of the other rows."""
        keeps_every_feature = isinstance(self.min_df, int) and self.min_df == 1
        return self.weighting != "tfidf" and (self.weighting != "tf" or keeps_every_feature)


@dataclass(frozen=True)
class Settings:
    """`TextNB`'s parameters in hashable form. Build it with `from_params`."""

    tokenizer: Splitter = "words"
    lowercase: bool = True
    stop_words: tuple[str, ...] | None = None
    min_df: int | float = 1
    ngram_range: NgramRange = (1, 1)
    weighting: str = "count"
    smoothing: str = "additive"
    alpha: float = 1.0
    penalty_ratio: float = 1e-3
    penalty_k: float | None = None
    mix: float = 0.5
    complement: bool = False
    balance: str = "none"
    prior: str | tuple[tuple[Any, float], ...] = "empirical"
    random_state: int = 0
    rules: int = RULES_VERSION  # the tokenizer's; no parameter, but a saved model keeps its own

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> "Settings":
        checked = {name: check_parameter(name, value) for name, value in params.items()}
        smoothing = checked.get("smoothing", cls.smoothing)
        idle = idle_strengths(checked)
        settings = cls(**{name: value for name, value in checked.items() if name not in idle})
        if settings.complement and smoothing != "additive":
            raise InputError(f"complement=True needs additive smoothing, not {smoothing!r}.")
        if settings.complement and settings.prior != "empirical":
            raise InputError(
                "complement=True uses no prior, so the one given would have no effect. "
                "Drop one of the two."
            )
        return settings

    def to_params(self) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in PARAMETERS}
        if self.stop_words is not None:
            params["stop_words"] = list(self.stop_words)
        if not isinstance(self.prior, str):
            params["prior"] = dict(self.prior)
        return params

    @property
    def tokens(self) -> Tokenizer:
        return Tokenizer(self.tokenizer, self.lowercase, self.stop_words or (), self.rules)

    @lazy
    def without_prior(self) -> "Settings":
        """Settings that differ only in their prior share their evidence."""
        return replace(self, prior="empirical")

    @property
    def view(self) -> View:
        return View(self.weighting, self.ngram_range, self.min_df)

    @property
    def strength(self) -> tuple[str, Any]:
        """The name and the value of the parameter that sets how strongly it smooths."""
        name = strength_in_use(vars(self))
        return name, getattr(self, name)

    @property
    def undersample_seed(self) -> int | None:
        return self.random_state if self.balance == "undersample" else None

    def untuned(self) -> "Settings":
        """Plain Naive Bayes on the same tokens."""
        return Settings(self.tokenizer, self.lowercase, self.stop_words, rules=self.rules)

    def differences(self, other: "Settings") -> list[str]:
        """The parameters that differ, the seed aside."""
        names = (name for name in PARAMETERS if name != "random_state")
        return [name for name in names if getattr(self, name) != getattr(other, name)]

    def why_not_additive(self) -> str | None:
        """Why counts made in separate batches wouldn't equal those of one fit, if they wouldn't."""
        if self.balance == "undersample":
            return "undersampling depends on all the rows at once (balance='reweight' adds up)"
        if self.view.adds_up:
            return None
        cause = "'tfidf'" if self.weighting == "tfidf" else "'tf' with min_df above 1"
        return f"under {cause} a row's weights depend on the other rows ('log-tfidf' adds up)"


PARAMETERS = tuple(field.name for field in fields(Settings) if field.name != "rules")
DEFAULTS = {name: getattr(Settings, name) for name in PARAMETERS}


def strength_in_use(params: Mapping[str, Any]) -> str:
    smoothing = params.get("smoothing", Settings.smoothing)
    if smoothing == "penalty" and params.get("penalty_k") is not None:
        return "penalty_k"
    return next(name for name, own in SMOOTHING_OF.items() if own == smoothing)


def idle_strengths(params: Mapping[str, Any]) -> list[str]:
    return [name for name in SMOOTHING_OF if name != strength_in_use(params)]


def spell(name: str, value: Any) -> str:
    """One setting, much as `--set` takes it."""
    return f"{name}={spell_value(name, value)}"


def spell_value(name: str, value: Any) -> str:
    if name == "ngram_range":
        return f"{value[0]}-{value[1]}"
    if name == "stop_words" and value is not None:
        return f"{len(value)} words"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def check_parameter(name: str, value: Any) -> Any:
    """The value as `Settings` holds it."""
    if name not in PARAMETERS:
        guesses = get_close_matches(str(name), PARAMETERS, 1)
        hint = f" Did you mean {guesses[0]!r}?" if guesses else ""
        raise InputError(f"Unknown parameter {name!r}.{hint} Valid: {', '.join(PARAMETERS)}.")
    if name in CHOICES:
        if not isinstance(value, str) or value not in CHOICES[name]:
            _refuse(name, value, f"one of {', '.join(map(repr, CHOICES[name]))}")
        return str(value)
    if name in ("lowercase", "complement"):
        return check_flag(name, value)
    return _CHECKS[name](name, value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        _refuse(name, value, "True or False")
    return bool(value)


def _refuse(name: str, value: Any, expected: str) -> NoReturn:
    raise InputError(f"{name} must be {expected}, got {value!r:.80}.")


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _check_strength(name: str, value: Any) -> float:
    # Past these bounds a ratio of counts overflows or vanishes.
    highest, valid = (1e100, "above 0") if name == "alpha" else (1, "above 0 and at most 1")
    value = value.item() if isinstance(value, np.generic) else value
    if not _is_number(value) or not 1e-100 <= value <= highest:
        _refuse(name, value, f"a number {valid}" + " (from 1e-100 to 1e100)" * (name == "alpha"))
    return float(value)


def _check_tokenizer(name: str, value: Any) -> Splitter:
    if not callable(value) and not (isinstance(value, str) and value in KIND_OF):
        _refuse(name, value, f"{', '.join(map(repr, KIND_OF))} or a callable")
    return value


def _check_stop_words(name: str, value: Any) -> tuple[str, ...] | None:
    if value is None:
        return None
    words = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [None]
    if not all(isinstance(word, str) for word in words):
        _refuse(name, value, "None or a list of words, such as scikit-learn's ENGLISH_STOP_WORDS")
    return tuple(sorted(set(map(str, words))))


def _check_min_df(name: str, value: Any) -> int | float:
    if _is_whole(value) and value >= 1:
        return int(value)
    # 1.0, "every document", equals 1 as a key; just below 1 it selects the same features.
    if _is_number(value) and not _is_whole(value) and 0 <= value <= 1:
        return min(float(value), 1 - 1e-12)
    _refuse(name, value, "a number of documents, 1 or more, or a share from 0.0 to 1.0")


def _check_ngram_range(name: str, value: Any) -> NgramRange:
    is_pair = isinstance(value, tuple | list) and len(value) == 2 and all(map(_is_whole, value))
    if not is_pair or not 1 <= value[0] <= value[1] <= MAX_NGRAM_LENGTH:
        _refuse(name, value, f"(low, high) with 1 <= low <= high <= {MAX_NGRAM_LENGTH}")
    return int(value[0]), int(value[1])


def _check_prior(name: str, value: Any) -> str | tuple[tuple[Any, float], ...]:
    if isinstance(value, str) and value in ("empirical", "uniform"):
        return value
    if not isinstance(value, Mapping):
        _refuse(name, value, "'empirical', 'uniform' or a mapping from label to probability")
    shares = value.values()
    if not all(_is_number(p) and 0 < p < inf for p in shares) or not isclose(
        sum(shares), 1, abs_tol=1e-6
    ):
        _refuse(name, value, "probabilities above 0 that sum to 1")
    plain = [(k.item() if isinstance(k, np.generic) else k, float(p)) for k, p in value.items()]
    return tuple(sorted(plain, key=repr))


def _check_seed(name: str, value: Any) -> int:
    if value is None:
        return int(np.random.randint(2**31))
    if isinstance(value, np.random.RandomState):
        return int(value.randint(2**31))
    if not _is_whole(value) or not 0 <= value < 2**32:
        _refuse(name, value, "None, a RandomState or a whole number from 0 to 2**32 - 1")
    return int(value)


_CHECKS = {
    "tokenizer": _check_tokenizer,
    "stop_words": _check_stop_words,
    "min_df": _check_min_df,
    "ngram_range": _check_ngram_range,
    "prior": _check_prior,
    "random_state": _check_seed,
    **dict.fromkeys(SMOOTHING_OF, _check_strength),
    "penalty_k": lambda name, value: None if value is None else _check_strength(name, value),
}
