"""The rows file: what it holds, what the model file doesn't, and how the two are saved."""

import os
import pickle
import shutil
import stat
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from checks import output_of, python
from corpora import Corpus, tickets, topics

from guileless import TextClassifier, TextNB, TextNBCV, load
from guileless.editing import files
from guileless.errors import InputError, Notice
from guileless.features import row_store
from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.features.texts import Texts

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
TRAIN, MORE = topics(200), topics(40, seed=1)
ROWS = Path("m.rows.parquet")


@pytest.fixture(scope="module")
def trained():
    return TextClassifier().fit(*TRAIN)


@pytest.fixture(autouse=True)
def folder(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained.save("m")


def test_the_first_save_says_what_the_file_is_for(trained):
    with pytest.warns(Notice, match=r"new\.rows\.parquet holds the training text.*ship the model"):
        trained.save("new")
    assert pd.read_parquet("new.rows.parquet").to_dict("list") == {
        "text": TRAIN.texts,
        "label": TRAIN.labels,
    }


@pytest.mark.parametrize(
    ("model", "keeps"),
    [
        (TextClassifier(), True),
        (TextNBCV(positive="food", max_false_positives=0.1), True),
        (TextClassifier(keep_rows=False), False),
        (TextNBCV(positive="food", max_false_positives=0.1, keep_rows=False), False),
        (TextNBCV(), False),
        (TextNB(), False),
    ],
)
def test_which_models_keep_rows(model, keeps):
    model.fit(*topics(60)).save("m")
    assert sorted(os.listdir()) == ["m", *[ROWS.name] * keeps]
    assert load("m").get_params() == model.get_params()


def test_neither_the_model_nor_a_pickle_holds_a_text(trained):
    text = "the quick brown fox jumps over my lazy dog"
    model = load("m").partial_fit([text], ["food"])
    model.save("m")
    assert text in pd.read_parquet(ROWS)["text"].tolist()
    for content in (Path("m").read_bytes(), pickle.dumps(model), pickle.dumps(model.retrain())):
        # Words in order of first occurrence would spell it out too.
        assert b"quick brown" not in content
        assert b"quickbrown" not in content


@pytest.mark.parametrize("keep_rows", [True, False])
def test_a_forgotten_word_is_nowhere(keep_rows):
    secret = Corpus([f"quimbleton {text}" for text in MORE.texts], ["art"] * 40)
    model = TextClassifier(keep_rows=keep_rows)
    model.fit(*TRAIN.plus(secret).plus(Corpus(["oil", "canvas"], ["art"] * 2))).save("m")
    assert "giveaway-word" in str(model.report_.to_dict())
    (model := load("m").forget(*secret)).save("m")
    model.report_.save("page.html")
    for content in (Path("m").read_bytes(), Path("page.html").read_bytes(), pickle.dumps(model)):
        assert b"quim" not in content
    assert not keep_rows or "quim" not in pd.read_parquet(ROWS).to_string()
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("labels", [[False, True], [2, 10], [2**70, 1], [1.0, 2.0], ["", "a\0"]])
def test_columns_labels_groups_times_and_weights_come_back(labels):
    table, kinds = tickets(200, 0)
    table["title"] = pd.Series(["half an emoji \ud83d", None, *table["title"][2:]], dtype=object)
    y = [labels[kind] for kind in kinds]
    days = [None, *(datetime(2024, 1, 1) + timedelta(hours=row) for row in range(199))]
    beside = {
        "groups": [None, 1.5, *"ab" * 99],
        "times": days,
        "sample_weight": [1, 2, 0, 0.5] * 50,
    }
    model = TextClassifier(fields=["tier", "amount"]).fit(table, y, **beside)
    model.save("m")
    saved = pd.read_parquet(ROWS)
    assert list(saved) == [*table, "label", "group", "time", "sample_weight"]
    assert (len(saved), saved["time"][1]) == (150, datetime(2024, 1, 1))
    again, expected = (each.forget(table[:2], y[:2]) for each in (load("m"), model))
    assert again.classes_.tolist() == sorted(labels)
    assert again.predict_proba(table) == pytest.approx(expected.predict_proba(table), abs=1e-6)
    assert again.report_.to_dict()["cv"]["scheme"] == "time"


def test_of_copies_the_one_with_the_same_fields_is_forgotten():
    table = {"text": TRAIN.texts + ["thanks"] * 2, "desk": [*"ab" * 100, "north", "south"]}
    model = TextClassifier(fields=["desk"]).fit(table, TRAIN.labels + ["food"] * 2)
    with pytest.raises(InputError, match="never learned as 'food' and with these fields"):
        model.forget({"text": ["thanks"], "desk": ["west"]}, ["food"])
    model.forget({"text": ["Thanks"], "desk": ["North"]}, ["food"]).save("m")
    assert pd.read_parquet(ROWS)["desk"].tolist()[-2:] == ["b", "south"]


@pytest.mark.parametrize("bytes_to_read", [0, 10**9])
def test_a_loaded_model_outlives_its_files(monkeypatch, bytes_to_read):
    monkeypatch.setattr(files, "_BYTES_TO_READ", bytes_to_read)
    model = load("m")
    load("m").forget(*TRAIN.take(range(50))).save("m")
    model.partial_fit(*MORE).save("m")
    assert pd.read_parquet(ROWS)["text"].tolist() == TRAIN.texts + MORE.texts


def test_without_its_rows_file_a_model_says_so_and_goes_on():
    ROWS.rename("elsewhere")
    load("m").save("copy")
    with pytest.warns(Notice, match=r"m\.rows\.parquet is missing"):
        assert load("m").partial_fit(*MORE).report_.to_dict()["data"]["rows"] == 240
    with pytest.raises(InputError, match=r"m\.rows\.parquet is missing"):
        load("m").retrain()
    Path("elsewhere").rename("copy.rows.parquet")
    assert (
        load("copy").retrain().predict(MORE.texts).tolist()
        == load("m").predict(MORE.texts).tolist()
    )


def test_a_model_that_lost_its_rows_leaves_the_old_pair_alone(trained):
    before = Path("m").read_bytes(), ROWS.read_bytes()
    with pytest.raises(InputError, match="has lost its own, as a pickle does"):
        pickle.loads(pickle.dumps(trained)).save("m")
    assert (Path("m").read_bytes(), ROWS.read_bytes()) == before


def test_a_model_that_was_opened_leaves_the_rows_of_a_lost_one_alone():
    shutil.copy(ROWS, "lost.rows.parquet")
    TextClassifier().fit(*MORE).save("m")
    for model in (load("m"), load("m").retrain()):
        with pytest.raises(InputError, match="the rows of a model that is gone"):
            model.save("lost")
    assert pd.read_parquet("lost.rows.parquet")["text"].tolist() == TRAIN.texts


def test_of_copies_the_one_that_is_spelled_the_same_is_forgotten():
    copies = Corpus(["call alice", "CALL ALICE", "Call Alice"], ["food"] * 3)
    load("m").partial_fit(*copies).forget(["CALL ALICE", "call  alice"], ["food"] * 2).save("m")
    assert pd.read_parquet(ROWS)["text"].tolist()[200:] == ["call alice"]


@pytest.mark.parametrize("name", ["groups", "times"])
def test_forgetting_all_but_one_group_or_time_is_refused_at_once(name):
    model = TextClassifier().fit(*TRAIN, **{name: [1] * 120 + [2] * 40 + [3] * 40})
    before = model.predict_proba(MORE.texts)
    with pytest.raises(InputError, match=f"two different {name}"):
        model.forget(*TRAIN.take(range(120, 200)))
    assert (model.predict_proba(MORE.texts) == before).all()


def test_a_model_that_cannot_be_saved_leaves_the_old_pair():
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    model = TextNBCV(
        estimator=TextNB(tokenizer=str.split), positive="food", max_false_positives=0.1
    )
    with pytest.raises(InputError, match="callable tokenizer"):
        model.fit(*MORE).save("m")
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize(("before", "after"), [(0o600, 0o600), (0o640, 0o640), (0o644, 0o600)])
def test_the_rows_are_private(trained, before, after):
    assert stat.S_IMODE(ROWS.stat().st_mode) == 0o600
    ROWS.chmod(before)
    trained.save("m")
    assert stat.S_IMODE(ROWS.stat().st_mode) == after


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_the_rows_lie_beside_what_a_link_leads_to():
    Path("current").symlink_to("m")
    load("current").partial_fit(*MORE).save("current")
    assert sorted(os.listdir()) == ["current", "m", ROWS.name]
    assert len(pd.read_parquet(ROWS)) == 240


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")
def test_a_kill_at_any_point_leaves_a_pair_and_the_next_writer_tidies_up():
    """Forked children kill themselves just before and just after each call to the system."""
    load("m").partial_fit(*MORE).save("new")
    os.mkdir("old")
    for name in ("m", ROWS):
        shutil.copy(name, "old")
    script = """
        import filelock, itertools, os, shutil, signal, sys
        from guileless.editing.files import open_pair, save_pair
        from guileless.work import Work

        new, work = open_pair("new"), Work(1, print)

        def save_until(step):
            calls = itertools.count()
            def watch(frame, event, function):
                if event.startswith("c_"):
                    module = function.__module__ or type(function.__self__).__module__
                    is_write = "stat" not in function.__name__ and function.__name__ != "fspath"
                    if module in ("posix", "io", "_io") and is_write and next(calls) == step:
                        os.kill(os.getpid(), signal.SIGKILL)
            sys.setprofile(watch)
            save_pair(new, "live/m", work)
            os._exit(0)

        for step in itertools.count():
            shutil.copytree("old", "live")
            if os.fork() == 0:
                save_until(step)
            status = os.wait()[1]
            pair = open_pair("live/m")
            hidden = "hidden" if os.path.exists("live/.m.rows.parquet.new") else "plain"
            print(f"{pair.last.rows},{len(pair.rows.in_memory().texts)},{hidden}", flush=True)
            save_pair(pair, "live/m", work)
            assert sorted(os.listdir("live")) == ["m", "m.rows.parquet"], os.listdir("live")
            shutil.rmtree("live")
            if not os.WIFSIGNALED(status):
                sys.exit(status)
    """
    outcomes = [outcome for outcome, _ in groupby(output_of(python(script)).split())]
    assert outcomes == ["200,200,plain", "200,200,hidden", "240,240,hidden", "240,240,plain"]


def test_batches_are_cut_by_the_rows_alone_whatever_pieces_they_came_in(monkeypatch):
    monkeypatch.setattr(row_store, "BATCH_CHARACTERS", 500)
    monkeypatch.setattr(row_store, "BATCH_ROWS", 17)

    def store(rows):
        texts = [TRAIN.texts[row] for row in rows]
        labels = np.zeros(len(texts), np.int32)
        return row_store.RowStore.of(Rows(Inputs(Texts(texts)), np.arange(1), labels))

    pieces = store(range(3)).plus(store(range(3, 90))).plus(store(range(90, 200)))
    whole, parted = ([b.texts.strings() for b in s.batches()] for s in (store(range(200)), pieces))
    assert whole == parted
    assert [text for batch in whole for text in batch] == TRAIN.texts
    assert max(map(len, whole)) == 17 > min(map(len, whole[:-1]))
