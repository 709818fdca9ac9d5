"""After any edit a model scores on held-out rows as one trained afresh does, and keeps its word."""

import copy
import pickle

import numpy as np
import pytest
from corpora import Corpus, inflected, tagged, tickets, topics

from guileless import Predictor, TextClassifier, TextNBCV, evaluate, load
from guileless.editing import editable
from guileless.errors import InputError, Notice

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
TRAIN, TEST = inflected(1000), inflected(2000, seed=1)
NEXT = {"weather": "sport", "sport": "food", "food": "weather"}
MAIL = {"ham": 3, "spam": 2}


def fit(corpus, **options):
    return TextClassifier(audit=False, **options).fit(*corpus)


def without_rows(model):
    return pickle.loads(pickle.dumps(model))


def assert_same(model, fresh, X=TEST.texts):
    assert model.classes_.tolist() == fresh.classes_.tolist()
    assert model.predict_proba(X) == pytest.approx(fresh.predict_proba(X), abs=1e-6)


@pytest.fixture(scope="module")
def whole():
    return TextClassifier().fit(*TRAIN)


@pytest.fixture
def model(whole):
    return copy.deepcopy(whole)


@pytest.fixture
def trainings(monkeypatch):
    """A list that grows by one whenever a model trains."""
    calls, train = [], editable.train
    monkeypatch.setattr(editable, "train", lambda *given: calls.append(1) or train(*given))
    return calls


@pytest.mark.parametrize("gone", [10, 200, 500])
def test_forgetting_is_training_without_the_rows(model, whole, gone):
    fresh, alone = fit(TRAIN.take(range(gone, 1000))), without_rows(model)
    assert_same(model.forget(*TRAIN.take(range(gone))), fresh)
    with pytest.warns(Notice, match="a trace remains"):
        alone.forget(*TRAIN.take(range(gone)))
    assert alone.score(*TEST) > min(fresh.score(*TEST), whole.score(*TEST)) - 0.01
    model.partial_fit(*TRAIN.take(range(gone)))
    assert model.score(*TEST) == pytest.approx(whole.score(*TEST), abs=0.01)


def test_mending_is_training_on_the_right_labels(whole):
    wrong = [NEXT[label] if row % 10 == 0 else label for row, label in enumerate(TRAIN.labels)]
    slipped, corrections = fit(Corpus(TRAIN.texts, wrong)), TRAIN.take(range(0, 1000, 10))
    began, alone = slipped.score(*TEST), without_rows(slipped)
    assert_same(slipped.relabel(*corrections), whole)
    assert alone.relabel(*corrections).score(*TEST) > began - 0.01


def test_growing_from_a_tenth_ends_as_training_on_all(whole):
    model = fit(TRAIN.take(range(100)))
    for batch in np.array_split(np.arange(100, 1000), 30):
        model.partial_fit(*TRAIN.take(batch)).predict(["in use"])
    assert model.score(*TEST) == pytest.approx(whole.score(*TEST), abs=0.01)
    assert_same(model.retrain(), whole)


def test_a_mistyped_class_costs_nothing_and_is_named(model, whole):
    with pytest.warns(Notice, match="If 'spotr' is a slip for 'sport'"):
        model.partial_fit(TEST.texts[:1], ["spotr"])
    assert model.score(*TEST) == pytest.approx(whole.score(*TEST), abs=0.01)
    assert "character SVM" in model._model.stack.weights
    fresh = fit(TRAIN.plus(Corpus(TEST.texts[:1], ["sport"])))
    assert_same(model.rename({"spotr": "sport"}), fresh)


def test_a_class_that_is_spelled_like_no_other_is_named_by_its_rows(model):
    text = TRAIN.texts[model.predict_proba(TRAIN.texts)[:, 0].argmax()]
    with pytest.warns(Notice, match="If 'dinner' is a slip for 'food'"):
        model.partial_fit([text], ["dinner"])


def test_a_class_that_grows_row_by_row_is_not_starved():
    is_food = np.array(TRAIN.labels) == "food"
    others, food = TRAIN.take(np.flatnonzero(~is_food)), np.flatnonzero(is_food)[:60]
    model = fit(others)
    for row in food:
        model.partial_fit(*TRAIN.take([row])).predict(["in use"])
    assert model.score(*TEST) > fit(others.plus(TRAIN.take(food))).score(*TEST) - 0.03


