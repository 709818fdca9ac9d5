import csv
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from guileless.cli import main

pytest.register_assert_rewrite("checks")

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if it starts a browser or runs a real encoder."""
    for item in items:
        if {"browser", "minilm_folder"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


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


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, once each keyword's (texts, labels) is a CSV file there."""
    monkeypatch.chdir(tmp_path)

    def command(line, **files):
        for name, columns in files.items():
            with open(f"{name}.csv", "w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *zip(*columns, strict=True)])
        monkeypatch.setattr(sys, "argv", ["guileless", *line.split()])
        status = 0
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    return command


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One small cluster with real executor processes."""
    pyspark = pytest.importorskip("pyspark", reason="needs the extra 'spark'")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        pytest.skip("Spark needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        # The tests' jobs are too short for the JVM's optimising compiler to pay.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        options = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.locality.wait": "0",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        }
        builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,2048]")
        session = builder.config(map=options).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()
