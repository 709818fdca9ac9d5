"""Checks on how the model did, on held-out or test rows."""

import numpy as np

from guileless.phrases import agreeing, counted, plural
from guileless.schema import Baselines, Data, Evaluation, Finding, Forecast, Test
from guileless.stack.softmax.confusion import sinks

_LEAST_OVERLAP = 0.005  # of the test rows; fewer can't move a score that matters


def best_guess(scores: Baselines) -> float:
    guesses = scores["largest_class"], scores["class_share"], scores["uniform"]
    return max(*guesses, scores.get("every_label", scores["uniform"]))


def no_skill(forecast: Forecast, held: Evaluation, has_untested: bool) -> Finding | None:
    guessing = best_guess(held["baselines"])
    if forecast["low"] > guessing:
        return None
    return Finding(
        code="no-skill",
        message=f"The model isn't clearly better than guessing, which scores {guessing:.3f}: "
        f"the forecast runs from {forecast['low']:.3f} to {forecast['high']:.3f}.",
        advice="The classes that couldn't be tested may be the cause. See to them first."
        if has_untested
        else "Check that the text and label columns are the right ones, or label more rows.",
        evidence={"guessing": guessing, "low": forecast["low"]},
    )


def sink_class(evaluation: Evaluation, where: str) -> Finding | None:
    confusion = np.array(evaluation["confusion"]["counts"])
    found = np.flatnonzero(sinks(confusion))
    if len(found) == 0:
        return None
    gained = confusion.sum(0) - confusion.diagonal()
    worst = found[gained[found].argmax()]
    scores = evaluation["per_class"][worst]
    share = float(gained[worst] / gained.sum())
    return Finding(
        code="sink-class",
        message=f"{scores['label']!r} is predicted too often: {scores['predicted']:,} times for "
        f"{scores['rows']:,} {where} rows. It collects {share:.0%} of all errors.",
        advice="It is the model's answer when unsure. --min-confidence withholds such answers.",
        evidence={"label": scores["label"], "share_of_errors": share},
    )


def unknown_words(evaluation: Evaluation, usual_share: float | None) -> Finding | None:
    """`usual_share` is that of held-out training rows, when these are test rows."""
    share = evaluation["unknown_word_share"]
    blank = evaluation["rows_without_known_words"] / evaluation["rows"]
    has_risen = usual_share is not None and share > max(usual_share + 0.05, 1.5 * usual_share)
    if not has_risen and share < 0.5 and blank < 0.1:
        return None
    usual = "" if usual_share is None else f", against {usual_share:.0%} in training"
    return Finding(
        code="unknown-words",
        message=f"{share:.0%} of the words are new to the model{usual}; "
        f"{blank:.0%} of the rows have no known word.",
        advice="Unknown words count for nothing. Check the language and encoding, and train on "
        "more text of this kind.",
        evidence={"share": share, "usual_share": usual_share, "rows_without_known_words": blank},
    )


def overlap_with_training(test: Test) -> Finding | None:
    overlap = test["overlap"]
    if overlap["rows"] < _LEAST_OVERLAP * test["rows"]:
        return None
    without = overlap["score_without"]
    other = f", {overlap['other_label']:,} under another label" if overlap["other_label"] else ""
    near = (
        agreeing(count, ", 1 as a near-copy", ", {} as near-copies")
        if (count := overlap.get("near_copies"))
        else ""
    )
    return Finding(
        code="test-overlap",
        message=f"{overlap['rows']:,} of {counted(test['rows'], 'test row')} "
        f"{plural(overlap['rows'], 'was', 'were')} seen in training{near}"
        f"{other}." + ("" if without is None else f" Without them the score is {without:.3f}."),
        advice="Quote the score without them, unless new data will repeat old texts as well.",
        evidence=dict(overlap),
    )


def class_mix_shift(data: Data, test: Test) -> Finding | None:
    labels = [each["label"] for each in test["per_class"]]
    trained = np.array([data["classes"].get(str(label), 0) for label in labels], float)
    tested = np.array([each["rows"] for each in test["per_class"]], float)
    if not trained.any():
        return None
    before, after = trained / trained.sum(), tested / tested.sum()
    distance = float(np.abs(after - before).sum() / 2)
    # Pearson's chi-square for two samples, against a bound that chance rarely passes.
    pooled = (trained + tested) / (trained.sum() + tested.sum())
    variance = pooled * (1 / trained.sum() + 1 / tested.sum())
    chi_square = ((after - before)[pooled > 0] ** 2 / variance[pooled > 0]).sum()
    freedom = len(labels) - 1
    if distance < 0.05 or chi_square < freedom + 4 * np.sqrt(2 * freedom) + 4:
        return None
    most = int(np.abs(after - before).argmax())
    return Finding(
        code="class-mix-shift",
        message=f"The test set has another class mix: {labels[most]!r} is {after[most]:.1%} of it, "
        f"against {before[most]:.1%} in training.",
        advice="Most scores move with the mix. If the new one will last, train on rows like it.",
        evidence={"distance": distance, "label": labels[most]},
    )
