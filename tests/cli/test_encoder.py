from pathlib import Path

ENCODER = "--encoder Xenova/all-MiniLM-L6-v2"


def test_a_streamed_file_trains_predicts_explains_and_freezes(minilm, run, write):
    forms = {"year": "19{}", "price": "${}"}
    texts = [form.format(n) for n in range(10, 70) for form in forms.values()]
    write("numbers.csv", texts, list(forms) * 60)
    trained = run(f"train numbers.csv {ENCODER} --tune-rows 80 -o m --report r.html")
    assert "Xenova/all-MiniLM-L6-v2 earns" in trained.out
    assert "ms a text" in Path("r.html").read_text("utf-8")
    run("freeze m -o frozen")
    write("new.csv", ["1875", "$75"])
    for model in ("m", "frozen"):
        assert [row["prediction"] for row in run(f"predict {model} new.csv").rows] == list(forms)
        assert "(the encoder)" in run(f"explain {model} 1875").out


def test_flags_that_rule_it_out_and_a_folder_that_is_none_are_refused(refusal):
    assert "--encoder needs all the members" in refusal(f"train train.csv {ENCODER} --members nb")
    assert "neither a folder nor a name" in refusal("train train.csv --encoder ./nowhere")
