from types import SimpleNamespace

import pytest

from guileless.data import ReadOptions, open_dataset


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(write):
    """Read a whole input into lists. Given content is first written to a file of that name."""

    def load(path, content=None, *, labelled=True, remembered=None, known=(), **options):
        notices = []
        if "label" in options:
            options["labels"] = (options.pop("label"),)
        dataset = open_dataset(
            path if content is None else write(path, content),
            ReadOptions(**options),
            labelled=labelled,
            remembered=remembered,
            known_labels=known,
            notify=notices.append,
        )
        batches = list(dataset.batches())

        def gather(field):
            parts = [getattr(batch, field) for batch in batches]
            return [cell for part in parts if part is not None for cell in part]

        texts = [text for batch in batches for text in batch.texts.strings()]
        labels = [dataset.classes[code] for code in gather("labels") if labelled]
        return SimpleNamespace(
            dataset=dataset,
            batches=batches,
            texts=texts,
            labels=labels,
            pairs=list(zip(texts, labels, strict=False)),
            groups=gather("groups"),
            times=gather("times"),
            rows=gather("places"),
            notices=notices,
            said="\n".join(notices),
        )

    return load


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("guileless.data.table.CHUNK_ROWS", 2)
