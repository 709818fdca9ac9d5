"""The report as plain data. Its keys are public: `--json` prints exactly this.

Labels keep their type, except as the keys of `data.classes`. Rows are numbered from 1, among the
data rows of the user's file. Scores are in the run's metric unless their key names another.
"""

from typing import Any, Literal, NotRequired, TypedDict


class Data(TypedDict):
    """The training rows: how many there are, in all and of each class."""

    rows: int
    classes: dict[str, int]
    tuned_rows: int  # fewer than `rows` when tuning used a sample
    picked_rows: NotRequired[int]  # that a model chose for labelling, so no fold held them out
    unlabelled_rows: NotRequired[int]  # that it learned from; only where class names counted too
    labels_per_row: NotRequired[float]  # only where a row may have several labels, or none


class CrossValidation(TypedDict):
    """The winner's mean score over the folds: for choosing, not for reporting."""

    metric: str
    score: float
    folds: int
    scheme: Literal["shuffled", "groups", "time", "given"]
    own_grid: NotRequired[bool]  # the user spelled the search out


class CandidateScore(TypedDict):
    """One setting of Naive Bayes, with its mean score over the folds."""

    settings: dict[str, Any]  # all but the tokenizer's, unless the grid varied those
    score: float | None  # None if it was skipped
    rank: int
    tied: NotRequired[bool]  # within noise of the winner, which is tied with itself


class PenaltyCurve(TypedDict):
    """score[i] holds from ratio[i] up to ratio[i + 1]. A long curve is thinned."""

    ratio: list[float]
    score: list[float]
    best_ratio: float
    best_score: float
    k: float  # K at the best ratio, on all the tuning rows
    settings: dict[str, Any]


class Addition(TypedDict):
    """How the model scored after one step, and whether that step was kept."""

    step: Literal["winner", "calibration", "blend", "stack", "decision rule"]
    score: float
    log_loss: float
    kept: bool


class MemberScore(TypedDict):
    """What one member of the stack does for it."""

    name: str
    score: float  # alone
    earned: float  # how far the stack's score falls without it; 0 unless it is kept
    weight: float  # its share of the stack's evidence
    kept: bool


class EncoderUse(TypedDict):
    """The pretrained encoder that was tried, and what it costs to run."""

    name: str
    seconds_per_text: float  # from a few training texts: CPU time, or an object's wall time


class LearningPoint(TypedDict):
    """A point on the learning curve."""

    rows: int  # trained on
    score: float


class Interval(TypedDict):
    """With an approximate 90% interval."""

    score: float
    low: float
    high: float


class Forecast(Interval):
    """The score to expect on new data."""

    speaks_for: str  # completes "the score to expect on ..."
    unseen_groups: NotRequired[float]  # with times and groups: the winner with groups apart
    with_repeats: NotRequired[float]  # if new rows repeat old texts, or nearly, as often as these


class Baselines(TypedDict):
    """What three ways of guessing score, and plain Naive Bayes."""

    largest_class: float
    class_share: float
    uniform: float
    untuned: float | None
    every_label: NotRequired[float]  # with several labels a row: giving each row all of them


class ClassScores(TypedDict):
    """How one class did, and the class that it is most confused with."""

    label: Any
    rows: int
    predicted: int
    precision: float
    recall: float
    f1: float
    most_taken_for: Any  # None if its rows are never mistaken
    taken_for_share: float  # of its rows
    most_often_really: Any  # None if predicting it is never wrong
    really_share: float  # of its predictions
    threshold: NotRequired[float | None]  # with several labels: the probability that it must pass


class Confusion(TypedDict):
    """The confusion matrix."""

    labels: list[Any]
    counts: list[list[int]]  # [truth][prediction]


class ConfusedPair(TypedDict):
    """Two classes with many errors between them."""

    label: Any
    taken_for: Any
    rows: int
    share: float  # of the label's rows
    reverse_rows: int
    # "alike": confused both ways. "over-predicted": `taken_for` collects errors from all sides.
    kind: Literal["alike", "over-predicted", "one-way"]


