"""Naive Bayes with fixed settings."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np

from guileless.arrays import Floats, Labels
from guileless.editing.editable import Editable
from guileless.errors import InputError, Notice
from guileless.estimators.base import Estimator, labelled
from guileless.features.inputs import Inputs, as_inputs
from guileless.features.texts import Texts
from guileless.features.tokenizer import Splitter
from guileless.members.settings import DEFAULTS, PARAMETERS, Settings, idle_strengths
from guileless.members.smoothing import log_prior
from guileless.model import inspection
from guileless.model.learning import fit, require_additive
from guileless.predict.packing import pack
from guileless.predict.predictor import Predictor


class TextNB(Estimator):
    """Multinomial Naive Bayes over raw text.

    A class scores log P(c) plus, for each word, x_w log P(w | c). A word that no class has seen
    is dropped. `TextNBCV` chooses these settings for you and calibrates the probabilities.

    Parameters
    ----------
    tokenizer : "words", "sklearn", "whitespace" or callable
        "words" suits any script, and keeps one-letter words, punctuation and emoji. "sklearn" is
        `CountVectorizer`'s default. A model with a callable pickles, but can't be saved.
    lowercase, stop_words, min_df, ngram_range
        As in `CountVectorizer`. `stop_words` is None or a list.
    weighting : "count", "binary", "tf", "tfidf" or "log-tfidf"
        "tf" and "tfidf" are `TfidfTransformer` with `use_idf` off and on.
    smoothing : "additive", "penalty" or "interpolated"
        Their strengths are `alpha`, `penalty_ratio` and `mix`.
    alpha : float above 0
        Added to every count.
    penalty_ratio : float in (0, 1]
        A word that a class never saw gets K, this share of the smallest ratio N_cw / N_c.
    penalty_k : float in (0, 1] or None
        K itself, in place of `penalty_ratio`. It implies penalty smoothing.
    mix : float in (0, 1]
        The weight of the word's share of the whole corpus.
    complement : bool
        As `ComplementNB`: additive smoothing only, and no prior.
    balance : "none", "undersample" or "reweight"
        Cut each class to the smallest, or scale each class's counts to the mean.
    prior : "empirical", "uniform" or a mapping from label to probability
    random_state : int
        Seeds the undersample.
    n_jobs : int or None
        Threads, as in scikit-learn. No result depends on it.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    class_log_prior_ : array of shape (classes,)
    feature_log_prob_ : array of shape (classes, features)
        Dense, and built each time it is read, so keep the result.
    penalty_k_ : float or None
        K itself, under penalty smoothing.

    Examples
    --------
    >>> texts = ["rain cloud rain", "cloud wind", "goal match"]
    >>> model = TextNB().fit(texts, ["weather", "weather", "sport"])
    >>> model.predict(["more rain"]).tolist()
    ['weather']
    >>> model.predict_proba(["rain"]).round(3).tolist()
    [[0.192, 0.808]]
    """

    def __init__(
        self,
        *,
        tokenizer: Splitter = "words",
        lowercase: bool = True,
        stop_words: Collection[str] | None = None,
        min_df: int | float = 1,
        ngram_range: tuple[int, int] = (1, 1),
        weighting: str = "count",
        smoothing: str = "additive",
        alpha: float = 1.0,
        penalty_ratio: float = 1e-3,
        penalty_k: float | None = None,
        mix: float = 0.5,
        complement: bool = False,
        balance: str = "none",
        prior: str | Mapping[Any, float] = "empirical",
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.tokenizer = tokenizer
        self.lowercase = lowercase
        self.stop_words = stop_words
        self.min_df = min_df
        self.ngram_range = ngram_range
        self.weighting = weighting
        self.smoothing = smoothing
        self.alpha = alpha
        self.penalty_ratio = penalty_ratio
        self.penalty_k = penalty_k
        self.mix = mix
        self.complement = complement
        self.balance = balance
        self.prior = prior
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from texts (a list, NumPy, pandas, Polars or Arrow) and their labels.

        A weight of 2 is the same as giving the row twice.
        """
        params = self._params()
        settings = Settings.from_params(params)
        cause = "penalty_k" if settings.penalty_k else f"smoothing={self.smoothing!r}"
        for name in idle_strengths(params):
            if params[name] != DEFAULTS[name]:
                warnings.warn(f"{name} has no effect with {cause}.", Notice, 2)
        rows = labelled(as_inputs(X), y, sample_weight)
        self._fitted = Editable(fit(settings, rows, self._threads))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows, with new words and classes too. The counts equal those of one fit.

        `classes` is never needed; labels named in it join `classes_` before they have rows.
        """
        settings = Settings.from_params(self._params())
        require_additive(settings, "learn in parts")
        if not self.__sklearn_is_fitted__():
            self._fitted = self.fit(X, y, sample_weight)._announced(classes)
        elif settings.differences(self._model.settings):
            raise InputError("The parameters have changed since the model was fitted. Call fit.")
        else:
            self._learn(X, y, classes, sample_weight)
        return self

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Each class's score before normalising, of shape (texts, classes)."""
        predictor = Predictor(self.classes_, pack(inspection.joint_formula(self._model)))
        return predictor.logits(Inputs(Texts(X)), self._threads)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        return self._score("accuracy", X, y, sample_weight)

    def get_feature_names_out(self, input_features: Any = None) -> Labels:
        """The words and n-grams in alphabetical order: `feature_log_prob_`'s columns."""
        return np.array(inspection.sorted_features(self._model)[0], object)

    @property
    def class_log_prior_(self) -> Floats:
        return log_prior(self._model.counts, self._model.classes, self._model.settings)

    @property
    def feature_log_prob_(self) -> Floats:
        return inspection.dense_log_probabilities(self._model)

    @property
    def penalty_k_(self) -> float | None:
        return inspection.penalty_k(self._model)

    def _params(self) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in PARAMETERS}
        if self.penalty_k is not None and self.smoothing == DEFAULTS["smoothing"]:
            params["smoothing"] = "penalty"
        return params

    @classmethod
    def _around(cls, fitted: Editable, n_jobs: int | None = -1) -> Self:
        estimator = cls(**fitted.last.settings.to_params(), n_jobs=n_jobs)
        estimator._fitted = fitted
        return estimator
