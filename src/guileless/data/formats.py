"""Which format an input is in, and the reader for it."""

import re
from collections.abc import Sequence

from guileless.data.cells import fold
from guileless.data.columns import is_usual_name
from guileless.data.delimited import find_delimiter, open_delimited, sample_rows
from guileless.data.documents import open_folder, open_mail
from guileless.data.json_records import open_json
from guileless.data.lines import FASTTEXT_LABEL, open_fasttext, open_lines
from guileless.data.mail import looks_like_mail, looks_like_mbox
from guileless.data.options import ReadOptions
from guileless.data.source import Source
from guileless.data.table import Reader
from guileless.errors import InputError

FORMATS = (
    *("csv", "tsv", "raw-tsv", "json", "jsonl", "parquet", "xlsx"),
    *("fasttext", "lines", "eml", "mbox"),
)
BY_SUFFIX = {
    **{f".{name}": name for name in ("csv", "tsv", "json", "jsonl", "parquet", "xlsx")},
    **{".tab": "tsv", ".ndjson": "jsonl", ".pq": "parquet", ".eml": "eml", ".mbox": "mbox"},
}


def open_table(
    source: Source, options: ReadOptions, expected: Sequence[str], needs_labels: bool
) -> Reader:
    """`expected` are the column names that the user or the model gave."""
    if options.format not in (None, *FORMATS):
        raise InputError(f"Unknown --format {options.format!r}. Choose from {', '.join(FORMATS)}.")
    if source.path.is_dir():
        return open_folder(source, options.format)
    format = options.format or _detect(source, options, expected, needs_labels)
    if options.sheet is not None and format != "xlsx":
        raise source.error(f"--sheet is for workbooks, but this is read as {format}.")
    match format:
        case "parquet":
            from guileless.data.parquet import open_parquet

            return open_parquet(source)
        case "xlsx":
            from guileless.data.spreadsheet import open_spreadsheet

            return open_spreadsheet(source, options, expected)
        case "json" | "jsonl":
            return open_json(source, format)
        case "eml" | "mbox":
            return open_mail(source, format)
        case "fasttext":
            return open_fasttext(source, needs_labels)
        case "lines":
            return open_lines(source)
    return open_delimited(source, format, options, expected)


def _detect(
    source: Source, options: ReadOptions, expected: Sequence[str], needs_labels: bool
) -> str:
    with source.open_bytes() as stream:
        start = stream.read(8192)
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "xlsx"
    if source.suffix in BY_SUFFIX:
        return BY_SUFFIX[source.suffix]
    if looks_like_mbox(start):
        return "mbox"
    if looks_like_mail(start):
        return "eml"
    top = "".join(source.head[:20]).lstrip()
    if FASTTEXT_LABEL.search(top.partition("\n")[0]):
        return "fasttext"
    if re.match(r'\{\s*".*\}\s*\n\s*\{', top):
        return "jsonl"
    if re.match(r'(\[\s*)?\{\s*"|\[\s*(\[\s*)?"', top):
        return "json"
    described = options.text or options.label or options.delimiter or not options.header
    return "tsv" if described or _is_table(source.head, expected, needs_labels) else "lines"


def _is_table(lines: list[str], expected: Sequence[str], needs_labels: bool) -> bool:
    """Sentences have commas too, so lines to classify are a table only on good evidence."""
    delimiter, share = find_delimiter(lines, ",")
    rows = sample_rows(lines, delimiter)
    if len(rows) < 2:
        return False
    if not {fold(name) for name in expected if not name.isdecimal()}.isdisjoint(map(fold, rows[0])):
        return True
    if len(rows[0]) > 1 and any(map(is_usual_name, rows[0])) and share > 0.5:
        return True
    return share >= 0.8 if needs_labels else delimiter == "\t" and share >= 0.95
