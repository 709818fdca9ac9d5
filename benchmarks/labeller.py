"""`guileless label` in a process of its own, and a client for its routes. The tests use it too."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

TOKEN = "a-known-token"


class Received(NamedTuple):
    status: int
    headers: Any
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


class Client:
    def __init__(self, port):
        self.port = port

    def send(self, route, body=None, method=None, **headers):
        """The answer, whatever its status. A header given as None is left out."""
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        headers = {"Authorization": f"Bearer {TOKEN}"} | headers
        headers = {name: value for name, value in headers.items() if value is not None}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), route, body, headers)
            response = connection.getresponse()
            return Received(response.status, response.headers, response.read())

    def __call__(self, route, body=None):
        received = self.send(f"/api/{route}", body)
        assert received.status == 200, received.content
        return received.json

    def status_once(self, is_ready, seconds=300):
        end = time.monotonic() + seconds
        while not is_ready(status := self("status")):
            assert not status["problems"], status["problems"]
            assert time.monotonic() < end, status
            time.sleep(0.02)
        return status

    def caught_up(self):
        return self.status_once(lambda status: status["learned"] == status["labelled"])

    def label(self, count, answer, wait_every=10):
        """Give the next texts the labels that `answer` has for them. Returns them as shown."""
        shown = []
        for number in range(count):
            if number % wait_every == 0:
                self.caught_up()
            if (text := self("next"))["id"] is None:
                break
            self("labels", {"id": text["id"], "label": answer(text)})
            shown.append(text)
        return shown


class Labeller(Client):
    def __init__(self, *arguments, token=TOKEN):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "guileless", "label", *map(str, arguments), "--no-browser"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"GUILELESS_TOKEN": token},
            text=True,
        )
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.process.communicate()[1]
        super().__init__(urlsplit(self.link).port)

    def close(self):
        self.process.kill()
        self.process.communicate()
