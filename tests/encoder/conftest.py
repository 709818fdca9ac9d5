import json
import shutil
from pathlib import Path

import pytest

from guileless.features.embedding.files import EXAMPLE


@pytest.fixture(scope="session")
def minilm():
    """The real model's folder, with its quantised weights too."""
    import huggingface_hub

    try:
        return Path(huggingface_hub.snapshot_download(EXAMPLE, allow_patterns=WANTED))
    except huggingface_hub.errors.LocalEntryNotFoundError as error:
        pytest.skip(f"The Hugging Face hub can't be reached: {error}")


WANTED = ["*.json", "onnx/model.onnx", "onnx/model_quantized.onnx"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.fixture
def folder_with(minilm, tmp_path):
    """A folder with the real network and tokenizer, and the given files of settings."""

    def make(files=(), weights="model.onnx", name="encoder"):
        folder = tmp_path / name
        (folder / "onnx").mkdir(parents=True)
        (folder / "onnx" / weights).symlink_to(minilm / "onnx" / weights)
        for path in minilm.glob("*.json"):
            shutil.copy(path, folder)
        for path, content in dict(files).items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(json.dumps(content))
        return folder

    return make
