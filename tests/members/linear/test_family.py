"""Learning, forgetting, refitting and saving the linear members."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from corpora import as_part, in_one_batch
from linear_reference import all_scores, made_up_rows, names_in, rows_of, validated

from guileless.features.rows import Rows
from guileless.features.shuffling import ShuffledRows
from guileless.features.tokenizer import Tokenizer
from guileless.members.arrays import CheckedArrays
from guileless.members.linear import family as family_module
from guileless.members.linear import lexicon
from guileless.members.linear.storage import linear_from_arrays, linear_to_arrays

NEW = np.arange(160, 240)
ANY_WORDS = Tokenizer().learn(made_up_rows(240, 3).texts, 1, 1)[0]


def reloaded(family, classes=3):
    description, arrays = linear_to_arrays(family, "linear_")
    description = json.loads(json.dumps(description))
    return linear_from_arrays(description, CheckedArrays(arrays, "linear_"), classes)


def features(family):
    terms = [family.member(name).terms[0] for name in family.names]
    tables = [t.space.vocabulary for t in terms] + [t.spelling.grams for t in terms if t.spelling]
    return [set(names_in(table)) for table in tables]


def accuracies(family, rows):
    return (all_scores(family, rows.inputs).argmax(2) == rows.labels).mean(1)


@pytest.mark.parametrize("most_lone_bigrams", [0, 10**6])
def test_forgetting_what_was_learned_restores_the_features(rows, monkeypatch, most_lone_bigrams):
    monkeypatch.setattr(lexicon, "MAX_LONE_BIGRAMS", most_lone_bigrams)
    family = validated(rows.take(np.arange(160))).family
    weighted = replace(rows, weights=np.linspace(0.5, 3, 240))
    more = family.learned(in_one_batch(weighted.take(NEW[:50])), 1).learned(
        in_one_batch(weighted.take(NEW[50:])), 2
    )
    before = all_scores(family, rows.inputs)
    assert (np.abs(all_scores(more, rows.inputs) - before).max((1, 2)) > 0.05).all()
    after = (
        reloaded(more)
        .forgotten(in_one_batch(rows.take(NEW[::2])), ANY_WORDS, 1)
        .forgotten(in_one_batch(rows.take(NEW[1::2])), ANY_WORDS, 1)
    )
    assert features(after) == features(family)


@pytest.mark.parametrize("gone", [50, 200, 500])
def test_forgetting_scores_no_worse_than_training_without_the_rows(gone):
    rows, test = made_up_rows(1000, 3), made_up_rows(500, 3, seed=1)
    less = validated(rows, []).family.forgotten(
        in_one_batch(rows.take(np.arange(gone))), ANY_WORDS, 1
    )
    fresh = validated(rows.take(np.arange(gone, 1000)), []).family
    assert (accuracies(less, test) > accuracies(fresh, test) - 0.02).all()


def test_forgetting_a_training_row_removes_what_only_it_had():
    rows = rows_of(["good film", "bad film", "good zqxjk", "bad plot"], [0, 1, 0, 1], 2)
    family = validated(rows).family
    assert all(any("qx" in name for name in table) for table in features(family))
    less = family.forgotten(in_one_batch(rows.take(np.array([2]))), ANY_WORDS, 1)
    assert not any("qx" in name for table in features(less) for name in table)
    assert "good" in features(less)[0]


def test_forgetting_every_row_leaves_nothing(rows, family):
    empty = family.forgotten(in_one_batch(rows.take(np.arange(160))), ANY_WORDS, 1)
    assert not any(features(empty))
    assert not np.ptp(all_scores(empty, rows.inputs), axis=1).any()


def test_forgetting_words_leaves_the_others_n_grams_as_they_were():
    rows = rows_of(["good film", "bad film", "goody filmic", "badly"], [0, 1, 0, 1], 2)
    before = validated(rows).family.only(["character SVM"])
    after = reloaded(before.forgotten(in_one_batch(rows.take(np.array([2]))), ANY_WORDS, 1), 2)

    def unscaled(family):
        """Each n-gram's weight without its idf, which follows the counts."""
        grams, cells, length = family.member("character SVM").terms[0].spelling
        weights = np.add.reduceat(np.append(cells.weight, 0), cells.start[:-1]) * np.diff(
            cells.start
        )
        return dict(zip(names_in(grams), weights / length.squared, strict=True))

    kept = unscaled(after)
    assert "good" in kept
    assert "oody" not in kept
    assert kept == pytest.approx({gram: unscaled(before)[gram] for gram in kept}, abs=1e-6)


