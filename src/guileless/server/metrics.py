"""What Prometheus reads."""

from collections import Counter as Tally
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from guileless.predict.familiarity import UNFAMILIAR
from guileless.predict.queries import Reply
from guileless.predict.routing import Routed
from guileless.printable import printable
from guileless.server.watching import WatchedModel

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Meters:
    def __init__(self, model: WatchedModel) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        def meter(kind: type, name: str, meaning: str, *labels: str, **options: Any) -> Any:
            return kind(f"guileless_{name}", meaning, labels, registry=self.registry, **options)

        self.latency = meter(
            Histogram, "request_seconds", "The time to answer.", "route", buckets=_SECONDS
        )
        self.errors = meter(Counter, "errors", "Requests that got an error.", "status")
        self._predictions = meter(Counter, "predictions", "Labels that were given.", "label")
        self._rows = meter(Counter, "rows", "Rows sent to /predict.")
        self._withheld = meter(Counter, "withheld_rows", "Those that were given no label.")
        self._measured = meter(Counter, "measured_rows", "Those whose familiarity is known.")
        self._unfamiliar = meter(
            Counter,
            "unfamiliar_rows",
            f"Those of familiarity below {UNFAMILIAR}, as is that share of rows like the model's.",
        )
        meter(Gauge, "model_switches", "Times that the model was replaced.").set_function(
            lambda: model.switches
        )
        meter(Gauge, "model_stale", "1 while the model's file can't be used.").set_function(
            lambda: model.is_stale
        )

    def count(self, routed: Routed, replies: list[Reply]) -> None:
        self._rows.inc(len(replies))
        self._withheld.inc(np.count_nonzero(routed.withheld))
        if routed.familiarity is not None:
            self._measured.inc(len(replies))
            self._unfamiliar.inc(np.count_nonzero(routed.familiarity < UNFAMILIAR))
        given = [reply["prediction"] for reply in replies if reply["prediction"] is not None]
        if given and isinstance(given[0], list):
            given = [label for labels in given for label in labels]
        for label, count in Tally(given).items():
            self._predictions.labels(printable(str(label))).inc(count)
