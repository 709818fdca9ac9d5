import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("checks")

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def minilm_folder():
    import huggingface_hub

    wanted = ["*.json", "onnx/model.onnx", "onnx/model_quantized.onnx"]
    try:
        return huggingface_hub.snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=wanted)
    except huggingface_hub.errors.LocalEntryNotFoundError as error:
        pytest.skip(f"The Hugging Face hub can't be reached: {error}")


@pytest.fixture
def minilm(minilm_folder, tmp_path, monkeypatch):
    """A real encoder's folder, with an empty cache of vectors."""
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return Path(minilm_folder)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()
