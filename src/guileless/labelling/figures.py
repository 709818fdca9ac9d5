"""What the check rows say: the score, each class's count, and what more labels would buy."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil, floor
from typing import NamedTuple, TypedDict

import numpy as np

from guileless.arrays import Floats, Ints, Mask, Targets
from guileless.editing.editable import Editable
from guileless.errors import InputError
from guileless.features.label_sets import of_mask
from guileless.labelling.labelled import Labelled
from guileless.predict.predictor import Predictor
from guileless.schema import Interval, LearningPoint
from guileless.stack.heads import head_for
from guileless.surveying.estimates import Sampled, estimate_shares
from guileless.tuning.distributions import Z_90, wilson_bound
from guileless.tuning.folds import LEAST_TO_MEASURE
from guileless.tuning.metrics import Answers, Metric, Scorer
from guileless.tuning.plan import Plan
from guileless.work import Work

MORE_LABELS = 100
_WORTH_LABELLING = 0.01  # the least gain from so many more
_FIRST_MILESTONE = 12
_CURVE_ROWS = 2000  # at the start of the draw, that earlier models have answers for
# The error fell as labels ** -0.18 on six corpora, give or take 0.06 from one to another.
_USUAL_EXPONENT, _EXPONENT_SPREAD = 0.18, 0.06


class Count(TypedDict):
    """A class's rows in the whole file, with a 90% interval."""

    count: int
    low: int
    high: int


class Figures(NamedTuple):
    """Those that rest on check rows are None or empty until there are enough of them."""

    labels: int = 0  # that the model was trained on
    checks: int = 0
    counts: Mapping[int, Count] = {}  # by the ledger's number
    score: Interval | None = None  # macro-F1
    accuracy: Interval | None = None
    curve: tuple[LearningPoint, ...] = ()
    gain: float | None = None  # from `MORE_LABELS` more
    most_gain: float | None = None  # the same, if the score is at its interval's low end
    neediest: int | None = None  # the class that a label would help most

    @property
    def has_stopped_paying(self) -> bool:
        """A lucky score on a few check rows must not send the user home."""
        return self.most_gain is not None and self.most_gain < _WORTH_LABELLING


class Measurer:
    """Remembers the answers of the curve's earlier models, which new labels don't change."""

    def __init__(self) -> None:
        self._answers: dict[bytes, Targets | None] = {}

    def figures(self, labelled: Labelled, trained: Editable, plan: Plan, work: Work) -> Figures:
        """`trained` is of all these labels, with the check rows as the only ones held out."""
        sheet, model, head = labelled.sheet, trained.last, head_for(labelled.is_multilabel)
        unlabelled = labelled.without_labels(sheet.sample)
        p = np.empty((0, len(labelled.classes)))
        if len(unlabelled):
            answer = Predictor.of(model).answer(
                sheet.inputs.take(unlabelled), 1, probabilities=True
            )
            p = answer.probabilities
        checks = np.flatnonzero(labelled.measures)
        forecast = model.facts.forecast if len(checks) >= LEAST_TO_MEASURE else None
        held = None
        if forecast and trained.held_out:
            held = trained.held_out.probabilities[checks]
        counts = _counts(labelled, unlabelled, p, held)
        figures = Figures(len(labelled), len(checks), counts, neediest=_neediest(labelled, p))
        if forecast is None:
            return figures
        score = Interval(score=forecast["score"], low=forecast["low"], high=forecast["high"])
        curve = [LearningPoint(rows=len(labelled), score=score["score"])]
        if held is None:  # So many labels were tuned on a sample.
            return figures._replace(score=score, curve=tuple(curve))

        truth, is_asked = head.targets(of_mask(labelled.truth[checks])), labelled.is_asked[checks]
        choice = head.decide(model.stack, held)[0]
        scorer = Scorer(Metric("f1_macro"), truth, len(labelled.classes))
        if labelled.is_multilabel:
            scorer, choice = scorer._replace(is_asked=is_asked), choice & is_asked
        right = float((choice == truth).reshape(len(checks), -1).all(1).mean())
        low, high = (float(wilson_bound(right, len(checks), z)) for z in (-Z_90, Z_90))
        curve = self._earlier(labelled, scorer, choice, score["score"], plan, work) + curve
        mended = share_mended(curve, len(checks))
        return figures._replace(
            score=score,
            accuracy=Interval(score=right, low=low, high=high),
            curve=tuple(curve),
            gain=mended * (1 - score["score"]),
            most_gain=mended * (1 - score["low"]),
        )

    def _earlier(
        self,
        labelled: Labelled,
        scorer: Scorer,
        choice: Targets,
        now: float,
        plan: Plan,
        work: Work,
    ) -> list[LearningPoint]:
        """Models of the first few labels but the check rows, each beside today's on those rows."""
        sheet, others = labelled.sheet, np.cumsum(~labelled.measures) * ~labelled.measures
        drawn = sheet.draw[:_CURVE_ROWS]
        place = dict(zip(drawn.tolist(), range(len(drawn)), strict=True))
        places = np.array([place.get(item, -1) for item in labelled.items[labelled.measures]])
        among = np.flatnonzero(places >= 0)
        scorer, points, answers = scorer.take(among), [], {}
        shift = now - scorer.score(Answers(choice[among]))
        size = _FIRST_MILESTONE
        while size <= min(others.max(), len(labelled) / 2) and len(among):
            first = (others > 0) & (others <= size)
            key = _key(labelled, first, plan)
            answers[key] = self._answers.get(key)
            if key not in self._answers:
                answers[key] = _answers_of(labelled, first, drawn, plan, work)
            if (given := answers[key]) is not None:
                score = scorer.score(Answers(given[places[among]])) + shift
                points.append(LearningPoint(rows=size, score=float(np.clip(score, 0, 1))))
            size *= 2
        self._answers = answers
        return points


