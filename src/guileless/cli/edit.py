"""guileless learn, forget and merge."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from guileless.atomic import locked
from guileless.audit.training_report import current_report
from guileless.cli.console import after_saving, notify, progress_bar
from guileless.cli.inputs import THREADS, stored_rows
from guileless.cli.mending import as_learned
from guileless.cli.results import refuse_replacing_data
from guileless.data import Columns, ReadOptions, open_dataset, refuse_overwriting
from guileless.data.labels import code_some_labels, plain_key
from guileless.editing.editable import Editable
from guileless.editing.files import (
    check_destination,
    open_pair,
    rows_notice,
    rows_path,
    save_pair,
)
from guileless.editing.matching import Comparison
from guileless.errors import InputError
from guileless.features.row_store import RowStore
from guileless.phrases import agreeing, counted
from guileless.report import wording
from guileless.work import Work

# Gives the edited model, and a line that says what was done.
Edit = Callable[[Editable, Work], tuple[Editable, str]]


def run_learn(
    model_path: Path,
    path: str | None,
    reading: ReadOptions,
    output: Path | None,
    *,
    skip_seen: bool,
    relabel: bool,
    renames: Sequence[str],
    retrain: bool,
) -> None:
    if path is None and not (renames or retrain):
        raise InputError("learn takes rows to learn, --rename or --retrain.")
    if path is None and (skip_seen or relabel or reading != ReadOptions()):
        raise InputError("These flags are for reading rows, but no DATA was given.")
    edits: list[Edit] = [partial(_rename, renames)] if renames else []
    if path is not None:
        edits.append(
            partial(_relabel, path, reading)
            if relabel
            else partial(_learn, path, reading, skip_seen)
        )
    if retrain:
        edits.append(lambda model, work: (model.retrained(), ""))
    _run(model_path, output, [path], edits)


def run_forget(model_path: Path, path: str, reading: ReadOptions, output: Path | None) -> None:
    _run(model_path, output, [path], [partial(_forget, path, reading)])


def run_merge(paths: list[Path], output: Path) -> None:
    if len(paths) < 2:
        raise InputError("merge takes two models or more.")
    _run(paths[0], output, paths, [partial(_merge, paths[1:])])


def _run(
    model_path: Path, output: Path | None, inputs: Sequence[str | Path | None], edits: list[Edit]
) -> None:
    """Make every edit or none, and train again at most once."""
    target = model_path if output is None else output
    if output is not None:
        refuse_overwriting(output, inputs)
        refuse_replacing_data(output)
    is_in_place = os.path.realpath(target) == os.path.realpath(model_path)
    with locked(target), progress_bar() as show:
        before = after = open_pair(model_path)
        before.require_editable()
        check_destination(target, before.rows is not None)
        notices: list[str] = []
        work, lines = Work(THREADS, notices.append, show), []
        for edit in edits:
            after, line = edit(after, work)
            lines.append(line)
        after, had_rows_file, written = after.current(work), rows_path(target).exists(), None
        if after is not before or not is_in_place:
            show("Saving", 0, None)
            written = save_pair(after, target, work)
    with after_saving():
        lines += [_forecasts(before, after) if after.trainings else "", _holdings(after)]
        print(*filter(None, lines), sep="\n")
        notices += wording.changes(current_report(after.last))
        if written and not had_rows_file:
            notices.append(rows_notice(written))
        for notice in dict.fromkeys(notices):
            notify(notice)


def _learn(
    path: str, reading: ReadOptions, skip_seen: bool, model: Editable, work: Work
) -> tuple[Editable, str]:
    wider, rows = model.with_room_for(_read(model, path, reading, work, with_times=True))
    # For a mere count, the hashes that the model holds save a pass over its rows.
    needs_rows = skip_seen or wider.is_due
    compared = (
        wider.compare(rows, THREADS)
        if needs_rows
        else Comparison.with_hashes(wider.last, rows, THREADS)
    )
    is_seen = compared.match() >= 0
    if skip_seen and not compared.is_complete and not is_seen.all():
        raise InputError(
            "--skip-seen can't tell which rows are new: the model remembers only "
            f"{len(compared.known):,} of its {counted(model.last.rows)}. Nothing was learned. "
            "Give only new rows, without --skip-seen."
        )
    if disputed := int(compared.under_other_labels().sum()):
        can_move = model.rows is not None or not model.is_multilabel
        work.notify(
            f"{counted(disputed)} had been learned under another label. To correct one, forget it "
            f"under that label{'; --relabel does both steps at once' * can_move}."
        )
    new, seen = rows.where(~is_seen) if skip_seen else rows, int(is_seen.sum())
    line = f"Learned {counted(len(new))}."
    if seen and skip_seen:
        line += f" Left out {seen:,} that had been learned before."
    elif seen:
        line += " At least" * (not compared.is_complete) + agreeing(
            seen,
            " {} had been learned before, and now counts again. --skip-seen leaves out such rows.",
            " {} had been learned before, and now count again. --skip-seen leaves out such rows.",
        )
    if len(new) == 0:
        return model, line
    learned = model.learned(new, work)
    _name_new_classes(model, new, work)
    return learned, line


def _relabel(path: str, reading: ReadOptions, model: Editable, work: Work) -> tuple[Editable, str]:
    rows = _read(model, path, reading, work, with_times=True).mapped(
        partial(as_learned, model.last)
    )
    after, moves = model.relabelled(rows, work)
    moved, new = int(moves.moved.sum()), int(moves.new.sum())
    if moves.disputed:
        work.notify(
            f"The model also holds {counted(moves.disputed, 'text')} of these under another label. "
            "If that is wrong, forget such a text under it."
        )
    _name_new_classes(model, rows, work)
    kept = len(rows) - moved - new
    done = [
        f"Moved {counted(moved)} to another label." * (moved > 0),
        f"Learned {counted(new, 'new row')}." * (new > 0),
        agreeing(kept, "{} row already had its label.", "{} rows already had their labels.")
        * (kept > 0),
    ]
    return after, " ".join(filter(None, done))


def _forget(path: str, reading: ReadOptions, model: Editable, work: Work) -> tuple[Editable, str]:
    rows = _read(model, path, reading, work, with_times=False).mapped(
        partial(as_learned, model.last)
    )
    return model.forgotten(rows, work), f"Forgot {counted(len(rows))}."


def _rename(flags: Sequence[str], model: Editable, work: Work) -> tuple[Editable, str]:
    former = model.record.former_names
    freed = {old: old for old in former if f"{old}={old}" in flags}
    said = [f"{old!r} no longer stands for {former[old]!r}." for old in freed]
    flags = [flag for flag in flags if flag not in {f"{old}={old}" for old in freed}]
    model = model.renamed(freed, work)
    if flags:
        model, line = _rename_classes(flags, model, work)
        said.append(line)
    return model, " ".join(said)


def _rename_classes(flags: Sequence[str], model: Editable, work: Work) -> tuple[Editable, str]:
    names: dict[Any, Any] = {}
    for old, new in (_old_and_new(flag, model.classes.tolist()) for flag in flags):
        if names.setdefault(old, new) != new:
            raise InputError(f"--rename gives {old!r} two names. Keep one.")
    # Spellings that a file would read as one class name one class here too.
    staying = [label for label in model.classes.tolist() if label not in names]
    codes, spelled = code_some_labels(list(names.values()), staying)
    if (codes < 0).any():
        raise InputError("--rename takes OLD=NEW, and NEW can't be empty.")
    names = {old: spelled[code] for old, code in zip(names, codes.tolist(), strict=True)}
    if all(old == new for old, new in names.items()):
        return model, "The classes have those names already."
    becomes = [*staying, *names.values()]
    done = (
        f"Joined {old!r} to {new!r}." if becomes.count(new) > 1 else f"Renamed {old!r} to {new!r}."
        for old, new in names.items()
    )
    return model.renamed(names, work), " ".join(done)


def _old_and_new(flag: str, classes: list[Any]) -> tuple[Any, str]:
    """A label may itself hold an equals sign, so OLD is whichever start names a class."""
    known = {plain_key(label): label for label in classes} | {
        str(label): label for label in classes
    }
    splits = [(flag[:at], flag[at + 1 :]) for at, sign in enumerate(flag) if sign == "="]
    found = [
        (key, new)
        for old, new in splits
        if (key := old if old in known else plain_key(old)) in known
    ]
    if len(found) != 1:
        cause = "can be split in several ways" if found else "doesn't start with one of them"
        raise InputError(
            f"--rename takes OLD=NEW, where OLD is one of {', '.join(map(repr, classes[:20]))}. "
            f"{flag!r} {cause}."
        )
    return known[found[0][0]], found[0][1]


def _merge(paths: list[Path], model: Editable, work: Work) -> tuple[Editable, str]:
    others = list(map(open_pair, paths))
    for number, (path, other) in enumerate(zip(paths, others, strict=True)):
        hashes = other.last.seen.fingerprints
        held = [each.last.seen.has_text(hashes) for each in (model, *others[:number])]
        if shared := int(np.any(held, 0).sum()):
            work.notify(
                f"An earlier model holds {counted(shared)} of {path} too. Each now counts twice."
            )
    return model.merged(others, work), f"Merged {len(paths) + 1} models."


def _read(
    model: Editable, path: str, reading: ReadOptions, work: Work, *, with_times: bool
) -> RowStore:
    """A model that keeps its rows also wants their groups and times, if the file has them."""
    named = model.record.columns
    columns = Columns.of_record(named) if named else None
    if columns and named and model.rows is not None:
        columns = replace(columns, group=named["group"], time=named["time"] if with_times else None)
        reading = replace(reading, date_format=reading.date_format or named.get("date_format"))
    dataset = open_dataset(
        path,
        reading,
        labelled=True,
        remembered=columns,
        known_labels=model.classes.tolist(),
        notify=notify,
        is_multilabel=model.is_multilabel,
    )
    rows = model.former_names.applied(stored_rows(dataset, work.progress), work.notify)
    # Ids such as BUG-17 were numbered within this file, so they can't be set beside the model's.
    if not dataset.times_are_ranks:
        return rows
    work.notify("Ids give an order within one file only, so these rows come after the model's.")
    return replace(rows, times=None)


def _name_new_classes(model: Editable, rows: RowStore, work: Work) -> None:
    if notice := model.new_class_notice(rows, THREADS):
        work.notify(f"{notice} learn MODEL --rename OLD=NEW renames a class.")


def _forecasts(before: Editable, after: Editable) -> str:
    old, new = (each.last.facts.forecast for each in (before, after))
    if new is None:
        return f"Trained again. {wording.no_forecast(current_report(after.last))}".strip()
    metric = wording.METRIC_NAMES[current_report(after.last)["metric"]]
    sizes = [int(each.is_taught.sum()) for each in (before, after)]
    task = f" for {counted(sizes[0], 'class', 'classes')}" if sizes[0] != sizes[1] else ""
    was = f"was {old['score']:.3f}{task}, and " if old else ""
    return (
        f"Trained again. The forecast of {metric} {was}is now {new['score']:.3f} "
        f"(90% interval {new['low']:.3f} to {new['high']:.3f})."
    )


def _holdings(model: Editable) -> str:
    size = len(model.classes)
    classes = (
        f"with {counted(size, 'label')}"
        if model.is_multilabel
        else f"in {counted(size, 'class', 'classes')}"
    )
    return f"The model holds {counted(model.last.rows)} {classes}."
