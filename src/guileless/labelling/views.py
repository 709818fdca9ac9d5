"""A session as the JSON that the page shows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from guileless.labelling.figures import MORE_LABELS, Count
from guileless.labelling.ledger import key_of
from guileless.labelling.lookahead import Pick
from guileless.labelling.session import Session
from guileless.limits import MAX_SHOWN_CHARACTERS
from guileless.tuning.folds import LEAST_TO_MEASURE

PAGE_SIZE = 50
_SNIPPET, _BEFORE_A_HIT = 400, 80


def status(session: Session) -> dict[str, Any]:
    sheet, background = session.sheet, session.background
    figures, rows = background.figures, len(sheet.item_of_row)
    with session.lock:
        ledger = session.ledger
        classes, entries, skipped = dict(ledger.classes), dict(ledger.labels), len(ledger.skipped)
        gone = dict(ledger.gone)
    labels = Counter(number for entry in entries.values() for number in entry.classes)
    unknown = Count(count=0, low=0, high=rows)
    neediest = classes.get(-1 if figures.neediest is None else figures.neediest)
    return {
        "labelled": len(entries),
        "learned": background.learned,
        "score": figures.score,
        "counts": {each.name: figures.counts.get(n, unknown) for n, each in classes.items()},
        "file": sheet.name,
        "model": str(session.destination.model),
        "rows": rows,
        "texts": len(sheet.draw),
        "has_long_texts": sheet.usual_length > _SNIPPET,
        "skipped": skipped,
        "several": ledger.is_multilabel,
        "classes": [
            {"name": name, "description": words, "key": key_of(number), "labels": labels[number]}
            for number, (name, words, _) in sorted(classes.items())
        ],
        "gone": [{"action": n, "name": name, "how": how} for n, (name, how) in gone.items()],
        "checks": figures.checks,
        "checks_needed": max(0, LEAST_TO_MEASURE - figures.checks),
        "accuracy": figures.accuracy,
        "curve": figures.curve,
        "more_labels": MORE_LABELS,
        "gain": figures.gain,
        "most_gain": figures.most_gain,
        "has_stopped_paying": figures.has_stopped_paying,
        "neediest": neediest and neediest.name,
        "embedded": background.embedded,
        "problems": list(background.problems.values()),
    }


def whole_text(session: Session, item: int, pick: Pick | None = None) -> dict[str, Any]:
    text, known = session.sheet.text(item), dict(session.ledger.classes)
    return _listed(session, item) | {
        "text": text[:MAX_SHOWN_CHARACTERS],
        "is_cut": len(text) > MAX_SHOWN_CHARACTERS,
        "cells": session.sheet.other_cells(item),
        "how": pick and pick.how,
        "suggestions": [
            {"label": known[number].name, "confidence": probability, "words": words}
            for number, probability, words in (pick.suggestions if pick else ())
            if number in known
        ],
    }


def history(session: Session, start: int) -> dict[str, Any]:
    """The latest first, and the file's own labels last."""
    with session.lock:
        actions = {item: entry.action for item, entry in session.ledger.labels.items()}
        actions |= session.ledger.skipped
    return _page(session, sorted(actions, key=lambda item: -actions[item]), start)


def search(session: Session, query: str, start: int) -> dict[str, Any]:
    """Texts without a label come first. Quotes keep a phrase together."""
    parts = query.split('"')
    words = [*(w for part in parts[::2] for w in part.split()), *filter(str.strip, parts[1::2])]
    found = session.sheet.search(words) if words else []
    with session.lock:
        is_labelled = set(session.ledger.labels).__contains__
    found.sort(key=is_labelled)
    page = _page(session, found, start, words[0] if words else "")
    return page | {"unlabelled": len(found) - sum(map(is_labelled, found)), "words": words}


def doubts(session: Session) -> dict[str, Any]:
    suggested = dict(session.doubts())
    page, known = _page(session, list(suggested), 0), dict(session.ledger.classes)
    for listed, numbers in zip(page["items"], suggested.values(), strict=False):
        listed["likelier"] = [known[number].name for number in numbers if number in known]
    return page


def _page(session: Session, items: Sequence[int], start: int, word: str = "") -> dict[str, Any]:
    shown = items[start : start + PAGE_SIZE]
    listed = [_listed(session, i) | {"text": _snippet(session.sheet.text(i), word)} for i in shown]
    return {"total": len(items), "start": start, "size": PAGE_SIZE, "items": listed}


def _listed(session: Session, item: int) -> dict[str, Any]:
    with session.lock:
        ledger = session.ledger
        entry = ledger.labels.get(item)
        return {
            "id": session.sheet.id_of(item),
            "copies": int(session.sheet.copies[item]),
            "labels": None if entry is None else ledger.names(entry.classes),
            "source": entry.how if entry else "skipped" if item in ledger.skipped else None,
        }


def _snippet(text: str, word: str) -> str:
    """From a little before the word."""
    if len(text) <= _SNIPPET:
        return text
    start = max(0, text.lower().find(word.lower()) - _BEFORE_A_HIT)
    return (
        "… " * (start > 0) + text[start : start + _SNIPPET] + " …" * (start + _SNIPPET < len(text))
    )