def share_mended(curve: list[LearningPoint], checks: int) -> float:
    """The share of the error that `MORE_LABELS` more would take away.

    The error falls as a power of the labels. The curve's own power is weighed with the usual one.
    """
    rows, scores = np.array([(point["rows"], point["score"]) for point in curve], float).T
    errors = 1 - scores + 1 / checks
    x, y = np.log(rows) - np.log(rows).mean(), np.log(errors)
    # A point's log error has a variance of about 1 / the check rows that it gets wrong.
    weight, usual = checks * errors.mean(), _EXPONENT_SPREAD**-2
    exponent = (usual * _USUAL_EXPONENT - weight * (x @ y)) / (usual + weight * (x @ x))
    return float(1 - (1 + MORE_LABELS / rows[-1]) ** -max(0, exponent))


def _key(labelled: Labelled, wanted: Mask, plan: Plan) -> bytes:
    rows = labelled.items[wanted].tobytes() + labelled.truth[wanted].tobytes()
    return rows + repr((labelled.known, plan.encoder is None)).encode()


def _answers_of(
    labelled: Labelled, wanted: Mask, items: Ints, plan: Plan, work: Work
) -> Targets | None:
    rows = replace(labelled.rows(wanted), picked=None)
    store = labelled.store(rows, labelled.sheet.sample)
    try:
        trained = Editable.train(store, replace(plan, audit=False), None, work)
    except InputError:  # These few rows allow no folds.
        return None
    return Predictor.of(trained.last).choose(labelled.sheet.inputs.take(items), 1)


def _counts(
    labelled: Labelled, unlabelled: Ints, p: Floats, held: Floats | None
) -> dict[int, Count]:
    """The model's count over the file, corrected by its errors on the check rows.

    `p` is of these unlabelled items, which stand for all, and `held` of the check rows. Without
    that, the interval is only what the labels leave possible.
    """
    copies, truth, is_asked = labelled.sheet.copies, labelled.truth, labelled.is_asked
    total, of_labelled = copies.sum(), copies[labelled.items]
    least, left = of_labelled @ truth, total - of_labelled.sum()
    most = least + left + of_labelled @ ~is_asked
    weights = copies[unlabelled] * left / max(1, copies[unlabelled].sum())
    guess, low, high = least + weights @ p, least.astype(float), most.astype(float)

    # Labels that came late were asked of fewer check rows, so each has a sample of its own.
    for asked in np.unique(is_asked.T, axis=0) if held is not None else ():
        is_fair, classes = labelled.measures & asked, (asked == is_asked.T).all(1)
        if np.count_nonzero(is_fair) < LEAST_TO_MEASURE or (most == least)[classes].all():
            continue
        scores = np.where(is_asked, truth, np.mean(p if len(p) else truth, 0))
        scores[labelled.measures] = held
        # A text's copies gave it as many chances to be drawn, so once drawn it stands for one row.
        known = is_fair[:, None] & truth
        is_drawn = np.arange(is_fair.sum() + len(truth) + len(p)) < is_fair.sum()
        rows = Sampled(
            np.concatenate([scores[is_fair], np.where(known, truth, scores), p]),
            np.pad(truth[is_fair], ((0, len(truth) + len(p)), (0, 0))),
            is_drawn,
            is_drawn,
            np.concatenate([np.ones(is_fair.sum()), of_labelled - is_fair, weights]),
            not labelled.is_multilabel,
        )
        share, bounds, _ = estimate_shares(rows.take(rows.weights > 0), None)
        assert bounds is not None
        # The correction is noisy, so it counts only as far as it exceeds chance (James and Stein).
        correction = (total * share - guess)[classes]
        errors: Floats = (truth - scores)[is_fair][:, classes]
        noise = left**2 * errors.var(0).sum() / len(errors)
        guess[classes] += correction * max(0, 1 - noise / max(correction @ correction, 1e-9))
        guess = guess.clip(least, most)
        low[classes] = (total * bounds[0]).clip(least, guess)[classes]
        high[classes] = (total * bounds[1]).clip(guess, most)[classes]
    for row in labelled.sheet.disputed_rows:
        if entry := labelled.entries.get(int(labelled.sheet.item_of_row[row])):
            own, usual = (
                np.isin(labelled.numbers, each).astype(int)
                for each in (labelled.label_of(row) or (), entry.classes)
            )
            guess, low, high = (figure + own - usual for figure in (guess, low, high))
    return {
        number: Count(count=round(guess[c]), low=floor(low[c] + 1e-6), high=ceil(high[c] - 1e-6))
        for c, number in enumerate(labelled.numbers)
    }


def _neediest(labelled: Labelled, p: Floats) -> int | None:
    """The class with the most doubt for each label that it has. Check rows are too few to tell."""
    if len(p) == 0 or len(labelled) == 0:
        return None
    sureness = (p * p).sum(0) / np.maximum(p.sum(0), 1e-12)
    return labelled.numbers[int(((1 - sureness) / (labelled.truth.sum(0) + 1)).argmax())]
