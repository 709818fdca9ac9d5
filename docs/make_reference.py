"""Write docs/reference/ from the docstrings and the commands' help: python docs/make_reference.py

The source is read and not imported, so Spark's classes need neither pyspark nor Java.
"""

import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import griffe
import typer.main

from guileless.cli.app import app
from guileless.cli.help import has_default, spelled, usage

FOLDER = Path(__file__).parent / "reference"
SOURCE = Path(__file__).parents[1] / "src"
HEADER = "<!-- Written by docs/make_reference.py. Change the source, and run that again. -->"

# Each page's title, and the objects on it by their place in the package.
API = {
    "text-classifier.md": ("TextClassifier", ["estimators.stacked.TextClassifier"]),
    "text-nbcv.md": ("TextNBCV", ["estimators.tuned.TextNBCV"]),
    "text-nb.md": ("TextNB", ["estimators.fixed.TextNB"]),
    "functions.md": (
        "Functions",
        [
            "data.arrow_table.read",
            "estimators.functions.load",
            "estimators.functions.evaluate",
            "estimators.functions.survey",
        ],
    ),
    "predictor.md": ("Predictor", ["predict.predictor.Predictor"]),
    "results.md": (
        "Results and errors",
        [
            "report.report.Report",
            "report.report.Survey",
            "predict.explanation.Explanation",
            "predict.explanation.WordPush",
            "errors.InputError",
            "errors.Notice",
        ],
    ),
    "spark.md": (
        "Spark classes",
        [
            "spark.estimator.TextClassifier",
            "spark.estimator.TextNBClassifier",
            "spark.model.TextNBModel",
        ],
    ),
}
# The classes whose other methods are internal, or are Spark's own.
ONLY_METHODS = {
    "Predictor": ["load", "predict", "predict_proba", "explain"],
    "TextNBModel": ["from_local", "to_local", "setParams"],
}
SPARKS_OWN = {"read", "write"}
FIRST_METHODS = ["load", "fit", "predict", "predict_proba", "explain", "score", "save"]
SHARED_PANEL = "Reading data"


def pages() -> dict[str, str]:
    """The text of each page, by its file name."""
    package = griffe.load("guileless", search_paths=[SOURCE], allow_inspection=False)
    blocks = {"commands.md": ["# Commands", *commands()]}
    for name, (title, paths) in API.items():
        blocks[name] = [f"# {title}"]
        for path in paths:
            stands_alone = len(paths) == 1
            blocks[name] += described(package[path], 1 if stands_alone else 2)
    return {name: "\n\n".join([HEADER, *each]) + "\n" for name, each in blocks.items()}


def described(thing: Any, level: int) -> Iterator[str]:
    """A class, a function or a method. At level 1, the page's title is its heading."""
    if level > 1:
        yield f"{'#' * level} `{thing.name}`"
    if statement := import_statement(thing):
        yield f"`{statement}`"
    parameters = shown_parameters(thing)
    if parameters or thing.is_function:
        yield f"```py\n{signature(thing.name, parameters)}\n```"
    yield from docstring(thing, parameters)
    if thing.is_class:
        for method in methods(thing):
            yield from described(method, level + 1)


def import_statement(thing: Any) -> str | None:
    """None for what users are handed, and never import."""
    front = thing.path.split(".")[1]
    if thing.parent.is_class or front == "report" or thing.module.name == "explanation":
        return None
    module = f"guileless.{front}" if front in ("spark", "errors") else "guileless"
    return f"from {module} import {thing.name}"


def methods(owner: Any) -> list[Any]:
    members = owner.all_members
    if owner.name in ONLY_METHODS:
        return [members[name] for name in ONLY_METHODS[owner.name]]
    names = {name for name, each in members.items() if name[0] != "_" and each.is_function}
    first = [name for name in FIRST_METHODS if name in names]
    return [members[name] for name in first + sorted(names - {*first, *SPARKS_OWN})]


def shown_parameters(thing: Any) -> list[griffe.Parameter]:
    """A class shows its constructor only if its docstring says how to call that."""
    if thing.is_class and "Parameters\n---" not in thing.docstring.value:
        return []
    return [each for each in thing.parameters if each.name not in ("self", "cls")]


