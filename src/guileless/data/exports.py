"""The exports of labelling tools. Each is recognised by its columns, and says how to read them.

Tools whose labels are a plain list or object, such as spaCy, SetFit and GitHub, need nothing here.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from guileless.data.label_cells import majority
from guileless.data.nested import follow, unspelled
from guileless.data.table import Chunk
from guileless.features.cells import as_list, canonical

_ROWS_TO_JUDGE = 1000
_PRODIGY_ANSWERS = {"accept", "reject", "ignore"}
_STUDIO_RECORDS = frozenset({"annotator", "annotation_id", "created_at", "updated_at", "lead_time"})


class Export(NamedTuple):
    """What a tool's export holds, in the terms of the flags."""

    how: str  # completes "Read FILE as ..."
    labels: tuple[str, ...] = ()  # the columns that may be the label, if they are known
    derived: Mapping[str, Callable[[Chunk], list]] = {}  # columns that it works out
    instead_of: Mapping[str, str] = {}  # which of those stands for a column of the file
    where: Mapping[str, tuple[str, ...]] = {}  # the rows whose labels count
    aside: frozenset[str] = frozenset()  # its records, which are neither text nor label


def recognise(first: Chunk, named_labels: tuple[str, ...]) -> Export | None:
    """`named_labels` are the columns that the user or a model gives."""
    return (
        _label_studio(first)
        or _flat_label_studio(first)
        or _prodigy(first, named_labels)
        or _argilla(first)
    )


def _label_studio(first: Chunk) -> Export | None:
    """A task has its `data`, and `annotations` with a `result` for each question."""
    column = next((name for name in ("annotations", "completions") if name in first.columns), None)
    data = [name for name in first.columns if name.partition(".")[0] == "data"]
    if column is None or not data:
        return None
    tasks = as_list(first.columns[column])
    results = (result for task in tasks for each in _annotations(task) for result in each)
    questions = tuple(dict.fromkeys(question for question, _ in results))
    if not questions:
        return None

    def answers(question: str, chunk: Chunk) -> list:
        def vote(results: list[tuple[str, list]]) -> list:
            return [label for own, labels in results if own == question for label in labels]

        tasks = as_list(chunk.columns[column])
        return [majority(list(map(vote, _annotations(task)))) for task in tasks]

    return Export(
        "Label Studio's export. A task's label is what most of its annotations chose, and "
        "cancelled ones don't count",
        questions,
        {question: partial(answers, question) for question in questions},
        dict.fromkeys([column, f"{column}.result.value.choices"], questions[0])
        if len(questions) == 1
        else {},
        aside=frozenset(first.columns).difference(data),
    )


def _annotations(task: Any) -> Iterator[list[tuple[str, list]]]:
    """For each annotation that stands, its questions and the labels chosen."""
    for annotation in _objects(task):
        if not (annotation.get("was_cancelled") or annotation.get("skipped")):
            yield [
                (str(result.get("from_name") or "choices"), choices)
                for result in _objects(annotation.get("result"))
                if isinstance(choices := follow(result, ["value", "choices"]), list)
            ]


def _flat_label_studio(first: Chunk) -> Export | None:
    """Its CSV and JSON-MIN have a row for each annotation, and a column for each question."""
    if not {"annotator", "annotation_id"} <= first.columns.keys():
        return None
    return Export("Label Studio's export, with a row for each annotation", aside=_STUDIO_RECORDS)


def _prodigy(first: Chunk, named_labels: tuple[str, ...]) -> Export | None:
    """Its `label` was only proposed, and `answer` is the verdict. Choices are under `accept`."""
    labels = tuple(name for name in ("accept", "label") if name in first.columns)
    if "answer" not in first.columns or not labels:
        return None
    answers = set(map(canonical, _sample(first, "answer"))) - {""}
    if not answers or not answers <= _PRODIGY_ANSWERS:
        return None
    aside = frozenset(name for name in first.columns if name.startswith("_"))
    if "answer" in map(canonical, named_labels):
        verdicts = {"answer": ("accept", "reject")}
        return Export("Prodigy's export, without the ignored rows", where=verdicts, aside=aside)
    how = "Prodigy's export, in which only accepted rows count"
    return Export(how, labels[:1], where={"answer": ("accept",)}, aside=aside)


def _argilla(first: Chunk) -> Export | None:
    """A question has each user's response, as a list of values or of objects with a status."""
    derived, instead_of = dict[str, Callable[[Chunk], list]](), dict[str, str]()
    for column in first.columns:
        if column.endswith(".responses"):
            question = column.removesuffix(".responses")
        elif any(map(_are_responses, _sample(first, column))):
            question = f"{column}.value"
        else:
            continue
        derived[question], instead_of[column] = partial(_responses, column), question
    if not derived:
        return None
    stems = tuple(
        f"{column.removesuffix('.responses')}{end}" for column in instead_of for end in ".-"
    )
    return Export(
        "Argilla's export. A row's label is what most of its submitted responses chose",
        tuple(derived),
        derived,
        instead_of,
        aside=frozenset(name for name in first.columns if name.startswith(stems)),
    )


def _are_responses(cell: Any) -> bool:
    is_list = isinstance(cell, list) or (isinstance(cell, str) and "user_id" in cell)
    return is_list and any({"user_id", "value"} <= each.keys() for each in _objects(cell))


def _responses(column: str, chunk: Chunk) -> list:
    cells = as_list(chunk.columns[column])
    statuses = as_list(chunk.columns.get(f"{column}.status", [None] * len(cells)))

    def label(cell: Any, status: Any) -> list | None:
        values, status = unspelled(cell), unspelled(status)
        if not isinstance(values, list):
            return [values] if values else None
        if responses := _objects(values):
            values, status = ([each.get(key) for each in responses] for key in ("value", "status"))
        if isinstance(status, list) and len(status) == len(values):
            values = [v for v, s in zip(values, status, strict=True) if s in ("submitted", None)]
        return majority([v if isinstance(v, list) else [v] for v in values if v is not None])

    return list(map(label, cells, statuses))


def _objects(cell: Any) -> list[dict]:
    items = unspelled(cell)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _sample(chunk: Chunk, column: str) -> list:
    cells = chunk.columns[column]
    return as_list(cells[:: 1 + len(cells) // _ROWS_TO_JUDGE])
