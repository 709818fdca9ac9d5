import json
import subprocess
import sys
from threading import Timer

import pytest
from corpora import topics

from guileless import TextClassifier


@pytest.fixture
def stream(run):
    def stream(lines, flags="", model="tiny.model"):
        out = run(f"predict {model} --stream {flags}", stdin=lines).out
        return [json.loads(line) for line in out.splitlines()]

    return stream


def test_it_gives_what_predict_gives(run, stream):
    rows = [{"id": n, "text": text} for n, text in enumerate(["rain", "goal", "e\u0301", "wind"])]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    flags = "--top 2 --probabilities --min-confidence 0.7"
    whole = run(f"predict tiny.model --json --format jsonl {flags}", stdin=lines).out
    assert stream(lines, flags) == [json.loads(line) for line in whole.splitlines()]


def test_every_line_gets_one_answer_in_order(stream):
    answers = stream(b'\xef\xbb\xbfrain\r\n\n{"Text": "goal", "n": NaN}\n[urgent] goal\nwind')
    assert [each.get("text") for each in answers] == ["rain", "", None, "[urgent] goal", "wind"]
    assert [each["prediction"][0] for each in answers] == list("wwssw")
    assert answers[2]["n"] is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "rain', "--format lines"),
        (b'{"body": "rain"}', "no key 'text'"),
        (b'{"text": ["rain"]}', "must be a string"),
        (b'{"text": "rain", "text": "goal"}', "same key twice"),
        (b'{"text": "rain", "n": 1e999}', "too large"),
        (b'{"a":' * 30_000, "nested too deeply"),
        (b'["rain"]', "one JSON object a line"),
        (b"r\xe5in", "--encoding"),
        ("rain".encode("utf-16-le"), "UTF-16"),
        (b"rain " * 100_000, "longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_gets_an_error_line_and_the_stream_goes_on(line, cause, stream, monkeypatch):
    monkeypatch.setattr("guileless.cli.stream.MAX_LINE_CHARACTERS", 200_000)
    before, fault, after = stream(b"rain\n" + line + b"\ngoal\n")
    assert (before["prediction"], fault["line"], after["prediction"]) == ("weather", 2, "sport")
    assert cause in fault["error"]


def test_flags_say_how_lines_are_read(stream):
    assert stream("{goal}\n", "--format lines")[0]["prediction"] == "sport"
    assert ["error" in each for each in stream('"goal"\ngoal\n', "--format jsonl")] == [False, True]
    assert stream('{"a": "goal", "b": "match"}', "--text a --text b")[0]["known_words"] == 2
    assert stream(b"r\xe5in", "--encoding cp1252")[0]["text"] == "råin"


def test_a_rows_own_keys_are_kept(stream):
    (answer,) = stream('{"text": "goal \\ud83d", "prediction": "mine"}')
    assert (answer["prediction"], answer["prediction_2"]) == ("mine", "sport")


def test_a_model_with_columns_reads_them_by_name(run):
    texts, labels = topics(300, signal=0.5)
    desks = [label[0] if row % 2 else "any" for row, label in enumerate(labels)]
    table = {"title": texts, "body": texts[::-1], "desk": desks}
    model = TextClassifier(fields=["desk"], cv=2, audit=False).fit(table, labels)
    model.save("table.model")
    rows = [{"desk": "s", "body": None, "title": "w1"}, {"title": "w1", "desk": "s"}]
    lines = "".join(json.dumps(row) + "\n" for row in rows) + "w1\n"
    result = run("predict table.model --stream", stdin=lines)
    whole, short, bare = map(json.loads, result.out.splitlines())
    expected = model.predict_proba({name: [value] for name, value in rows[0].items()}).max()
    assert whole["confidence"] == pytest.approx(expected)
    assert "no key 'body'" in short["error"]
    assert bare["known_words"] == 1
    assert "given bare texts" in result.err
    assert run("explain table.model w1").err == result.err


@pytest.mark.parametrize(
    "flags", ["-o x.csv", "--pick 1", "--format csv", "--no-header", "--encoding utf-16"]
)
def test_flags_that_need_a_whole_file_are_refused(flags, refusal):
    assert "--stream" in refusal(f"predict tiny.model --stream {flags}", stdin="rain\n")


def test_a_line_is_answered_before_the_next_is_sent():
    command = [sys.executable, "-m", "guileless", "predict", "tiny.model", "--stream"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        deadline = Timer(60, process.kill)
        deadline.start()
        for line, label in ((b"rain\ngo", "weather"), (b"al\n", "sport")):
            process.stdin.write(line)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["prediction"] == label
        deadline.cancel()
    assert process.returncode == 0
