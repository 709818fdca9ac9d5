"""The words that a reader of an HTML page would see."""

import re

from lxml import etree

# Spam splits words with tags, as in "vi<b></b>agra", so these tags don't separate words.
_INLINE = {"a", "b", "big", "em", "font", "i", "s", "small", "span", "strong", "sub", "sup", "u"}
_UNSEEN = {"script", "style"}
# The parser searches all open elements at each stray end tag, so it is restarted at this depth.
_DEEPEST = 1000
_BLOCK = 1 << 13
# A browser reads on past this tag, where the older libxml2 in lxml's Windows wheels stops.
_END_OF_PAGE = re.compile(rb"</html\b", re.IGNORECASE)


def html_to_text(html: str) -> str:
    text = _VisibleText()
    parser = etree.HTMLParser(target=text, encoding="utf-8", huge_tree=True)
    rest = _END_OF_PAGE.sub(b"<br", html.encode().replace(b"\0", b""))
    start = 0
    while start < len(rest):
        stop = rest.find(b"<", start + _BLOCK) % (len(rest) + 1)
        parser.feed(rest[start:stop])
        if stop == len(rest) or text.depth > _DEEPEST:
            parser.close()
        start = stop
    lines = (" ".join(line.split()) for line in "".join(text.pieces).splitlines())
    return "\n".join(filter(None, lines))


class _VisibleText:
    """Takes the parser's events, so that no tree is built."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.depth = 0
        self._is_seen = True

    def start(self, tag: str, attributes: object) -> None:
        self._enter(tag, 1, tag not in _UNSEEN)

    def end(self, tag: str) -> None:
        self._enter(tag, -1, True)

    def data(self, text: str) -> None:
        if self._is_seen:
            self.pieces.append(text)

    def close(self) -> None:
        self.depth = 0

    def _enter(self, tag: str, step: int, is_seen: bool) -> None:
        self.depth += step
        self._is_seen = is_seen
        if tag not in _INLINE:
            self.pieces.append("\n")
