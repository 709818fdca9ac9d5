"""The report and the survey as objects, which print, save and show in a notebook."""

import json
import os
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

from guileless.atomic import replacing
from guileless.errors import InputError
from guileless.features.texts import Texts
from guileless.own_files import refuse_replacing_model
from guileless.schema import Against, ReportData, SurveyData


class Report:
    """How good a model is, how sure that is, and what to watch out for.

    You get one from a model's `report_`, or from `evaluate`. It prints as a one-screen summary, and
    shows as a page in a notebook. It holds row numbers, but never texts.
    """

    def __init__(self, data: ReportData) -> None:
        self._data = data

    def to_dict(self) -> dict[str, Any]:
        """Give every figure of the report.

        Returns
        -------
        dict
            What `--json` prints. `guileless/schema.py` explains each key.
        """
        return cast(dict[str, Any], deepcopy(self._data))

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Give the table behind each chart of the page.

        Returns
        -------
        dict
            From a name, such as "per_class", "confusion" or "candidates", to a list of records that
            `pandas.DataFrame` takes. A table that the run has no figures for is absent.
        """
        from guileless.report.tables import chart_tables

        return chart_tables(self._data)

    def save(self, path: str | os.PathLike[str], texts: Any = None) -> None:
        """Write the report as one HTML page that opens offline, or as JSON.

        Parameters
        ----------
        path : str or path
            Where to write it. A name that ends in `.json` gives JSON.
        texts : texts, optional
            The test texts or, if the report has no test rows, the training texts. With them, the
            page quotes the most confident errors. Leave them out of a page to share.
        """
        excerpts = None
        if texts is not None:
            column = Texts(texts)
            rows = quoted_rows(self._data)
            test = self._data.get("test")
            scored = test["rows"] if test else self._data["data"]["tuned_rows"]
            scored += self._data["against"]["left_out"] if "against" in self._data else 0
            if len(column) < max(rows, default=0) or (
                len(column) != scored and "command" not in self._data
            ):
                raise InputError(
                    f"texts must be the {scored:,} {'test' if test else 'training'} texts, "
                    f"got {len(column):,}."
                )
            excerpts = {row: column.at(row - 1) for row in rows}
        save_report(self._data, Path(path), excerpts)

    def __repr__(self) -> str:
        from guileless.report.terminal import as_plain_text

        return as_plain_text(self._data)

    def _repr_html_(self) -> str:
        from guileless.report.html import render_frame

        return render_frame(self._data)


def quoted_rows(data: ReportData) -> list[int]:
    """The rows whose texts the page can quote."""
    evaluation = data.get("test") or data.get("out_of_fold")
    wrong = [error["row"] for error in evaluation["confident_errors"]] if evaluation else []
    return sorted({*wrong, *changed_rows(data.get("against"))})


def changed_rows(against: Against | None) -> list[int]:
    examples = [*against["broken_examples"], *against["fixed_examples"]] if against else []
    return [example["row"] for example in examples]


def save_report(data: ReportData, path: Path, texts: dict[int, str] | None) -> None:
    from guileless.report.html import render_page

    _save(data, path, lambda: render_page(data, texts))


def save_comparison(data: dict[str, Any], path: Path, texts: dict[int, str] | None) -> None:
    """Of a frozen model, which has no report to hold it."""
    from guileless.report.html.page import render_comparison

    _save(data, path, lambda: render_comparison(data["against"], texts))


def _save(data: Any, path: Path, page: Callable[[], str]) -> None:
    refuse_replacing_model(path)
    content = json.dumps(data, indent=1) if path.suffix.lower() == ".json" else page()
    with replacing(path) as temporary:
        temporary.write_text(content, "utf-8", "backslashreplace", newline="\n")


class Survey:
    """Each class's share of a set of rows, and whether the rows have drifted.

    You get one from `survey`. It prints as a summary, and shows as a page in a notebook.
    """

    def __init__(self, data: SurveyData) -> None:
        self._data = data

    def to_dict(self) -> dict[str, Any]:
        """Give every figure of the survey.

        Returns
        -------
        dict
            What `guileless survey --json` prints. `guileless/schema.py` explains each key.
        """
        return cast(dict[str, Any], deepcopy(self._data))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the survey as one HTML page that opens offline, or as JSON.

        Parameters
        ----------
        path : str or path
            Where to write it. A name that ends in `.json` gives JSON.
        """
        from guileless.report.html.survey import render_survey

        _save(self._data, Path(path), lambda: render_survey(self._data))

    def __repr__(self) -> str:
        from guileless.report.terminal import plain_text
        from guileless.report.terminal.survey import render_survey

        return plain_text(lambda width: render_survey(self._data, width))

    def _repr_html_(self) -> str:
        from guileless.report.html.page import in_frame
        from guileless.report.html.survey import render_survey

        return in_frame(render_survey(self._data))
