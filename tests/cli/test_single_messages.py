"""One message is one row with one text, however it arrives."""

from pathlib import Path

MESSAGE = (
    "From ann@example.org Mon Dec  2 11:25:57 2002\n"
    "From: ann@example.org\nSubject: goal\nContent-Transfer-Encoding: quoted-printable\n\n"
    "ra=69n\n\nFrom Monday 12:30 we expect\nwind\n\n>From then on, cloud\n"
)


def test_a_piped_message_is_read_as_its_file_is(run):
    Path("one.eml").write_text(MESSAGE)
    (piped,) = run("predict tiny.model", stdin=MESSAGE).rows
    (named,) = run("predict tiny.model one.eml").rows
    assert piped["text"] == named["text"]
    assert "From Monday 12:30 we expect" in piped["text"]


def test_a_message_learned_from_a_pipe_is_forgotten_by_name(run):
    Path("one.eml").write_text(MESSAGE)
    assert "Learned 1 row." in run("learn tiny.model - --label-as sport", stdin=MESSAGE).out
    assert "Forgot 1 row." in run("forget tiny.model one.eml --label-as sport").out


def test_explain_sees_the_text_that_predict_scores(run):
    predicted = run("predict tiny.model --json", stdin=MESSAGE).json
    explained = run("explain tiny.model - --json", stdin=MESSAGE).json
    assert explained["confidence"] == predicted["confidence"]
    assert "rain" in [each["word"] for each in explained["words"]]
