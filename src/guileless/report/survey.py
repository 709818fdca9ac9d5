"""A survey as an object."""

import json
import os
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

from guileless.atomic import replacing
from guileless.own_files import refuse_replacing_model
from guileless.schema import SurveyData


class Survey:
    """What a set of rows holds. It prints as a summary and shows as a page in a notebook."""

    def __init__(self, data: SurveyData) -> None:
        self._data = data

    def to_dict(self) -> dict[str, Any]:
        """Every figure, in JSON's types: what `survey --json` prints."""
        return cast(dict[str, Any], deepcopy(self._data))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained HTML page, or JSON if the name ends in `.json`."""
        from guileless.report.html.survey import render_survey

        is_json = Path(path).suffix.lower() == ".json"
        content = json.dumps(self._data, indent=1) if is_json else render_survey(self._data)
        refuse_replacing_model(path)
        with replacing(Path(path)) as temporary:
            temporary.write_text(content, "utf-8", "backslashreplace")

    def __repr__(self) -> str:
        from guileless.report.terminal import plain_text
        from guileless.report.terminal.survey import render_survey

        return plain_text(lambda width: render_survey(self._data, width))

    def _repr_html_(self) -> str:
        from guileless.report.html.page import in_frame
        from guileless.report.html.survey import render_survey

        return in_frame(render_survey(self._data))
