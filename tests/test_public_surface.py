"""public_surface.txt lists what the user docs show, and no more.

A line that has been released may gain an argument. Any other change needs an upgrade step in the
changelog.
"""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import get_args, get_type_hints, is_typeddict

import typer.main
from corpora import topics

import guileless
from guileless import errors, schema
from guileless.audit import findings
from guileless.cli.app import app
from guileless.predict.explanation import Explanation, WordPush
from guileless.report.report import Report, Survey
from guileless.surveying import drift

PINNED = Path(__file__).with_name("public_surface.txt")
DOCS = Path(__file__).parents[1] / "docs"
REFERENCE = {page.stem: page.read_text("utf-8") for page in (DOCS / "reference").iterdir()}
ESTIMATORS = guileless.TextNB, guileless.TextNBCV, guileless.TextClassifier


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def members(owner):
    """Each name with no underscore before it, and its line."""
    for name in dir(owner):
        home = next(base for base in owner.__mro__ if name in vars(base))
        is_ours = home.__module__.startswith("guileless") and not name.endswith("_request")
        if is_ours and not name.startswith("_"):
            member = getattr(owner, name)
            yield name, f"{owner.__name__}.{name}{signature(member) if callable(member) else ''}"
    for field in dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ():
        if not field.name.startswith("_"):
            yield field.name, f"{owner.__name__}.{field.name}"


def python_names():
    for name in set(guileless.__all__) - {"Predictor"}:  # which comes from `load`
        yield name, name + signature(getattr(guileless, name))
    for owner in (*ESTIMATORS, Report, Explanation, WordPush, Survey):
        yield from members(owner)
    # Its other members serve the fronts.
    shown = re.findall(r"^(?:##|-) `(\w+)`", REFERENCE["predictor"], re.M)
    yield from ((name, line) for name, line in members(guileless.Predictor) if name in shown)
    for error in (errors.InputError, errors.Notice):
        yield error.__name__, f"errors.{error.__name__}({error.__base__.__name__})"


def flags():
    """`--help` shows them all."""
    for name, command in typer.main.get_command(app).commands.items():
        given = (flag for parameter in command.params for flag in parameter.opts)
        yield from (f"guileless {name} {flag}" for flag in given if flag.startswith("-"))


def json_keys(kind, path):
    """The path to each key. The names of the types are no part of the JSON."""
    if is_typeddict(kind):
        for key, inner in get_type_hints(kind).items():
            yield from (f"{path}.{key}", *json_keys(inner, f"{path}.{key}"))
    for inner in get_args(kind):
        yield from json_keys(inner, path)


def surface():
    yield from (line for _, line in python_names())
    yield from flags()
    yield from json_keys(schema.ReportData, "json report")
    yield from json_keys(schema.SurveyData, "json survey")
    yield from (f"finding {code}" for code in (*findings.CODES, *drift.CODES))


def test_the_public_surface_is_the_pinned_one():
    assert sorted(set(surface())) == PINNED.read_text("utf-8").splitlines()


def test_the_docs_show_every_name_and_finding_in_it():
    quoted = re.findall(r"`([^`\n]+)`", "".join(REFERENCE.values()))
    shown = set(re.findall(r"\w+", " ".join(quoted)))
    assert {name for name, _ in python_names()} <= shown
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    assert [code for code in (*findings.CODES, *drift.CODES) if code not in manual] == []


def test_an_instance_shows_nothing_beyond_its_parameters_and_its_class(tmp_path):
    texts, labels = topics(60)
    for kind in ESTIMATORS:
        (model := kind().fit(texts, labels)).save(tmp_path / "model")
        for each in (model, guileless.load(tmp_path / "model")):
            assert {name for name in vars(each) if name[0] != "_"} == set(each.get_params(False))
    for each in (model.report_, model.explain("w1"), guileless.survey(model, ["w1"])):
        assert {name for name in vars(each) if name[0] != "_"} <= dict(members(type(each))).keys()


def test_the_package_ships_its_types():
    folder = Path(guileless.__file__).parent
    assert {"py.typed", "_core.pyi"} <= {path.name for path in folder.iterdir()}
    typed = re.findall(r" as (\w+)", (folder / "__init__.pyi").read_text("utf-8"))
    assert sorted(typed) == guileless.__all__
