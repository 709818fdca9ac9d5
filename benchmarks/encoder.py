"""What a pretrained encoder adds, on whole corpora and on few rows, and how fast it embeds.

The first run embeds some 40,000 texts, which takes minutes. Later ones read the cache.
"""

import os
import tempfile
import time
from unittest.mock import patch

import numpy as np
from common import arguments, load, print_header, print_machine, print_row
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from guileless import TextClassifier
from guileless.features.embedding.embedder import open_embedder
from guileless.features.texts import Texts

CORPORA = ("nyt_headlines", "rt_s", "trec", "banking77", "github_issues", "sms_spam")


def scores(train, test, encoder):
    """Test macro-F1 without and with the encoder, the latter's forecast, and the encoder alone."""

    def score(predicted):
        return f1_score(test.labels, predicted, average="macro")

    plain = TextClassifier(audit=False).fit(train.texts, train.labels, times=train.times)
    both = TextClassifier(encoder=encoder).fit(train.texts, train.labels, times=train.times)
    x, test_x = (open_embedder(encoder).embed(Texts(rows.texts), 1) for rows in (train, test))
    alone = LogisticRegression(C=10, class_weight="balanced", max_iter=1000).fit(x, train.labels)
    return (
        score(plain.predict(test.texts)),
        score(both.predict(test.texts)),
        both.report_.to_dict()["forecast"]["score"],
        score(alone.predict(test_x)),
    )


COLUMNS = "Without", "With the encoder", "Its forecast", "Encoder and logistic regression"


def accuracy(options):
    print_header("Corpus", *COLUMNS)
    table = []
    for name in CORPORA:
        train, test = (load(options.corpora, name, part) for part in ("train", "test"))
        table.append(scores(train, test, options.encoder))
        print_row(name, *table[-1])
    print_row("mean", *np.mean(table, 0))


def few_rows(options):
    print_header("banking77, rows a class", *COLUMNS)
    train, test = (load(options.corpora, "banking77", part) for part in ("train", "test"))
    of_class = [np.flatnonzero(train.labels == label) for label in np.unique(train.labels)]
    for size in (10, 30, 100):
        draws = []
        for seed in range(options.draws):
            random = np.random.default_rng(seed)
            rows = np.concatenate([random.permutation(rows)[:size] for rows in of_class])
            draws.append(scores(train.take(rows), test, options.encoder))
        print_row(size, *np.mean(draws, 0))


def bare_loop(files):
    """The same weights and token limit, in padded batches sorted by length, on one thread."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Padding, Tokenizer, Truncation

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(files.weights), settings)
    tokenizer = Tokenizer.from_file(files.tokenizer)
    tokenizer.padding, tokenizer.truncation = Padding(), Truncation(files.procedure.max_tokens)
    tokenizer = tokenizer.compile()

    def embed(texts, size):
        texts = sorted(texts, key=len)
        for start in range(0, len(texts), size):
            encoded = tokenizer.encode_batch(texts[start : start + size])
            ids = np.array([each.ids for each in encoded])
            mask = np.array([each.attention_mask for each in encoded])
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            states = session.run(
                None, {each.name: feed[each.name] for each in session.get_inputs()}
            )
            pooled = np.einsum("btd,bt->bd", states[0], mask.astype(np.float32))
            pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)

    return embed


def speed(options):
    print_header(
        "Texts a second of CPU", "guileless", "Bare ONNX Runtime", "Ratio", "From the cache"
    )
    embedder = open_embedder(options.encoder)
    bare = bare_loop(embedder.files)

    def rate(embed, texts, *more):
        start = time.process_time()
        embed(texts, *more)
        return len(texts) / (time.process_time() - start)

    for name, rows in (("banking77", 1000), ("github_issues", 100)):
        texts = list(dict.fromkeys(load(options.corpora, name, "train").texts))
        texts = texts[:: len(texts) // rows]
        with (
            tempfile.TemporaryDirectory() as empty,
            patch("huggingface_hub.constants.HF_ASSETS_CACHE", empty),
        ):
            ours, cached = (rate(embedder.embed, Texts(texts), 1) for _ in range(2))
        theirs = max(rate(bare, texts, size) for size in (8, 32))
        print_row(name, f"{ours:,.0f}", f"{theirs:,.0f}", ours / theirs, f"{cached:,.0f}")


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "few-rows": few_rows, "speed": speed}
    options = arguments(
        __doc__,
        parts,
        encoder={"default": "Xenova/all-MiniLM-L6-v2"},
        draws={"type": int, "default": 2, "help": "samples of few rows to average over"},
    )
    print_machine("onnxruntime", "tokenizers")
    for part in options.only:
        parts[part](options)
