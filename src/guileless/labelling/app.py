"""The labelling page's routes. All but the empty page itself need the token."""

import asyncio
import sqlite3
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import Meta, Struct
from starlette.exceptions import HTTPException

from guileless.errors import InputError
from guileless.labelling import classes, views
from guileless.labelling.background import Stopped
from guileless.labelling.session import Session
from guileless.limits import MAX_LABELLING_BYTES
from guileless.server import bodies
from guileless.server.frame import bare_app, token_check
from guileless.server.own_site import OwnSiteOnly
from guileless.server.page import page_response

Name = str | int
Start = Annotated[int, Query(ge=0, le=10**9)]
_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class LabelRequest(Struct, forbid_unknown_fields=True):
    """It takes an `id`, or a list of them, and a `label`: a class's name, a list, or null."""

    id: str | Annotated[list[str], Meta(min_length=1, max_length=1000)]
    label: Name | list[Name] | None
    how: Literal["search", "review", "edit"] = "edit"
    was: list[list[Name] | None] | None = None  # the labels that each text was shown with
    add: bool = False  # With several labels a row, each text keeps those that it has.


class SkipRequest(Struct, forbid_unknown_fields=True):
    """It takes a text's `id`."""

    id: str


class UndoRequest(Struct, forbid_unknown_fields=True):
    """It takes the `action` that a change was answered with."""

    action: int


class ClassRequest(Struct, forbid_unknown_fields=True):
    """It takes a class's `name` and what to `do`: add, change, join (`into` another) or remove."""

    do: Literal["add", "change", "join", "remove"]
    name: str
    new_name: str | None = None
    description: str | None = None
    into: str = ""


def create_app(session: Session, token: str) -> FastAPI:
    app = bare_app(openapi_url=None)
    api = APIRouter(prefix="/api", dependencies=[token_check(token)])
    page = page_response("guileless.labelling.page")

    def item_of(id: str) -> int:
        if (item := session.sheet.item_of(id)) is None:
            raise HTTPException(404, f"No text has the id {id!r:.40}.")
        return item

    async def changing(request: Request, kind: Any, change: Callable[[Any], Any]) -> Response:
        """A change waits for the disk, so it runs beside the event loop."""
        body = bodies.parse_body(await bodies.read_body(request, MAX_LABELLING_BYTES), kind)
        return _json(await asyncio.to_thread(change, body))

    @api.get("/next")
    async def next_text(tab: Annotated[str, Query(max_length=40)] = "") -> Response:
        if (pick := session.next(tab)) is None:
            return _json({"id": None, "text": None, "suggestions": []})
        return _json(views.whole_text(session, pick.item, pick))

    @api.get("/texts/{id}")
    async def one_text(id: str) -> Response:
        return _json(views.whole_text(session, item_of(id)))

    @api.get("/status")
    async def status() -> Response:
        return _json(views.status(session))

    @api.get("/history")
    def history(start: Start = 0) -> Response:
        return _json(views.history(session, start))

    @api.get("/search")
    def search(q: Annotated[str, Query(max_length=500)], start: Start = 0) -> Response:
        return _json(views.search(session, q, start))

    @api.get("/doubts")
    def doubts() -> Response:
        return _json(views.doubts(session))

    @api.post("/labels")
    async def label(request: Request) -> Response:
        def change(body: LabelRequest) -> dict[str, int]:
            items = list(map(item_of, [body.id] if isinstance(body.id, str) else body.id))
            if body.was is not None and len(body.was) != len(items):
                raise InputError("`was` takes the labels of each text, in the order of `id`.")
            names = [body.label] if isinstance(body.label, Name) else body.label
            return {"action": session.label(items, names, body.how, body.was, body.add)}

        return await changing(request, LabelRequest, change)

    @api.post("/skip")
    async def skip(request: Request) -> Response:
        return await changing(
            request, SkipRequest, lambda body: {"action": session.skip(item_of(body.id))}
        )

    @api.post("/undo")
    async def undo(request: Request) -> Response:
        def change(body: UndoRequest) -> dict[str, int]:
            session.undo(body.action)
            return {}

        return await changing(request, UndoRequest, change)

    @api.post("/classes")
    async def change_class(request: Request) -> Response:
        def change(body: ClassRequest) -> dict[str, int]:
            with session.writing:
                ledger, name = session.ledger, body.name
                if body.do == "add":
                    event = classes.added(ledger, name, body.description or "")
                elif body.do == "change":
                    event = classes.changed(ledger, name, body.new_name, body.description)
                elif body.do == "join":
                    event = classes.joined(ledger, name, body.into)
                else:
                    event = classes.removed(ledger, name)
                return {"action": session.record([event])}

        return await changing(request, ClassRequest, change)

    @api.post("/finish")
    def finish() -> Response:
        return _json(session.finish())

    @api.get("/export")
    def export(format: Literal["xlsx", "csv", "parquet", "jsonl"] = "csv") -> Response:
        with tempfile.TemporaryDirectory(prefix="guileless-") as folder:
            session.export(path := Path(folder, f"labelled.{format}"))
            named = {"Content-Disposition": f'attachment; filename="{path.name}"'}
            return Response(path.read_bytes(), 200, _PRIVATE | named, "application/octet-stream")

    @app.get("/")
    async def show_page() -> Response:
        return page

    for kind in (
        HTTPException,
        RequestValidationError,
        InputError,
        OSError,
        sqlite3.Error,
        Stopped,
    ):
        app.add_exception_handler(kind, _refusal)
    app.include_router(api)
    app.add_middleware(OwnSiteOnly, advice="Open the link that guileless label printed.")
    return app


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        (*_, name), cause = error.errors()[0]["loc"], error.errors()[0]["msg"]
        return _json({"error": f"{name}: {cause}."}, 422)
    if isinstance(error, InputError):
        return _json({"error": str(error)}, 409 if isinstance(error, classes.Conflict) else 422)
    if isinstance(error, Stopped):
        return _json({"error": "guileless label is stopping."}, 503)
    return _json({"error": f"This wasn't saved: {getattr(error, 'strerror', None) or error}."}, 507)


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(bodies.to_json(content), status, _PRIVATE | (headers or {}), "application/json")
