"""Which format an input is in, and the reader for it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from guileless.data.arff import looks_like_arff, open_arff
from guileless.data.columns import is_usual_name
from guileless.data.delimited import find_delimiter, open_delimited, sample_rows
from guileless.data.file_rows import open_folder, open_mail
from guileless.data.header import report_skipped
from guileless.data.json_records import open_json
from guileless.data.lines import FASTTEXT_LABEL, open_fasttext, open_lines, starts_with_labels
from guileless.data.mailboxes import looks_like_mbox
from guileless.data.options import ReadOptions
from guileless.data.parts import find_parts, open_parts
from guileless.data.source import Source
from guileless.data.table import Chunk, Reader
from guileless.errors import InputError
from guileless.features.cells import canonical
from guileless.mail import looks_like_mail

FORMATS = (
    *("csv", "tsv", "raw-tsv", "json", "jsonl", "parquet", "xlsx"),
    *("arff", "fasttext", "lines", "eml", "mbox"),
)
BY_SUFFIX = {
    **{f".{name}": name for name in ("csv", "tsv", "json", "jsonl", "parquet", "xlsx")},
    **{".tab": "tsv", ".ndjson": "jsonl", ".pq": "parquet", ".eml": "eml", ".mbox": "mbox"},
    ".emlx": "eml",
}
# A list of objects, each with its keys one under another.
_YAML = re.compile(r"(?:---\s*\n)?(?:\w+:\s*\n)?( *)- \w+:.*\n\1  \w+:")


def open_table(
    source: Source,
    options: ReadOptions,
    expected: Sequence[str],
    needs_labels: bool,
    classes: Sequence = (),
) -> Reader:
    """`expected` are the column names that the user or the model gave; `classes` are a model's."""
    reader = _open(source, options, expected, needs_labels, classes)
    if not options.skip_rows or reader.is_grid:  # A grid skips them before it looks for a header.
        return reader
    if source.path.is_dir():
        raise source.error("--skip-rows is for one file, not a folder.")

    def chunks() -> Iterator[Chunk]:
        skipped: set[int] = set()
        done = 0
        for chunk in reader.chunks():
            numbers = [p if isinstance(p, int) else n for n, p in enumerate(chunk.places, done + 1)]
            done += len(numbers)
            skipped |= options.skip_rows.intersection(numbers)
            if kept := [i for i, number in enumerate(numbers) if number not in options.skip_rows]:
                yield chunk.take(kept)
        report_skipped(source, skipped, options.skip_rows, reader.unit)

    return replace(reader, chunks=chunks)


def _open(
    source: Source,
    options: ReadOptions,
    expected: Sequence[str],
    needs_labels: bool,
    classes: Sequence,
) -> Reader:
    if options.format not in (None, *FORMATS):
        raise InputError(f"Unknown --format {options.format!r}. Choose from {', '.join(FORMATS)}.")
    if source.path.is_dir():
        if parts := find_parts(source, options.format):
            return open_parts(source, parts, lambda part: _open(part, options, expected, True, ()))
        return open_folder(source, options.format, expected)
    format = options.format or _detect(source, options, expected, needs_labels, classes)
    if options.sheet is not None and format not in ("xlsx", "json", "jsonl"):
        raise source.error(f"--sheet is for workbooks and JSON, but this is read as {format}.")
    match format:
        case "parquet":
            from guileless.data.parquet import open_parquet

            return open_parquet(source)
        case "xlsx":
            from guileless.data.spreadsheet import open_spreadsheet

            return open_spreadsheet(source, options, expected)
        case "json" | "jsonl":
            return open_json(source, format, options, expected)
        case "arff":
            return open_arff(source, options.skip_rows)
        case "eml" | "mbox":
            return open_mail(source, format, expected)
        case "fasttext":
            return open_fasttext(source, needs_labels)
        case "lines":
            return open_lines(source)
    return open_delimited(source, format, options, expected)


def _detect(
    source: Source,
    options: ReadOptions,
    expected: Sequence[str],
    needs_labels: bool,
    classes: Sequence,
) -> str:
    start = source.start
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
    with source.open_text() as text:  # JSON may be one line of any length.
        top = text.read(1 << 20).lstrip()
    if re.match(r'\{\s*".*\}[^\S\n]*\n\s*\{', top):
        return "jsonl"
    if re.match(r'(\[\s*)?\{\s*"|\[\s*(\[\s*)?"', top):
        return "json"
    if source.suffix in (".yaml", ".yml") or _YAML.match(top):
        raise source.error("this is YAML. Convert it to JSON first, as `yq -o json` does.")
    if looks_like_arff(source.head):
        return "arff"
    # Where rows have several labels, the first few may have none.
    has_marks = sum(line.startswith("__label__") for line in source.head) > len(source.head) / 20
    if has_marks or FASTTEXT_LABEL.search(top.partition("\n")[0]):
        return "fasttext"
    described = options.text or options.labels or options.delimiter or options.quote is not None
    if described or not options.header:
        return "tsv"
    if starts_with_labels(source.head, needs_labels, classes):
        return "fasttext"
    return "tsv" if _is_table(source.head, expected, needs_labels) else "lines"


def _is_table(lines: list[str], expected: Sequence[str], needs_labels: bool) -> bool:
    """Sentences have commas too, so lines to classify are a table only on good evidence."""
    delimiter, share = find_delimiter(lines, ",")
    rows = sample_rows(lines, delimiter)
    if len(rows) < 2:
        return False
    if not {canonical(name) for name in expected if not name.isdecimal()}.isdisjoint(
        map(canonical, rows[0])
    ):
        return True
    if len(rows[0]) > 1 and any(map(is_usual_name, rows[0])) and share > 0.5:
        return True
    return share >= 0.8 if needs_labels else delimiter == "\t" and share >= 0.95
