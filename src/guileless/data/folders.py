"""Which files of a folder hold rows, and the class that each one's place gives it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from guileless.data import compression
from guileless.data.mailboxes import looks_like_mbox

# What mail servers and programs keep beside the messages.
_MAILDIR_RECORDS = re.compile(r"tmp$|dovecot|courier|maildirfolder$|maildirsize$|subscriptions$")
_APPLE_RECORDS = re.compile(r"Attachments$|table_of_contents$|.*\.(plist|emlxpart)$")
_HIDDEN = re.compile(r"\.|__MACOSX|(?i:desktop\.ini|thumbs\.db)$")
_ABOUT_THE_FOLDER = re.compile(r"(readme|licen[cs]e)\b", re.IGNORECASE)

LabelledFile = tuple[Path, str | None]


def labelled_files(root: Path, by_lines: bool) -> Iterator[LabelledFile]:
    """With `by_lines` a text file holds many rows, so it is a class, as a mailbox is."""
    if _is_apple_mailbox(root):
        yield from ((path, None) for path in _files(root))
        return
    entries = _entries(root)
    names = _names_of_files([entry for entry in entries if entry.is_file()]) if by_lines else {}
    inbox = [e for e in entries if e.name in ("cur", "new")] if _is_maildir(root) else []
    has_folders = any(entry.is_dir() for entry in entries if entry not in inbox)
    for part in inbox:
        yield from ((path, "inbox" if has_folders else None) for path in _files(part))
    for entry in entries:
        if entry.is_dir() and entry not in inbox:
            label = entry.name.removeprefix(".").removesuffix(".mbox").removesuffix(".sbd")
            yield from ((path, as_utf8(label)) for path in _files(entry))
        elif entry.is_file():
            yield entry, _mailbox_name(entry) or names.get(entry)


def is_in_maildir(file: Path) -> bool:
    return file.parent.name in ("cur", "new") and _is_maildir(file.parent.parent)


def as_utf8(name: str) -> str:
    """File names can hold bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _names_of_files(files: list[Path]) -> dict[Path, str]:
    """`pos.txt` is "pos", and so is `reviews.pos` beside `reviews.neg`."""
    named = {
        file: Path(file.stem if compression.is_compressed(file) else file.name)
        for file in files
        if not _ABOUT_THE_FOLDER.match(file.name)
    }
    stems = Counter(name.stem for name in set(named.values()))
    return {
        file: as_utf8(name.suffix[1:] if stems[name.stem] > 1 and name.suffix else name.stem)
        for file, name in named.items()
    }


def _mailbox_name(path: Path) -> str | None:
    name, is_named_mbox, _ = path.name.partition(".mbox")
    if is_named_mbox:
        return as_utf8(name)
    if path.suffix and not os.path.isfile(f"{path}.msf"):
        return None
    with path.open("rb") as file:  # Thunderbird's mailboxes have an index, but no extension.
        return as_utf8(name) if looks_like_mbox(file.read(8192)) else None


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.resolve() in above:  # A link that leads back up.
        return
    for entry in _entries(folder):
        if entry.is_dir():
            yield from _files(entry, (*above, folder.resolve()))
        elif entry.is_file() or not entry.exists():  # A broken link is reported when it is read.
            yield entry


def _entries(folder: Path) -> list[Path]:
    """All but what is hidden, or a mail program's own. Maildirs name their folders as `.Spam`."""
    # Paths would sort without regard to case on Windows, and the rows come in another order.
    entries = [
        path
        for path in map(folder.joinpath, sorted(os.listdir(folder)))
        if not _HIDDEN.match(path.name) or _is_maildir(path)
    ]
    if _is_maildir(folder):
        return [path for path in entries if not _MAILDIR_RECORDS.match(path.name)]
    if _is_apple_mailbox(folder):
        return [path for path in entries if not _APPLE_RECORDS.match(path.name)]
    names = {path.name for path in entries}
    # Thunderbird has an index for each mailbox, and an empty file for one without messages.
    return [
        path
        for path in entries
        if not (path.suffix == ".msf" and path.stem in names)
        and not (f"{path.name}.msf" in names and path.is_file() and path.stat().st_size == 0)
    ]


def _is_maildir(folder: Path) -> bool:
    """Archives and version control drop `new` and `tmp` when they are empty."""
    if not os.path.isdir(folder / "cur"):
        return False
    if (folder / "new").is_dir() or (folder / "tmp").is_dir():
        return True
    with os.scandir(folder / "cur") as entries:
        return any(re.search("[:;!]2,", entry.name) for entry in islice(entries, 20))


def _is_apple_mailbox(folder: Path) -> bool:
    """Exported or live; or one of the numbered folders within, where the messages are."""
    if folder.suffix == ".mbox" and any((folder / n).is_file() for n in ("Info.plist", "mbox")):
        return True
    return any((folder / "Messages").glob("*.emlx"))
