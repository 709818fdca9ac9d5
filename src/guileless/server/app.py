"""The routes."""

import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client.exposition import choose_encoder
from starlette.exceptions import HTTPException

from guileless.errors import InputError
from guileless.limits import MAX_BODY_BYTES, MAX_EXPLAIN_BYTES
from guileless.predict.queries import columns_read
from guileless.server import bodies
from guileless.server.answering import Answerer
from guileless.server.bodies import to_json
from guileless.server.frame import bare_app, token_check
from guileless.server.metrics import Meters
from guileless.server.own_site import OwnSiteOnly
from guileless.server.page import page_response
from guileless.server.watching import WatchedModel
from guileless.work import Notify

_JSON = "application/json"
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "A refusal", "model": bodies.ErrorResponse}
}


def create_app(model: WatchedModel, token: str, notify: Notify) -> FastAPI:
    """With a token, only what tells nothing of the model is open: /, /health and OpenAPI."""
    app = bare_app()
    guarded = APIRouter(dependencies=[token_check(token)] if token else [], responses=_REFUSALS)
    meters = Meters(model)
    answerer, page = Answerer(model, meters), page_response("guileless.server.page")

    async def answered(
        request: Request, answer: Callable[[bytes], Awaitable[bytes]], limit: int
    ) -> Response:
        start = time.perf_counter()
        try:
            content = await answer(await bodies.read_body(request, limit))
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except HTTPException:
            raise
        except Exception as error:
            # Not its message, which may quote a text.
            place = traceback.extract_tb(error.__traceback__)[-1]
            notify(f"A request failed: {type(error).__name__} at {place.filename}:{place.lineno}")
            raise HTTPException(500, "The server failed. See its log.") from None
        meters.latency.labels(request.scope["path"]).observe(time.perf_counter() - start)
        return Response(content, media_type=_JSON)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        meters.errors.labels(error.status_code).inc()
        return Response(to_json({"error": error.detail}), error.status_code, error.headers, _JSON)

    @guarded.post(
        "/predict",
        response_model=bodies.PredictResponse,
        openapi_extra=_takes(bodies.PredictRequest),
    )
    async def predict(request: Request) -> Response:
        """One prediction for each text or row, in order."""
        return await answered(request, answerer.predict, MAX_BODY_BYTES)

    @guarded.post(
        "/explain",
        response_model=bodies.ExplainResponse,
        openapi_extra=_takes(bodies.ExplainRequest),
    )
    async def explain(request: Request) -> Response:
        """Each word's push towards the likeliest label, in log odds."""
        return await answered(request, answerer.explain, MAX_EXPLAIN_BYTES)

    @guarded.get("/model", response_model=bodies.ModelResponse)
    async def describe_model() -> Response:
        """The model that answers now."""
        predictor, checksum = model.served
        description = bodies.ModelResponse(
            predictor.classes.tolist(),
            *columns_read(predictor),
            predictor.facts.metric,
            dict(predictor.facts.forecast or {}) or None,
            predictor.facts.changed_since_tuning,
            predictor.facts.is_measured,
            checksum,
        )
        return Response(to_json(vars(description)), media_type=_JSON)

    @guarded.get("/metrics", response_class=Response)
    async def metrics(request: Request) -> Response:
        """For Prometheus."""
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(meters.current_registry()), media_type=media_type)

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> bodies.HealthResponse:
        """Answers whenever a model is being served."""
        return bodies.HealthResponse("ok")

    @app.head("/", include_in_schema=False)
    @app.get("/", include_in_schema=False)
    async def show_page() -> Response:
        return page

    app.include_router(guarded)
    if not token:
        app.add_middleware(
            OwnSiteOnly, advice="To allow others, start the server with GUILELESS_TOKEN."
        )
    return app


def _takes(body: type) -> dict[str, Any]:
    """For OpenAPI. FastAPI's own parsing has no limit on size, and would hold up the event loop."""
    schema = msgspec.json.schema(body)["$defs"][body.__name__]
    return {"requestBody": {"required": True, "content": {_JSON: {"schema": schema}}}}
