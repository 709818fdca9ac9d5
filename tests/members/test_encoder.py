import numpy as np
import pytest
from corpora import as_part, in_one_batch
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

from guileless.features.embedding.embedder import open_embedder
from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.members import encoder
from guileless.members.encoder import validate_encoder
from guileless.members.family import Fold, FoldedRows
from guileless.members.logistic import PRIOR_VARIANCES, Examples, fit_logistic
from guileless.work import Work

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.choice(3, 300, p=[0.7, 0.2, 0.1]).astype(np.int32)
VECTORS = (5 + RANDOM.normal(size=(300, 8)) + 2 * np.eye(3, 8)[LABELS]).astype(np.float32)
WEIGHTS = RANDOM.uniform(0.5, 3, 300)
TARGETS = np.eye(3, dtype=bool)[LABELS]
ROWS = Rows(Inputs(Texts([f"row {n}" for n in range(300)])), np.arange(3), LABELS, WEIGHTS)
FOLDS = [Fold(np.arange(100, 300), np.arange(100)), Fold(np.arange(200), np.arange(200, 300))]


class Table:
    def __init__(self, vectors=VECTORS):
        self.vectors, self.asked = vectors, []

    def encode(self, texts):
        self.asked += texts
        return self.vectors[[int(text.split()[1]) for text in texts]]


def examples(vectors, targets, weights):
    return Examples(vectors, targets, weights, np.ones_like(targets))


def validated(rows, embedder, folds, threads):
    return validate_encoder(FoldedRows(rows, folds, None, None, 0, embedder), Work(threads, print))


@pytest.fixture(autouse=True)
def one_prior_variance(monkeypatch):
    monkeypatch.setattr(encoder, "PRIOR_VARIANCES", (3.0,))


def family_of(rows, table=None):
    everything = [Fold(np.arange(len(rows)), np.arange(1))]
    embedder = open_embedder(table or Table())
    return validated(rows, embedder, everything, 1).family


def scores_of(family):
    return family.head.scores(VECTORS)


def by_scikit_learn(labels):
    weights = WEIGHTS / WEIGHTS.mean()
    x = VECTORS - np.average(VECTORS, 0, weights)
    x = np.column_stack([x / np.average((x**2).sum(1), 0, weights) ** 0.5, np.ones(300)])
    totals = np.bincount(labels, weights)
    model = LogisticRegression(C=3, fit_intercept=False, tol=1e-8, max_iter=999)
    return model.fit(x, labels, weights * 300 / (len(totals) * totals[labels])).predict_proba(x)


def test_exclusive_classes_get_scikit_learns_softmax():
    scores = fit_logistic(examples(VECTORS, TARGETS, WEIGHTS), 3, exclusive=True).scores(VECTORS)
    assert softmax(scores, 1) == pytest.approx(by_scikit_learn(LABELS), abs=0.01)


def test_other_classes_each_get_scikit_learns_sigmoid():
    targets = TARGETS | (VECTORS[:, 5:] > 6)
    scores = fit_logistic(examples(VECTORS, targets, WEIGHTS), 3, exclusive=False).scores(VECTORS)
    expected = np.column_stack([by_scikit_learn(yes.astype(int))[:, 1] for yes in targets.T])
    assert expit(scores) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("exclusive", [True, False])
@pytest.mark.parametrize("rows", [0, 1, 2, 50])
@pytest.mark.parametrize("scale", [0, 1e-6, 1e4])
def test_scores_stay_finite_with_absent_classes_and_odd_vectors(exclusive, rows, scale):
    vectors, targets = VECTORS * np.float32(scale), np.pad(TARGETS, ((0, 0), (0, 1)))
    head = fit_logistic(
        examples(vectors[:rows], targets[:rows], WEIGHTS[:rows]), 3, exclusive=exclusive
    )
    assert np.isfinite(head.scores(vectors)).all()
    assert rows == 0 or head.bias[3] < head.bias.max()


def test_held_out_scores_come_from_the_other_rows_and_texts_are_embedded_once():
    table = Table()
    held_out = validated(ROWS, open_embedder(table), FOLDS, 2).held_out
    expected = [scores_of(family_of(ROWS.take(fold.train)))[fold.test] for fold in FOLDS]
    assert held_out["encoder"] == pytest.approx(np.concatenate(expected), abs=0.02)
    assert len(table.asked) == 300


def test_the_penalty_is_chosen_on_held_out_rows(monkeypatch):
    monkeypatch.setattr(encoder, "PRIOR_VARIANCES", PRIOR_VARIANCES)
    loud, noise = 8 * VECTORS[:, 7:], np.random.default_rng(1).normal(size=(300, 200))
    faint = np.hstack([loud + LABELS[:, None], loud])
    drowned = noise + 0.15 * LABELS[:, None] * (np.arange(200) < 100)
    chosen = [
        validated(ROWS, open_embedder(Table(vectors)), FOLDS, 1).family
        for vectors in (drowned, faint)
    ]
    assert tuple(family.prior_variance for family in chosen) == PRIOR_VARIANCES


def test_an_update_moves_towards_the_fit_to_every_row():
    first, rest = family_of(ROWS.take(np.arange(60))), ROWS.take(np.arange(60, 300))
    whole = softmax(scores_of(family_of(ROWS)), 1)
    before, after = (
        softmax(scores_of(each), 1) for each in (first, first.learned(in_one_batch(rest), 1))
    )
    assert np.abs(after - whole).mean() < 0.7 * np.abs(before - whole).mean()


def test_one_row_moves_its_own_scores_and_hardly_the_others():
    family, row = family_of(ROWS), ROWS.take(np.arange(1))
    row = Rows(row.inputs, row.classes, (row.labels + 1) % 3)
    before, after = scores_of(family), scores_of(family.learned(in_one_batch(row), 1))
    assert after[0, row.labels[0]] > before[0, row.labels[0]]
    assert np.mean(after.argmax(1) == before.argmax(1)) > 0.95


@pytest.fixture
def every_row(monkeypatch):
    monkeypatch.setattr("guileless.features.row_store.BATCH_ROWS", 60)
    return as_part(ROWS)


def test_a_stream_gives_the_fit_to_every_row(every_row):
    (refitted,) = family_of(ROWS.take(np.arange(0, 300, 4))).refitted([every_row], 1)
    assert np.array_equal(scores_of(refitted), scores_of(family_of(ROWS)))


def test_past_its_room_the_largest_classes_give_way(monkeypatch, every_row):
    monkeypatch.setattr(encoder, "MAX_ENCODER_ROWS", 140)
    table, rarest = Table(), np.count_nonzero(LABELS == 2)
    sample = family_of(ROWS.take(np.arange(0, 300, 10)), table)
    list(sample.refitted([every_row], 1))
    streamed = [int(text.split()[1]) for text in table.asked]
    for rows in (streamed, family_of(ROWS).sample):
        sizes = np.bincount(LABELS[rows])
        assert (sizes.sum(), sizes[2]) == (140, rarest)
        assert abs(sizes[0] - sizes[1]) <= 1


def test_the_folds_use_one_blas_thread_and_the_users_number_comes_back(monkeypatch):
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def watched(*arguments, **options):
        while_fitting.update(blas_threads())
        return fit_logistic(*arguments, **options)

    before, while_fitting = blas_threads(), set()
    monkeypatch.setattr(encoder, "fit_logistic", watched)
    validated(ROWS, open_embedder(Table()), FOLDS, 2)
    assert while_fitting == ({1} if before else set())
    assert blas_threads() == before
