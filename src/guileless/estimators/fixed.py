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
    """Multinomial Naive Bayes over raw text, with fixed settings.

    A class c scores log P(c) plus, for each word w of the text, x_w log P(w | c). Below, N_cw is
    the count of w in the texts of class c, and N_c is the count of all words there. A word that no
    class has seen is dropped. `TextNBCV` chooses these settings for you, and calibrates the
    probabilities.

    Parameters
    ----------
    tokenizer : "words", "sklearn", "whitespace" or callable
        How a text is cut into words. "words" suits any script, and keeps one-letter words,
        punctuation and emoji. "sklearn" is `CountVectorizer`'s default. A callable takes a text and
        returns its tokens. A model with one can be pickled, but not saved.
    lowercase : bool
        Whether to ignore case.
    stop_words : list of str or None
        Words to leave out, in lower case.
    min_df : int or float
        Leave out features that occur in fewer rows than this. A float is a share of the rows.
    ngram_range : (int, int)
        The shortest and longest runs of words to count. (1, 2) counts words and bigrams.
    weighting : "count", "binary", "tf", "tfidf" or "log-tfidf"
        What x_w is: the word's count, or 1 if it is present. "tf" and "tfidf" are
        `TfidfTransformer` with `use_idf` off and on. "log-tfidf" is 1 + log(count), scaled to unit
        length, times the idf.
    smoothing : "additive", "penalty" or "interpolated"
        How a word gets a probability in a class that never saw it. The strength of the first is set
        by `alpha`, of the second by `penalty_ratio` or `penalty_k`, and of the third by `mix`.
    alpha : float above 0
        Under additive smoothing, the number that is added to every count.
    penalty_ratio : float in (0, 1]
        Under penalty smoothing, a word that a class never saw gets the probability K. K is this
        share of the smallest ratio N_cw / N_c.
    penalty_k : float in (0, 1] or None
        K itself, in place of `penalty_ratio`. It implies penalty smoothing.
    mix : float in (0, 1]
        Under interpolated smoothing, the weight of the word's share of all the text. Its share of
        the class's text gets the rest.
    complement : bool
        Score a class by how badly the text fits all the others, as `ComplementNB` does. It takes
        only additive smoothing, and no prior.
    balance : "none", "undersample" or "reweight"
        How to even out the classes: not at all, by cutting each at random to the size of the
        smallest, or by scaling each one's counts to the mean N_c.
    prior : "empirical", "uniform" or dict
        P(c): each class's share of the rows, the same for all, or a dict from label to probability.
    random_state : int
        Seeds the undersample.
    n_jobs : int or None
        The number of threads. -1 uses every core, and None uses one. No result depends on it.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The labels, sorted, in the order of `predict_proba`'s columns.
    class_log_prior_ : array of shape (classes,)
        log P(c).
    feature_log_prob_ : array of shape (classes, features)
        log P(w | c). It is dense, and built each time it is read, so keep the result.
    penalty_k_ : float or None
        K, under penalty smoothing.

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
        """Count the words of each class.

        Parameters
        ----------
        X : texts
            One string for each row, as a list or a NumPy, pandas, Polars or Arrow column.
        y : labels
            The label of each row.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice.

        Returns
        -------
        self
            This estimator.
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
        """Learn more rows, which may bring new words and new classes.

        The counts are the same as those of one fit to all the rows.

        Parameters
        ----------
        X : texts
            One string for each row, as a list or a NumPy, pandas, Polars or Arrow column.
        y : labels
            The label of each row.
        classes : list of labels, optional
            It is never needed. A label in it joins `classes_` before it has any rows.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice.

        Returns
        -------
        self
            This estimator.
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
        """Give each class's score for each text, before it is turned into a probability.

        Parameters
        ----------
        X : texts
            One string for each row, as a list or a NumPy, pandas, Polars or Arrow column.

        Returns
        -------
        array of shape (rows, classes)
            log P(c) plus the sum of x_w log P(w | c).
        """
        predictor = Predictor(self.classes_, pack(inspection.joint_formula(self._model)))
        return predictor.logits(Inputs(Texts(X)), self._threads)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy on labelled texts.

        Parameters
        ----------
        X : texts
            One string for each row, as a list or a NumPy, pandas, Polars or Arrow column.
        y : labels
            The label of each row.
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice.

        Returns
        -------
        float
            The share of rows that get the right label.
        """
        return self._score("accuracy", X, y, sample_weight)

    def get_feature_names_out(self, input_features: Any = None) -> Labels:
        """List the words and n-grams that the model knows.

        Parameters
        ----------
        input_features : None
            Ignored. It is there for scikit-learn's sake.

        Returns
        -------
        array of shape (features,)
            They are in alphabetical order, as the columns of `feature_log_prob_` are.
        """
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
