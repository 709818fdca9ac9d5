"""Give classes other names, wherever a model holds them. `names` maps old labels to new ones."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from guileless.arrays import Ids, Labels
from guileless.errors import InputError
from guileless.features.labels import encode_labels
from guileless.members.settings import Settings
from guileless.model.learning import renumbered
from guileless.model.model import Model
from guileless.model.record import ColumnRecord, HeldOutSummary, Params, Record, convert_search
from guileless.schema import Finding

Names = Mapping[Any, Any]

# The keys of a report, and of its findings' evidence, under which labels stand.
_ONE_LABEL = {
    *("label", "prediction", "positive", "largest", "smallest"),
    *("taken_for", "most_taken_for", "most_often_really"),
}
_LIST_OF_LABELS = {"labels", "averaged_labels", "raised"}
_BY_LABEL = {"classes", "prior"}


def renamed_classes(classes: Labels, names: Names) -> tuple[Labels, Ids]:
    """The sorted classes after renaming, and each old class's place among them."""
    labels = classes.tolist()
    if unknown := [old for old in names if old not in labels]:
        raise InputError(
            f"The model has no class {unknown[0]!r} to rename. "
            f"Its classes are {', '.join(map(repr, labels[:20]))}."
        )
    renamed = [names.get(label, label) for label in labels]
    return encode_labels(renamed, len(renamed))


def rename(model: Model, names: Names) -> Model:
    """Classes that get one name add up their counts, which only Naive Bayes can do."""
    classes, new_label = renamed_classes(model.classes, names)

    def with_prior(settings: Settings) -> Settings:
        if isinstance(settings.prior, str):
            return settings
        prior = renamed_prior(dict(settings.prior), names)
        return replace(settings, prior=tuple(sorted(prior.items(), key=repr)))

    is_joined = np.bincount(new_label)[new_label] > 1
    record = renamed_record(model.record, model.classes, names)
    record = record.after_changing(int(model.class_rows[is_joined].sum()))
    return renumbered(replace(model, record=record), classes, new_label).with_settings(with_prior)


def renamed_prior(prior: Any, names: Names) -> Any:
    if not isinstance(prior, Mapping):
        return prior
    shares: dict[Any, float] = {}
    for label, share in prior.items():
        shares[names.get(label, label)] = shares.get(names.get(label, label), 0) + share
    return shares


def renamed_record(record: Record, classes: Labels, names: Names) -> Record:
    """The figures of classes that join keep their old names, and so no longer apply."""
    sharing = Counter(names.get(label, label) for label in classes.tolist())
    alone = {old: new for old, new in names.items() if sharing[new] == 1}

    def with_prior(params: Params) -> Params:
        return {n: renamed_prior(v, names) if n == "prior" else v for n, v in params.items()}

    search = record.search and convert_search(record.search, with_prior)
    if search and (positive := search["arguments"]["positive"]) is not None:
        search["arguments"]["positive"] = names.get(positive, positive)
    report = record.report and _renamed_data(record.report, alone)
    if report and record.report:
        report["findings"] = [_renamed_finding(each, alone) for each in record.report["findings"]]
    return replace(
        record,
        search=search,
        report=report,
        columns=record.columns and _renamed_columns(record.columns, names),
        summary=record.summary and _renamed_summary(record.summary, alone),
        text_summary=record.text_summary and _renamed_summary(record.text_summary, alone),
    )


def _renamed_data(data: Any, names: Names, key: str = "") -> Any:
    if key in _BY_LABEL and isinstance(data, dict):
        spelled = {str(old): str(new) for old, new in names.items()}
        return {spelled.get(label, label): value for label, value in data.items()}
    if isinstance(data, dict):
        return {name: _renamed_data(value, names, name) for name, value in data.items()}
    if isinstance(data, list):
        return [_renamed_data(each, names, "label" * (key in _LIST_OF_LABELS)) for each in data]
    return names.get(data, data) if key in _ONE_LABEL else data


def _renamed_finding(finding: Finding, names: Names) -> Finding:
    """A message quotes a label that is a string. A number could as well be a count, so it stays."""
    renamed = finding.copy()
    renamed["evidence"] = evidence = _renamed_data(finding["evidence"], names)
    if evidence == finding["evidence"]:
        return renamed
    if not all(isinstance(old, str) for old in names):
        renamed["message"] += " Its classes have been renamed since."
        return renamed
    quoted = {repr(old): repr(new) for old, new in names.items()}
    pattern = re.compile("|".join(map(re.escape, quoted)))
    renamed["message"] = pattern.sub(lambda found: quoted[found[0]], finding["message"])
    renamed["advice"] = pattern.sub(lambda found: quoted[found[0]], finding["advice"])
    return renamed


def _renamed_columns(columns: ColumnRecord, names: Names) -> ColumnRecord:
    """Where each label has a column of 0 and 1, the column's name is the label."""
    if len(columns["labels"]) < 2:
        return columns
    renamed = dict.fromkeys(str(names.get(name, name)) for name in columns["labels"])
    return {**columns, "labels": tuple(renamed)}


def _renamed_summary(summary: HeldOutSummary, names: Names) -> HeldOutSummary:
    renamed = summary.copy()
    if routing := summary["routing"]:
        raised = [(names.get(label, label), threshold) for label, threshold in routing["raised"]]
        renamed["routing"] = {**routing, "raised": raised}
    if shares := summary["shares"]:
        labels = [names.get(label, label) for label in shares["labels"]]
        if len(set(labels)) < len(labels) or len({isinstance(each, str) for each in labels}) > 1:
            return {**renamed, "shares": None}  # They name classes that the model has lost.
        labels, mix, error = map(
            list,
            zip(*sorted(zip(labels, shares["mix"], shares["error"], strict=True)), strict=True),
        )
        renamed["shares"] = {**shares, "labels": labels, "mix": mix, "error": error}
    return renamed
