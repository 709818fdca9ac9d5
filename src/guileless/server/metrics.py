"""What Prometheus reads."""

import collections

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from guileless.model.familiarity import UNFAMILIAR
from guileless.phrases import printable
from guileless.predict.predictor import Routed
from guileless.predict.queries import Reply
from guileless.server.watching import WatchedModel

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Meters:
    """The server's counters, in a registry of their own."""

    def __init__(self, model: WatchedModel) -> None:
        self._model, self._registry = model, CollectorRegistry()
        ProcessCollector(registry=self._registry)

        def counter(name: str, meaning: str, *by: str) -> Counter:
            return Counter(f"guileless_{name}", meaning, by, registry=self._registry)

        self.errors = counter("errors", "Requests that got an error.", "status")
        self._predictions = counter("predictions", "Labels that were given.", "label")
        self._rows = counter("rows", "Rows sent to /predict.")
        self._withheld = counter("withheld_rows", "Those whose prediction was withheld.")
        self._measured = counter("measured_rows", "Those whose familiarity is known.")
        self._unfamiliar = counter("unfamiliar_rows", f"Those less familiar than {UNFAMILIAR}.")
        model.on_switch = counter("model_switches", "Changes of model.").inc
        stale = "1 while the file can't be used, and an older model answers."
        Gauge("guileless_model_stale", stale, registry=self._registry).set_function(
            lambda: model.is_stale
        )
        self.latency = Histogram(
            "guileless_request_seconds",
            "The time to answer.",
            ["route"],
            buckets=_SECONDS,
            registry=self._registry,
        )

    def count(self, routed: Routed, replies: list[Reply]) -> None:
        given = [reply["prediction"] for reply in replies if reply["prediction"] is not None]
        if given and isinstance(given[0], list):
            given = [label for labels in given for label in labels]
        for label, times in collections.Counter(given).items():
            self._predictions.labels(printable(str(label))).inc(times)
        self._rows.inc(len(replies))
        self._withheld.inc(int(np.count_nonzero(routed.withheld)))
        if routed.familiarity is not None:
            self._measured.inc(len(routed.familiarity))
            self._unfamiliar.inc(int(np.count_nonzero(routed.familiarity < UNFAMILIAR)))

    def current_registry(self) -> CollectorRegistry:
        # A rate misses the first of a series unless that starts at 0.
        for route in ("/predict", "/explain"):
            self.latency.labels(route)
        for label in self._model.served.predictor.classes.tolist():
            self._predictions.labels(printable(str(label)))
        return self._registry
