"""The socket and the server's life."""

import asyncio
import ipaddress
import socket
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from guileless.errors import InputError
from guileless.limits import MAX_HEADER_BYTES
from guileless.server import bodies
from guileless.server.app import create_app
from guileless.server.watching import WatchedModel
from guileless.work import Notify

_SECONDS_TO_FINISH = 5


def serve(path: Path, host: str, port: int, token: str, notify: Notify) -> None:
    model = WatchedModel(path, notify)
    with listen(host, port) as listener, model.watching():
        for line in greeting(path, *listener.getsockname()[:2], has_token=bool(token)):
            notify(line)
        server_for(create_app(model, token, notify)).run([listener])


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        access_log=False,  # An address can hold a text.
        log_level="error",
        http=_ImpatientProtocol,
        h11_max_incomplete_event_size=MAX_HEADER_BYTES,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


class _ImpatientProtocol(H11Protocol):
    """Uvicorn waits for a request's headers for ever.

    Its faster protocol, on httptools, drops the body of a request that offers HTTP/2.
    """

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._expect_headers()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._expect_headers()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        super().connection_lost(exc)

    def _expect_headers(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(bodies.SECONDS_TO_SEND, self._close_if_idle)

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


def listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Can't listen on {host!r}, port {port}: {cause}. Try another --port."
        ) from error
    # asyncio turns Nagle's delay off only on a socket that names its protocol, and on Windows
    # `getaddrinfo` names none.
    return socket.socket(family, kind, socket.IPPROTO_TCP, listener.detach())


def greeting(path: Path, address: str, port: int, *, has_token: bool) -> list[str]:
    host = f"[{address}]" if ":" in address else address
    lines = [f"Serving {path} at http://{host}:{port}/"]
    if not has_token and not ipaddress.ip_address(address).is_loopback:
        lines.append(
            "Warning: anyone who can reach this address can use the model, and learn which words "
            "it knows. Set GUILELESS_TOKEN to require a bearer token."
        )
    return lines
