"""Sphinx's settings. `make docs` builds the site, with no network.

The pages are plain Markdown, so that they read well without being built. What only the site needs
is added to them here, as they are read.
"""

import re
from pathlib import Path

from pygments.lexers.special import TextLexer

from guileless import __version__

project = "guileless"
release = __version__
extensions = ["myst_parser"]
myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False  # which would turn a flag's two hyphens into a dash

html_theme = "furo"
html_title = f"guileless {release}"
html_show_copyright = False
html_static_path = html_css_files = ["site.css"]

_CHANGELOG = Path(__file__).parents[1] / "CHANGELOG.md"


def _toctree(section: str, pattern: str, caption: str = "") -> str:
    """A hidden table of contents, of the pages that this Markdown links to."""
    pages = "\n".join(re.findall(pattern, section, re.M))
    options = f":caption: {caption}\n" * bool(caption)
    return f"\n```{{toctree}}\n:hidden:\n{options}\n{pages}\n```\n"


def _adapt(app: object, name: str, source: list[str]) -> None:
    if name == "index":
        source[0] = source[0].replace("../CHANGELOG.md", "changelog.md")
        for section in source[0].split("\n## ")[1:]:
            source[0] += _toctree(section, r"^- \[.*?\]\((.*?)\.md\)", section.splitlines()[0])
    elif name == "reference":
        source[0] += _toctree(source[0], r"\((reference/.*?)\.md\)")
    elif name == "changelog":
        source[0] = _CHANGELOG.read_text("utf-8").replace("](docs/", "](")


def setup(app) -> None:
    app.add_lexer("procmail", TextLexer)
    app.connect("source-read", _adapt)
    app.connect("env-get-outdated", lambda *_: ["changelog"])  # Sphinx can't see its real source
