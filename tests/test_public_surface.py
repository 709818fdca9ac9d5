"""What users may rely on. A released line of public_surface.txt may only gain an argument."""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import get_type_hints, is_typeddict

import typer.main
from corpora import topics

import guileless
from guileless import errors, schema
from guileless.audit import findings
from guileless.cli.app import app
from guileless.predict.explanation import Explanation, WordPush
from guileless.report.report import Report
from guileless.report.survey import Survey
from guileless.surveying import drift

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.md"


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def members(owner):
    for name in dir(owner):
        home = next(base for base in owner.__mro__ if name in vars(base))
        is_ours = home.__module__.startswith("guileless") and not name.endswith("_request")
        if is_ours and not name.startswith("_"):
            member = getattr(owner, name)
            yield f"{owner.__name__}.{name}{signature(member) if callable(member) else ''}"


def surface():
    for name in set(guileless.__all__) - {"Predictor"}:  # which comes from `load`
        yield name + signature(getattr(guileless, name))
    estimators = guileless.TextNB, guileless.TextNBCV, guileless.TextClassifier
    for owner in (*estimators, Report, Explanation, WordPush, Survey):
        yield from members(owner)
    # Its other members serve the fronts.
    documented = re.search(r"`Predictor.load\(path\)` \|(.*)", REFERENCE.read_text("utf-8"))[1]
    names = ["load", *re.findall(r"`(\w+)`", documented)]
    yield from (m for m in members(guileless.Predictor) if re.split(r"[.(]", m)[1] in names)
    for record in (Explanation, WordPush):
        yield from (
            f"{record.__name__}.{field.name}"
            for field in dataclasses.fields(record)
            if field.name[0] != "_"
        )
    for error in (errors.InputError, errors.Notice):
        yield f"errors.{error.__name__}({error.__base__.__name__})"
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            yield from (f"guileless {name} {flag}" for flag in parameter.opts)
    for record in filter(is_typeddict, vars(schema).values()):
        yield from (f"json {record.__name__}.{key}" for key in get_type_hints(record))
    yield from (f"finding {code}" for code in (*findings.CODES, *drift.CODES))


def attributes(folder):
    """Those that only an instance has. An estimator's parameters are in its signature."""
    texts, labels = topics(60)
    for kind in (guileless.TextNB, guileless.TextNBCV, guileless.TextClassifier):
        (model := kind().fit(texts, labels)).save(folder / "model")
        for each in (model, guileless.load(folder / "model")):
            yield from ((each, name) for name in vars(each).keys() - each.get_params().keys())
    for each in (model.report_, model.explain("w1"), guileless.survey(model, ["w1"])):
        yield from ((each, name) for name in vars(each))


def test_the_public_surface_is_the_pinned_one(tmp_path):
    pinned = Path(__file__).with_name("public_surface.txt").read_text("utf-8").splitlines()
    own = {f"{type(each).__name__}.{name}" for each, name in attributes(tmp_path) if name[0] != "_"}
    assert {*surface(), *own} == set(pinned)


def test_the_package_ships_its_types():
    folder = Path(guileless.__file__).parent
    assert {"py.typed", "_core.pyi"} <= {path.name for path in folder.iterdir()}
