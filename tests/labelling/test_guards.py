"""Only the owner gets in, and a bad request gets its cause."""

import socket
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import pytest
from labeller import Labeller

from guileless.labelling.app import create_app


@pytest.fixture
def page(write, start):
    write(text=["a secret invoice", "a parcel"])
    return start()


def test_every_route_but_the_empty_page_needs_the_token(page):
    paths = create_app(page.session, "any").openapi()["paths"]
    routes = [(path, method.upper()) for path in paths for method in paths[path] if path != "/"]
    assert len(routes) > 10
    for path, method in routes:
        for token in (None, "Bearer", "Bearer wrong"):
            assert page.send(path, method=method, Authorization=token).status == 401
    home = page.send("/", Authorization=None)
    assert (home.status, b"secret" in home.content) == (200, False)
    assert "default-src 'none'" in home.headers["Content-Security-Policy"]
    assert page.send("/api/next").headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "headers", [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}]
)
def test_another_site_is_refused_even_with_the_token(page, headers):
    body = {"id": page.id_of("a parcel"), "label": "billing"}
    assert page.send("/api/labels", body, **headers).status == 403
    assert page.send("/api/next", **headers).status == 403
    assert page.labels() == {}


def test_each_start_has_a_fresh_token_and_listens_on_loopback(write):
    write(text=["a text"])
    tokens = set()
    for _ in range(2):
        with closing(Labeller("inbox.csv", "--classes", "a,b", "-o", "m", token="")) as page:
            link = urlsplit(page.link)
            (token,) = parse_qs(link.fragment)["token"]
            assert page.send("/api/status", Authorization=f"Bearer {token}").status == 200
            assert page.send("/api/status").status == 401
            assert link.hostname == "127.0.0.1"
            tokens.add(token)
    assert len(tokens) == 2
    assert min(map(len, tokens)) >= 32


def test_a_port_in_use_is_refused_before_anything_is_written(write, command, tmp_path):
    write(text=["a text"])
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(AssertionError, match="use"),
    ):
        command(f"label inbox.csv --classes a,b -o m --port {taken.getsockname()[1]}")
    assert [path.name for path in tmp_path.iterdir()] == ["inbox.csv"]


def test_a_bad_request_gets_its_cause_and_changes_nothing(page):
    id = page.id_of("a parcel")
    for route, body, status, cause in [
        ("labels", b"{", 400, "JSON"),
        ("labels", b"[" * 100_000, 400, "JSON"),
        ("labels", b'{"id": "\xff", "label": "a"}', 400, "JSON"),
        ("labels", {"id": id}, 422, "label"),
        ("labels", {"id": id, "label": "billing", "how": "check"}, 422, "how"),
        ("labels", {"id": id, "label": "nothing"}, 422, "no class 'nothing'"),
        ("labels", {"id": id, "label": ["billing", "LoginProblem"]}, 422, "--several"),
        ("labels", {"id": id, "label": []}, 422, "one label"),
        ("labels", {"id": [id, "f00"], "label": "billing"}, 404, "'f00'"),
        ("labels", {"id": id, "label": "billing", "was": []}, 422, "was"),
        ("labels", {"id": id, "label": "x" * 1_000_000}, 413, "bytes"),
        ("skip", {"id": 3}, 422, "id"),
        ("undo", {"action": 1}, 422, "no label"),
        ("undo", {"action": 10**30}, 422, ""),
        ("history?start=-1", None, 422, "start"),
        ("search", None, 422, "q"),
        ("export?format=exe", None, 422, "format"),
        ("texts/nothing", None, 404, "nothing"),
        ("nothing", None, 404, "Not Found"),
    ]:
        refused = page.send(f"/api/{route}", body)
        assert (refused.status, cause in refused.json["error"]) == (status, True), refused.json
    assert page.labels() == {}
