"""The page on which a person tries the model. A page is served as one file, and loads no other."""

import hashlib
from base64 import b64encode
from importlib.resources import files

from starlette.responses import HTMLResponse


def page_response(package: str) -> HTMLResponse:
    """The package's HTML file, with its styles and scripts inlined in the order of their names."""
    parts = sorted(files(package).iterdir(), key=lambda part: part.name)
    html, style, script = (
        "\n".join(part.read_text("utf-8") for part in parts if part.name.endswith(kind))
        for kind in (".html", ".css", ".js")
    )
    html = html.replace("<style>", f"<style>{style}").replace("<script>", f"<script>{script}")
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
