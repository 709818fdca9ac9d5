"""Keeps other sites' pages from using a server through its owner's browser.

Such a page can send to 127.0.0.1, which shows in `Origin`. Or it can point its own site's name at
that address and then read the answers too, which shows in `Host`.
"""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True)
class OwnSiteOnly:
    """Middleware that refuses such requests with 403."""

    app: ASGIApp
    advice: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, (address, _) = Headers(scope=scope), scope["server"]
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        if _is_loopback(address) and not _names_this_machine(host):
            cause = "The Host header must be localhost or a loopback address."
        elif origin is not None and origin.partition("://")[2].lower() != host.lower():
            cause = "Requests from another site's pages are refused."
        else:
            return await self.app(scope, receive, send)
        await JSONResponse({"error": f"{cause} {self.advice}"}, 403)(scope, receive, send)


def _names_this_machine(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    # No other site can own an address, and 0.0.0.0 is how the greeting may give this one.
    return "@" not in host and (name in ("localhost", "0.0.0.0", "::") or _is_loopback(name))


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False
