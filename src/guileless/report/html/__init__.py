"""The report as one self-contained page."""

from guileless.report.html.page import render_frame, render_page
from guileless.report.tables import chart_tables

__all__ = ["chart_tables", "render_frame", "render_page"]