@pytest.mark.parametrize("corpus", [TRAIN, topics(400, shares=MAIL)], ids=["three", "two"])
def test_a_class_announced_before_its_rows_leaves_the_stack_on(corpus, tmp_path):
    classes = sorted({"art", *corpus.labels})
    TextClassifier(audit=False).partial_fit(*corpus, classes=classes).save(tmp_path / "m")
    model, more = load(tmp_path / "m"), Corpus([f"oil canvas {n}" for n in range(9)], ["art"] * 9)
    expected = np.pad(fit(corpus).predict_proba(corpus.texts), ((0, 0), (1, 0)))
    assert model.predict_proba(corpus.texts) == pytest.approx(expected, abs=1e-6)
    assert model.retrain().predict_proba(corpus.texts) == pytest.approx(expected, abs=1e-6)
    assert_same(model.partial_fit(*more), fit(corpus.plus(more)))


def test_merging_gives_one_model_of_all_the_rows(whole):
    first, second = fit(TRAIN.take(range(300))), fit(TRAIN.take(range(300, 1000)))
    assert_same(first.merge(second), whole)
    assert second.report_.to_dict()["data"]["rows"] == 700


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: model.partial_fit(["oil canvas"], ["art"]),
        lambda model: model.relabel(TRAIN.texts[:1], ["art"]),
        lambda model: model.rename({"food": "sport"}),
        lambda model: model.merge(fit(inflected(60, seed=3))),
        lambda model: fit(inflected(60, seed=3)).merge(model),
        lambda model: model.retrain(),
    ],
)
def test_a_stack_without_rows_refuses_what_needs_them(whole, edit):
    model = without_rows(whole)
    with pytest.raises(InputError, match=r"needs its rows.*guileless train"):
        edit(model)
    assert_same(model, whole, TEST.texts[:50])


def test_a_stack_without_rows_can_lose_a_class(whole, tmp_path):
    is_food, is_tested = np.array(TRAIN.labels) == "food", np.array(TEST.labels) != "food"
    without_rows(whole).forget(*TRAIN.take(np.flatnonzero(is_food))).save(tmp_path / "m")
    model, test = load(tmp_path / "m"), TEST.take(np.flatnonzero(is_tested))
    assert model.classes_.tolist() == ["sport", "weather"]
    assert model.score(*test) > fit(TRAIN.take(np.flatnonzero(~is_food))).score(*test) - 0.02
    assert "forecast" not in model.report_.to_dict()


def test_an_edit_that_would_leave_no_model_fails_at_once(model, whole):
    others = TRAIN.take([row for row, label in enumerate(TRAIN.labels) if label != "food"])
    for edit in (lambda: model.forget(*others), lambda: model.rename(dict.fromkeys(NEXT, "all"))):
        with pytest.raises(InputError, match="two classes"):
            edit()
    assert_same(model, whole, TEST.texts[:50])


def test_a_loop_of_edits_trains_once_and_a_few_rows_never(model, trainings):
    model.partial_fit(*TEST.take(range(20))).rename({"food": "meals"}).predict(["in use"])
    assert not trainings
    for row in range(20):
        model.forget([TRAIN.texts[row]], [TRAIN.labels[row].replace("food", "meals")])
    model.rename({"meals": "food"}).partial_fit(*TEST.take(range(20, 25)))
    assert not trainings
    fresh = fit(TRAIN.take(range(20, 1000)).plus(TEST.take(range(25))))
    assert_same(model, fresh)
    assert model.oof_proba_ == pytest.approx(fresh.oof_proba_)
    assert len(trainings) == 2


def false_positive_rate(model, test):
    return np.mean(model.predict(test.texts)[np.array(test.labels) == "ham"] == "spam")


