"""Fill the templates.

Curves are drawn by Matplotlib. Whatever is named by a label or a sentence is an HTML table with
bars in its cells, so that the browser shapes and wraps the text. The page has no script: it works
the same in a mail client's preview, and its content policy can forbid scripts outright.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from guileless import __version__
from guileless.report import wording
from guileless.report.html import formats, glossary
from guileless.report.html.excerpts import excerpt
from guileless.report.html.formats import Scale
from guileless.report.tables import chart_tables, shown_evaluation
from guileless.schema import Against, ReportData


def render_page(data: ReportData, texts: Mapping[int, str] | None = None) -> str:
    """`texts` maps a mistake's row to its text. Without it, the errors quote nothing."""
    return _render(data, texts, framed=False)


def render_comparison(against: Against, texts: Mapping[int, str] | None) -> str:
    return environment().get_template("comparison.html").render(against=against, texts=texts)


def render_frame(data: ReportData) -> str:
    return in_frame(_render(data, None, framed=True))


def in_frame(page: str) -> str:
    """Where a notebook's styles and the page's can't reach each other."""
    return environment().get_template("frame.html").render(page=page)


def _render(data: ReportData, texts: Mapping[int, str] | None, framed: bool) -> str:
    _import_matplotlib()
    from guileless.report.html.curves import draw_curves  # Matplotlib is slow to import

    tables = chart_tables(data)
    metric = wording.METRIC_NAMES[data["metric"]]
    page = environment().get_template("page.html")
    return page.render(
        report=data,
        against=data.get("against"),
        tables=tables,
        curves=draw_curves(tables, metric),
        metric=metric,
        evaluation=shown_evaluation(data),
        which_rows="test rows" if "test" in data else "held-out rows",
        texts=texts,
        framed=framed,
    )


def _import_matplotlib() -> None:
    """Its import fails if MPLBACKEND names a backend that isn't installed, though we need none.

    Jupyter passes its own backend on to every `!command`, whatever environment that runs in.
    """
    if "matplotlib" in sys.modules or not (backend := os.environ.pop("MPLBACKEND", None)):
        return
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend  # as the import would have


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("guileless.report.html"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=formats.encodable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers: dict[str, Any] = {
        "Scale": Scale,
        "excerpt": excerpt,
        "glossary": glossary,
        "version": __version__,
        "wording": wording,
    }
    templates.globals.update(helpers)
    templates.filters.update(formats.FILTERS)
    return templates
