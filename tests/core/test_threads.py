"""No result depends on threads, and threads never get in the user's way."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from threading import Thread, Timer

import numpy as np
import pyarrow as pa
import pytest
from checks import output_of, python
from corpora import bulk
from numpy.testing import assert_array_equal

from guileless import TextNB, TextNBCV

CORPUS = bulk(1500)
PARAMS = {"ngram_range": (1, 2), "weighting": "log-tfidf", "alpha": 0.1}

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.fixture(scope="module")
def alone():
    return TextNB(**PARAMS, n_jobs=1).fit(*CORPUS)


@pytest.mark.parametrize(("n_jobs", "container"), [(2, list), (3, pa.array), (16, list)])
def test_any_number_of_threads_gives_the_same_bits(alone, n_jobs, container, tmp_path):
    texts = container(CORPUS.texts)
    model = TextNB(**PARAMS, n_jobs=n_jobs).fit(texts, CORPUS.labels)
    assert_array_equal(model.predict_log_proba(texts), alone.predict_log_proba(CORPUS.texts))
    model.save(tmp_path / "many")
    alone.save(tmp_path / "one")
    assert (tmp_path / "many").read_bytes() == (tmp_path / "one").read_bytes()


def test_a_whole_search_gives_the_same_bits():
    corpus = CORPUS.take(range(700))
    one, many = (TextNBCV(cv=3, n_jobs=n_jobs).fit(*corpus) for n_jobs in (1, 5))
    assert one.report_.to_dict() == many.report_.to_dict()
    assert_array_equal(one.oof_proba_, many.oof_proba_)
    assert_array_equal(one.predict_proba(CORPUS.texts), many.predict_proba(CORPUS.texts))


def test_a_prediction_does_not_depend_on_the_other_rows(alone):
    whole = alone.predict_log_proba(CORPUS.texts)
    order = np.random.default_rng(0).permutation(len(whole))
    assert_array_equal(alone.predict_log_proba(CORPUS.take(order).texts), whole[order])
    for row in order[:20]:
        assert_array_equal(alone.predict_log_proba([CORPUS.texts[row]])[0], whole[row])


def test_a_batch_of_very_many_short_texts(alone):
    texts = [text[:20] for text in CORPUS.texts[:7]]
    expected = np.tile(alone.predict_log_proba(texts), (10_000, 1))
    assert_array_equal(alone.predict_log_proba(texts * 10_000), expected)


def test_threads_can_share_a_model_from_its_first_prediction():
    # Each batch brings characters that no tokenizer has met yet.
    batches = [
        [f"{text} {chr(0x4E00 + 200 * n + i)} ΑΣ" for i, text in enumerate(CORPUS.texts[n::8])]
        for n in range(8)
    ]
    model = TextNB(**PARAMS, n_jobs=2).fit(*CORPUS)
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(model.predict_log_proba, batches * 2))
    for batch, result in zip(batches * 2, together, strict=True):
        assert_array_equal(result, model.predict_log_proba(batch))


@posix_only
def test_a_forked_child_can_predict_and_tune_on_threads():
    script = """
        import os
        from guileless import TextNBCV

        texts = [f"w{n % 2} " + " ".join(map(str, range(n, n + 100))) for n in range(2000)]
        def run():
            model = TextNBCV("classic", cv=2, audit=False, n_jobs=3).fit(texts, [0, 1] * 1000)
            return model, model.predict_proba(texts).tolist()

        model, expected = run()
        if os.fork() == 0:
            os._exit(0 if model.predict_proba(texts).tolist() == run()[1] == expected else 1)
        print(os.wait()[1])
    """
    assert output_of(python(script)) == "0\n"


@pytest.mark.skipif(sys.platform != "linux", reason="Linux numbers threads in sequence")
def test_small_batches_start_no_threads(alone):
    def threads_started(texts):
        """At most: other programs take numbers from the same sequence."""
        before = next_thread_number()
        model.predict(texts)
        return next_thread_number() - before - 1

    model = copy(alone).set_params(n_jobs=4)
    if max(threads_started(CORPUS.texts) for _ in range(2)) < 3:
        pytest.skip("this system doesn't number threads in sequence")
    assert 0 in (threads_started(CORPUS.texts[:20]) for _ in range(200))


def next_thread_number():
    thread = Thread()
    thread.start()
    thread.join()
    return thread.native_id


@posix_only
def test_ctrl_c_ends_long_calls():
    """The calls would run for minutes: 20,000 references to one text of 8 MB."""
    script = """
        import signal
        from guileless import TextNB, TextNBCV

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        model = TextNB().fit(["rain", "goal"], [0, 1])
        texts, labels = ["rain goal " * 800_000] * 20_000, [0, 1] * 10_000
        for call in (
            lambda: model.set_params(n_jobs=1).predict(texts),
            lambda: model.set_params(n_jobs=2).fit(texts, labels),
            lambda: model.partial_fit(texts, labels),
            lambda: TextNBCV(n_jobs=2).fit(texts, labels),
        ):
            try:
                print("started", flush=True)
                call()
            except KeyboardInterrupt:
                print("interrupted", model.predict_proba(["rain"]).round(2).tolist(), flush=True)
    """
    with subprocess.Popen(python(script), stdout=subprocess.PIPE, text=True) as child:
        watchdog = Timer(60, child.kill)
        watchdog.start()
        try:
            for _ in range(4):
                assert child.stdout.readline() == "started\n"
                time.sleep(0.25)  # to be well inside the core
                child.send_signal(signal.SIGINT)
                assert child.stdout.readline() == "interrupted [[0.67, 0.33]]\n"
            assert child.wait() == 0
        finally:
            watchdog.cancel()
            child.kill()
