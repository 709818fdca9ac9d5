"""Serve a session on loopback, and open its page."""

import html
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from socket import socket
from urllib.parse import quote

from guileless.labelling.app import create_app
from guileless.labelling.session import Session
from guileless.server.running import server_for

_SWITCH_SECONDS = 0.0005


def serve(
    session: Session, listener: socket, token: str, opens_browser: bool, tell: Callable[[str], None]
) -> None:
    """`tell` gets the link. Its token is in the fragment, which a browser sends nowhere."""
    link = f"http://127.0.0.1:{listener.getsockname()[1]}/#token={quote(token, safe='')}"
    server, usual_interval = server_for(create_app(session, token)), sys.getswitchinterval()
    # A request waits this long for a training thread each time that it needs the interpreter.
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        with ExitStack() as stack:
            session.background.start()
            tell(link)
            if opens_browser:
                private = stack.enter_context(tempfile.TemporaryDirectory(prefix="guileless-"))
                _open(link, Path(private, "open.html"))
            server.run([listener])
    finally:
        session.background.stop()
        sys.setswitchinterval(usual_interval)


def _open(link: str, private: Path) -> None:
    """Through a private file, since other users can read the arguments of a browser's process."""
    shown = html.escape(link)
    private.write_text(
        f'<meta http-equiv="refresh" content="0;url={shown}"><a href="{shown}">Label</a>', "utf-8"
    )
    threading.Thread(target=webbrowser.open, args=[private.as_uri()], daemon=True).start()
