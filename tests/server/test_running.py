import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener

import pytest
from corpora import TINY

from guileless import TextNB
from guileless.errors import InputError
from guileless.server.running import greeting, listen
from guileless.server.watching import WatchedModel


def named(label):
    return TextNB().fit(TINY.texts, [label, label, "sport"])


def test_no_request_fails_while_models_are_swapped_and_the_old_ones_are_freed(serve):
    server, stopped, old = serve(named("0")), threading.Event(), []

    def ask():
        seen = []
        while not stopped.is_set():
            seen.append(int(server.predictions(texts=["rain"])[0]["prediction"]))
        return seen

    with ThreadPoolExecutor(3) as clients:
        asking = [clients.submit(ask) for _ in range(3)]
        try:
            for n in range(1, 9):
                old.append(weakref.ref(server.model.served.predictor))
                new = server.path.with_name("new")
                getattr(named(str(n)), "save" if n % 2 else "freeze")(new)
                new.replace(server.path)
                server.model.refresh()
                assert server.predictions(texts=["rain"])[0]["prediction"] == str(n)
        finally:
            stopped.set()
    assert all(each.result() == sorted(each.result()) for each in asking)
    assert [each() for each in old] == [None] * 8


@pytest.mark.parametrize("how", ["save", "freeze"])
def test_the_old_model_stays_while_the_file_is_damaged_or_gone(how, serve):
    server = serve(named("old"), how=how)
    checksum, whole = server("/model").json["checksum"], server.path.read_bytes()
    for content in (whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1]), b"", None):
        server.path.unlink() if content is None else server.path.write_bytes(content)
        server.model.refresh()
        server.model.refresh()
        assert server.predictions(texts=["rain"])[0]["prediction"] == "old"
        assert server("/model").json["checksum"] == checksum
    assert [line.split(".")[0] for line in server.log] == ["Keeping the old model"] * 4
    assert b"guileless_model_stale 1" in server("/metrics").content
    named("new").save(server.path)
    server.model.refresh()
    assert server.predictions(texts=["rain"])[0]["prediction"] == "new"
    assert b"guileless_model_stale 0" in server("/metrics").content


@pytest.mark.parametrize(
    ("address", "has_token", "warns"),
    [
        ("127.0.0.1", False, False),
        ("::1", False, False),
        ("0.0.0.0", False, True),
        ("::", False, True),
        ("192.0.2.1", False, True),
        ("0.0.0.0", True, False),
    ],
)
def test_it_warns_off_loopback_without_a_token(address, has_token, warns):
    lines = greeting("model", address, 8000, has_token=has_token)
    assert ("GUILELESS_TOKEN" in lines[-1]) == warns


def test_the_socket_names_its_protocol_even_if_the_look_up_does_not(monkeypatch):
    as_on_windows = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: as_on_windows)
    with listen("127.0.0.1", 0) as listener:
        assert listener.proto == socket.IPPROTO_TCP


def test_it_refuses_to_start_on_a_taken_port_or_without_a_model(tmp_path):
    with listen("127.0.0.1", 0) as taken, pytest.raises(InputError, match=r"in use.*--port"):
        listen(*taken.getsockname())
    with pytest.raises(InputError, match="Can't read the model"):
        WatchedModel(tmp_path / "missing", print)


def test_the_command_follows_its_file_logs_no_text_and_stops_when_told(tmp_path):
    named("old").save(path := tmp_path / "model")
    command = [sys.executable, "-m", "guileless", "serve", path, "--port", "0"]
    environment = os.environ | {"GUILELESS_TOKEN": "s3cret"}
    client = build_opener(ProxyHandler({}))
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, text=True
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with pytest.raises(OSError, match="401"):
                client.open(url + "predict?confidential", b"{}")
            client.addheaders = [("Authorization", "Bearer s3cret")]
            named("new").save(path)
            body, deadline = b'{"texts": ["confidential rain"]}', time.monotonic() + 60
            while (
                json.load(client.open(url + "predict", body))["predictions"][0]["prediction"]
                != "new"
            ):
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            process.terminate()
        log = process.stdout.read()
    assert re.fullmatch(r"Switched to the model with checksum \w+\.\n", log)
    assert process.returncode == 128 + signal.SIGTERM
