"""guileless label."""

import os
import secrets
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from guileless.atomic import is_stream
from guileless.cli.console import notify, progress_bar
from guileless.cli.label_start import LabelFlags, start_session
from guileless.cli.results import refuse_replacing_data
from guileless.data import ReadOptions, refuse_overwriting
from guileless.data.class_list import read_classes
from guileless.data.output import check_output
from guileless.editing.files import check_destination, rows_path
from guileless.errors import InputError
from guileless.labelling.log import opened_log
from guileless.labelling.results import why_not_replace
from guileless.own_files import LOG_SUFFIX, REPORT_SUFFIX


def run_label(path: str, model: Path, reading: ReadOptions, flags: LabelFlags) -> None:
    log_path = Path(f"{model}{LOG_SUFFIX}")
    _check_outputs(model, log_path, flags.export, [path, flags.classes])
    named = {} if flags.classes is None else read_classes(flags.classes, notify)
    with ExitStack() as stack:
        log = stack.enter_context(opened_log(log_path))
        # With --export, a later command only writes the table, unless it repeats the first one.
        wants_page = not (flags.only_exports and log.events) or log.start.get("exports", False)
        if cause := why_not_replace(model, log.events):
            if not log.events:
                raise InputError(f"{cause} Choose another name with -o.")
            notify(f"{cause} Finish won't write over it.")
        if wants_page:
            serve, listen = _server()
            listener = stack.enter_context(listen("127.0.0.1", flags.port or 0))
        session = start_session(path, model, reading, flags, named, log)
        if flags.export is not None and not wants_page:
            with progress_bar() as show:
                session.export(flags.export, show)
            return notify(f"Wrote {flags.export}. To go on labelling, leave out --export.")

        def tell(link: str) -> None:
            notify(f"Label at {link}")
            notify(f"Each label is saved at once, in {log_path}. Stop with Ctrl-C at any time.")
            if not sys.stdout.isatty():
                print(link, flush=True)

        token = os.environ.get("GUILELESS_TOKEN", "").strip() or secrets.token_urlsafe(24)
        serve(session, listener, token, not flags.no_browser, tell)


def _server() -> tuple[Any, Any]:
    try:
        from guileless.labelling.running import serve
        from guileless.server.running import listen
    except ModuleNotFoundError as error:
        raise InputError(
            f"label needs {error.name}. Install guileless with its extra: pip install '.[serve]'"
        ) from error
    return serve, listen


def _check_outputs(
    model: Path, log: Path, export: Path | None, inputs: Sequence[str | None]
) -> None:
    if is_stream(model):
        raise InputError("The labels are kept beside the model, so -o must name a file.")
    outputs = [model, log, rows_path(model), Path(f"{model}{REPORT_SUFFIX}"), export]
    for output in outputs:
        refuse_overwriting(output, inputs)
    if export and os.path.realpath(export) in map(os.path.realpath, outputs[:-1]):  # type: ignore[arg-type]
        raise InputError("Two outputs have the same name. Give each its own.")
    refuse_replacing_data(model)
    check_destination(model, True)
    check_output(export)
