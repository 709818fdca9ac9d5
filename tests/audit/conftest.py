import csv
import sys

import pytest

from guileless.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, once each keyword's (texts, labels) is a CSV file there."""
    monkeypatch.chdir(tmp_path)

    def command(line, **files):
        for name, columns in files.items():
            with open(f"{name}.csv", "w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *zip(*columns, strict=True)])
        monkeypatch.setattr(sys, "argv", ["guileless", *line.split()])
        status = 0
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    return command
