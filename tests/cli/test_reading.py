from pathlib import Path

import pytest
from corpora import TINY

import guileless


@pytest.mark.parametrize("command", ["learn", "forget", "evaluate"])
def test_a_column_that_merely_repeats_is_not_the_label(write, refusal, command):
    write(
        "new.csv",
        TINY[0],
        shift=["day", "night"] * (len(TINY[0]) // 2) + ["day"] * (len(TINY[0]) % 2),
    )
    assert "--label" in refusal(f"{command} tiny.model new.csv")


def test_quote_and_skip_rows(run, refusal):
    Path("in.csv").write_text("Export;of May\n'id';'text'\n1;'a; b'\n2;'c'\n3;'d'\n")
    assert "--quote" in refusal("predict tiny.model in.csv")
    rows = run("predict tiny.model in.csv --quote ' --skip-rows 1,4-5").rows
    assert [row["text"] for row in rows] == ["a; b"]
    assert "--skip-rows takes" in refusal("predict tiny.model in.csv --skip-rows last")


def test_every_path_decodes_alike(run):
    text = "Un café très naïve"
    guileless.TextNB().fit([text, "goal match"], ["food", "sport"]).save("m")
    raw = text.encode("cp1252")
    (row,) = run("predict m", stdin=raw).rows
    assert (row["text"], row["known_words"]) == (text, "4")
    assert run("explain m - --json", stdin=raw).json == run("explain m --json", text).json
    Path("words.txt").write_bytes(raw)
    run("train train.csv -o stopped --set stop_words=@words.txt")
    assert "café" in guileless.load("stopped").best_params_["stop_words"]