class ReliabilityBin(TypedDict):
    """Predictions of like confidence, and how many of them were right."""

    confidence: float
    accuracy: float
    rows: int


class Answering(TypedDict):
    """The share of rows that reach a confidence, and the accuracy on those."""

    min_confidence: float
    answered: float
    accuracy: float


class Mistake(TypedDict):
    """A row that the model got wrong though it was sure."""

    row: int
    label: Any
    prediction: Any
    confidence: float
    words: list[str]  # the tokens and n-grams that pushed hardest towards the prediction


class FalsePositives(TypedDict):
    """How a filter did against its limit."""

    positive: Any
    limit: float
    rate: float  # of other rows, called positive
    missed: float  # of positive rows, let through
    negatives: int
    negatives_needed: int  # to support such a limit


class Evaluation(TypedDict):
    """With several labels a row, `accuracy` is the share of rows that get exactly theirs, the
    calibration error is that of the labels given, and the lists that need one answer are empty.
    """

    rows: int
    score: float
    accuracy: float
    balanced_accuracy: float
    f1_macro: float
    f1_micro: NotRequired[float]  # with several labels a row
    averaged_labels: list[Any]  # those that macro-F1 averages: true or predicted at least once
    baselines: Baselines
    per_class: list[ClassScores]
    confusion: Confusion
    confused_pairs: list[ConfusedPair]
    calibration_error: float
    reliability: list[ReliabilityBin]
    answering: list[Answering]
    confident_errors: list[Mistake]
    unknown_word_share: float
    rows_without_known_words: int
    false_positives: NotRequired[FalsePositives]


class Overlap(TypedDict):
    """The test rows that the model had learned, and the score on the rest."""

    rows: int  # test rows whose text, or a near-copy of it, was in training
    near_copies: NotRequired[int]  # of those, the ones that only nearly repeat a training text
    other_label: int  # the exact copies that were never learned under their test label
    score_without: float | None


Balance = Literal["none", "undersample", "reweight"]


class BalanceScores(TypedDict):
    """Naive Bayes' best scores under one way of balancing the classes."""

    balance: Balance
    accuracy: float
    f1_macro: float
    settings: NotRequired[dict[str, Any]]


class Test(Evaluation):
    """How the model did on test rows. `low` and `high` are a 90% interval for `score`."""

    low: float
    high: float
    intervals: dict[str, Interval]  # for accuracy, balanced_accuracy and f1_macro
    overlap: Overlap
    balance: NotRequired[list[BalanceScores]]  # only from the run that trained the model


class Rung(TypedDict):
    """One step of the ladder from the usual cross-validation score to the test score."""

    step: str
    score: float
    change: float | None  # from the rung above
    title: str
    sentence: str | None  # for the largest steps


class TimeBlock(TypedDict):
    """The score on one held-out period."""

    start: str | float  # an ISO date and time, or the user's own number
    end: str | float
    rows: int
    score: float


class TellingWord(TypedDict):
    """A word that is far more common in one class than in the rest."""

    word: str
    rows: int  # of its class that hold it
    other_rows: int  # of other classes that hold it
    lift: float  # how many times more common it is in its class


class ClassWords(TypedDict):
    """A class's telling words, the most telling first."""

    label: Any
    words: list[TellingWord]


class Finding(TypedDict):
    """Something to watch out for. docs/findings.md explains each code."""

    code: str
    message: str
    advice: str
    evidence: dict[str, Any]


class RoutedClass(TypedDict):
    """What a model with a promised precision answers for one class."""

    label: Any
    threshold: float | None  # the least confidence at which it is answered; None: never
    predicted: int
    answered: float  # of those
    precision: float | None  # of its answers; None without any


class RoutedRows(TypedDict):
    """What a model with a promised precision answers on some rows."""

    rows: int
    answered: float  # of the rows or, with several labels a row, of the labels predicted
    precision: float | None
    per_class: list[RoutedClass]


