import json
import shutil

import pytest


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
