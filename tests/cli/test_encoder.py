from pathlib import Path

from corpora import KINDS, NEW_OF_EACH_KIND, WORDS_OF_KIND

ENCODER = "--encoder Xenova/all-MiniLM-L6-v2"


def test_a_streamed_file_trains_predicts_explains_and_freezes(minilm, run, write):
    write("kinds.csv", *KINDS)
    trained = run(f"train kinds.csv {ENCODER} --tune-rows 45 -o m --report r.html")
    assert "Xenova/all-MiniLM-L6-v2 earns" in trained.out
    assert "ms a text" in Path("r.html").read_text("utf-8")
    run("freeze m -o frozen")
    write("new.csv", NEW_OF_EACH_KIND)
    for model in ("m", "frozen"):
        assert [row["prediction"] for row in run(f"predict {model} new.csv").rows] == list(
            WORDS_OF_KIND
        )
        assert "(the encoder)" in run(f"explain {model} leopard").out


def test_flags_that_rule_it_out_and_a_folder_that_is_none_are_refused(refusal):
    assert "--encoder needs all the members" in refusal(f"train train.csv {ENCODER} --members nb")
    assert "neither a folder nor a name" in refusal("train train.csv --encoder ./nowhere")
