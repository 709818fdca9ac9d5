"""From a request's body to the response's, without holding up the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.exceptions import HTTPException

from guileless.errors import InputError
from guileless.limits import MAX_REQUEST_ROWS, MAX_ROW_CHARACTERS, MAX_SUGGESTIONS
from guileless.predict.answers import Asked
from guileless.predict.explanation import token_pushes
from guileless.predict.predictor import Predictor
from guileless.predict.queries import Query, inputs_in_runs, query_of, replies_of
from guileless.server.bodies import (
    ExplainRequest,
    PredictRequest,
    parse_body,
    to_json,
)
from guileless.server.metrics import Meters
from guileless.server.watching import WatchedModel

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


class Answerer:
    """Short and long requests wait in separate lanes, so a large batch holds up no small one."""

    def __init__(self, model: WatchedModel, meters: Meters) -> None:
        self._model, self._meters = model, meters
        self._short, self._long = _Lane(1024), _Lane(32)

    async def predict(self, body: bytes) -> bytes:
        predictor = self._model.served.predictor
        if len(body) <= _SMALL_BYTES:
            queries, top = _queries_in(body, predictor)
            if len(queries) * (1 + top) <= _SMALL_CELLS:
                if predictor.formula.dense:
                    return await self._short.run(self._predicted, predictor, queries, top)
                return self._predicted(predictor, queries, top)
        return await self._long.run(
            lambda: self._predicted(predictor, *_queries_in(body, predictor))
        )

    async def explain(self, body: bytes) -> bytes:
        lane = self._long if len(body) > _SMALL_BYTES else self._short
        return await lane.run(_explained, self._model.served.predictor, body)

    def _predicted(self, predictor: Predictor, queries: list[Query], top: int) -> bytes:
        # A limit of 0 withholds nothing, but has familiarity measured for the metrics.
        asked, parts = (
            Asked(top=top, min_familiarity=0 if predictor.facts.familiarity else None),
            [],
        )
        stride = max(1, _CELLS_AT_ONCE // (1 + top))
        for start in range(0, len(queries), stride):
            for inputs in inputs_in_runs(predictor, queries[start : start + stride]):
                routed = asked.route(predictor, inputs)
                replies = replies_of(predictor, asked, routed._replace(familiarity=None))
                self._meters.count(routed, replies)
                parts.append(to_json(replies)[1:-1])
        return b'{"predictions":[%b]}' % b",".join(parts)


def _queries_in(body: bytes, predictor: Predictor) -> tuple[list[Query], int]:
    request = parse_body(body, PredictRequest)
    if (request.texts is None) == (request.rows is None):
        raise InputError('Send either {"texts": ["..."]} or {"rows": [{...}]}.')
    size = len(request.texts or request.rows or ())
    top = min(request.top, len(predictor.classes)) if request.top else 0
    if size > MAX_REQUEST_ROWS:
        raise HTTPException(
            413, f"{size:,} rows are over the limit of {MAX_REQUEST_ROWS:,} a request."
        )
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


def _explained(predictor: Predictor, body: bytes) -> bytes:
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
