"""Mends an xlsx file's cells where calamine would lose them or pay dearly for them.

It gives `#N/A` as a blank, knows nothing of formats such as `00000`, and allocates the whole
rectangle around a sheet's cells. Other sheets reach it untouched.

openpyxl has none of these faults, but takes nearly three times as long over 100,000 rows, gives no
merged cells while it streams, and reads neither xls nor ods.
"""

import io
import re
from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from guileless.data.notices import Tally
from guileless.data.source import Source
from guileless.limits import MAX_WORKBOOK_BYTES

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_CELL = re.compile(
    rb"<((?:\w+:)?)c (?P<tag>[^<>]*+)(?<!/)>(?P<inside>(?:[^<]++|<(?!/?\1c[ >]))*+)</\1c>"
)
_ADDRESS = re.compile(rb'<(?:\w+:)?c(?>[^<>]*? r=")([A-Z]{1,3})([0-9]{1,7})"[^<>]*+(?<!/)>(?!</)')
_PADDED = re.compile(r'(?:"[\w -]*"|\\[\w -]|[0 -])+', re.ASCII)
_WHOLE_VALUE = re.compile(rb"v>([0-9]{1,18})<")
_CHEAP_AREA = 2_000_000
_MOST_AREA_PER_CELL = 50
_MOST_STRAYS = 100


def as_displayed(source: Source, book: io.BytesIO) -> io.BytesIO:
    if not is_zipfile(book):  # An older kind of workbook, or a damaged one.
        return io.BytesIO(book.getvalue())
    with ZipFile(book) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise source.error("the workbook unpacks to over 2 GB. Save the sheet as CSV.")
        formats, mended = _padded_formats(archive), {}
        for name in filter(_SHEET.fullmatch, archive.namelist()):
            xml = archive.read(name)
            if (new := _mended(source, xml, formats)) != xml:
                mended[name] = new
        if mended:
            book = io.BytesIO()
            with ZipFile(book, "w") as copy:
                for name in dict.fromkeys(archive.namelist()):
                    copy.writestr(name, mended.get(name) or archive.read(name))
    book.seek(0)
    return book


def _padded_formats(archive: ZipFile) -> dict[bytes, str]:
    """The formats that spell a number as a code, such as `00000` or `"A-"000`, by style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
    used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {
        b"%d" % i: code for i, code in enumerate(used) if "00" in code and _PADDED.fullmatch(code)
    }


def _mended(source: Source, xml: bytes, formats: dict[bytes, str]) -> bytes:
    strays = _strays(source, xml)

    def mend(cell: re.Match[bytes]) -> bytes:
        attributes = dict(re.findall(rb'\b([rst])="(\w+)"', cell["tag"]))
        address, code = attributes.get(b"r"), formats.get(attributes.get(b"s", b"0"))
        if address in strays:
            return b""
        if attributes.get(b"t") == b"e":
            return cell[0].replace(b't="e"', b't="str"', 1)
        number = _WHOLE_VALUE.search(cell["inside"])
        if address and code and number and attributes.get(b"t", b"n") == b"n":
            return b'<c r="%s" t="str"><v>%s</v></c>' % (address, _spelled(number[1], code))
        return cell[0]

    return _CELL.sub(mend, xml) if strays or formats or b't="e"' in xml else xml


def _spelled(number: bytes, code: str) -> bytes:
    pieces = re.findall(r'"[^"]*"|\\.|.', code)
    digits = list(number.decode().zfill(pieces.count("0")))
    spelled = []
    for i in reversed(range(len(pieces))):
        if pieces[i] != "0":
            spelled.append(pieces[i].strip('"\\'))
        else:  # The first zero takes any digits that are left over.
            spelled.append(digits.pop() if "0" in pieces[:i] else "".join(digits))
    return "".join(reversed(spelled)).encode()


def _strays(source: Source, xml: bytes) -> set[bytes]:
    """The few cells that lie so far from the rest that they make the sheet mostly empty."""
    rows: Counter[int] = Counter()
    letters: Counter[bytes] = Counter()
    for found in _ADDRESS.finditer(xml):
        letters[found[1]] += 1
        rows[int(found[2])] += 1
    columns = Counter({_column(name): cells for name, cells in letters.items()})
    most_area = max(_CHEAP_AREA, _MOST_AREA_PER_CELL * rows.total())
    if not rows or max(rows) * max(columns) <= most_area:
        return set()
    last_row, last_column = _before_gap(rows, 1000), _before_gap(columns, 100)
    if last_row * last_column > 10 * most_area:
        raise source.error("a sheet's cells lie too far apart to read. Save the table as CSV.")
    strays = [
        found[1] + found[2]
        for found in _ADDRESS.finditer(xml)
        if int(found[2]) > last_row or _column(found[1]) > last_column
    ]
    tally = Tally("cell")
    tally.add(*(address.decode() for address in strays))
    tally.report(source.notify, "Ignored {} far from the rest", "cell")
    return set(strays)


def _before_gap(cells: Counter[int], gap: int) -> int:
    """The last row or column before a wide gap that has only a few cells beyond it."""
    beyond = cells.total()
    for this, following in pairwise(sorted(cells)):
        beyond -= cells[this]
        if following - this > gap and beyond <= min(_MOST_STRAYS, cells.total() / 2):
            return this
    return max(cells)


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))