def starred(parameter: griffe.Parameter) -> str:
    stars = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}
    return stars.get(parameter.kind, "") + parameter.name


def default_of(parameter: griffe.Parameter) -> str | None:
    return None if starred(parameter)[0] == "*" or not parameter.default else str(parameter.default)


def signature(name: str, parameters: list[griffe.Parameter]) -> str:
    parts = []
    for each in parameters:
        if each.kind is griffe.ParameterKind.keyword_only and "*" not in parts:
            parts.append("*")
        default = default_of(each)
        parts.append(starred(each) if default is None else f"{each.name}={default}")
    line = f"{name}({', '.join(parts)})"
    return line if len(line) <= 80 else f"{name}(\n" + "".join(f"    {p},\n" for p in parts) + ")"


def docstring(thing: Any, parameters: list[griffe.Parameter]) -> Iterator[str]:
    """Its sections. It must describe every parameter, and any result."""
    # Without a parent, the parser keeps each type as it is written.
    sections = griffe.Docstring(thing.docstring.value).parse("numpy", warnings=False)
    found = {section.kind.value: section.value for section in sections}
    defaults = {starred(each): default_of(each) for each in parameters}
    if differing := defaults.keys() ^ {each.name for each in found.get("parameters", [])}:
        raise ValueError(f"{thing.path} and its docstring differ on {sorted(differing)}.")
    if thing.is_function and str(thing.returns) != "None" and "returns" not in found:
        raise ValueError(f"The docstring of {thing.path} needs a section Returns.")

    for section in sections:
        kind = section.kind.value
        if kind == "text":
            yield section.value
            continue
        yield f"**{kind.capitalize()}**"
        if kind == "examples":
            yield from (f"```pycon\n{code}\n```" for _, code in section.value)
        else:
            yield "\n".join(items(section.value, defaults if kind == "parameters" else {}))


def items(entries: Iterable[Any], defaults: dict[str, str | None]) -> Iterator[str]:
    """A list item for each entry. Neighbours that have the same description share one."""
    for description, group in groupby(entries, lambda each: each.description):
        first, *others = group
        names = ", ".join(f"`{each.name}`" for each in (first, *others) if each.name)
        default = None if others else defaults.get(first.name)
        notes = ", ".join(filter(None, [first.annotation, default and f"default `{default}`"]))
        head = f"{names} ({notes})" if first.annotation and not is_result(first) else names or notes
        yield textwrap.fill(
            f"- {head}: {description}", 110, subsequent_indent="  ", break_on_hyphens=False
        )


def is_result(entry: Any) -> bool:
    return isinstance(entry, griffe.DocstringReturn)


def commands() -> Iterator[str]:
    every = typer.main.get_command(app).commands
    summaries = (
        f"| [`{name}`](#{name}) | {marked_up(each.help.splitlines()[0])} |"
        for name, each in every.items()
    )
    yield "\n".join(["| Command | What it does |", "|---|---|", *summaries])
    for name, command in every.items():
        own = [each for each in command.params if each.rich_help_panel != SHARED_PANEL]
        yield f"## `{name}`"
        yield f"```\nguileless {name} {' '.join(usage(command))}\n```"
        yield marked_up(inspect.cleandoc(command.help))
        yield flag_table(own)
        if len(own) < len(command.params):
            yield "It also takes the flags for [reading data](#reading-data)."
    yield f"## {SHARED_PANEL}"
    yield "Every command that takes `DATA` has these. See [Bring your files](../input-files.md)."
    yield flag_table(each for each in every["train"].params if each.rich_help_panel == SHARED_PANEL)


def flag_table(parameters: Iterable[Any]) -> str:
    lines = ["| Argument or flag | Meaning |", "|---|---|"]
    for each in parameters:
        default = f" The default is `{each.default}`." * has_default(each)
        cells = f"`{spelled(each)}`", marked_up(each.help) + default
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines)


def marked_up(plain: str) -> str:
    """Help is plain text, so its flags become code here."""
    return re.sub(r"(?<![\w-])(--?[a-z][a-z-]*)", r"`\1`", plain)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text, "utf-8")
