"""What the two servers share: an app that talks to nobody else, and the check of a token."""

import hmac
from typing import Annotated, Any

from fastapi import Depends, FastAPI
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.exceptions import HTTPException

from guileless import __version__

# FastAPI exports traces and request bodies wherever the environment points it.
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)


def bare_app(**options: Any) -> FastAPI:
    return FastAPI(
        title="guileless",
        version=__version__,
        docs_url=None,  # FastAPI's two pages of docs would load from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        telemetry=_NO_TELEMETRY,
        **options,
    )


def token_check(token: str) -> Any:
    expected, bearer = token.encode(errors="surrogateescape"), HTTPBearer(auto_error=False)

    async def check(given: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]) -> None:
        sent = given.credentials.strip(" ").encode("latin-1") if given else b""
        if not hmac.compare_digest(sent, expected):
            message = "Send the server's token in a header: Authorization: Bearer TOKEN"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    return Depends(check)