@pytest.mark.parametrize("kind", [TextClassifier, TextNBCV])
def test_a_false_positive_limit_outlasts_one_sided_edits(kind):
    train, test = topics(1500, shares=MAIL), topics(6000, seed=1, shares=MAIL)
    model = kind(positive="spam", max_false_positives=0.05, audit=False).fit(*train)
    ham = [row for row, label in enumerate(train.labels) if label == "ham"]
    assert false_positive_rate(copy.copy(model).forget(*train.take(ham[:300])), test) <= 0.05
    spam = topics(600, seed=2, shares={"spam": 1})
    for row in range(12):
        assert false_positive_rate(model.partial_fit(*spam.take([row])), test) <= 0.05
    assert false_positive_rate(model.partial_fit(*spam.take(range(12, 600))), test) <= 0.05


def test_rows_learned_without_times_count_in_a_dated_models_folds(tmp_path):
    first, rest = TRAIN.take(range(200)), TRAIN.take(range(200, 1000))
    model = TextClassifier(audit=False).fit(*first, times=range(200)).partial_fit(*rest)
    assert_same(model, TextClassifier(audit=False).fit(*TRAIN, times=range(1000)))


@pytest.mark.parametrize("frozen", [False, True])
def test_bare_texts_get_the_precision_too(frozen, tmp_path):
    (table, labels), (test, truth) = tickets(3000, 0), tickets(4000, 1)
    for each, labelled, seed in ((table, labels, 2), (test, truth, 3)):
        # The joined text tells less than the columns do, but something.
        is_telling = np.random.default_rng(seed).random(len(each)) < 0.4
        each["body"] += [f" t{c}" * int(told) for c, told in zip(labelled, is_telling, strict=True)]
    model = TextClassifier(fields=["tier", "amount"], precision=0.9).fit(table, labels)
    (model.freeze if frozen else model.save)(tmp_path / "m")
    texts = (test.title + "\n" + test.body).tolist()
    with pytest.warns(Notice, match="bare texts"):
        given = Predictor.load(tmp_path / "m").predict(texts)
    is_answered = np.not_equal(given, None)
    assert is_answered.mean() > 0.3
    assert np.mean(given[is_answered] == truth[is_answered]) >= 0.9
    fresh = TextClassifier(precision=0.9).fit((table.title + "\n" + table.body), labels)
    assert model.predict_proba(texts) == pytest.approx(fresh.predict_proba(texts), abs=1e-6)
    assert "forecast" not in evaluate(model, texts, truth).to_dict()


def test_several_labels_are_relabelled_merged_and_joined():
    train, test = tagged(400), tagged(300, seed=1)
    whole = fit(train)
    slipped = Corpus(train.texts, [["bug"]] * 40 + train.labels[40:])
    mended = fit(slipped).relabel(*train.take(range(40)))
    merged = fit(train.take(range(150))).merge(fit(train.take(range(150, 400))))
    for model in (mended, merged):
        assert_same(model, whole, test.texts)
    joined = [sorted({tag.replace("docs", "bug") for tag in row}) for row in train.labels]
    assert_same(whole.rename({"docs": "bug"}), fit(Corpus(train.texts, joined)), test.texts)


def test_figures_go_when_they_no_longer_apply(tmp_path):
    train, more = topics(600, shares=MAIL), topics(100, seed=1, shares=MAIL)
    options = {"positive": "spam", "max_false_positives": 0.05, "precision": 0.8}
    model = TextClassifier(keep_rows=False, **options).fit(*train)

    def shown():
        model.freeze(tmp_path / "frozen")
        facts, report = Predictor.load(tmp_path / "frozen").facts, model.report_
        assert facts.forecast == report.to_dict().get("forecast")
        assert facts.promise_applies == ("Routing" in str(report)) == ("Filter" in str(report))
        report.save(tmp_path / "page.html")
        assert ("Expect macro-F1" in (tmp_path / "page.html").read_text()) == bool(facts.forecast)
        return bool(facts.forecast), facts.promise_applies

    model.partial_fit(*more.take([0]))
    assert shown() == (True, True)
    with pytest.warns(Notice, match="changed too much to promise"):
        model.partial_fit(*more.take(range(1, 20)))
    assert shown() == (True, False)
    model.partial_fit(*more.take(range(20, 100)))
    assert shown() == (False, False)
