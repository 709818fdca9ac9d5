"""Run an encoder's network under ONNX Runtime."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from guileless.arrays import Ints, Singles
from guileless.errors import InputError
from guileless.features.embedding.files import EXAMPLE, EncoderFiles
from guileless.work import map_on_threads

_TOKENS_IN_A_BATCH = 512
_CHARACTERS_IN_A_TOKEN = 100  # at most, so that the rest of a long text needn't be split

# From [text, token, dimension] to [text, dimension]. No batch is padded, so none needs a mask.
_POOL: dict[str, Callable[[Singles], Any]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(1),
    "mean": lambda states: states.mean(1),
    "mean_sqrt_len_tokens": lambda states: states.sum(1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states: np.average(states, 1, np.arange(states.shape[1]) + 1),
    "lasttoken": lambda states: states[:, -1],
}


class Network:
    """Threads can share it. It starts none of its own, so it also survives a fork."""

    def __init__(self, files: EncoderFiles) -> None:
        self._procedure = files.procedure
        self._tokenizer = _open_tokenizer(files)
        self._session = _open_session(files)
        self._inputs = {
            each.name: np.int32 if each.type == "tensor(int32)" else np.int64
            for each in self._session.get_inputs()
        }
        self._output = self._choose_output()

        # Quantising on the fly scales a whole batch at once, so a text's vector depends on the
        # others. Such a network gets one text at a time.
        probes = ["Where is my refund?", "ZQ 7,000 %%", "the the the"]
        ids = np.array([np.resize(self._token_ids(probe), 4) for probe in probes])
        alone = np.concatenate([self._run(row[None]) for row in ids])
        self.takes_batches = np.abs(self._run(ids) - alone).max() <= 1e-5 * np.abs(alone).max()
        self.dimensions = alone.shape[1]

    def embed(self, texts: Sequence[str], threads: int) -> Singles:
        """A batch holds texts with equally many tokens, so no time goes to padding."""
        ids = [self._token_ids(text) for text in texts]
        of_length = defaultdict(list)
        for row, tokens in enumerate(ids):
            of_length[len(tokens)].append(row)
        of_length.pop(0, None)
        batches = []
        for length, rows in sorted(of_length.items(), reverse=True):
            size = max(1, _TOKENS_IN_A_BATCH // length) if self.takes_batches else 1
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]

        def run(rows: list[int]) -> Singles:
            return self._run(np.array([ids[row] for row in rows]))

        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for rows, part in zip(batches, map_on_threads(run, batches, threads), strict=True):
            vectors[rows] = part
        return vectors

    def _token_ids(self, text: str) -> list[int]:
        procedure = self._procedure
        text = (procedure.prompt + text).strip()[: procedure.max_tokens * _CHARACTERS_IN_A_TOKEN]
        text = text.encode(errors="replace").decode()  # The tokenizer refuses lone surrogates.
        return self._tokenizer.encode(text.lower() if procedure.lowercase else text).ids

    def _choose_output(self) -> str:
        outputs = {each.name: len(each.shape) for each in self._session.get_outputs()}
        if "sentence_embedding" in outputs:
            return "sentence_embedding"
        by_token = [name for name, axes in outputs.items() if axes == 3 and name != "logits"]
        pooled = [name for name, axes in outputs.items() if axes == 2 and "embed" in name.lower()]
        if pooled and not (by_token and self._procedure.pooling):
            return pooled[0]
        if not by_token:
            raise ValueError(f"it gives {', '.join(outputs)}, and no embedding")
        if not self._procedure.pooling:
            raise ValueError("its ONNX weights leave out layers that follow the transformer")
        return by_token[0]

    def _run(self, ids: Ints) -> Singles:
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        feed = {name: known[name].astype(to) for name, to in self._inputs.items() if name in known}
        vectors = self._session.run([self._output], feed)[0].astype(np.float32, copy=False)
        if vectors.ndim == 3:
            vectors = np.hstack([_POOL[mode](vectors) for mode in self._procedure.pooling])
        if self._procedure.unit_length:
            vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return vectors


@lru_cache(maxsize=2)
def open_network(files: EncoderFiles) -> Network:
    try:
        return Network(files)
    except Exception as error:  # Neither library's errors have a narrower base.
        raise cannot_run(files.name, error) from error


def cannot_run(name: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split()).rstrip(".")
    return InputError(
        f"Can't run the encoder {name}: {cause:.300}. Get a fresh copy if it is damaged, or "
        f"choose a sentence encoder such as {EXAMPLE}."
    )


def _open_tokenizer(files: EncoderFiles) -> Any:
    from tokenizers import Tokenizer

    # Set in the JSON, which versions 0 and 1 of the library both read.
    truncation = {"max_length": files.procedure.max_tokens, "strategy": "LongestFirst", "stride": 0}
    settings = {"padding": None, "truncation": truncation | {"direction": "Right"}}
    tokenizer = Tokenizer.from_str(json.dumps(json.loads(files.tokenizer.read_bytes()) | settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _open_session(files: EncoderFiles) -> Any:
    # ONNX Runtime reports to Microsoft unless it is told not to before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Batches run side by side instead.
    options.log_severity_level = 4  # Errors are raised anyway.
    # Given paths, it refuses external data that is a link into the hub's shared blobs.
    contents = [np.fromfile(files.weights.parent / name, np.uint8) for name in files.external]
    if contents:
        sizes = list(map(len, contents))
        options.add_external_initializers_from_files_in_memory(files.external, contents, sizes)
    model = files.weights.read_bytes() if contents else str(files.weights)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
