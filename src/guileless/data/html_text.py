"""The words that a reader of an HTML page would see."""

from html.parser import HTMLParser

# Spam splits words with tags, as in "vi<b></b>agra", so these tags don't separate words.
_INLINE = {"a", "b", "big", "em", "font", "i", "s", "small", "span", "strong", "sub", "sup", "u"}
_UNSEEN = {"script", "style"}


def html_to_text(html: str) -> str:
    parser = _TextParser()
    # HTMLParser gives up at a marked section that it doesn't know; browsers read a comment.
    parser.feed(html.replace("<![", "<! ["))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).splitlines())
    return "\n".join(filter(None, lines))


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._unseen = tag in _UNSEEN

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        if tag not in _INLINE:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data)
