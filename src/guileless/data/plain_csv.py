"""A quick way through a large CSV file, for as long as its bytes are plainly well formed.

Arrow's parser is several times faster than the `csv` module, but it lets a stray quote swallow
rows. So each block is checked first: every quote opens a field, closes one or is doubled inside
one. Such bytes have only one reading. At the first block that isn't so, `csv` takes over.
"""

from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from guileless.arrays import Ints
from guileless.data.header import TOTALS, Layout, may_be_left_out
from guileless.data.table import CHUNK_CHARACTERS, CHUNK_ROWS, Chunk
from guileless.work import map_ahead

_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'
_LONG_CELL = 40  # bytes, on average. Shorter columns become lists, as other readers give them.
_BLANK = r"^[\s\pZ\pC]*$"


class Block(NamedTuple):
    """Whole rows of the file."""

    content: bytes
    lines: Ints  # on which each row starts, and last the line that follows them


def plain_chunks(
    stream: IO[bytes], delimiter: str, layout: Layout
) -> Generator[Chunk, None, int | None]:
    """Returns the first line that it has left unread, if any."""
    line = layout.first_row
    titles = b"".join(stream.readline(CHUNK_CHARACTERS) for _ in range(line - 1))
    if titles.count(b"\n") != line - 1 or _has_lone_return(titles):
        return line
    blocks = _blocks(stream, ord(delimiter), line)
    for block, table in map_ahead(lambda b: (b, b and _parsed(b, delimiter, layout)), blocks, 1):
        if block is None or table is None:
            return line
        columns = [
            each if each.nbytes > _LONG_CELL * len(each) else each.to_pylist() for each in table
        ]
        yield Chunk(dict(zip(layout.names, columns, strict=True)), block.lines[:-1].tolist())
        line = int(block.lines[-1])
    return None


def _blocks(stream: IO[bytes], delimiter: int, line: int) -> Iterator[Block | None]:
    """They end with None if some bytes aren't plain."""
    content = b""
    while content := content + (more := stream.read(CHUNK_CHARACTERS - len(content))):
        if not more:  # The last row may lack its line break, or have empty lines after it.
            content = content.rstrip(b"\r\n") + b"\n" * (len(content) < CHUNK_CHARACTERS)
            if len(content) == 1:
                return
        data = np.frombuffer(content, np.uint8)
        quotes, breaks = np.flatnonzero(data == _QUOTE), np.flatnonzero(data == _LINE_FEED)
        ends = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)[:CHUNK_ROWS]
        if len(ends) == 0 and more and len(content) < CHUNK_CHARACTERS:
            continue
        stop = int(breaks[ends[-1]]) + 1 if len(ends) else 0
        own, content = content[:stop], content[stop:]
        # At place 0 this looks at the last byte, which is a line break.
        before = data[:stop][quotes[quotes < stop][::2] - 1]
        after = data[quotes[quotes < stop][1::2] + 1]
        edges = [delimiter, _LINE_FEED, _QUOTE]
        is_plain = np.isin(before, edges).all() and np.isin(after, [*edges, _RETURN]).all()
        # Arrow would drop a byte-order mark from any block.
        if not (own and is_plain) or _has_lone_return(own) or own.startswith(BOM_UTF8):
            yield None
            return
        yield Block(own, line + np.append(0, ends + 1))
        line += int(ends[-1]) + 1


def _has_lone_return(content: bytes) -> bool:
    """It would end a line."""
    data = np.frombuffer(content, np.uint8)
    returns = np.flatnonzero(data[:-1] == _RETURN) if _RETURN in content else np.empty(0, int)
    return bool((data[returns + 1] != _LINE_FEED).any())


def _parsed(block: Block, delimiter: str, layout: Layout) -> pa.Table | None:
    """None unless it is UTF-8, and each row is one of data with a cell for each name."""
    names = list(map(str, range(len(layout.names))))
    try:
        table = csv.read_csv(
            pa.BufferReader(block.content),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=2 * CHUNK_CHARACTERS),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    telling = pa.array([*TOTALS, *(layout.header or ())[:1]], pa.string())
    odd = table.filter(
        pc.or_(pc.match_substring_regex(table[0], _BLANK), pc.is_in(table[0], telling))
    )
    rows = zip(*(column.to_pylist() for column in odd), strict=True)
    is_whole = len(table) == len(block.lines) - 1
    return table if is_whole and not any(may_be_left_out(list(r), layout) for r in rows) else None
