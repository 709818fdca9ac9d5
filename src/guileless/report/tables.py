"""The table behind each chart of the page, as flat records."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from guileless.members.settings import SMOOTHING_OF, spell_value
from guileless.report.wording import BASELINE_NAMES, describe_settings
from guileless.schema import CandidateScore, Confusion, Evaluation, ReportData

Record = dict[str, Any]

_ALPHA_LINES = 6  # more can't be told apart
_ALPHA_COLUMNS = ("weighting", "ngram_range", "alpha")


def shown_evaluation(data: ReportData) -> Evaluation | None:
    """The rows that the tables of classes, errors and probabilities describe."""
    return data.get("test") or data.get("out_of_fold")


def chart_tables(data: ReportData) -> dict[str, list[Record]]:
    """A table that the run has no numbers for is absent."""
    candidates = data.get("candidates", [])
    scored = [each for each in candidates if each["score"] is not None]
    tables: dict[str, Iterable[Mapping[str, Any]]] = {
        "scores": _scores(data),
        "gap": data.get("gap", []),
        "telling_words": _telling_words(data),
        "candidates": map(_candidate, candidates),
        "choices": _choices(scored),
        "alpha": _alpha(scored),
        "penalty_curve": _penalty_curve(data),
        "balance": balance_table(data),
        "additions": data.get("additions", []),
        "members": data.get("members", []),
        "learning_curve": data.get("learning_curve", []),
        "time_blocks": data.get("time_blocks", []),
    }
    if evaluation := shown_evaluation(data):
        tables |= {
            "confusion": _confusion(evaluation["confusion"]),
            "confused_pairs": evaluation["confused_pairs"],
            "per_class": evaluation["per_class"],
            "reliability": evaluation["reliability"],
            "answering": data.get("out_of_fold", evaluation)["answering"],
        }
    copies = {name: [dict(record) for record in table] for name, table in tables.items()}
    return {name: table for name, table in copies.items() if table}


def _scores(data: ReportData) -> Iterator[Record]:
    """The forecast and the test score, each followed by the baselines on the same rows."""
    for source, own, evaluation in (
        ("forecast", data.get("forecast"), data.get("out_of_fold")),
        ("test", data.get("test"), data.get("test")),
    ):
        if own is None:
            continue
        interval = {"score": own["score"], "low": own["low"], "high": own["high"]}
        yield {"source": source, "predictor": "model", **interval}
        baselines: Mapping[str, Any] = evaluation["baselines"] if evaluation else {}
        for name in BASELINE_NAMES:
            if (score := baselines.get(name)) is not None:
                yield {
                    "source": source,
                    "predictor": name,
                    "score": score,
                    "low": None,
                    "high": None,
                }


def _confusion(confusion: Confusion) -> Iterator[Record]:
    """Only the cells that hold rows: with many classes, nearly all are empty."""
    labels, counts = confusion["labels"], confusion["counts"]
    predicted = [sum(column) for column in zip(*counts, strict=True)]
    for label, line in zip(labels, counts, strict=True):
        actual = sum(line)
        for column, rows in enumerate(line):
            if rows:
                yield {
                    "label": label,
                    "prediction": labels[column],
                    "rows": rows,
                    "row_share": rows / actual,
                    "column_share": rows / predicted[column],
                }


def _telling_words(data: ReportData) -> Iterator[Record]:
    for each in data.get("telling_words", []):
        for word in each["words"]:
            yield {"label": each["label"], **word}


def _candidate(candidate: CandidateScore) -> Record:
    return {
        "rank": candidate["rank"],
        "settings": describe_settings(candidate["settings"]),
        "score": candidate["score"],
        "tied": candidate.get("tied"),
    }


def balance_table(data: ReportData) -> list[Record]:
    """Each way of balancing, with its test scores if the training had test rows."""
    tested = {each["balance"]: each for each in data.get("test", {}).get("balance", [])}
    table = []
    for each in data.get("balance", []):
        record: Record = {key: value for key, value in each.items() if key != "settings"}
        if test := tested.get(each["balance"]):
            record |= {"test_accuracy": test["accuracy"], "test_f1_macro": test["f1_macro"]}
        if "settings" in each:
            record["settings"] = describe_settings(each["settings"])
        table.append(record)
    return table


def _choices(best_first: list[CandidateScore]) -> Iterator[Record]:
    """For each setting that was varied, the best score reached with each of its values."""
    best: dict[str, dict[str, float | None]] = {}
    for candidate in best_first:
        for setting, value in candidate["settings"].items():
            best.setdefault(setting, {}).setdefault(spell_value(setting, value), candidate["score"])
    for setting, scores in best.items():
        if len(scores) > 1 and setting not in SMOOTHING_OF:
            for value, score in scores.items():
                yield {"setting": setting, "value": value, "score": score}


def _alpha(best_first: list[CandidateScore]) -> Iterator[Record]:
    """A line for each weighting and n-gram range, its other settings held at its best one's."""
    held: dict[tuple[str, str], Record] = {}
    lines: dict[tuple[str, str], dict[float, float | None]] = {}
    for candidate in best_first:
        settings = candidate["settings"]
        if settings["smoothing"] == "additive":
            line = settings["weighting"], spell_value("ngram_range", settings["ngram_range"])
            others = {name: settings[name] for name in settings if name not in _ALPHA_COLUMNS}
            if held.setdefault(line, others) == others:
                lines.setdefault(line, {})[settings["alpha"]] = candidate["score"]
    varied = [line for line in lines if len(lines[line]) > 1]
    for line in varied[:_ALPHA_LINES]:
        for alpha, score in sorted(lines[line].items()):
            yield dict(zip(_ALPHA_COLUMNS, (*line, alpha), strict=True), score=score)


def _penalty_curve(data: ReportData) -> Iterator[Record]:
    if curve := data.get("penalty_curve"):
        ratio = curve["ratio"]
        for start, end, score in zip(ratio, ratio[1:], curve["score"], strict=False):
            yield {"from_ratio": start, "to_ratio": end, "score": score}
