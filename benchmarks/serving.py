"""A model at work: the mail filter's start, the server under load, and swaps of its model.

The load comes from wrk, which must be on the path, over loopback. The corpora are `spamassassin`
for the filter and `banking77` for the server. Linux only.

An empty route of FastAPI's is sent the same requests as /predict, for comparison.
"""

import compileall
import json
import os
import re
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from email.message import EmailMessage
from html import escape
from http.client import HTTPConnection
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

SWAPS = 20
# Each connection sends the texts in turn, one a request.
LOAD_SCRIPT = """
local requests, last = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  last = last % #requests + 1
  return requests[last]
end
"""


def main():
    # Not at the top, since the server's process imports this file too.
    from common import arguments, load, print_header, print_machine, print_row

    from guileless import TextClassifier

    options = arguments(
        __doc__,
        ("filter", "load", "swaps"),
        scale={"type": float, "default": 1, "help": "shrink the rows, runs and requests to this"},
    )
    scale = options.scale

    def trained(corpus, name):
        rows = load(options.corpora, corpus, "train")
        rows = rows.take(range(0, len(rows.texts), round(1 / scale)))
        model = TextClassifier(audit=False).fit(rows.texts, rows.labels)
        model.save(folder / f"{name}.model")
        model.freeze(folder / f"{name}.frozen")
        return model, load(options.corpora, corpus, "test")

    def table(*header, rows):
        print_header(*header)
        for row in rows:
            print_row(*row)

    print_machine("fastapi", "uvicorn")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if "filter" in options.only:
            texts = sorted(trained("spamassassin", "mail")[1].texts, key=len)
            rows = filter_starts(folder, texts[len(texts) // 2], max(3, round(21 * scale)))
            table("Message", "Model, MB", "ms", "x import numpy", "The same in CPU time", rows=rows)
        if options.only == ["filter"]:
            return
        model, test = trained("banking77", "first")
        (folder / "load.lua").write_text(LOAD_SCRIPT)
        (folder / "bodies").write_text("\n".join(json.dumps({"texts": [t]}) for t in test.texts))
        if "load" in options.only:
            rows = throughput(folder, max(1, round(3 * scale)))
            header = (
                "Connections",
                "Empty route, a second",
                "/predict, a second",
                "Share",
            )
            table(*header, "The same in the server's CPU time", rows=rows)
        if "swaps" in options.only:
            model.partial_fit(test.texts[::50], test.labels[::50])
            model.save(folder / "second.model")
            model.freeze(folder / "second.frozen")
            rows = (swaps(folder, kind, round(100_000 * scale)) for kind in ("frozen", "model"))
            header = "File", "Requests", "Swaps", "Errors"
            table(*header, "Most MB, swaps 1 to 10", "Most MB, swaps 11 to 20", rows=rows)


def filter_starts(folder, text, runs):
    """Medians of whole processes, taken in turn so that both meet the same noise."""
    model = folder / "mail.frozen"
    for package in ("guileless", "numpy", "lxml", "chardet"):  # as pip does on installing
        compileall.compile_dir(find_spec(package).submodule_search_locations[0], quiet=1)
    plain, html = EmailMessage(), EmailMessage()
    for message in (plain, html):
        message["From"], message["Subject"] = "someone@example.org", "A message"
    plain.set_content(text)
    html.set_content(f"<html><p>{escape(text)}</p></html>", subtype="html")
    messages = {
        "Plain": bytes(plain),
        "HTML": bytes(html),
        "Undeclared charset": b"Subject: Tr\xe8s bien\n\nD\xe9j\xe0 vu " + text.encode(),
    }
    numpy, ours = ["-c", "import numpy"], ["-m", "guileless", "filter", model]
    for name, message in messages.items():
        pairs = [(timed(ours, message), timed(numpy, b"")) for _ in range(runs)]
        wall, cpu = medians(pairs)
        size = f"{model.stat().st_size / 1e6:.0f}"
        yield name, size, round(1000 * wall[0]), wall[0] / wall[1], cpu[0] / cpu[1]


def medians(runs):
    """From [run][contestant][clock] to [clock][contestant]."""
    contestants = list(zip(*runs, strict=True))
    return [
        [statistics.median(run[clock] for run in own) for own in contestants] for clock in (0, 1)
    ]


def timed(arguments, stdin):
    """Wall and CPU seconds."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], input=stdin, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def throughput(folder, seconds):
    with server(folder / "first.frozen") as port:

        def rates(route, connections):
            before = meters(port)["process_cpu_seconds_total"]
            requests, errors, rate = results(wrk(folder, port, route, connections, seconds))
            assert errors == 0
            return rate, requests / (meters(port)["process_cpu_seconds_total"] - before)

        for connections in (1, 8, 32, 64):
            routes = "predict", "empty"
            runs = [[rates(route, connections) for route in routes] for _ in range(3)]
            (ours, empty), (our_cpu, empty_cpu) = medians(runs)
            shares = ours / empty, our_cpu / empty_cpu
            yield connections, f"{empty:,.0f}", f"{ours:,.0f}", *shares


def swaps(folder, kind, requests):
    path, memory = folder / "served", []
    shutil.copy(folder / f"first.{kind}", path)
    with server(path) as port:
        loading = wrk(folder, port, "predict", 64, 3600)
        try:
            for swap in range(1, SWAPS + 1):
                shutil.copy(folder / f"{('first', 'second')[swap % 2]}.{kind}", folder / "next")
                os.replace(folder / "next", path)
                while (now := meters(port))["guileless_model_switches_total"] < swap or (
                    now["guileless_rows_total"] < requests * swap / SWAPS
                ):
                    assert loading.poll() is None
                    time.sleep(0.05)
                memory.append(now["process_resident_memory_bytes"] / 1e6)
        finally:
            loading.send_signal(signal.SIGINT)
        sent, errors, _ = results(loading)
    halves = (f"{max(half):.0f}" for half in (memory[: SWAPS // 2], memory[SWAPS // 2 :]))
    return kind, f"{sent:,}", int(now["guileless_model_switches_total"]), errors, *halves


@contextmanager
def server(path):
    context = get_context("spawn")
    ports = context.Queue()
    process = context.Process(target=serve_with_an_empty_route, args=(path, ports))
    process.start()
    try:
        yield ports.get(timeout=300)
    finally:
        process.terminate()
        process.join()


def serve_with_an_empty_route(path, ports):
    from fastapi import Response

    from guileless.server.app import create_app
    from guileless.server.running import listen, server_for
    from guileless.server.watching import WatchedModel

    model = WatchedModel(path, lambda line: None)
    app = create_app(model, "", print)

    @app.post("/empty")
    async def empty():
        return Response()

    app.routes.insert(0, app.routes.pop())  # Routes are tried in order.
    with listen("127.0.0.1", 0) as listener, model.watching():
        ports.put(listener.getsockname()[1])
        server_for(app).run([listener])


def wrk(folder, port, route, connections, seconds):
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s"]
    command.append(f"http://127.0.0.1:{port}/{route}")
    command += ["-s", folder / "load.lua", "--", folder / "bodies"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def results(loading):
    """Requests, errors of any kind, and requests a second."""
    output = loading.communicate()[0]
    faults = "".join(re.findall(r"(?:Socket errors|3xx responses)(:.*)", output))
    return (
        int(re.search(r"(\d+) requests in", output)[1]),
        sum(map(int, re.findall(r"\d+", faults))),
        float(re.search(r"Requests/sec: *(\S+)", output)[1]),
    )


def meters(port):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        lines = re.findall(r"^(\w+) (\S+)$", connection.getresponse().read().decode(), re.M)
    return {name: float(value) for name, value in lines}


if __name__ == "__main__":
    main()
