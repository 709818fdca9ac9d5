"""Words that the terminal and the page share."""

from collections.abc import Iterator, Mapping
from typing import Any

from guileless.audit.forecast import GOOD_MARGIN
from guileless.limits import LEAST_LABELS_TO_MEASURE
from guileless.members.family import NEED_THE_ENCODER
from guileless.members.settings import DEFAULTS, spell, strength_in_use
from guileless.model.staleness import LAPSED_PROMISE
from guileless.phrases import agreeing, counted
from guileless.schema import (
    Against,
    ClassChange,
    Evaluation,
    Finding,
    Forecast,
    ReportData,
    RoutedClass,
)

METRIC_NAMES = {
    "f1_macro": "macro-F1",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1_weighted": "weighted F1",
    "matthews_corrcoef": "Matthews correlation",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "neg_log_loss": "negative log loss",
}
METRIC_HINTS = {
    "f1_macro": "Macro-F1 runs from 0 to 1, and small classes count as much as large ones.",
    "accuracy": "Accuracy is the share of rows that get the right label, from 0 to 1.",
    "balanced_accuracy": "Balanced accuracy is the share found of each class, averaged: 0 to 1.",
    "f1_weighted": "Weighted F1 runs from 0 to 1, and large classes count for more.",
    "matthews_corrcoef": "Matthews correlation is 1 when every label is right, and 0 for guessing.",
    "f1": "F1 runs from 0 to 1: how well the positive class is found without false alarms.",
    "roc_auc": "ROC AUC is how often a class's row is ranked above another's. The best is 1.",
    "neg_log_loss": "Negative log loss judges the confidences. The nearer to 0, the better.",
}
BASELINE_NAMES = {
    "untuned": "untuned Naive Bayes",
    "largest_class": "always the largest class",
    "class_share": "a guess by class share",
    "uniform": "a uniform guess",
    "every_label": "every label on every row",
}
SCHEME_NAMES = {
    "shuffled": "shuffled folds",
    "groups": "folds with groups apart",
    "time": "folds forward in time",
    "given": "given folds",
}
BALANCE_NAMES = {"none": "all rows", "undersample": "undersampled", "reweight": "reweighted"}
BALANCE_SCORES = {
    "accuracy": "CV accuracy",
    "f1_macro": "CV macro-F1",
    "test_accuracy": "Test accuracy",
    "test_f1_macro": "Test macro-F1",
}
PAIR_KINDS = {
    "alike": "alike: confused both ways",
    "over-predicted": "predicted too often",
    "one-way": "mostly one way",
}
WITH_REPEATS = "if new rows repeat old texts as often as these do"
DOUBTFUL = "Don't rely on the forecast yet: see the first warning."
ABOUT_THE_GRID = ("grid-edge", "tie")

_NEEDS_NO_ACTION = ("imbalance", "tie")
_LEAVES_CLASSES_UNTESTED = ("one-group-class", "untested-class")
_MUCH = 0.1  # of the classes, or of the rows
_FEW_CONFLICTS = 0.005  # of the rows; settling them couldn't move a score that matters
_WORTH_MORE_LABELS = 0.005
_WORTH_EXPLAINING = 0.01


def describe_settings(settings: Mapping[str, Any]) -> str:
    """As `--set` spells them: the weighting, n-grams and smoothing, and whatever isn't default."""
    shown = {"weighting", "ngram_range", strength_in_use(settings)}
    return " ".join(
        spell(name, value)
        for name, value in settings.items()
        if name in shown or (name not in ("smoothing", "random_state") and value != DEFAULTS[name])
    )


def is_warning(finding: Finding, data: ReportData) -> bool:
    """Whether the reader has something to do about it."""
    if finding["code"] == "conflicting-labels":
        return bool(finding["evidence"]["rows"] >= _FEW_CONFLICTS * data["data"]["tuned_rows"])
    if finding["code"] == "duplicates":
        return bool(finding["evidence"].get("near_copies", 0) >= _MUCH * data["data"]["tuned_rows"])
    if finding["code"] == "grid-edge":
        return "cv" in data and data["cv"].get("own_grid", False)
    return finding["code"] not in _NEEDS_NO_ACTION


def warnings(data: ReportData) -> list[Finding]:
    return [finding for finding in data["findings"] if is_warning(finding, data)]


def is_doubtful(data: ReportData) -> bool:
    rows_of = data["data"]["classes"]
    untested = [
        rows_of.get(str(label), 0)
        for finding in data["findings"]
        if finding["code"] in _LEAVES_CLASSES_UNTESTED
        for label in finding["evidence"]["labels"]
    ]
    share = max(len(untested) / len(rows_of), sum(untested) / max(1, data["data"]["rows"]))
    return share >= _MUCH or any(_misleads(each, data) for each in data["findings"])


def _misleads(finding: Finding, data: ReportData) -> bool:
    if finding["code"] == "giveaway-word":
        # A tag, or one class among many, often just says that its word is there.
        return "labels_per_row" not in data["data"] and finding["evidence"].get("share", 1) >= _MUCH
    return finding["code"] in ("giveaway-field", "row-order", "copies-across-folds", "all-picked")


