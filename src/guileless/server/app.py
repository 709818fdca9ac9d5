"""The routes."""

import hmac
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from prometheus_client.exposition import choose_encoder
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from guileless import __version__
from guileless.errors import InputError
from guileless.predict.queries import columns_read
from guileless.progress import Notify
from guileless.server import bodies
from guileless.server.answering import Answerer
from guileless.server.bodies import to_json
from guileless.server.metrics import Meters
from guileless.server.page import page_response
from guileless.server.watching import WatchedModel

_JSON = "application/json"
_SCHEMA_AT = "#/components/schemas/{name}"
# FastAPI exports traces and request bodies wherever the environment points it.
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)


def create_app(model: WatchedModel, token: str, notify: Notify) -> FastAPI:
    """With a token, only what tells nothing of the model is open: /, /health and OpenAPI."""
    # Without `openapi_url` there are no pages of docs either, which would load from a CDN.
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=_NO_TELEMETRY)
    meters = Meters(model)
    answerer, page = Answerer(model, meters), page_response()
    schemas: dict[str, Any] = {}
    predicting, explaining = map(meters.latency.labels, ("/predict", "/explain"))

    def described(response: type | None, request: type | None = None) -> dict[str, Any]:
        """FastAPI would parse a body on the event loop, so it is only told what they hold."""

        def content(kind: type) -> dict[str, Any]:
            (schema,), parts = msgspec.json.schema_components([kind], ref_template=_SCHEMA_AT)
            schemas.update(parts)
            return {"content": {_JSON: {"schema": schema}}}

        responses = {"4XX": {"description": "A refusal", **content(bodies.ErrorResponse)}}
        extra: dict[str, Any] = {"responses": responses}
        if response is not None:
            responses["200"] = content(response)
        if request is not None:
            extra["requestBody"] = {"required": True, **content(request)}
        if token and response is not bodies.HealthResponse:
            extra["security"] = [{"bearer": []}]
        return {"openapi_extra": extra}

    async def answered(
        request: Request, answer: Callable[[bytes], Awaitable[bytes]], limit: int, latency: Any
    ) -> Response:
        start = time.perf_counter()
        try:
            _check_token(request, token)
            content = await answer(await bodies.read_body(request, limit))
        except InputError as error:
            return await refuse(request, HTTPException(422, str(error)))
        except HTTPException as error:
            return await refuse(request, error)
        except Exception as error:
            # Not its message, which may quote a text.
            place = traceback.extract_tb(error.__traceback__)[-1]
            notify(f"A request failed: {type(error).__name__} at {place.filename}:{place.lineno}")
            return await refuse(request, HTTPException(500, "The server failed. See its log."))
        latency.observe(time.perf_counter() - start)
        return Response(content, media_type=_JSON)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        meters.errors[error.status_code] += 1
        return Response(to_json({"error": error.detail}), error.status_code, error.headers, _JSON)

    @app.post("/predict", **described(bodies.PredictResponse, bodies.PredictRequest))
    async def predict(request: Request) -> Response:
        """One prediction for each text or row, in order."""
        return await answered(request, answerer.predict, bodies.MAX_BODY_BYTES, predicting)

    @app.post("/explain", **described(bodies.ExplainResponse, bodies.ExplainRequest))
    async def explain(request: Request) -> Response:
        """Each word's push towards the likeliest label, in log odds."""
        return await answered(request, answerer.explain, bodies.MAX_EXPLAIN_BYTES, explaining)

    @app.head("/health", include_in_schema=False)
    @app.get("/health", **described(bodies.HealthResponse))
    async def health() -> Response:
        """Answers whenever a model is being served."""
        return Response('{"status":"ok"}', media_type=_JSON)

    @app.get("/model", **described(bodies.ModelResponse))
    async def describe_model(request: Request) -> Response:
        """The model that answers now."""
        _check_token(request, token)
        predictor, checksum = model.served
        about = predictor.about
        description = bodies.ModelResponse(
            predictor.classes.tolist(),
            *columns_read(predictor),
            about.get("metric"),
            about.get("forecast"),
            bool(about.get("changed_since_tuning")),
            checksum,
        )
        return Response(to_json(msgspec.structs.asdict(description)), media_type=_JSON)

    @app.get("/metrics", response_class=Response, **described(None))
    async def metrics(request: Request) -> Response:
        """For Prometheus."""
        _check_token(request, token)
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(meters.registry), media_type=media_type)

    openapi = get_openapi(title="guileless", version=__version__, routes=app.routes)
    bearer = {"bearer": {"type": "http", "scheme": "bearer"}}
    openapi["components"] = {"schemas": schemas, "securitySchemes": bearer}

    @app.get("/openapi.json")
    async def describe_routes() -> Response:
        return Response(to_json(openapi), media_type=_JSON)

    @app.get("/")
    async def show_page() -> Response:
        return page

    app.add_middleware(Shortcut, path="/predict", endpoint=predict)
    return app


class Shortcut:
    """Takes one route round FastAPI's routing and arguments, which cost more than a prediction."""

    def __init__(
        self, app: ASGIApp, path: str, endpoint: Callable[[Request], Awaitable[Response]]
    ) -> None:
        self._app, self._path, self._endpoint = app, path, endpoint

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = scope.get("path") == self._path and scope.get("method") == "POST"
        respond = await self._endpoint(Request(scope, receive)) if is_ours else self._app
        await respond(scope, receive, send)


def _check_token(request: Request, token: str) -> None:
    if not token:
        return
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    expected = token.encode(errors="surrogateescape")
    is_right = hmac.compare_digest(given.strip(" ").encode("latin-1"), expected)
    if not is_right or scheme.lower() != "bearer":
        message = "Send the server's token in a header: Authorization: Bearer TOKEN"
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
