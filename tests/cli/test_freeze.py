from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def frozen(folder, run):
    assert "Wrote" in run("freeze tiny.model -o tiny.frozen").err


def test_predict_and_explain_take_either_file(run):
    full, frozen = (run(f"predict tiny.{kind} tiny.csv").rows for kind in ("model", "frozen"))
    for ours, theirs in zip(frozen, full, strict=True):
        assert float(ours.pop("confidence")) == pytest.approx(float(theirs.pop("confidence")))
        assert ours == theirs
    text = full[0]["text"]
    assert run("explain tiny.frozen", text).out == run("explain tiny.model", text).out


@pytest.mark.parametrize(
    "command",
    [
        "learn tiny.frozen tiny.csv",
        "forget tiny.frozen tiny.csv",
        "merge tiny.model tiny.frozen -o sum.model",
        "explain tiny.frozen",
        "evaluate tiny.frozen tiny.csv --report page.html",
        "explain tiny.frozen rain --table ratios.csv",
        "freeze tiny.frozen -o again.frozen",
    ],
)
def test_the_other_commands_ask_for_the_full_model(command, refusal):
    assert "needs the full model" in refusal(command)


@pytest.mark.parametrize("output", ["tiny.model", "tiny.csv"])
def test_it_replaces_neither_its_model_nor_data(output, refusal):
    assert output in refusal("freeze tiny.model -o", output)


def test_it_says_what_pruning_took_and_evaluate_scores_the_result(run, refusal):
    run("train train.csv --set ngram_range=1-2 --folds 2 -o whole.model")
    run("freeze whole.model -o whole.frozen")
    size = Path("whole.frozen").stat().st_size / 2e6
    assert "guileless evaluate" in run(f"freeze whole.model -o small.frozen --max-mb {size}").err
    assert Path("small.frozen").stat().st_size <= size * 1e6
    assert "f1_macro" in run("evaluate small.frozen test.csv").out
    ours, theirs = (
        run(f"evaluate whole.{kind} test.csv --json").json["test"] for kind in ("frozen", "model")
    )
    assert ours == {"rows": theirs["rows"], "intervals": theirs["intervals"]}
    assert "pruned" in refusal("predict small.frozen test.csv --min-familiarity 0.1")
