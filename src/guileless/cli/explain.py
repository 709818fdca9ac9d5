"""guileless explain."""

import sys
from pathlib import Path

from guileless.audit.training_report import class_words
from guileless.cli.console import counted, notify
from guileless.cli.results import print_json, print_rich
from guileless.data import open_writer, refuse_overwriting
from guileless.model.explanation import explain
from guileless.model.inspection import penalty_k, ratio_table
from guileless.report.explanations import render_explanation, render_telling_words
from guileless.storage import load_model


def run_explain(
    model_path: Path, text: str | None, table: Path | None, as_json: bool, escape_formulas: bool
) -> None:
    refuse_overwriting(table, [model_path])
    model = load_model(model_path)
    if table is not None:
        ratios = ratio_table(model)
        with open_writer(table, escape_formulas=escape_formulas, notify=notify) as writer:
            writer.write(ratios)
        k = penalty_k(model)
        others = "" if k is None else f" Every other pair scores K = {k:.6g}."
        notify(f"Wrote {counted(len(ratios['word']), 'ratio')} to {table}.{others}")
    if text is None:
        words = class_words(model)
        print_json({"telling_words": words}) if as_json else print_rich(render_telling_words, words)
    else:
        if text == "-":
            text = sys.stdin.buffer.read().decode("utf-8", "replace")
        explanation = explain(model, text)
        print_json(explanation.to_dict()) if as_json else print_rich(
            render_explanation, explanation
        )
