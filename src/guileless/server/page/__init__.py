"""The page on which a person tries the model. It is one file, and may load nothing else."""

import hashlib
from base64 import b64encode
from importlib.resources import files

from starlette.responses import HTMLResponse


def page_response() -> HTMLResponse:
    html, style, script = (
        files(__name__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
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
