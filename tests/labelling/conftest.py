import csv
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from corpora import HELP_DESK, help_desk
from labeller import TOKEN, Client

from guileless.cli.label_start import LabelFlags, start_session
from guileless.data import ReadOptions
from guileless.labelling.app import create_app
from guileless.labelling.log import opened_log
from guileless.server.running import listen, server_for


class Page(Client):
    """A real server on loopback, in a thread. Without `learns`, models run only on `catch_up`."""

    def __init__(self, data, classes, several, encoder, learns, reading):
        with ExitStack() as stack:
            log = stack.enter_context(opened_log(Path("inbox.model.labels.sqlite")))
            flags = LabelFlags(None, several, encoder, None, True, None, True)
            named = classes if isinstance(classes, dict) else dict.fromkeys(classes, "")
            self.session = start_session(data, Path("inbox.model"), reading, flags, named, log)
            listener = stack.enter_context(listen("127.0.0.1", 0))
            super().__init__(listener.getsockname()[1])
            server = server_for(create_app(self.session, TOKEN))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(self.session.background.stop)
            if learns:
                self.session.background.start()
            self._learns, self.close = learns, stack.pop_all().close

    def caught_up(self):
        if self._learns:
            return super().caught_up()
        return self.session.background.choose()

    def measured(self):
        self.session.background.choose()
        self.session.background.measure()
        return self("status")

    def labels(self):
        """By text."""
        starts = range(0, self("history")["total"], 50)
        listed = (each for n in starts for each in self(f"history?start={n}")["items"])
        return {each["text"]: each["labels"] for each in listed}

    def id_of(self, text):
        sheet = self.session.sheet
        return sheet.id_of(sheet.inputs.texts.strings().index(text))

    def give(self, text, label, **more):
        return self("labels", {"id": self.id_of(text), "label": label, **more})["action"]


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write these columns as a CSV file, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name="inbox.csv", **columns):
        with open(name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])

    return write


@pytest.fixture
def inbox(write):
    """The true label of each text in inbox.csv."""
    texts, labels = help_desk(600)
    write(text=texts, ticket=[f"T-{n}" for n in range(len(texts))])
    return dict(zip(texts, labels, strict=True))


@pytest.fixture
def start(write):
    """Start labelling, after stopping any earlier start."""
    with ExitStack() as stack:

        def start(
            classes=tuple(HELP_DESK),
            *,
            data="inbox.csv",
            several=False,
            encoder=None,
            learns=False,
            **reading,
        ):
            stack.close()
            page = Page(data, classes, several, encoder, learns, ReadOptions(**reading))
            stack.callback(page.close)
            return page

        start.stop = stack.close
        yield start
