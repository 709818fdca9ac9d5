"""Classes change midway, and the labels follow."""

import pytest
from corpora import HELP_DESK, help_desk

from guileless import load

TEST = help_desk(500, seed=1)


@pytest.fixture
def page(inbox, start):
    page = start()
    page.label(45, lambda text: inbox[text["text"]], wait_every=15)
    return page


def keys(page):
    return {each["name"]: each["key"] for each in page("status")["classes"]}


def score(page, renamed):
    model = load(page("finish", {})["model"])
    return model.score(TEST.texts, [renamed.get(label, label) for label in TEST.labels])


def test_a_renamed_class_keeps_its_labels_and_its_key_when_the_same_command_resumes(page, start):
    page("classes", {"do": "change", "name": "billing", "new_name": "money"})
    page = start()
    assert keys(page) == {"money": "1", "LoginProblem": "2", "late_shipping": "3"}
    assert score(page, {"billing": "money"}) > 0.95


def test_joined_classes_are_one_until_that_is_undone(page):
    before = page.labels()
    joined = page("classes", {"do": "join", "name": "billing", "into": "late_shipping"})
    assert keys(page) == {"LoginProblem": "2", "late_shipping": "3"}
    assert score(page, {"billing": "late_shipping"}) > 0.95
    page("undo", joined)
    assert page.labels() == before
    assert score(page, {}) > 0.95


def test_a_removed_class_frees_its_texts_but_not_its_key(page):
    before = page.labels()
    page("classes", {"do": "remove", "name": "billing"})
    page("classes", {"do": "add", "name": "other"})
    assert page.labels() == {text: names for text, names in before.items() if names != ["billing"]}
    assert keys(page) == {"LoginProblem": "2", "late_shipping": "3", "other": "4"}
    assert load(page("finish", {})["model"]).classes_.tolist() == sorted(keys(page))


def test_words_about_a_class_teach_the_model(inbox, start):
    page = start(["1", "2"])
    assert page.send("/api/finish", {}).status == 422
    for name, words in zip("123", HELP_DESK.values(), strict=True):
        page(
            "classes",
            {"do": "add" if name == "3" else "change", "name": name, "description": words},
        )
    predicted = load(page("finish", {})["model"]).predict(TEST.texts).astype(str).tolist()
    assert predicted == [str(list(HELP_DESK).index(label) + 1) for label in TEST.labels]


def test_with_several_labels_the_earlier_ones_dont_deny_a_new_class(write, start):
    texts, labels = help_desk(600, several=True)
    write(text=texts)
    truth = dict(zip(texts, labels, strict=True))
    page = start(["billing", "LoginProblem"], several=True)
    page.label(120, lambda shown: sorted({*truth[shown["text"]]} - {"late_shipping"}), 30)
    page("classes", {"do": "add", "name": "late_shipping"})
    page.label(75, lambda shown: truth[shown["text"]], 25)
    model, count = load(page("finish", {})["model"]), page("status")["counts"]["late_shipping"]
    assert model.score(*help_desk(500, seed=1, several=True)) > 0.8
    assert count["low"] <= sum("late_shipping" in row for row in labels) <= count["high"]


def test_every_class_of_a_hundred_has_a_key_that_starts_no_other(write, start):
    write(text=["a text"])
    found = list(keys(start([f"class {n}" for n in range(100)])).values())
    assert len(set(found)) == 100
    assert not {key[0] for key in found if len(key) > 1} & set(found)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"do": "add", "name": " BILLING "}, 409, "already"),
        ({"do": "add", "name": " "}, 422, "1 to 200 characters"),
        ({"do": "add", "name": "a", "description": "x" * 10_001}, 422, "at most 10,000"),
        ({"do": "change", "name": "billing", "new_name": "login"}, 409, "join them"),
        ({"do": "change", "name": "nothing"}, 422, "no class 'nothing'"),
        ({"do": "join", "name": "billing", "into": "billing"}, 422, "itself"),
        ({"do": "join", "name": "billing", "into": "login"}, 422, "too few"),
        ({"do": "remove", "name": "billing"}, 422, "too few"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(write, start, body, status, cause):
    write(text=["a text"])
    page = start(["billing", "login"])
    refused = page.send("/api/classes", body)
    assert refused.status == status
    assert cause in refused.json["error"]
    assert keys(page) == {"billing": "1", "login": "2"}