@pytest.mark.parametrize("new_label", [[2, 0, 1], [3, 0, 2], [1, -1, 0]])
def test_renumbered_classes_keep_their_scores(rows, family, new_label):
    new_label, size = np.array(new_label, np.int32), max(new_label) + 1
    moved = all_scores(reloaded(family.relabelled(new_label, size), size), rows.inputs)
    expected = all_scores(family, rows.inputs)[:, :, new_label >= 0]
    np.testing.assert_allclose(moved[:, :, new_label[new_label >= 0]], expected, atol=1e-6)


def test_one_correction_sticks_and_barely_moves_a_field(rows, family):
    for place in (0, 1, 200, 201):
        row = rows.take(np.array([place]))
        row = replace(row, labels=(row.labels + 1) % 3)
        before, after = (
            all_scores(f, row.inputs)[:, 0] for f in (family, family.learned(in_one_batch(row), 1))
        )
        assert (after[:5].argmax(1) == row.labels).all()
        assert np.abs(after[5:] - before[5:]).max() < 0.5


def test_rows_of_one_class_dont_pull_every_text_to_it(monkeypatch):
    rows, test = made_up_rows(700, 3, signal=0.1), made_up_rows(200, 3, seed=1, signal=0.1)
    family = validated(rows.take(np.arange(600)), []).family
    late = rows.take(600 + np.flatnonzero(rows.labels[600:] == 0))

    def share(family):
        return np.mean(all_scores(family, test.inputs).argmax(2) == 0)

    assert share(family.learned(in_one_batch(late), 1)) < share(family) + 0.1
    monkeypatch.setattr(lexicon, "_COMMON_SHARE", 1e6)
    assert share(family.learned(in_one_batch(late), 1)) > share(family) + 0.2


def test_learning_the_rest_is_nearly_training_on_all():
    rows, test = made_up_rows(1000, 3), made_up_rows(500, 3, seed=1)
    part = validated(rows.take(np.arange(600))).family
    learned = accuracies(part.learned(in_one_batch(rows.take(np.arange(600, 1000))), 1), test)
    assert learned.mean() > accuracies(part, test).mean()
    assert learned.mean() > accuracies(validated(rows).family, test).mean() - 0.015


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("guileless.features.row_store.BATCH_ROWS", 500)
    monkeypatch.setattr("guileless.features.shuffling.BLOCK_ROWS", 300)


def test_a_stream_sorted_by_label_gains_from_all_its_rows(monkeypatch, small_blocks):
    monkeypatch.setattr(family_module, "MAX_STREAM_FEATURES", (1000, 5000))
    rows, test = made_up_rows(3000, 3), made_up_rows(500, 3, seed=1)
    sample = validated(rows.take(np.arange(300))).family
    rows = replace(rows.take(np.argsort(rows.labels)), places=None)
    (whole,) = sample.refitted([as_part(rows, 2)], 2)
    assert (accuracies(whole, test) > accuracies(sample, test) + 0.02).all()
    # Better scores are wider. They should be as wide as those of a fit in memory.
    in_memory = validated(rows, []).family
    spreads = [all_scores(each, test.inputs).std((1, 2)) for each in (whole, in_memory)]
    np.testing.assert_allclose(*spreads, rtol=0.35)
    assert len(features(whole)[0]) <= 5000
    # Its vocabulary filled up, so some features never counted the rows that now go.
    less = reloaded(whole.forgotten(in_one_batch(rows.take(np.arange(0, 3000, 3))), ANY_WORDS, 1))
    assert (accuracies(less, test) > accuracies(sample, test)).all()


def test_a_stream_in_parts_gives_a_fit_without_the_last(small_blocks):
    rows, test = made_up_rows(2000, 3), made_up_rows(500, 3, seed=1)
    aside = rows.take(np.arange(0, 2000, 5))
    rest, sample = rows.take(np.flatnonzero(np.arange(2000) % 5)), validated(aside).family
    lacking, whole = sample.refitted(as_part(rows).split(lambda b: b.positions % 5 == 0), 1)
    (alone,), (at_once,) = (sample.refitted([as_part(each)], 1) for each in (rest, rows))
    assert np.array_equal(all_scores(lacking, test.inputs), all_scores(alone, test.inputs))
    assert accuracies(whole, test).mean() > accuracies(at_once, test).mean() - 0.015
    assert (
        whole.forgotten(in_one_batch(rows.take(np.arange(1500, 2000))), ANY_WORDS, 1)
        .columns[0]
        .lexicon.rows
        == 1500
    )


