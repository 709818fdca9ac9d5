"""A survey as one self-contained page, with a small chart for each class over time."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

from guileless.report import survey_wording
from guileless.report.html.page import environment
from guileless.schema import SurveyData

_CHARTED_CLASSES = 48
_ROUND_TOPS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1)


class Trend(NamedTuple):
    """Points for SVG, in a box of 100 by 100."""

    line: str
    band: str
    top: float  # the share at the box's upper edge

    @classmethod
    def of(cls, shares: Sequence[Mapping[str, Any]]) -> "Trend":
        highs = [each["high"] or each["share"] for each in shares]
        lows = [each["share"] if each["low"] is None else each["low"] for each in shares]
        top = next((top for top in _ROUND_TOPS if top >= max(highs)), 1)

        def points(values: list[float]) -> list[str]:
            step = 100 / (len(values) - 1)
            return [f"{i * step:.2f},{100 - 100 * v / top:.2f}" for i, v in enumerate(values)]

        line = points([each["share"] for each in shares])
        return cls(" ".join(line), " ".join(points(highs) + points(lows)[::-1]), top)


def render_survey(data: SurveyData) -> str:
    labels, by = survey_wording.largest_first(data), data.get("by", {})
    periods = [by[name] for name in data.get("timeline", [])]
    trends, unfamiliar = {}, None
    if len(periods) > 1:
        for label in labels[:_CHARTED_CLASSES]:
            trends[label] = Trend.of([period["shares"][label] for period in periods])
        if data["unfamiliar"] is not None:
            shares = [period["unfamiliar"] or 0 for period in periods]
            unfamiliar = Trend.of([{"share": s, "low": None, "high": None} for s in shares])
    widest = max(each["high"] or each["share"] for each in data["shares"].values())
    page = environment().get_template("survey.html")
    return page.render(
        survey=data,
        labels=labels,
        charted=labels[:_CHARTED_CLASSES],
        trends=trends,
        unfamiliar=unfamiliar,
        widest=ceil(10 * widest) / 10,
        words=survey_wording,
    )
