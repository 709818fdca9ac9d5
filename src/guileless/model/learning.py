"""Fit a model with fixed settings, and what any model can do to itself without its rows.

Naive Bayes' counts add up, so it learns, forgets and merges exactly. The other members take a few
damped steps towards new rows, and forget only the features that no row has any more.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from guileless.arrays import Ids, Ints, Labels
from guileless.errors import InputError
from guileless.features.characters import is_same_in_every_version
from guileless.features.labels import unite_classes
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.members.corpus import count_rows
from guileless.members.settings import Settings
from guileless.members.smoothing import given_prior
from guileless.members.table import KnownFeatures, no_features_message
from guileless.model.model import Model
from guileless.schema import ReportData


def fit(settings: Settings, rows: Rows, threads: int) -> Model:
    if len(rows) == 0:
        raise InputError("There are no rows to learn from.")
    counts, seen = count_rows(settings, [settings.view], rows, threads)
    return usable(Model.of_counts(settings, rows.classes, counts, seen))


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


def require_additive(settings: Settings, action: str) -> None:
    if reason := settings.why_not_additive():
        raise InputError(f"This model can't {action}: {reason}. Fit it anew on all the rows.")


def with_classes(model: Model, classes: Labels) -> Model:
    """With room for these classes too."""
    united, old, _ = unite_classes(model.classes, classes)
    return model if len(united) == len(old) else renumbered(model, united, old)


def renumbered(model: Model, classes: Labels, new_label: Ids) -> Model:
    """Class c becomes new_label[c]. -1 drops a class that has no rows.

    Only Naive Bayes alone can join classes. They keep the offset and the factor of the largest.
    """
    size, largest_first = len(classes), np.argsort(-model.class_rows, kind="stable")
    leaders = largest_first[np.unique(new_label[largest_first], return_index=True)[1]]
    of_leaders = np.where(np.isin(np.arange(len(new_label)), leaders), new_label, np.int32(-1))
    return replace(
        model.with_families(lambda family: family.relabelled(new_label, size)),
        classes=classes,
        stack=model.stack.relabelled(of_leaders, size),
        text_stack=model.text_stack and model.text_stack.relabelled(of_leaders, size),
        record=model.record.renumbered(new_label, size),
    )


def learn(model: Model, new: RowStore, threads: int) -> Model:
    """`new` has the model's classes."""
    require_additive(model.settings, "learn more")
    learned = model.with_families(lambda family: family.learned(new.batches, threads))
    return _changed(learned, size_of_change(model, new))


def forget(model: Model, gone: RowStore, places: Ints, threads: int) -> Model:
    """`gone` has the model's classes, and `places` are its rows' among those that it remembers."""
    gone = replace(gone, weights=model.seen.take(places).weights)
    naive_bayes = model.naive_bayes.forgotten(gone.batches, None, threads)
    remaining = naive_bayes.counts.vocabulary
    less = replace(
        model,
        naive_bayes=replace(naive_bayes, seen=model.seen.without(places)),
        others=tuple(each.forgotten(gone.batches, remaining, threads) for each in model.others),
    )
    less = less.noting(report=_without_lost_words(less))
    return replace(less, record=less.record.after_changing(size_of_change(model, gone)))


def merge(model: Model, other: Model) -> Model:
    """Of two Naive Bayes models. The first one's calibration and report stay with the result."""
    require_additive(model.settings, "be merged")
    _require_equal_settings(model, other)
    rules = _shared_rules(model, other)
    model = with_classes(model.with_settings(partial(replace, rules=rules)), other.classes)
    new_label = unite_classes(model.classes, other.classes)[2]
    # The untuned baseline's counts are optional, and go unless both sides have them.
    views = set(filter(other.counts.covers, model.naive_bayes.views))
    theirs = other.counts.for_views(views).relabelled(new_label, len(model.classes))
    counts = model.counts.for_views(views).plus(theirs)
    seen = model.seen.plus(other.seen.relabelled(new_label, len(model.classes)))
    described = model.naive_bayes.described
    if other.naive_bayes.described is not None:
        of_other = other.naive_bayes.relabelled(new_label, len(model.classes)).described
        described = np.add(np.asarray(of_other), 0 if described is None else described)
    merged = replace(model.naive_bayes, counts=counts, seen=seen, described=described)
    return _changed(replace(model, naive_bayes=merged), other.rows)


def size_of_change(model: Model, rows: RowStore) -> int:
    """In rows. A heavy row counts for as many of the model's as it weighs."""
    weight = len(rows) if rows.weights is None else rows.weights.sum()
    usual = model.counts.class_weight.sum() / model.counts.class_rows.sum() if model.rows else 1
    return max(len(rows), round(min(weight / usual, model.rows)))


def _changed(model: Model, rows: int) -> Model:
    return usable(replace(model, record=model.record.after_changing(rows)))


def _without_lost_words(model: Model) -> ReportData | None:
    """Its report, less whatever quotes a word that the model no longer has."""
    if model.record.report is None:
        return None

    def are_known(names: list[str]) -> bool:
        encoded = model.tokenizer.encode(Texts(names), model.counts.vocabulary, 1)
        return bool(encoded.words(1).all() and (encoded.feature >= 0).all())

    report = model.record.report.copy()
    report["findings"] = [
        finding for finding in report["findings"] if are_known(finding["evidence"].get("words", []))
    ]
    if "telling_words" in report:
        report["telling_words"] = [
            {**each, "words": [word for word in each["words"] if are_known([word["word"]])]}
            for each in report["telling_words"]
        ]
    if "out_of_fold" in report:  # These quote rows by their number, which may be the forgotten.
        report["out_of_fold"] = {**report["out_of_fold"], "confident_errors": []}
    return report


def _require_equal_settings(model: Model, other: Model) -> None:
    for name in model.settings.differences(other.settings):
        ours, theirs = getattr(model.settings, name), getattr(other.settings, name)
        raise InputError(
            f"Merging needs equal settings, but {name} is {ours!r:.60} in one model and "
            f"{theirs!r:.60} in another. Train both with one value for each setting."
        )
    for candidate in model.naive_bayes.blend:
        if not other.counts.covers(candidate.settings.view):
            raise InputError(
                "Merging needs equal settings, but the first model blends counts that another "
                "lacks. Put the other first, or train both with one value for each setting."
            )


def _shared_rules(model: Model, other: Model) -> int:
    """The newer tokenizer rules, provided that they would have counted the older model alike."""
    older, newer = sorted((model, other), key=lambda each: each.settings.rules)
    if older.settings.rules != newer.settings.rules and older.settings.tokenizer == "words":
        vocabulary = older.counts.vocabulary
        for word in vocabulary.names(np.arange(len(vocabulary.words))):
            if not is_same_in_every_version(word, older.settings.lowercase):
                raise InputError(
                    "These models were trained under different versions of the tokenizer's rules, "
                    f"which read {word!r:.60} differently. Train the older one again, or have it "
                    "learn the other's rows."
                )
    return newer.settings.rules
