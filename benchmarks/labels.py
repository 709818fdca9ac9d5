"""Several labels a row: test F1 and training time, beside fastText and scikit-learn."""

import tempfile
import time

import numpy as np
import pyarrow.parquet as pq
from common import arguments, print_header, print_machine, print_row
from joblib import Parallel, delayed
from peers import FOLDS, spaced
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from guileless import TextClassifier

CORPORA = ("nlupp_banking", "goemotions")
THREADS = 2


def best_threshold(truth, scores):
    precision, recall, thresholds = precision_recall_curve(truth, scores)
    return thresholds[(precision * recall / np.maximum(precision + recall, 1e-12))[:-1].argmax()]


def svm_a_label(texts, y):
    """Vectorised once. Each label's threshold is its best on three folds."""
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    x = words.fit_transform(texts)

    def fit(has_it):
        # The dual solver, which is the default here, takes longer and may not converge.
        svm = LinearSVC(C=0.5, class_weight="balanced", dual=False)
        held_out = cross_val_predict(svm, x, has_it, cv=FOLDS, method="decision_function")
        return svm.fit(x, has_it), best_threshold(has_it, held_out)

    fits = Parallel(THREADS, prefer="threads")(delayed(fit)(column) for column in y.T)

    def predict(texts):
        x = words.transform(texts)
        return np.column_stack([svm.decision_function(x) >= least for svm, least in fits])

    return predict, None


def fasttext_one_against_all(texts, y):
    """One threshold, the best on a fifth of the rows; then a fit to all of them."""
    import fasttext

    def fit(rows):
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for row in rows:
                print(
                    *(f"__label__{c}" for c in y[row].nonzero()[0]), spaced(texts[row]), file=file
                )
            file.flush()
            settings = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "dim": 50, "bucket": 200_000}
            return fasttext.train_supervised(
                file.name, loss="ova", thread=THREADS, verbose=0, **settings
            )

    def probabilities(model, texts):
        p = np.zeros((len(texts), y.shape[1]))
        for row, text in zip(p, texts, strict=True):
            for chance, label in model.f.predict(spaced(text) + "\n", -1, 0.0, "strict"):
                row[int(label.removeprefix("__label__"))] = chance
        return p

    order = np.random.default_rng(0).permutation(len(y))
    held, rest = np.split(order, [len(y) // 5])
    p = probabilities(fit(rest), [texts[row] for row in held])
    tried = (0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5)
    least = max(tried, key=lambda t: f1_score(y[held], p > t, average="macro", zero_division=0))
    model = fit(order)
    return lambda texts: probabilities(model, texts) > least, None


def ours(texts, y):
    model = TextClassifier(n_jobs=THREADS).fit(texts, y)
    return model.predict, model.report_.to_dict()["forecast"]


MODELS = {
    "fastText": fasttext_one_against_all,
    "An SVM a label": svm_a_label,
    "guileless": ours,
}


def main():
    given = arguments(__doc__, CORPORA)
    print_machine("fasttext")
    print_header("Corpus", "Model", "Macro-F1", "Micro-F1", "Seconds", "CPU seconds", "Forecast")
    for name in given.only:
        train, test = (
            pq.read_table(given.corpora / name / f"{part}.parquet").to_pydict()
            for part in ("train", "test")
        )
        binarizer = MultiLabelBinarizer().fit(train["labels"])
        y, truth = (binarizer.transform(part["labels"]) for part in (train, test))
        for title, fit in MODELS.items():
            wall, cpu = time.perf_counter(), time.process_time()
            predict, forecast = fit(train["text"], y)
            seconds = f"{time.perf_counter() - wall:.1f}", f"{time.process_time() - cpu:.1f}"
            found = predict(test["text"])
            scores = (f1_score(truth, found, average=each) for each in ("macro", "micro"))
            said = "{score:.3f} ({low:.3f} to {high:.3f})".format(**forecast) if forecast else ""
            print_row(name, title, *scores, *seconds, said)


if __name__ == "__main__":
    main()