def speaks_for(forecast: Forecast) -> str:
    rows = forecast["speaks_for"]
    return f"unseen texts, in {rows}" if "with_repeats" in forecast else rows


def got_right(evaluation: Evaluation) -> str:
    """Completes "62% of them ..."."""
    if "f1_micro" not in evaluation:
        return "got the right label"
    return f"got exactly their labels, and micro-F1 is {evaluation['f1_micro']:.3f}"


def training_rows(data: ReportData) -> str:
    size = data["data"]
    line = f"{counted(size['rows'])} in {counted(len(size['classes']), 'class', 'classes')}"
    if "labels_per_row" in size:
        labels = f"{counted(len(size['classes']), 'label')}, {size['labels_per_row']:.1f} a row"
        line = f"{counted(size['rows'])} with {labels}"
    if size["tuned_rows"] < size["rows"] and not data["changed_since_tuning"]:
        line += f", tuned on {size['tuned_rows']:,}"
    if unlabelled := size.get("unlabelled_rows"):
        line += f", and {counted(unlabelled, 'unlabelled row')}"
    if "picked_rows" in size:
        line += "; " + agreeing(
            size["picked_rows"],
            "the 1 that was picked teaches, but doesn't measure",
            "the {} that were picked teach, but don't measure",
        )
    if "set_aside" in data:
        line += f"; trained without the {data['set_aside']:,} set aside"
    return f"{line}."


def no_forecast(data: ReportData) -> str:
    """Empty unless there were too few labels to measure by."""
    if not data.get("unmeasured"):
        return ""
    more = max(1, LEAST_LABELS_TO_MEASURE - data["data"]["rows"])
    return (
        "There are too few labels to hold any out, so the model's score and its confidences are "
        f"unmeasured. Label {counted(more, 'more row')}, drawn at random, for a first forecast. "
        "About 100 give a useful one."
    )


def wide_forecast(data: ReportData) -> str:
    if "labels_needed" not in data:
        return ""
    return (
        f"Label about {data['labels_needed']:,} more rows, drawn at random, to narrow the interval "
        f"to {GOOD_MARGIN} either way."
    )


def more_labels(data: ReportData) -> str:
    if "gain_from_doubling" not in data:
        has_curve = "learning_curve" in data
        return "That is too few to tell what more would add: label more." * has_curve
    if (gain := data["gain_from_doubling"]) < _WORTH_MORE_LABELS:
        return "More labelled rows would add little."
    return f"Twice the labelled rows would add about {gain:.2f}."


def filter_rates(data: ReportData) -> Iterator[str]:
    for evaluation, where in ((data.get("out_of_fold"), "Forecast"), (data.get("test"), "Test")):
        if evaluation and (rates := evaluation.get("false_positives")):
            line = (
                f"{where}: {rates['missed']:.1%} of {rates['positive']!r} gets through, with "
                f"{rates['rate']:.2%} false positives (limit {rates['limit']:.2%})."
            )
            if rates["negatives"] < rates["negatives_needed"]:
                line += (
                    f" Too few rows to support that rate: {counted(rates['negatives'], 'other')}, "
                    f"where it takes {rates['negatives_needed']:,}."
                )
            yield line


def is_limited(data: ReportData) -> bool:
    return any(filter_rates(data))


def baselines_unlimited(data: ReportData) -> str:
    """Keeping to a limit costs score, so a good filter can trail its baseline."""
    return (
        "No baseline is held to the limit on false positives, so one may score higher."
        * is_limited(data)
    )


def routing_promise(data: ReportData) -> list[str]:
    """Empty without a rule, or where a finding says that it answers nothing."""
    if "routing" not in data or not data["routing"]["out_of_fold"]["answered"]:
        return []
    routing = data["routing"]
    expected, tested = "answer {:.0%} of rows", "answered {:.0%} of the test rows"
    if "labels_per_row" in data["data"]:
        expected = "keep {:.0%} of the labels that it would otherwise give"
        tested = "kept {:.0%} on the test rows"
    lines = [
        f"Expect it to {expected.format(routing['out_of_fold']['answered'])} and, with 90% "
        f"confidence, to get at least {routing['target'] * 100:g}% of those right."
    ]
    if test := routing.get("test"):
        line = f"It {tested.format(test['answered'])}"
        if test["precision"] is not None:
            short = ", short of the target" * (test["precision"] < routing["target"])
            line += f" and got {test['precision']:.1%} of those right{short}"
        lines.append(f"{line}.")
    return lines


def routed_classes(data: ReportData) -> tuple[str, list[RoutedClass]]:
    """Which rows the figures are from, and the classes with the least precise first."""
    routing = data["routing"]
    classes = routing.get("test", routing["out_of_fold"])["per_class"]
    where = "test rows" if "test" in routing else "held-out rows"
    return where, sorted(classes, key=lambda c: (c["precision"] is None, c["precision"] or 0))


def kept_steps(data: ReportData) -> list[str]:
    return [each["step"] for each in data.get("additions", []) if each["kept"]]


