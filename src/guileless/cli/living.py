"""guileless learn, forget and merge."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from guileless.atomic import check_writable
from guileless.cli.console import notify, progress_bar
from guileless.cli.inputs import (
    THREADS,
    open_for,
    read_through,
    rows_among,
    sorted_classes_of,
)
from guileless.cli.mending import as_learned
from guileless.cli.results import refuse_replacing_data
from guileless.data import ReadOptions, refuse_overwriting
from guileless.errors import InputError
from guileless.features.rows import Rows
from guileless.model import learning
from guileless.model.model import Model
from guileless.model.relabelling import relabel
from guileless.phrases import counted
from guileless.progress import Progress
from guileless.report.wording import STALE
from guileless.storage import load_model, locked, save_model


def run_learn(model_path: Path, path: str, reading: ReadOptions, skip_seen: bool) -> None:
    with locked(model_path), progress_bar() as show:
        before = load_model(model_path)
        learning.require_additive(before.settings, "learn more")
        model, parts = _read(before, path, reading, show)
        remembers_all = model.rows <= len(model.seen)
        unmatched, seen, relabelled = model.seen, 0, 0

        def screened() -> Iterator[Rows]:
            """A text learned twice and given three times is new once."""
            nonlocal unmatched, seen, relabelled
            for rows in parts:
                hashes = model.tokenizer.fingerprints(rows.texts, THREADS)
                found = unmatched.match(hashes, rows.label_keys)
                unmatched = unmatched.without(found[found >= 0])
                seen += int(np.count_nonzero(found >= 0))
                is_other = model.seen.times_learned(hashes, rows.label_keys) == 0
                relabelled += int(np.count_nonzero(is_other & model.seen.has_text(hashes)))
                if skip_seen and not remembers_all and (found < 0).any():
                    raise InputError(
                        "--skip-seen can't tell which rows are new: the model remembers only "
                        f"{len(model.seen):,} of its {counted(model.rows)}. Nothing was learned. "
                        "Give only new rows, without --skip-seen."
                    )
                yield rows.take(np.flatnonzero(found < 0)) if skip_seen else rows

        after = learning.learn(model, screened(), THREADS)
        added = after.rows - before.rows
        if added:
            save_model(after, model_path)
    again = "and left out" if skip_seen else "and count again; --skip-seen leaves them out"
    print(
        f"Learned {counted(added)}. {'' if remembers_all else 'At least '}{seen:,} had been "
        "learned before" + f" {again}" * (seen > 0) + "."
    )
    if relabelled:
        notify(
            f"{counted(relabelled)} had been learned under another label. "
            + "To correct one, forget it under that label"
            + ("." if model.gives_several else "; --relabel does both steps at once.")
        )
    _name_new_classes(before, after)
    _sum_up(after if added else before)


def run_relabel(model_path: Path, path: str, reading: ReadOptions) -> None:
    with locked(model_path), progress_bar() as show:
        before = load_model(model_path)
        learning.require_additive(before.settings, "relabel")
        model, parts = _read(before, path, reading, show)
        rows = as_learned(model, Rows.joined(list(parts)))
        after, moved, new, disputed = relabel(model, rows, THREADS)
        if moved or new:
            save_model(after, model_path)
    print(
        f"Moved {counted(moved)} to another label. {len(rows) - moved - new:,} already had "
        f"theirs, and {new:,} had never been learned" + " and now are" * (new > 0) + "."
    )
    if disputed:
        notify(
            f"The model also holds {counted(disputed, 'text')} of these under another label. "
            "If that is wrong, forget them under it."
        )
    _name_new_classes(before, after)
    _sum_up(after if moved or new else before)


def _name_new_classes(before: Model, after: Model) -> None:
    if new := [c for c in after.classes.tolist() if c not in set(before.classes.tolist())]:
        notify(f"New classes: {', '.join(map(repr, new))}. If that is a slip, forget undoes it.")


def run_forget(model_path: Path, path: str, reading: ReadOptions) -> None:
    with locked(model_path), progress_bar() as show:
        before = load_model(model_path)
        learning.require_additive(before.settings, "forget")
        after = learning.forget(*_read(before, path, reading, show), THREADS)
        save_model(after, model_path)
    print(f"Forgot {counted(before.rows - after.rows)}.")
    _sum_up(after)


def run_merge(paths: list[Path], output: Path) -> None:
    if len(paths) < 2:
        raise InputError("merge takes two models or more.")
    refuse_overwriting(output, paths)
    refuse_replacing_data(output)
    check_writable(output)
    model = load_model(paths[0])
    for path in paths[1:]:
        other = load_model(path)
        shared = int(model.seen.has_text(other.seen.fingerprints).sum())
        model = learning.merge(model, [other])
        if shared:
            notify(f"An earlier model holds {counted(shared)} of {path} too; they now count twice.")
    save_model(model, output)
    print(f"Merged {len(paths)} models.")
    _sum_up(model)


def _read(
    model: Model, path: str, reading: ReadOptions, show: Progress
) -> tuple[Model, Iterator[Rows]]:
    dataset = open_for(model, path, reading, labelled=True)
    read_through(dataset, show)
    model, _ = learning.with_classes(model, sorted_classes_of(dataset)[0])
    return model, rows_among(model.classes, dataset, "Counting", show)


def _sum_up(model: Model) -> None:
    classes = "with {:,} labels" if model.gives_several else "in {:,} classes"
    print(f"The model holds {counted(model.rows)} {classes.format(len(model.classes))}.")
    if model.record.changed_since_tuning:
        notify(STALE)
    if model.fallback_notice:
        notify(model.fallback_notice)
