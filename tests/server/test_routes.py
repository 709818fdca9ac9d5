import hashlib
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from corpora import topics
from prometheus_client.parser import text_string_to_metric_families

from guileless import Predictor, TextClassifier, TextNB, load
from guileless.server import answering, bodies

TEXTS = [*topics(150, seed=1).texts, "", "nothing known"]


@pytest.mark.parametrize("how", ["save", "freeze"])
def test_predictions_are_the_librarys_whatever_the_size_of_the_request(how, careful, serve):
    server = serve(careful, how=how)
    predictor = Predictor.load(server.path)
    replies = server.predictions(texts=TEXTS)
    assert [reply["prediction"] for reply in replies] == predictor.predict(TEXTS).tolist()
    assert {tuple(reply) for reply in replies} == {("prediction", "confidence", "known_words")}
    assert server.predictions(texts=TEXTS * 30) == replies * 30
    assert server.predictions(rows=[{"id": 1, "text": text} for text in TEXTS]) == replies
    assert server.predictions(texts=[]) == []

    def alone(n):
        (reply,) = server.predictions(texts=[TEXTS[n]], top=n % 2 or None)
        assert ("suggestion_1" in reply) == n % 2
        return {key: reply[key] for key in replies[0]}

    with ThreadPoolExecutor(16) as clients:
        assert list(clients.map(alone, range(len(TEXTS)))) == replies


def test_top_adds_the_likeliest_classes(server):
    (reply,) = server.predictions(texts=["rain"], top=5)
    assert (reply["suggestion_1"], reply["suggestion_2"]) == ("weather", "sport")
    assert reply["suggestion_2_confidence"] == pytest.approx(5 / 26)
    assert "suggestion_3" not in reply


def test_rows_give_a_model_its_columns(tabled, serve):
    server, row = serve(tabled), {"title": "w1 w7", "body": None, "desk": "s"}
    expected = tabled.predict_proba({name: [value] for name, value in row.items()}).max()
    assert server.predictions(rows=[row])[0]["confidence"] == pytest.approx(expected)
    assert server("/explain", {"row": row}).json["confidence"] == pytest.approx(expected)
    refused = server("/predict", {"rows": [row, {"title": "w1", "desk": "s"}]})
    assert refused.json["error"].startswith("rows[1]: The row has no key 'body'")


def test_a_model_with_an_encoder_is_served_and_leaves_no_trace(minilm, serve, tmp_path):
    beasts = "dog cat horse wolf tiger lion bear fox zebra monkey otter deer moose mouse"
    lands = "France Spain Italy Peru Japan Kenya Chile Norway Egypt India Ghana Cuba Iran Poland"
    model = TextClassifier(encoder=str(minilm), cv=2, audit=False)
    model.fit(f"{beasts} {lands}".split(), ["beast"] * 14 + ["land"] * 14)
    server = serve(model, how="freeze")
    replies = server.predictions(texts=TEXTS[:40])
    assert not (tmp_path / "assets").exists()
    expected = model.predict_proba(TEXTS[:40]).max(axis=1)
    assert [reply["confidence"] for reply in replies] == pytest.approx(expected, abs=0.02)
    words = server("/explain", {"text": "w1"}).json["words"]
    assert "(the encoder)" in [word["word"] for word in words]


def test_a_model_with_several_labels_gives_lists(several, serve):
    server, expected = serve(several, how="freeze"), several.predict(TEXTS)
    replies = server.predictions(texts=TEXTS, top=2)
    assert [reply["prediction"] for reply in replies] == expected
    assert all(0 <= reply["confidence"] <= 1 and reply["suggestion_2"] for reply in replies)
    count = sum("sport" in labels for labels in expected)
    assert f'{{label="sport"}} {count}.0' in server("/metrics").content.decode()
    assert server("/explain", {"text": "w1"}).json["runner_up"] is None


def test_explain_is_the_librarys_with_the_tokens_in_order(server, tiny):
    text = "Rain, goal \ud83d"
    answer = server("/explain", {"text": text}).json
    tokens = answer.pop("tokens")
    assert answer == tiny.explain(text).to_dict()
    assert [each["token"] for each in tokens] == ["rain", ",", "goal", "\ud83d"]
    assert sum(each["push"] for each in tokens) == pytest.approx(answer["margin"] - answer["prior"])
    assert server.predictions(texts=[text, None])[0]["known_words"] == 2


def test_model_gives_classes_forecast_and_checksum(careful, serve):
    server = serve(careful, how="freeze")
    about = server("/model").json
    assert about["classes"] == ["food", "sport", "weather"]
    assert about["forecast"] == careful.report_.to_dict()["forecast"]
    assert about["checksum"] == hashlib.sha256(server.path.read_bytes()).hexdigest()


