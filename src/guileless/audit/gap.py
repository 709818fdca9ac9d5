"""The ladder from the score people usually quote down to the truth, one change a rung."""

from collections.abc import Sequence

import numpy as np

from guileless.arrays import Floats
from guileless.audit.comparisons import Comparisons
from guileless.audit.forecast import Estimate
from guileless.audit.run import TrainingRun
from guileless.schema import Evaluation, Rung
from guileless.stack.head import Stacking
from guileless.tuning.metrics import Metric, Tallies, safe_divide

Step = tuple[str, float | None]

# Each step's title, and the subject of the sentence that explains it.
_STEPS = {
    "undersampled": ("Best shuffled CV score, classes cut to equal size", ""),
    "shuffled": ("Best shuffled CV score", ""),
    "class-mix": (
        "All rows, at the real class mix",
        "Using all rows at their real class mix, instead of equal classes,",
    ),
    "copies": ("Copies kept together", "Keeping copies of a text on one side of each split"),
    "less-data": (
        "Folds as small as the forward ones",
        "Training on as few rows as forward folds have",
    ),
    "time": ("Forward in time", "Predicting later rows from earlier ones"),
    "groups": ("Groups kept apart", "Validating on groups that the model hasn't seen"),
    "given-folds": ("Your own folds", "Using your folds instead of shuffled ones"),
    "luck": ("Less the winner's luck", "Removing the luck of picking the best of many candidates"),
    "calibrated": ("Calibrated", "Calibration, with any blend and decision rule,"),
    "stack": ("With the other members", "Stacking the other members on Naive Bayes"),
    "few-rows": (
        "Scored on many rows",
        "Allowing for macro-F1's low bias on classes with a row or two",
    ),
    "more-rows": ("Trained on every row", "Training on every row, where a fold had only some,"),
    "test-mix": ("At the test set's class mix", "The test set's different class mix"),
    "test": ("Test score (the rest is unexplained)", "What remains unexplained, chance included,"),
}
_STEP_OF_SCHEME = {"shuffled": "copies", "groups": "groups", "time": "time", "given": "given-folds"}
_SENTENCES = 3
_WORTH_A_SENTENCE = 0.005


def steps_to_own_folds(
    run: TrainingRun, compared: Comparisons | None, winner_score: float
) -> list[Step]:
    scheme = run.held.scheme
    own_folds: Step = (_STEP_OF_SCHEME[scheme], winner_score)
    if compared is None:
        return [own_folds]
    first = "shuffled" if compared.undersampled is None else "class-mix"
    steps: list[Step] = [("undersampled", compared.undersampled)]
    if scheme == "shuffled" and not compared.has_copies:
        steps.append((first, winner_score))
    elif scheme == "shuffled":
        steps += [(first, compared.shuffled), own_folds]
    else:
        steps.append((first, compared.shuffled))
        if compared.has_copies:
            steps.append(("copies", compared.copies_together))
        if scheme == "time":
            steps.append(("less-data", compared.same_size))
        steps.append(own_folds)
    return steps


def steps_to_forecast(estimate: Estimate, stacking: Stacking) -> list[Step]:
    bias = estimate.noise.selection_bias
    held_out = estimate.forecast["score"] - estimate.growth - estimate.small_sample_gap
    steps: list[Step] = [("luck", estimate.noise.winner_score - bias)]
    if stacking.stack is not None:
        is_blend = len(stacking.blend) > 1
        alone = stacking.naive_bayes_score - (0 if is_blend else bias)
        steps += [("calibrated", alone), ("stack", held_out)]
    elif abs(held_out - (estimate.noise.winner_score - bias)) > 1e-9:
        steps.append(("calibrated", held_out))
    if estimate.small_sample_gap:
        steps.append(("few-rows", held_out + estimate.small_sample_gap))
    if estimate.growth:
        steps.append(("more-rows", held_out))
    return [*steps[:-1], (steps[-1][0], estimate.forecast["score"])]


def steps_to_test(
    metric: Metric, forecast: float, held: Evaluation, test: Evaluation
) -> list[Step]:
    """Give the held-out rows the test set's class mix, keeping each class's own errors."""
    confusion = np.array(held["confusion"]["counts"], float)
    test_rows = {each["label"]: each["rows"] for each in test["per_class"]}
    wanted: Floats = np.array(
        [test_rows.get(label, 0) for label in held["confusion"]["labels"]], float
    )
    remixed = safe_divide(confusion, confusion.sum(1, keepdims=True)) * wanted[:, None]
    steps: list[Step] = []
    if remixed.any() and not metric.needs_probabilities:
        change = float(metric.of(Tallies.of_confusion(remixed))) - held["score"]
        steps.append(("test-mix", forecast + change))
    return [*steps, ("test", test["score"])]


def ladder(metric: Metric, steps: Sequence[Step]) -> list[Rung]:
    # On a handful of rows, a score less an estimated step can leave the metric's range.
    measured = [(step, metric.clipped(value)) for step, value in steps if value is not None]
    changes = np.diff([value for _, value in measured], prepend=np.nan)
    largest = 1 + np.argsort(-np.abs(changes[1:]), kind="stable")[:_SENTENCES]
    last_forecast = [step for step, _ in measured if not step.startswith("test")][-1]
    rungs = []
    for i, (step, value) in enumerate(measured):
        title, subject = _STEPS[step]
        title += ": the forecast" * (step == last_forecast)
        change, sentence = (float(changes[i]) if i else None), None
        if change is not None and i in largest and abs(change) >= _WORTH_A_SENTENCE:
            sentence = f"{subject} {'adds' if change > 0 else 'costs'} {abs(change):.3f}."
        rungs.append(Rung(step=step, score=value, change=change, title=title, sentence=sentence))
    return rungs
