"""From a request's body to the response's, without holding up the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.exceptions import HTTPException

from guileless.errors import InputError
from guileless.predict.answers import Asked
from guileless.predict.inner import InnerPredictor
from guileless.predict.notebook import token_pushes
from guileless.predict.queries import Query, Reply, inputs_in_runs, query_of, replies_of
from guileless.server.bodies import (
    MAX_ROW_CHARACTERS,
    MAX_ROWS,
    MAX_SUGGESTIONS,
    ExplainRequest,
    PredictRequest,
    parse_body,
    to_json,
)
from guileless.server.metrics import Meters
from guileless.server.watching import Served, WatchedModel
from guileless.threads import thread_count

# Up to these sizes, handing a request to a thread would cost about as much as answering it.
_SMALL_BYTES, _SMALL_CELLS = 16_000, 100
# Python's threads take turns, and NumPy and the JSON encoder finish a call before they yield.
_CELLS_AT_ONCE = 2_000


class _Lane:
    """One thread with a bounded queue. More would only take turns with the event loop."""

    def __init__(self, places: int) -> None:
        self._thread, self._places = ThreadPoolExecutor(1), places

    async def run(self, work: Callable[..., bytes], *arguments: Any) -> bytes:
        if not self._places:
            raise HTTPException(429, "Too many requests are waiting.", {"Retry-After": "1"})
        self._places -= 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        finally:
            self._places += 1


class _Gathering:
    """Small requests from one turn of the event loop. One call scores them all for little more."""

    def __init__(self, served: Served, top: int) -> None:
        self.served, self.top = served, top
        self.queries: list[Query] = []
        self.replies: list[Reply] | None = None


class Answerer:
    def __init__(self, model: WatchedModel, meters: Meters) -> None:
        self._model, self._meters = model, meters
        self._short, self._long = _Lane(1024), _Lane(32)
        self._open: dict[tuple[str, int], _Gathering] = {}

    async def predict(self, body: bytes) -> bytes:
        served = self._model.served
        if len(body) > _SMALL_BYTES:
            return await self._long.run(self._predict_alone, served, body)
        queries, top = _queries_in(body, served.predictor)
        if len(queries) * (1 + top) > _SMALL_CELLS:
            return await self._long.run(self._predict_alone, served, body)
        if served.predictor.has_encoder:
            return await self._short.run(self._predict_alone, served, body)
        key = served.checksum, top
        gathering = self._open.get(key) or self._open.setdefault(key, _Gathering(served, top))
        start = len(gathering.queries)
        gathering.queries += queries
        await asyncio.sleep(0)
        if gathering.replies is None:  # The first to come back scores them all.
            self._open.pop(key, None)
            parts = self._replies(gathering.served, gathering.queries, top, threads=1)
            gathering.replies = [reply for part in parts for reply in part]
        return to_json({"predictions": gathering.replies[start : start + len(queries)]})

    async def explain(self, body: bytes) -> bytes:
        lane = self._long if len(body) > _SMALL_BYTES else self._short
        return await lane.run(_explained, self._model.served.predictor, body)

    def _predict_alone(self, served: Served, body: bytes) -> bytes:
        parts = self._replies(served, *_queries_in(body, served.predictor), thread_count(-1))
        return b'{"predictions":[%b]}' % b",".join(to_json(part)[1:-1] for part in parts)

    def _replies(
        self, served: Served, queries: list[Query], top: int, threads: int
    ) -> Iterator[list[Reply]]:
        predictor = served.predictor
        asked, has_familiarity = Asked(top=top), predictor.has_familiarity
        stride = max(1, _CELLS_AT_ONCE // (1 + top))
        for start in range(0, len(queries), stride):
            for inputs in inputs_in_runs(predictor, queries[start : start + stride]):
                routed = predictor.route(
                    inputs, threads, probabilities=top > 0, logits=has_familiarity
                )
                replies = replies_of(predictor, asked, routed)
                self._meters.count(predictor.for_inputs(inputs), routed, replies)
                yield replies


def _queries_in(body: bytes, predictor: InnerPredictor) -> tuple[list[Query], int]:
    request = parse_body(body, PredictRequest)
    if (request.texts is None) == (request.rows is None):
        raise InputError('Send either {"texts": ["..."]} or {"rows": [{...}]}.')
    size = len(request.texts or request.rows or ())
    top = min(request.top, len(predictor.classes)) if request.top else 0
    if size > MAX_ROWS:
        raise HTTPException(413, f"{size:,} rows are over the limit of {MAX_ROWS:,} a request.")
    if size * top > MAX_SUGGESTIONS:
        raise HTTPException(413, f"Rows times top may be at most {MAX_SUGGESTIONS:,} a request.")
    queries: list[Query] = [text or "" for text in request.texts or ()]
    for place, row in enumerate(request.rows or ()):
        try:
            queries.append(query_of(row, predictor))
        except InputError as error:
            raise InputError(f"rows[{place}]: {error}") from None
    for place, query in enumerate(queries if len(body) > MAX_ROW_CHARACTERS else ()):
        cells = [query] if isinstance(query, str) else query.values()
        if sum(len(cell) for cell in cells if isinstance(cell, str)) > MAX_ROW_CHARACTERS:
            limit = f"the limit of {MAX_ROW_CHARACTERS:,} characters"
            raise HTTPException(413, f"The row at index {place} is over {limit}. Send its start.")
    return queries, top


def _explained(predictor: InnerPredictor, body: bytes) -> bytes:
    request = parse_body(body, ExplainRequest)
    if (request.text is None) == (request.row is None):
        raise InputError('Send either {"text": "..."} or {"row": {...}}.')
    row = request.row
    explanation = predictor.explain(request.text if row is None else query_of(row, predictor))
    tokens = [
        {"column": column, "token": token, "push": push}
        for column, pushes in token_pushes(explanation).items()
        for token, push in pushes
    ]
    return to_json(explanation.to_dict() | {"tokens": tokens})
