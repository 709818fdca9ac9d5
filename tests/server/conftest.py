import json
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from corpora import TINY, topics
from labeller import Received

from guileless import TextClassifier, TextNB
from guileless.server.app import create_app
from guileless.server.running import listen, server_for
from guileless.server.watching import WatchedModel


class Running:
    """A real server on loopback, in a thread. It looks at its file only on `model.refresh()`."""

    def __init__(self, path, token):
        self.path, self.log = path, []
        self.model = WatchedModel(path, self.log.append)
        listener = listen("127.0.0.1", 0)
        self.port = listener.getsockname()[1]
        self._server = server_for(create_app(self.model, token, self.log.append))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def __call__(self, route, body=None, method=None, **headers):
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), route, body, headers)
            response = connection.getresponse()
            return Received(response.status, response.headers, response.read())

    def predictions(self, **body):
        received = self("/predict", body)
        assert received.status == 200, received.content
        return received.json["predictions"]

    def close(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as servers:

        def serve(model, token="", how="save"):
            getattr(model, how)(tmp_path / "model")
            return servers.enter_context(closing(Running(tmp_path / "model", token)))

        yield serve


@pytest.fixture(scope="session")
def tiny():
    return TextNB().fit(*TINY)


@pytest.fixture(scope="module")
def server(tiny, tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "model"
    tiny.save(path)
    with closing(Running(path, "")) as running:
        yield running


@pytest.fixture(scope="session")
def careful():
    return TextClassifier(cv=3, precision=0.8).fit(*topics(400, signal=0.4))


@pytest.fixture(scope="session")
def several():
    texts, labels = topics(200, signal=0.6)
    sets = [[label, "wet"] if label == "weather" else [label] for label in labels]
    return TextClassifier(cv=2, audit=False).fit(texts, sets)


@pytest.fixture(scope="session")
def tabled():
    texts, labels = topics(300, signal=0.5)
    desks = [label[0] if row % 2 else "any" for row, label in enumerate(labels)]
    table = {"title": texts, "body": texts[::-1], "desk": desks}
    return TextClassifier(fields=["desk"], cv=2, audit=False).fit(table, labels)