def members_added(data: ReportData) -> str:
    """Both are the folds' scores, so they fall short of the forecast by the later growth."""
    if len(members := data.get("members", [])) < 2:
        return ""
    alone = f"On part of the rows, Naive Bayes alone scores {members[0]['score']:.3f}"
    stacked = [each for each in data.get("additions", []) if each["step"] == "stack"]
    others = sum(each["kept"] for each in members[1:])
    if not others or not stacked:
        return f"{alone}. Other models add nothing."
    # What a limit on false positives costs is no fault of the members.
    steps = stacked if is_limited(data) else [each for each in data["additions"] if each["kept"]]
    gain = steps[-1]["score"] - members[0]["score"]
    who = "1 other model adds" if others == 1 else f"{others} other models add"
    if gain < 0.0005:
        return f"{alone}; {who} better confidences, but no score."
    return f"{alone}; {who} {gain:.3f}."


def encoder_earned(data: ReportData) -> str:
    if not (encoder := data.get("encoder")):
        return ""
    readers = [each for each in data.get("members", []) if each["name"] in NEED_THE_ENCODER]
    its = max(readers, key=lambda each: each["kept"], default=None)
    milliseconds = 1000 * encoder["seconds_per_text"]
    cost = (
        f"{milliseconds:,.0f} ms a text" if milliseconds >= 10 else f"{milliseconds:.1f} ms a text"
    )
    if its is None:
        return f"{encoder['name']} was dropped: there are too few rows to judge it."
    if not its["kept"]:
        return f"{encoder['name']} earned nothing for {cost}, so it was dropped."
    gain = (
        f"{its['earned']:.3f}" if its["earned"] >= 0.0005 else "better confidences, but no score,"
    )
    return f"{encoder['name']} earns {gain} and costs {cost}."


def shipped_model(data: ReportData) -> str:
    """What is saved, which is seldom the winning candidate alone."""
    steps = kept_steps(data)
    if data.get("unmeasured"):
        return "A prototype of each class, from its name and any rows, labelled or not."
    if "stack" in steps:
        names = [each["name"] for each in data.get("members", []) if each["kept"]]
        model = f"A stack of {', '.join(names) or 'several models'}"
    elif "blend" in steps:
        model = "A blend of Naive Bayes candidates"
    elif len(steps) > 1 or "calibration" in steps:
        model = "The winner" + ", calibrated" * ("calibration" in steps)
    else:
        return "Naive Bayes with the winning settings, and nothing added."
    return (
        f"{model}{', with a decision rule' * ('decision rule' in steps)}. The winning settings "
        "alone give another model: to get this one, repeat the same training on the same rows."
    )


def why_two_scores(data: ReportData) -> str:
    """Where the list of candidates and the gap give the winner scores far apart."""
    if "cv" not in data or "winner" not in kept_steps(data):
        return ""
    pooled = data["additions"][0]["score"]
    if abs(pooled - data["cv"]["score"]) < _WORTH_EXPLAINING:
        return ""
    return (
        f"The winner's {data['cv']['score']:.3f} is a mean over the folds. On all their rows "
        f"together, as in the gap, it scores {pooled:.3f}. The folds differ in their classes, and "
        "a rare class counts only in those that hold it."
    )


def changes(data: ReportData) -> list[str]:
    """What has become of the figures, if the model has learned or forgotten since training."""
    if not data["changed_since_tuning"] or data.get("unmeasured"):
        return []
    note = (
        "The model has changed a little since it was trained. Its forecast and confidences date "
        "from then."
        if "forecast" in data
        else "The model has changed since it was trained, and no forecast applies to it now. "
        "Train it again, or use evaluate."
    )
    return [note, *(notice for notice in data["notices"] if notice == LAPSED_PROMISE)]


def verdict(against: Against) -> str:
    if against["verdict"] == "no clear difference":
        return "This model isn't clearly better or worse than the old one"
    return f"This model is clearly {against['verdict']} than the old one"


def difference(against: Against) -> str:
    old, change = against["score"], against["difference"]
    return (
        f"On {counted(against['rows'])}, its {METRIC_NAMES[against['metric']]} is "
        f"{old + change:.3f} against {old:.3f}: a difference of {change:+z.3f} (90% interval "
        f"{against['low']:+z.3f} to {against['high']:+z.3f})."
    )


def changed_answers(against: Against) -> str:
    line = (
        f"{counted(against['changed'], 'answer')} changed: {against['fixed']:,} became right and "
        f"{against['broken']:,} wrong."
    )
    if left_out := against["left_out"]:
        line += f" The comparison leaves out {counted(left_out)} that either model has learned."
    return line


def largest_changes(against: Against) -> list[ClassChange]:
    return sorted(against["per_class"], key=lambda each: -abs(each["new"] - each["old"]))


def answer(labels: Any) -> str:
    """A label, or a list of them."""
    return ", ".join(map(str, labels)) or "no label" if isinstance(labels, list) else str(labels)


def opening(text: str, characters: int) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 10 * characters].split())
    return line if len(line) <= characters else f"{line[: characters - 3]}..."
