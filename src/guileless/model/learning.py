"""Learning more, forgetting and merging: all of them addition."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from guileless.arrays import Ids, Labels
from guileless.errors import InputError
from guileless.features.characters import is_same_in_every_version
from guileless.features.labels import unite_classes
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.members.counts import Counts, add_up
from guileless.members.seen import MAX_REMEMBERED_ROWS, SeenRows
from guileless.members.settings import Settings, View
from guileless.model.fitting import count_rows, usable
from guileless.model.model import Model


def require_additive(settings: Settings, action: str) -> None:
    if reason := settings.why_not_additive():
        raise InputError(f"This model can't {action}: {reason}. Fit it anew on all the rows.")


def with_classes(model: Model, classes: Labels) -> tuple[Model, Ids]:
    """The model with room for these classes too, and where they lie among its own."""
    united, old, new = unite_classes(model.classes, classes)
    if model.gives_several and len(united) > len(old):
        unknown = ", ".join(map(repr, np.delete(united, old).tolist()[:5]))
        raise InputError(
            f"The model doesn't know the labels {unknown}. It is unchanged: a new label needs "
            "every earlier row to say whether it has that one too. Train anew on all the rows."
        )
    return (model if len(united) == len(old) else _relabelled(model, united, old)), new


def count_batches(
    settings: Settings, views: set[View], batches: Iterable[Rows], threads: int
) -> tuple[Counts, SeenRows]:
    """Count batch by batch, holding one at a time."""
    seen = SeenRows(np.empty(0, np.uint64), np.empty(0, np.int32))

    def parts() -> Iterator[Counts]:
        nonlocal seen
        for rows in batches:
            counts, counted = count_rows(settings, views, rows, threads)
            seen = seen.plus(counted)
            yield counts

    return add_up(parts()), seen


def learn(model: Model, batches: Iterable[Rows], threads: int) -> Model:
    require_additive(model.settings, "learn more")
    others = model.others

    def taught() -> Iterator[Rows]:
        nonlocal others
        for rows in batches:
            rows = _with_model_columns(model, rows)
            others = others and others.learned(rows, threads)
            yield rows

    counts, seen = count_batches(model.settings, model.views, taught(), threads)
    return _changed(replace(model, others=others), model.counts.plus(counts), model.seen.plus(seen))


def forget(model: Model, batches: Iterable[Rows], threads: int) -> Model:
    require_additive(model.settings, "forget")
    remaining, others = model.seen, model.others

    def checked() -> Iterator[Rows]:
        nonlocal remaining, others
        for rows in batches:
            given, rows = rows.inputs, _with_model_columns(model, rows)
            texts, labels = rows.texts, rows.label_keys
            if remaining.token_hashes is None:
                found = remaining.match(model.tokenizer.fingerprints(texts, threads), labels)
            else:
                by_tokens = SeenRows(remaining.token_hashes, remaining.labels)
                found = by_tokens.match(model.tokenizer.token_hashes(texts, threads), labels)
            if (found < 0).any():
                row = int((found < 0).argmax())
                raise _never_learned(model, int(rows.positions[row]), int(labels[row]))
            rows = replace(rows, weights=remaining.take(found).weights)
            try:
                others = others and others.forgotten(rows, threads)
            except InputError:
                if rows.inputs is given:
                    raise
                # It was learned with its columns, and the members that read those can't find it.
                others = None
            yield rows
            remaining = remaining.without(found)

    gone, _ = count_batches(model.settings, model.views, checked(), threads)
    counts = model.counts.plus(gone, -1)
    if not counts.class_rows.any():
        raise InputError("That would forget every row, and leave no model.")
    alive = counts.per_feature(counts.documents, len(counts.vocabulary)) > 0
    if not counts.is_possible() or not counts.vocabulary.holds_parts_of(alive):
        raise InputError(
            "The model doesn't hold all the counts of these rows, as when rare words were pruned. "
            "Nothing was forgotten."
        )
    if model.others and others is None:
        model = model.noting(lost_others=True)
    model = _changed(replace(model, others=others), counts.tidied(), remaining)
    if model.gives_several:  # a label with no rows left is never given, and keeps its threshold
        return model
    kept = (counts.class_rows > 0) | (gone.class_rows == 0)
    new_label = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    return model if kept.all() else _relabelled(model, model.classes[kept], new_label)


def merge(model: Model, others: Sequence[Model]) -> Model:
    """The first model's calibration and report stay with the result."""
    require_additive(model.settings, "be merged")
    if any(each.gives_several for each in (model, *others)):
        raise InputError(
            "A model with several labels a row can't be merged, since its members and thresholds "
            "don't add up. Have one model learn the other's rows."
        )
    if others and model.others:
        model = replace(model, others=None).noting(lost_others=True)
    for other in others:
        _require_equal_settings(model, other)
        model = model.under_rules(_shared_rules(model, other))
        # The untuned baseline's counts are optional, and go unless both sides have them.
        views = set(filter(other.counts.covers, model.views))
        model, new_label = with_classes(model, other.classes)
        theirs = other.counts.for_views(views).relabelled(new_label, len(model.classes))
        seen = model.seen.plus(other.seen.relabelled(new_label))
        model = _changed(model, model.counts.for_views(views).plus(theirs), seen)
    return model


def _with_model_columns(model: Model, rows: Rows) -> Rows:
    """Every member must get every row. Bare texts count as joined text, with empty columns."""
    columns, inputs = model.record.columns, rows.inputs
    if model.others is None or columns is None:
        return rows
    texts, fields = columns["text"] if len(columns["text"]) > 1 else (), columns.get("fields", ())
    missing = [name for name in (*texts, *fields) if name not in {*inputs.columns, *inputs.fields}]
    if not missing:
        return rows
    if fields or model.gives_several:
        raise InputError(
            f"The model reads the columns {', '.join(map(repr, (*texts, *fields)))}, and these "
            f"rows lack {missing[0]!r}. Give them as a table with those columns. "
            "The model is unchanged."
        )
    empty = dict.fromkeys(texts, Texts(("",) * len(rows)))
    return replace(rows, inputs=replace(inputs, columns=empty))


def _require_equal_settings(model: Model, other: Model) -> None:
    for name in model.settings.differences(other.settings):
        ours, theirs = getattr(model.settings, name), getattr(other.settings, name)
        raise InputError(
            f"Merging needs equal settings, but {name} is {ours!r:.60} in one model and "
            f"{theirs!r:.60} in another. Train both with one value for each setting."
        )
    for view in model.naive_bayes.views:
        if not other.counts.covers(view):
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


def _never_learned(model: Model, row: int, label: int) -> InputError:
    capped = model.rows > len(model.seen)
    memory = f" (a model remembers its latest {MAX_REMEMBERED_ROWS:,} rows)" if capped else ""
    how = "with these labels" if model.gives_several else f"as {model.classes.tolist()[label]!r}"
    return InputError(
        f"Row {row + 1:,} was never learned {how}, or has been "
        f"forgotten already{memory}. Nothing was forgotten."
    )


def _changed(model: Model, counts: Counts, seen: SeenRows) -> Model:
    changed = model.noting(changed_since_tuning=model.record.search is not None)
    return usable(replace(changed, counts=counts, seen=seen))


def _relabelled(model: Model, classes: Labels, new_label: Ids) -> Model:
    return replace(
        model,
        classes=classes,
        counts=model.counts.relabelled(new_label, len(classes)),
        seen=model.seen.relabelled(new_label),
        naive_bayes=model.naive_bayes.relabelled(new_label, len(classes)),
    )