def test_metrics_count_what_was_answered(careful, serve):
    server = serve(careful)
    requests = [TEXTS[:110], *([text] for text in TEXTS[110:])]
    given = [reply["prediction"] for texts in requests for reply in server.predictions(texts=texts)]
    server("/predict", b"{")
    counts = {
        (sample.name.removeprefix("guileless_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(server("/metrics").content.decode())
        for sample in family.samples
    }
    assert counts["rows_total",] == counts["measured_rows_total",] == len(TEXTS)
    assert counts["withheld_rows_total",] == given.count(None) > 0
    assert counts["unfamiliar_rows_total",] == (careful.familiarity(TEXTS) < 0.05).sum() > 0
    assert counts["predictions_total", "weather"] == given.count("weather") > 0
    assert counts["request_seconds_count", "/predict"] == len(requests)
    assert counts["errors_total", "400"] == 1


def test_openapi_describes_every_route_and_is_whole(server):
    content = server("/openapi.json").content.decode()
    described = json.loads(content)
    assert set(described["paths"]) == {"/predict", "/explain", "/health", "/model", "/metrics"}
    schemas = described["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', content)) == set(schemas)
    for name, answer in {
        "Prediction": server.predictions(texts=["rain"])[0],
        "ExplainResponse": server("/explain", {"text": "rain"}).json,
        "ModelResponse": server("/model").json,
        "HealthResponse": server("/health").json,
    }.items():
        assert set(schemas[name]["required"]) == set(answer)
    assert server("/docs").status == server("/redoc").status == 404


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/predict", b"", 400, "Not valid JSON"),
        ("/predict", b'{"texts": ["r\xe5in"]}', 400, "UTF-8"),
        ("/predict", b"[" * 100_000, 400, "nested too deeply"),
        ("/predict", b'{"top": ' + b"9" * 5000 + b"}", 400, "too many digits"),
        ("/predict?top=2", {"texts": ["a"]}, 400, "in the JSON body"),
        ("/predict", ["a"], 422, "Expected `object`"),
        ("/predict", {}, 422, "Send either"),
        ("/predict", {"texts": [], "rows": []}, 422, "Send either"),
        ("/predict", {"text": "a"}, 422, "unknown field `text`"),
        ("/predict", {"\ud83d": "a"}, 422, "Either `texts`"),
        ("/predict", {"texts": "a"}, 422, "$.texts"),
        ("/predict", {"texts": ["a", 1]}, 422, "$.texts[1]"),
        ("/predict", {"texts": ["a"], "top": 0}, 422, "$.top"),
        ("/predict", {"rows": [{"text": {}}]}, 422, "must be a string"),
        ("/predict", {"texts": [""] * 100_001}, 413, "limit of 100,000"),
        ("/predict", {"texts": ["", "a" * 1_000_001]}, 413, "index 1 is over the limit"),
        ("/explain", {"text": "a" * 1_000_000}, 413, "limit of 1,000,000"),
        ("/explain", (b" " * 100_000,) * 11, 413, "limit of 1,000,000"),
        ("/explain", {}, 422, "Send either"),
        ("/predict", None, 405, "Method Not Allowed"),
        ("/learn", {}, 404, "Not Found"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_the_cause(route, body, status, cause, server):
    refused = server(route, body)
    assert refused.status == status
    assert cause in refused.json["error"]


def test_an_oversized_request_is_refused_before_its_body_is_sent(server):
    assert server("/predict", method="POST", content_length=str(10**12)).status == 413


def test_endless_headers_are_cut_off(server):
    try:
        status = server("/health", padding="a" * 3_000_000).status
    except ConnectionError:  # The refusal came while the client was still sending.
        status = 400
    assert status == 400
    assert server("/health", padding="a" * 30_000).status == 200


def test_the_token_guards_all_that_tells_of_the_model(tiny, serve):
    server = serve(tiny, token="s3cret")
    guarded = {
        "/predict": {"texts": []},
        "/explain": {"text": ""},
        "/model": None,
        "/metrics": None,
    }
    for route, body in guarded.items():
        assert server(route, body).headers["WWW-Authenticate"] == "Bearer"
        for wrong in ("Bearer s3cre", "Basic s3cret", "Bearer ", "Bearer s3cr\xe9t"):
            assert server(route, body, authorization=wrong).status == 401
        assert server(route, body, authorization="bearer s3cret").status == 200
    assert [server(route).status for route in ("/", "/health", "/openapi.json")] == [200] * 3


def test_a_large_batch_holds_up_neither_health_nor_small_requests(server, monkeypatch):
    started, released, replies_of = threading.Event(), threading.Event(), answering.replies_of

    def stalled(predictor, asked, routed):
        if len(routed.withheld) > 1:
            started.set()
            assert released.wait(30)
        return replies_of(predictor, asked, routed)

    monkeypatch.setattr(answering, "replies_of", stalled)
    with ThreadPoolExecutor(1) as client:
        large = client.submit(server.predictions, texts=["rain"] * 5000)
        assert started.wait(30)
        assert server("/health").json == {"status": "ok"}
        assert server.predictions(texts=["goal"])[0]["prediction"] == "sport"
        assert not large.done()
        released.set()
        assert len(large.result()) == 5000


def test_a_fault_is_logged_without_its_text(server, monkeypatch, capfd):
    def fail(predictor, queries):
        raise KeyError(queries[0])

    monkeypatch.setattr(answering, "inputs_in_runs", fail)
    assert server("/predict", {"texts": ["confidential"]}).status == 500
    assert "KeyError" in server.log[-1]
    assert "confidential" not in "".join([*server.log, *capfd.readouterr()])


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "evil.example"},
        {"host": "localhost.evil.example:8000"},
        {"host": "evil.example@localhost"},
        {"origin": "http://evil.example"},
        {"origin": "http://localhost:1"},
        {"origin": "null"},
    ],
)
def test_without_a_token_another_sites_request_is_refused(server, headers):
    for route, body in (
        ("/predict", {"texts": ["rain"]}),
        ("/model", None),
        ("/openapi.json", None),
    ):
        received = server(route, body, **headers)
        assert received.status == 403
        assert "GUILELESS_TOKEN" in received.json["error"]


def test_its_own_names_are_answered_and_with_a_token_any(server, tiny, serve):
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:9", "[::1]:8000"):
        assert server("/model", host=host, origin=f"http://{host}").status == 200
    guarded = serve(tiny, "secret")
    assert guarded("/model", host="proxy.example", authorization="Bearer secret").status == 200


def test_an_offer_of_http_2_is_passed_over(server):
    offer = {
        "connection": "Upgrade, HTTP2-Settings",
        "upgrade": "h2c",
        "http2_settings": "AAMAAABk",
    }
    assert (
        server("/predict", {"texts": ["rain"]}, **offer).json
        == server("/predict", {"texts": ["rain"]}).json
    )


def test_the_page_answers_head(server):
    assert (server("/", method="HEAD").status, server("/", method="HEAD").content) == (200, b"")


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        (b"", b""),
        (b"POST /predict HTTP/1.1\r\nHost: loc", b""),
        (
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n",
            b"HTTP/1.1 408",
        ),
    ],
)
def test_a_request_that_never_ends_is_closed(server, monkeypatch, sent, answer):
    monkeypatch.setattr(bodies, "SECONDS_TO_SEND", 0.2)
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as client:
        client.sendall(sent)
        assert client.makefile("rb").read()[:12] == answer


