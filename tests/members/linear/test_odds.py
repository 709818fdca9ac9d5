import numpy as np
import pytest
from linear_reference import member_scores, rows_of, validated

from guileless.features.spaces import ValueSplitter, bin_edges
from guileless.features.texts import Texts
from guileless.members.family import Fold


@pytest.mark.parametrize(
    ("cell", "tokens"),
    [
        ("-3", ["under 1"]),
        (" 1.0", ["1 to under 2.5"]),
        ("2.5", ["2.5 or more"]),
        ("1E9", ["2.5 or more"]),
        ("1e999", ["1e999"]),
        ("Not  known ", ["not known"]),
        (" ", []),
    ],
)
def test_a_cell_is_one_token_or_none(cell, tokens):
    assert ValueSplitter((1.0, 2.5))(cell) == tokens


def test_a_whole_number_has_one_spelling():
    assert ValueSplitter(())("3.0") == ValueSplitter(())("3") == ["3"]


def test_only_varied_numbers_are_binned():
    assert bin_edges(Texts([*map(str, range(1000)), "n/a", ""])) == tuple(range(100, 1000, 100))
    for cells in (["200", "404", "500"] * 50, [f"user{i}" for i in range(99)], [""] * 5):
        assert bin_edges(Texts(cells)) == ()


def test_a_value_that_most_rows_have_gets_its_own_bin():
    split = ValueSplitter(bin_edges(Texts(["0"] * 900 + [str(i) for i in range(1, 101)])))
    assert split("0") != split("1")


def test_odds_come_from_the_folds_own_counts():
    tiers = ["gold"] * 30 + ["free"] * 10 + ["gold", "free", "new", ""]
    rows = rows_of(["a"] * 44, [1] * 25 + [0] * 19, 2, tier=tiers)
    held_out = validated(rows, [Fold(np.arange(40), np.arange(40, 44))]).held_out["field tier"]
    share = 26 / 42
    odds = [(yes + 10 * share) / (no + 10 * (1 - share)) for yes, no in ((25, 5), (0, 10))]
    expected = [*np.log(np.array(odds) * (1 - share) / share), 0, 0]
    np.testing.assert_allclose(held_out[:, 1], expected, atol=1e-5)
    refit = validated(rows.take(np.arange(40))).family.member("field tier")
    np.testing.assert_allclose(member_scores(refit, rows.inputs.part(40, 44)), held_out, atol=1e-5)