class RoutingFigures(TypedDict):
    """The precision that was asked for, and how its thresholds did."""

    target: float
    threshold: float | None  # None if the target is out of reach
    raised: list[Any]  # the classes with a higher one
    best_target: float  # the highest that could be promised
    out_of_fold: RoutedRows  # the rows that the thresholds were chosen on
    test: NotRequired[RoutedRows]


class ClassChange(TypedDict):
    """One class's F1 under the old model and under this one."""

    label: Any
    rows: int
    old: float
    new: float


class ChangedAnswer(TypedDict):
    """A row on which two models differ. With several labels a row, each of these is a list."""

    row: int
    label: Any
    old: Any
    new: Any


class Against(TypedDict):
    """This model beside an older one, on the test rows that neither has learned."""

    metric: str  # the report's, or macro-F1 if that is one of probabilities
    score: float  # the old model's
    difference: float  # this model's score less that
    low: float  # a paired 90% interval for the difference
    high: float
    verdict: Literal["better", "worse", "no clear difference"]
    rows: int
    left_out: int  # that either model has learned
    changed: int  # the rows with another answer
    fixed: int  # of those, the ones that only this model gets right
    broken: int  # and the ones that only the old one does
    per_class: list[ClassChange]  # the largest gain first, and the largest loss last
    fixed_examples: list[ChangedAnswer]
    broken_examples: list[ChangedAnswer]


class ReportData(TypedDict):
    """A key that a run has no numbers for is absent."""

    data: Data
    settings: dict[str, Any]
    findings: list[Finding]  # most important first
    notices: list[str]
    changed_since_tuning: bool
    cv: NotRequired[CrossValidation]
    candidates: NotRequired[list[CandidateScore]]  # best first
    penalty_curve: NotRequired[PenaltyCurve]
    additions: NotRequired[list[Addition]]
    members: NotRequired[list[MemberScore]]  # Naive Bayes first
    encoder: NotRequired[EncoderUse]  # if one was tried; it is the member "encoder"
    forecast: NotRequired[Forecast]
    # It had too few labels to hold any out, so it has no forecast and its confidences are a guess.
    unmeasured: NotRequired[bool]
    # How many more rows, drawn at random, would narrow a wide forecast to 0.05 either way.
    labels_needed: NotRequired[int]
    # Naive Bayes on the held-out rows, trained on ever more of each fold's own.
    learning_curve: NotRequired[list[LearningPoint]]
    gain_from_doubling: NotRequired[float]  # the score that twice the rows would likely add
    gap: NotRequired[list[Rung]]
    out_of_fold: NotRequired[Evaluation]
    test: NotRequired[Test]
    against: NotRequired[Against]
    routing: NotRequired[RoutingFigures]
    balance: NotRequired[list[BalanceScores]]
    time_blocks: NotRequired[list[TimeBlock]]
    telling_words: NotRequired[list[ClassWords]]
    set_aside: NotRequired[int]  # rows of the file that `--hold-out` kept from training
    metric: str
    command: NotRequired[str]


class ClassShare(TypedDict):
    """With a 90% interval, unless the model has no held-out scores and the rows no labels."""

    share: float
    low: float | None
    high: float | None
    count: int  # the same in rows
    count_low: int | None
    count_high: int | None


class SurveyPart(TypedDict):
    """The shares in all the rows, or in one group of them."""

    rows: int
    labelled: int
    from_labels: bool  # whether there were enough of them to correct the shares
    shares: dict[str, ClassShare]
    unfamiliar: float | None  # the share with a familiarity below 0.05
    findings: list[Finding]


class NewWord(TypedDict):
    """A word that the model never met, and the rows that have it."""

    word: str
    rows: int


class SurveyData(SurveyPart):
    """What `survey --json` prints."""

    training_shares: dict[str, float]
    new_words: list[NewWord]  # the commonest first
    notices: list[str]
    by: NotRequired[dict[str, SurveyPart]]
    by_title: NotRequired[str]
    timeline: NotRequired[list[str]]  # the keys of `by` that are dates or numbers, in order