def test_one_block_gives_the_fit_in_memory_with_every_column_and_weight(rows):
    rows = replace(rows, weights=1 + np.arange(240.0) % 3)
    in_memory = validated(rows, []).family
    (whole,) = in_memory.refitted([as_part(rows)], 1)
    for name, ours, theirs in zip(
        whole.names, *(all_scores(each, rows.inputs) for each in (whole, in_memory)), strict=True
    ):
        # Descent visits the rows in another order, and stops short of the exact answer.
        np.testing.assert_allclose(ours, theirs, atol=0.3 if "SVM" in name else 1e-5)
        assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.995


@pytest.mark.parametrize("classes", [2, 35])
def test_blocks_give_the_same_bits_whatever_the_threads_and_room(
    classes, small_blocks, monkeypatch
):
    rows = made_up_rows(1500, classes)
    sample = validated(rows.take(np.arange(500)), []).family
    (usual,) = sample.refitted([as_part(rows, 3)], 3)
    monkeypatch.setattr("guileless.members.linear.blocks.BLOCK_FIT_BYTES", 1)
    (in_turns,) = sample.refitted([replace(as_part(rows), will_descend=False)], 1)
    ours, theirs = (all_scores(each, rows.inputs) for each in (usual, in_turns))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert np.array_equal(ours, all_scores(*sample.refitted([as_part(rows)], 1), rows.inputs))


@pytest.mark.parametrize("most_piles", [256, 3])
def test_shuffled_blocks_hold_each_row_once(rows, most_piles, monkeypatch):
    monkeypatch.setattr("guileless.features.shuffling._MOST_PILES", most_piles)
    rows = replace(rows, weights=np.arange(240.0))
    blocks = list(ShuffledRows(map(rows.take, np.array_split(np.arange(240), 3)), 4).blocks())
    joined = Rows.joined(blocks)
    restored = joined.take(np.argsort(joined.positions))
    assert len(blocks) == 4
    assert np.array_equal(restored.labels, rows.labels)
    assert np.array_equal(restored.weights, rows.weights)
    for name in (None, "title", "price"):
        assert restored.inputs.column(name).strings() == rows.inputs.column(name).strings()


def test_each_member_lives_on_alone(rows, family):
    new = rows.take(NEW)
    together = all_scores(family.learned(in_one_batch(new), 1), new.inputs)
    for name, expected in zip(family.names, together, strict=True):
        alone = reloaded(family.only([name])).learned(in_one_batch(new), 1)
        assert alone.names == (name,)
        np.testing.assert_allclose(all_scores(alone, new.inputs)[0], expected, atol=1e-5)
    assert not any(" " in name for name in features(family.only(["character SVM"]))[0])


def test_pickles_and_files_keep_the_scores(rows, family):
    expected = all_scores(family, rows.inputs)
    assert np.array_equal(all_scores(pickle.loads(pickle.dumps(family)), rows.inputs), expected)
    loaded = reloaded(family)
    np.testing.assert_allclose(all_scores(loaded, rows.inputs), expected, atol=1e-6)
    vocabulary = loaded.columns[0].space.vocabulary
    words = names_in(vocabulary)[: vocabulary.bounds[1]]
    assert words == sorted(words)


def test_damaged_arrays_are_refused_or_harmless(rows, family):
    description, arrays = linear_to_arrays(family.learned(in_one_batch(rows.take(NEW[:5])), 1), "")
    some, refused = rows.take(NEW[5:8]), 0
    for name, values in arrays.items():
        largest = np.nan if values.dtype.kind == "f" else np.iinfo(values.dtype).max
        for damaged in (values[1:], np.append(values[1:], largest).astype(values.dtype)):
            try:
                loaded = linear_from_arrays(description, CheckedArrays(arrays | {name: damaged}), 3)
            except ValueError:
                refused += 1
            else:
                assert np.isfinite(
                    all_scores(loaded.learned(in_one_batch(some), 1), some.inputs)
                ).all()
    assert refused > 1.6 * len(arrays)


@pytest.mark.parametrize("wrong", [-1, 1.5, "x", [[]], {}, 2**70])
def test_a_damaged_description_is_refused(family, wrong):
    description, arrays = linear_to_arrays(family, "")
    last = description["panels"][-1]
    changes = [{key: wrong} for key in ("tokenizer", "target_classes", "panels")]
    panels = [last | {key: wrong} for key in last if (key, wrong) != ("column", "x")]
    changes += [{"panels": [*description["panels"][:-1], panel]} for panel in panels]
    for change in changes:
        with pytest.raises(ValueError):  # noqa: PT011
            linear_from_arrays(description | change, CheckedArrays(arrays), 3)
