"""The page's curves, as inline SVG, each drawn from the table of the same name."""

import re
from collections.abc import Callable, Mapping
from io import StringIO
from itertools import groupby
from math import ceil, floor, log10
from operator import itemgetter
from pathlib import Path
from threading import Lock
from typing import Any

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from guileless.report.html.formats import cell
from guileless.report.html.glossary import value_name
from guileless.report.tables import Record

_STYLE = Path(__file__).with_name("curves.mplstyle")
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_LEAST_SPAN = 0.05  # of a score axis, so that noise doesn't look like a cliff
_GUIDE: dict[str, Any] = {"color": "#8a96a3", "linestyle": "--", "linewidth": 1, "marker": ""}
_SLANTED: dict[str, Any] = {"rotation": 30, "horizontalalignment": "right"}
_TICKS = 5
# Matplotlib's settings are global. Two threads that each put back what they found could leave ours.
_STYLING = Lock()


def draw_curves(tables: Mapping[str, list[Record]], metric: str) -> dict[str, Markup]:
    curves = {}
    for name, draw in _DRAWINGS.items():
        if name in tables:
            # A fixed salt makes the page repeatable, and one for each curve keeps their ids apart.
            with _STYLING, style.context([_STYLE, {"svg.hashsalt": name}], after_reset=True):
                figure = Figure()  # not pyplot's, which a notebook would show and keep
                axes = figure.add_subplot(ylabel=metric)
                draw(axes, tables[name])
                curves[name] = _inline_svg(figure)
    return curves


def _inline_svg(figure: Figure) -> Markup:
    file = StringIO()
    figure.savefig(file, format="svg", metadata=_NO_METADATA)
    svg = file.getvalue()
    # Every figure gives its groups the same ids, and nothing refers to them.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


def _column(table: list[Record], name: str) -> list[Any]:
    return [record[name] for record in table]


def _few(ticks: range) -> range:
    return ticks[:: max(1, ceil(len(ticks) / _TICKS))]


def _widen_scores(axes: Axes) -> None:
    low, high = axes.get_ylim()
    if high - low < _LEAST_SPAN:
        high = (low + high + _LEAST_SPAN) / 2
    high = min(high, 1.005)
    axes.set_ylim(min(low, high - _LEAST_SPAN), high)


def _log_x(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    low, high = axes.get_xlim()
    decades = range(floor(log10(high)), ceil(log10(low)) - 1, -1)
    ticks = [10.0**power for power in _few(decades)]
    axes.set_xticks(ticks if len(ticks) > 1 else axes.dataLim.intervalx)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:.3g}")


def _alpha(axes: Axes, table: list[Record]) -> None:
    for (weighting, ngrams), records in groupby(table, itemgetter("weighting", "ngram_range")):
        line = list(records)
        label = f"{value_name('weighting', weighting)}, {ngrams}"
        axes.plot(_column(line, "alpha"), _column(line, "score"), label=label)
    _log_x(axes, "alpha")
    _widen_scores(axes)
    axes.figure.legend(loc="outside upper center", ncols=2)


def _penalty_curve(axes: Axes, table: list[Record]) -> None:
    edges = [*_column(table, "from_ratio"), table[-1]["to_ratio"]]
    scores = [*_column(table, "score"), table[-1]["score"]]
    axes.plot(edges, scores, drawstyle="steps-post", marker="")
    _log_x(axes, "penalty ratio")
    _widen_scores(axes)


def _time_blocks(axes: Axes, table: list[Record]) -> None:
    axes.plot(_column(table, "score"))
    places = _few(range(len(table)))
    starts = [cell(table[place]["start"]).replace(" ", "\n") for place in places]
    axes.set_xticks(places, starts, **(_SLANTED if max(map(len, starts)) > 7 else {}))
    axes.set_xlabel("start of the block")
    _widen_scores(axes)


def _learning_curve(axes: Axes, table: list[Record]) -> None:
    rows = _column(table, "rows")
    axes.plot(rows, _column(table, "score"))
    axes.set(xscale="log", xlabel="rows trained on")
    axes.set_xticks(rows, [f"{each:,}" for each in rows])
    axes.xaxis.set_minor_locator(NullLocator())
    _widen_scores(axes)


def _reliability(axes: Axes, table: list[Record]) -> None:
    most = max(_column(table, "rows"))
    areas = [12 + 160 * record["rows"] / most for record in table]
    axes.plot([0, 1], [0, 1], **_GUIDE)
    axes.scatter(_column(table, "confidence"), _column(table, "accuracy"), areas, zorder=3)
    _shares(axes, "how sure the model was")


def _answering(axes: Axes, table: list[Record]) -> None:
    axes.plot(_column(table, "answered"), _column(table, "accuracy"))
    _widen_scores(axes)
    _shares(axes, "rows answered")


def _shares(axes: Axes, label: str) -> None:
    axes.set(xlabel=label, ylabel="answers that were right", xlim=(-0.03, 1.05))
    axes.locator_params(axis="y", steps=[1, 2, 5, 10], nbins=6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


_DRAWINGS: dict[str, Callable[[Axes, list[Record]], None]] = {
    "alpha": _alpha,
    "penalty_curve": _penalty_curve,
    "time_blocks": _time_blocks,
    "learning_curve": _learning_curve,
    "reliability": _reliability,
    "answering": _answering,
}
