"""Fit a model with fixed settings."""

from collections.abc import Iterable

from guileless.arrays import Floats, Ids
from guileless.errors import InputError
from guileless.features.label_sets import set_keys
from guileless.features.rows import Rows
from guileless.features.sampling import undersample
from guileless.members.against_rest import LabelledMatrix
from guileless.members.corpus import Corpus, count_whole
from guileless.members.counts import Counts
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.members.smoothing import given_prior
from guileless.members.table import KnownFeatures, no_features_message
from guileless.model.model import Model


def fit(settings: Settings, rows: Rows, threads: int) -> Model:
    if len(rows) == 0:
        raise InputError("There are no rows to learn from.")
    counts, seen = count_rows(settings, [settings.view], rows, threads)
    return usable(Model.of_counts(settings, rows.classes, counts, seen))


def count_rows(
    settings: Settings,
    views: Iterable[View],
    rows: Rows,
    threads: int,
    class_codes: Ids | None = None,
) -> tuple[Counts, SeenRows]:
    rows = rows.with_weight()
    weights = rows.weights
    refuse_undersampling_weights(settings, weights)
    views = list(views)
    longest = max(view.ngram_range[1] for view in views)
    if rows.label_sets is not None:
        vocabulary, encoded, hashes = settings.tokens.learn(rows.texts, longest, threads)
        counts = LabelledMatrix(rows, vocabulary, encoded).count(views)
        return counts, SeenRows(hashes, set_keys(rows.label_sets, class_codes), weights).latest()
    labelled = rows.texts, rows.labels, len(rows.classes), settings.tokens
    if settings.undersample_seed is None:
        counts, seen = count_whole(*labelled, views, weights=weights, threads=threads)
        return counts, seen.latest()
    corpus = Corpus(*labelled, longest, weights=weights, threads=threads)
    return count_corpus(corpus, settings, views), corpus.seen.latest()


def refuse_undersampling_weights(settings: Settings, weights: Floats | None) -> None:
    if weights is not None and settings.balance == "undersample" and (weights != 1).any():
        raise InputError(
            "Undersampling keeps or drops whole rows, so it can't even out classes under a "
            "sample_weight. Use balance='reweight'."
        )


def count_corpus(corpus: Corpus, settings: Settings, views: Iterable[View]) -> Counts:
    if settings.undersample_seed is None:
        return corpus.count_all(views)
    rows = undersample(corpus.labels, corpus.fingerprints, settings.undersample_seed)
    return corpus.count(rows, views).tidied()


def usable(model: Model) -> Model:
    """The model, once it is certain that it can predict."""
    settings, bounds = model.settings, model.counts.vocabulary.bounds
    if not isinstance(settings.prior, str):
        given_prior(settings, model.classes)
    features = bounds[settings.ngram_range[1]] - bounds[settings.ngram_range[0] - 1]
    if features and settings.min_df != 1:
        features = KnownFeatures(model.counts, settings.ngram_range, settings.min_df).size
    if not features:
        raise InputError(no_features_message(settings))
    return model
