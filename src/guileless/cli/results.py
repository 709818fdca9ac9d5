"""Where a run's results go."""

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from guileless.atomic import STANDARD_OUTPUT, check_writable, descriptor_named
from guileless.cli.console import as_typed, notify
from guileless.cli.inputs import texts_at
from guileless.data import Dataset, SeveralFiles, refuse_overwriting
from guileless.data.compression import format_suffix
from guileless.data.formats import BY_SUFFIX
from guileless.errors import InputError
from guileless.own_files import refuse_replacing_model
from guileless.report.report import quoted_rows, save_report
from guileless.schema import ReportData

_REPORT_SUFFIXES = ("", ".html", ".htm", ".json")


@dataclass(frozen=True)
class Outputs:
    """What a command was asked to print and to write."""

    as_json: bool
    report: Path | None
    excerpts: bool = True
    model: Path | None = None
    out_of_fold: Path | None = None
    escape_formulas: bool = True
    details: bool = False
    shows_search: bool = False  # since flags spelled it out
    doubts: Path | None = None

    def check(self, inputs: Iterable[str | Path | None]) -> None:
        """Refuse now what would fail, or do harm, after the work is done."""
        inputs = list(inputs)
        paths = [
            path
            for path in (self.report, self.model, self.out_of_fold, self.doubts)
            if path is not None
        ]
        for path in paths:
            refuse_overwriting(path, inputs)
            check_writable(path)
            if path != self.model:
                refuse_replacing_model(path)
        if self.model is not None:
            refuse_replacing_data(self.model)
        if self.report is not None and self.report.suffix.lower() not in _REPORT_SUFFIXES:
            raise InputError(f"Can't write the report {self.report}: end its name with .html.")
        # On macOS and Windows, names that differ only in case are one file.
        if len({os.path.realpath(path).casefold() for path in paths}) < len(paths):
            raise InputError("Two outputs have the same name. Give each its own.")

    def show(
        self, data: ReportData, scored: Dataset | SeveralFiles | None, model: Path | None
    ) -> None:
        """`scored` holds the rows that the page's errors come from; `model` is where it lies."""
        is_quoted = self.report is not None or ("against" in data and not self.as_json)
        texts = None
        if scored and self.excerpts and is_quoted:
            texts = texts_at(scored, quoted_rows(data))
        if self.report is not None:
            save_report(data, self.report, texts)
            notify(f"Wrote the report to {self.report}.")
        if self.as_json:
            print_json(data)
        else:
            from guileless.report.terminal import render

            depth = "details" if self.details else "search" if self.shows_search else "plain"
            print_rich(render, data, depth, self._next_steps(model), texts)

    def _next_steps(self, model: Path | None) -> list[str]:
        use = "Add -o my.model to keep the model, then: guileless predict my.model NEW_DATA"
        if model is not None:
            use = as_typed(["guileless", "predict", str(model), "NEW_DATA"])
        page = "" if self.report else ", or --report report.html for it as a page"
        return [use, f"Add --details for the full report{page}."]


def refuse_replacing_data(model: Path) -> None:
    """An easy slip, since `predict -o` takes such a name."""
    if descriptor_named(model) == STANDARD_OUTPUT:
        raise InputError("Won't write a model to standard output, among the results. Name a file.")
    if model.is_file() and format_suffix(model) in BY_SUFFIX:
        raise InputError(f"Won't replace the data file {model} with a model. Try a .model name.")


def this_command() -> str:
    return as_typed(["guileless", *sys.argv[1:]])


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def print_rich(render: Any, *arguments: Any) -> None:
    """Print render(*arguments, width): the terminal's, or a fixed one for a file or a pipe."""
    from rich.console import Console

    console = Console(width=None if sys.stdout.isatty() else 100)
    with console.capture() as captured:
        console.print(render(*arguments, console.width))
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
