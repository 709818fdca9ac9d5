"""The socket and the server's life."""

import ipaddress
import socket
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from guileless.errors import InputError
from guileless.limits import MAX_HEADER_BYTES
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
        http=_BoundedHeaders,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


class _BoundedHeaders(HttpToolsProtocol):
    """httptools keeps headers of any size, and reads them before the token is checked."""

    _header_bytes: int | None = None  # None outside the headers

    def on_message_begin(self) -> None:
        self._header_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        if self._header_bytes is not None:
            if self._header_bytes > MAX_HEADER_BYTES:
                return self.send_400_response("The headers are too large.")
            self._header_bytes += len(data)
        super().data_received(data)


def listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM)[
            0
        ]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Can't listen on {host!r}, port {port}: {cause}. Choose another --host or --port."
        ) from error
    # asyncio turns Nagle's delay off only on a socket that names its protocol.
    return socket.socket(family, kind, protocol, listener.detach())


def greeting(path: Path, address: str, port: int, *, has_token: bool) -> list[str]:
    host = f"[{address}]" if ":" in address else address
    lines = [f"Serving {path} at http://{host}:{port}/"]
    if not has_token and not ipaddress.ip_address(address).is_loopback:
        lines.append(
            "Warning: anyone who can reach this address can use the model, and learn which words "
            "it knows. Set GUILELESS_TOKEN to require a bearer token."
        )
    return lines