def test_a_client_that_leaves_mid_body_is_not_scored(tiny, serve):
    server = serve(tiny)
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        start = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n"
        client.sendall(start + b'{"texts": ["rain"]}')
    server.predictions(texts=["goal"])
    assert not re.search(rb'_total{label="weather"} [1-9]', server("/metrics").content)
    assert re.search(rb'_total{label="sport"} 1', server("/metrics").content)


@pytest.mark.parametrize("item", [b"{}", b"[]", b"0.1"])
def test_millions_of_small_values_are_refused_unparsed(server, monkeypatch, item):
    assert len(server.predictions(texts=['\\", {[' * 100] * 4000)) == 4000
    monkeypatch.setattr(bodies, "parse_json", None)
    assert server("/predict", b'{"rows":[%b]}' % b",".join([item] * 3_000_000)).status == 413


def test_openapi_has_every_key_of_an_explanation(careful, several, serve):
    for model in (careful, several):
        server = serve(model)
        schema = server("/openapi.json").json["components"]["schemas"]["ExplainResponse"]
        given = server("/explain", {"text": "w1 w2"}).json.keys()
        assert set(schema["required"]) <= given <= schema["properties"].keys()
    assert {"threshold", "others"} <= schema["properties"].keys()


@pytest.mark.parametrize("is_from_a_file", [False, True])
def test_decomposed_accents_get_pythons_answer(serve, command, is_from_a_file):
    rows = [f"{word} n{n}" for n in range(6) for word in ("café", "thé")], ["coffee", "tea"] * 6
    command("train rows.csv --set tokenizer=whitespace -o m", rows=rows)
    model = load("m") if is_from_a_file else TextNB(tokenizer="whitespace").fit(*rows)
    server, texts = serve(model), ["the\u0301"]
    (reply,) = server.predictions(texts=texts)
    for each in (model, Predictor.load(server.path)):
        assert reply["confidence"] == pytest.approx(each.predict_proba(texts).max())
    assert reply["known_words"] == is_from_a_file
