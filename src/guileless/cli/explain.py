"""guileless explain."""

import os
from itertools import chain
from pathlib import Path

from guileless.audit.training_report import class_words
from guileless.cli.console import notify
from guileless.cli.results import print_json, print_rich
from guileless.data import open_writer, refuse_overwriting
from guileless.data.mailboxes import looks_like_mbox
from guileless.data.output import check_output
from guileless.data.source import bare_source
from guileless.errors import InputError
from guileless.features.cells import canonical
from guileless.mail import looks_like_mail
from guileless.model.facts import UNMEASURED
from guileless.model.inspection import penalty_k, ratio_table
from guileless.phrases import counted
from guileless.predict.predictor import Predictor
from guileless.predict.queries import Query, columns_read, parse_json, query_of, query_of_mail
from guileless.report.explanations import render_explanation, render_telling_words
from guileless.storage import load_model


def run_explain(
    model_path: Path, text: str | None, table: Path | None, as_json: bool, escape_formulas: bool
) -> None:
    refuse_overwriting(table, [model_path])
    check_output(table)
    if text is None or table is not None:
        _explain_counts(model_path, table, escape_formulas, text is None, as_json)
    if text is None:
        return None
    predictor = Predictor.load(model_path)
    explanation = predictor.explain(_read(predictor) if text == "-" else _as_query(text, predictor))
    if not predictor.facts.is_measured:
        notify(UNMEASURED)
    if os.path.isfile(text):
        notify(f"This explains the name. For the file's content, use: explain MODEL - < {text}")
    if as_json:
        return print_json(explanation.to_dict())
    print_rich(render_explanation, explanation)


def _explain_counts(
    model_path: Path, table: Path | None, escape_formulas: bool, list_words: bool, as_json: bool
) -> None:
    model = load_model(model_path)
    if table is not None:
        ratios = ratio_table(model)
        with open_writer(table, escape_formulas=escape_formulas, notify=notify) as writer:
            writer.write(ratios)
        k = penalty_k(model)
        others = "" if k is None else f" Every other pair scores K = {k:.6g}."
        notify(f"Wrote {counted(len(ratios['word']), 'ratio')} to {table}.{others}")
    if list_words:
        words = class_words(model)
        if as_json:
            return print_json({"telling_words": words})
        print_rich(render_telling_words, words)


def _as_query(text: str, predictor: Predictor) -> Query:
    """A JSON object with any of the model's columns is a row, if the model reads several."""
    names = set(map(canonical, chain(*columns_read(predictor))))
    if len(names) == 1 or not text.lstrip().startswith("{"):
        return text
    try:
        row = parse_json(text)
    except InputError as error:
        notify(f"This is explained as a text, not as a row. {error}")
        return text
    return text if names.isdisjoint(map(canonical, row)) else query_of(row, predictor)


def _read(predictor: Predictor) -> Query:
    """Of a message, it is what `predict` reads."""
    source = bare_source("-", notify)
    if looks_like_mail(source.start) or looks_like_mbox(source.start):
        with source.open_bytes() as stream:
            return query_of_mail(stream.read(), predictor)
    return _as_query("".join(source.lines()), predictor)
