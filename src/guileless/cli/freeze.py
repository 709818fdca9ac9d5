"""guileless freeze."""

from pathlib import Path

from guileless.atomic import check_writable
from guileless.cli.console import after_saving, notify
from guileless.cli.results import refuse_replacing_data
from guileless.data import refuse_overwriting
from guileless.own_files import refuse_replacing_model
from guileless.predict.freezing import freeze, megabytes
from guileless.storage import load_model


def run_freeze(model_path: Path, output: Path, max_mb: float | None) -> None:
    refuse_overwriting(output, [model_path])
    check_writable(output)
    refuse_replacing_data(output)
    refuse_replacing_model(output)
    size = freeze(load_model(model_path), output, max_mb, notify)
    with after_saving():
        notify(f"Wrote {megabytes(size)} to {output}.")
