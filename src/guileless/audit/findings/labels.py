"""Whether some training labels are wrong."""

from guileless.audit.doubts import checkable_rows, estimate_label_noise
from guileless.audit.run import TrainingRun
from guileless.schema import Finding

_WORTH_MENDING = 0.01
_CLEAR_EVIDENCE = 10  # in log likelihood; imperfect calibration alone can give more than chance
# A weak model's own mistakes pass for label noise more easily.
_WEAK_ACCURACY, _CLEAR_EVIDENCE_IF_WEAK = 0.75, 50


def doubtful_labels(run: TrainingRun) -> Finding | None:
    rows = checkable_rows(run)
    if not run.objective.calibrate or run.objective.given_prior or len(rows) == 0:
        return None
    noise = estimate_label_noise(run.stacking.logits[rows], run.held.truth[rows])
    is_weak = (run.stacking.choice[rows] == run.held.truth[rows]).mean() < _WEAK_ACCURACY
    needed = _CLEAR_EVIDENCE_IF_WEAK if is_weak else _CLEAR_EVIDENCE
    if noise.rate < _WORTH_MENDING or noise.evidence < needed:
        return None
    wrong = round(noise.rate * len(rows))
    return Finding(
        code="doubtful-labels",
        message=f"About {wrong:,} of the {len(rows):,} labels that could be checked "
        f"({noise.rate:.0%}) look like slips: the model is sure of another class for them.",
        advice="--doubts FILE (doubts_ in Python) lists the rows to look at, worst first.",
        evidence={"estimated": wrong, "share": noise.rate, "rows": len(rows)},
    )
