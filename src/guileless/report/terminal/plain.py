"""The report in everyday words. To add a line, add a function to one of the paragraphs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from guileless.audit.findings.predictions import best_guess
from guileless.phrases import counted
from guileless.report import wording
from guileless.report.tables import shown_evaluation
from guileless.report.terminal.classes import routing_lines
from guileless.report.terminal.layout import WARNING, Entry, Need
from guileless.schema import ClassScores, Interval, ReportData

_WEAKEST = 3
_LONGEST_LABEL = 48
_WORTH_WITHHOLDING = 0.02  # the accuracy that answering fewer rows must add


def plain_lines(data: ReportData, next_steps: Sequence[str]) -> list[list[Entry]]:
    paragraphs = [[entry for part in parts for entry in part(data)] for parts in _PARAGRAPHS]
    paragraphs[-1] += [Entry("Next", step) for step in next_steps]
    return paragraphs


def _with_interval(data: ReportData, value: Interval) -> str:
    metric = wording.METRIC_NAMES[data["metric"]]
    return f"{metric} {value['score']:.3f} (90% interval {value['low']:.3f} to {value['high']:.3f})"


def _scores(data: ReportData) -> Iterator[Entry]:
    if forecast := data.get("forecast"):
        line = f"{_with_interval(data, forecast)} on {wording.speaks_for(forecast)}."
        yield Entry("Forecast", line, style="bold")
        if wording.is_doubtful(data):
            yield Entry("Forecast", wording.DOUBTFUL, style="yellow")
        if "with_repeats" in forecast:
            yield Entry("Forecast", f"{forecast['with_repeats']:.3f} {wording.WITH_REPEATS}.")
        if "unseen_groups" in forecast:
            line = f"About {forecast['unseen_groups']:.3f} on new groups alone."
            yield Entry("Forecast", line, Need.SOME)
    if test := data.get("test"):
        line = f"{_with_interval(data, test)} on {counted(test['rows'])}: the score to report."
        yield Entry("Test", line)
        if data["metric"] != "accuracy":
            line = f"{test['accuracy']:.1%} of them {wording.got_right(test)}."
            yield Entry("Test", line, Need.MUCH if "f1_micro" in test else Need.LITTLE)
    if line := wording.no_forecast(data):
        yield Entry("Forecast", f"None. {line}", style="yellow")
    elif not forecast and not test and not data["changed_since_tuning"]:
        yield Entry("Forecast", "None: this model was trained without one.")
    yield from (Entry("Note", note, style="yellow") for note in wording.changes(data))
    yield from (Entry("Filter", line) for line in wording.filter_rates(data))


def _baselines(data: ReportData) -> Iterator[Entry]:
    if evaluation := shown_evaluation(data):
        scores = evaluation["baselines"]
        guessing = best_guess(scores)
        opening = "On the test rows, guessing" if "test" in data else "Guessing"
        line = f"{opening} scores {guessing:.3f}"
        if scores["untuned"] is not None:
            line += f" and untuned Naive Bayes {scores['untuned']:.3f}"
        yield Entry("Baseline", f"{line}.")
        if note := wording.baselines_unlimited(data):
            yield Entry("Baseline", note)
        yield Entry("Baseline", wording.METRIC_HINTS[data["metric"]], Need.SOME, "dim")


def _model(data: ReportData) -> Iterator[Entry]:
    if line := wording.members_added(data):
        yield Entry("Model", line, Need.MUCH)
    elif "additions" in data:
        is_blend = "blend" in wording.kept_steps(data)
        what = "a mix of several versions of Naive Bayes" if is_blend else "tuned Naive Bayes"
        if len(data.get("candidates", ())) == 1 and "penalty_curve" not in data:
            what = "Naive Bayes with the settings that you gave"
        yield Entry("Model", f"It is {what}. The same training gives it again.", Need.SOME)


def _encoder(data: ReportData) -> Iterator[Entry]:
    if line := wording.encoder_earned(data):
        yield Entry("Encoder", line)


def _data(data: ReportData) -> Iterator[Entry]:
    yield Entry("Data", f"{wording.training_rows(data)} {wording.more_labels(data)}", Need.MUCH)
    if line := wording.wide_forecast(data):
        yield Entry("Data", line, Need.MUCH)


def _when_sure(data: ReportData) -> Iterator[Entry]:
    """A threshold is a choice, so it is never read from the test rows."""
    points = (
        data["out_of_fold"]["answering"] if "out_of_fold" in data and "routing" not in data else []
    )
    for point in points[::-1]:
        is_useful = point["accuracy"] >= points[0]["accuracy"] + _WORTH_WITHHOLDING
        if point["min_confidence"] in (0.5, 0.7, 0.9) and point["answered"] >= 0.2 and is_useful:
            line = (
                f"At confidence {point['min_confidence']:g} or more, expect it to answer "
                f"{point['answered']:.0%} of rows and get {point['accuracy']:.0%} of those right."
            )
            yield Entry("When sure", line, Need.LITTLE)
            return


def _warnings(data: ReportData) -> Iterator[Entry]:
    # One about the grid names settings, so it stands with the candidates.
    found = [each for each in wording.warnings(data) if each["code"] not in wording.ABOUT_THE_GRID]
    for place, finding in enumerate(found):
        need = Need(min(place, Need.SOME))
        yield Entry(WARNING, finding["message"], need, is_warning=True)
        yield Entry(WARNING, finding["advice"], Need(need + 1), "dim")


def _weakest(data: ReportData) -> Iterator[Entry]:
    if evaluation := shown_evaluation(data):
        scored = [each for each in evaluation["per_class"] if each["rows"] and each["f1"] < 1]
        scored.sort(key=lambda each: (each["f1"], -each["rows"]))
        for place, each in enumerate(scored[: min(_WEAKEST, len(evaluation["per_class"]) - 1)]):
            yield Entry("Weakest", _weakness(each), Need.SOME if place else Need.MUCH)


def _weakness(scores: ClassScores) -> str:
    line = f"{_short(scores['label'])}: finds {scores['recall']:.0%} of {counted(scores['rows'])}"
    if scores["precision"] < scores["recall"]:
        return f"{line}, but {1 - scores['precision']:.0%} of its picks are wrong."
    if scores["most_taken_for"] is None:  # with several labels, a row may just lack it
        return f"{line}."
    other = _short(scores["most_taken_for"])
    return f"{line}; {scores['taken_for_share']:.0%} are taken for {other}."


def _short(label: Any) -> str:
    """Long labels often share their start, so both ends stay."""
    name, half = str(label), _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[:half]}...{name[-half:]}"


_PARAGRAPHS: tuple[tuple[Callable[[ReportData], Iterator[Entry]], ...], ...] = (
    (_scores, routing_lines, _baselines, _model, _encoder, _data, _when_sure),
    (_warnings,),
    (_weakest,),
)
