"""Explanations as people see them."""

import re
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from guileless import TextNB
from guileless.predict.packing import pack
from guileless.predict.predictor import Predictor
from guileless.report.explanations import render_explanation

MODEL = TextNB(tokenizer="whitespace").fit(
    ["<b>win</b> $cash$", "lunch at noon"], ["<spam>", "ham"]
)


def test_default_keys_stay_as_they_were():
    plain = MODEL.explain("lunch").to_dict()
    assert list(plain) == ["prediction", "runner_up", "confidence", "margin", "prior", "words"]
    assert list(plain["words"][0]) == ["word", "count", "push", "known", "penalised"]


def test_a_threshold_is_shown_as_itself():
    formula = replace(MODEL._model.formula(), log_factors=np.log([4, 1]))
    why = Predictor(MODEL.classes_, pack(formula)).explain("lunch")
    assert (why.prediction, why.confidence < 0.5) == ("<spam>", True)
    assert why.to_dict()["threshold"] == pytest.approx(-np.log(4))
    console = Console(width=100)
    with console.capture() as captured:
        console.print(render_explanation(why, 100))
    lines = re.findall(r"([+-]\d\.\d+) +(\(.*?\)|\w+)", captured.get())
    shown = {name: float(push) for push, name in lines}
    assert (shown["(the prior)"], shown["(the threshold)"]) == (0, 1.386)
    assert shown.pop("(the margin)") == pytest.approx(sum(shown.values()), abs=0.002)
    assert "needs 0.25 times the probability of ham" in captured.get()


def test_the_notebook_shades_words_and_keeps_text_as_text():
    page = MODEL.explain("<b>win</b> $cash$ lunch <script>alert(1)</script>")._repr_html_()
    assert set(re.findall(r"<(\w+)", page)) == {"div", "p", "b", "span", "table", "tr", "td"}
    assert re.search(r'title="\+[^>]*rgba\(0,[^>]*>&lt;b&gt;win&lt;/b&gt;<', page)
    assert re.search(r'title="-[^>]*rgba\(230,[^>]*>lunch<', page)
    assert "&lt;spam&gt;" in page
    assert "$cash$" not in page
