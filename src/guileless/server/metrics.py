"""What Prometheus reads."""

import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from guileless.predict.familiarity import UNFAMILIAR, familiarity_of, lead_of
from guileless.predict.inner import InnerPredictor
from guileless.predict.queries import Reply
from guileless.predict.routing import Routed
from guileless.predict.scorer import Predictions
from guileless.printable import printable
from guileless.server.watching import WatchedModel

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_MEASURED_AT_ONCE = 32
_ROWS = {
    "rows": "Rows sent to /predict.",
    "withheld_rows": "Those whose prediction was withheld.",
    "measured_rows": "Those whose familiarity is known.",
    "unfamiliar_rows": f"Those whose familiarity is below {UNFAMILIAR}.",
}


class Meters(Collector):
    """It keeps plain tallies, since the client's counters cost as much as a prediction does."""

    def __init__(self, model: WatchedModel) -> None:
        self._model, self._lock = model, threading.Lock()
        self._rows = dict.fromkeys(_ROWS, 0)
        self._labels: Counter[str] = Counter()
        self._unmeasured: list[Predictions] = []
        self._scale: Any = None  # of the model that scored them
        self.errors: Counter[int] = Counter()
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.latency = Histogram(
            "guileless_request_seconds",
            "The time to answer.",
            ["route"],
            buckets=_SECONDS,
            registry=self.registry,
        )

    def count(self, predictor: InnerPredictor, routed: Routed, replies: list[Reply]) -> None:
        given = [reply["prediction"] for reply in replies if reply["prediction"] is not None]
        if given and isinstance(given[0], list):
            given = [label for labels in given for label in labels]
        with self._lock:
            self._labels.update(map(str, given))
            self._rows["rows"] += len(replies)
            self._rows["withheld_rows"] += int(np.count_nonzero(routed.withheld))
            if routed.predicted.logits is None:
                return
            if (scale := predictor.about["familiarity"]) is not self._scale:
                self._measure()
                self._scale = scale
            self._unmeasured.append(routed.predicted)
            if len(replies) >= _MEASURED_AT_ONCE or len(self._unmeasured) >= _MEASURED_AT_ONCE:
                self._measure()

    def _measure(self) -> None:
        """Familiarity takes as long for one row as for dozens, so rows wait for others."""
        if waiting := [(each.logits, each.known_words, each.words) for each in self._unmeasured]:
            self._unmeasured = []
            logits, known_words, words = map(np.concatenate, zip(*waiting, strict=True))
            familiarity = familiarity_of(self._scale, lead_of(logits), known_words, words)
            self._rows["measured_rows"] += len(familiarity)
            self._rows["unfamiliar_rows"] += int(np.count_nonzero(familiarity < UNFAMILIAR))

    def collect(self) -> Iterator[Metric]:
        model = self._model
        with self._lock:
            self._measure()
            rows, labels = dict(self._rows), dict(self._labels)
        # A rate misses the first of a series unless that starts at 0.
        labels = dict.fromkeys(map(str, model.served.predictor.classes.tolist()), 0) | labels
        yield _counts("predictions", "Labels that were given.", "label", labels)
        yield _counts("errors", "Requests that got an error.", "status", self.errors)
        for name, meaning in _ROWS.items():
            yield CounterMetricFamily(f"guileless_{name}", meaning, rows[name])
        yield CounterMetricFamily("guileless_model_switches", "Changes of model.", model.switches)
        stale = "1 while the file can't be used, and an older model answers."
        yield GaugeMetricFamily("guileless_model_stale", stale, int(model.is_stale))


def _counts(name: str, meaning: str, by: str, counts: dict[Any, int]) -> Metric:
    family = CounterMetricFamily(f"guileless_{name}", meaning, labels=[by])
    for value, count in counts.items():
        family.add_metric([printable(str(value))], count)
    return family
