"""The peers, each set up as someone who knows it well would."""

import os
import re
import tempfile
from unittest.mock import patch

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import LinearSVC
from timing import seconds

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
AUTOTUNE_SECONDS = 60
# Each thread initialises a tenth of fastText's weights. With under 11, training can end in NaN.
_QUIETLY = {"thread": 12, "verbose": 0}
_FASTTEXT = {"lr": 1, "wordNgrams": 2, "dim": 50, **_QUIETLY}


def sklearn_model(ngram_range=(1, 2)):
    return Pipeline([("words", CountVectorizer(ngram_range=ngram_range)), ("nb", MultinomialNB())])


def grid_search(rows):
    grid = {
        "words__binary": [False, True],
        "words__ngram_range": [(1, 1), (1, 2)],
        "nb__alpha": [1, 0.1],
    }
    search = GridSearchCV(
        sklearn_model(), grid, cv=StratifiedKFold(5), scoring="f1_macro", n_jobs=2
    )
    return search.fit(rows.texts, rows.labels).best_score_


def clever_grid_search(rows):
    """Vectorise once, then slice out each fold's rows and its vocabulary."""
    vectorizer = CountVectorizer(ngram_range=(1, 2))
    counts = vectorizer.fit_transform(rows.texts)
    words = counts[:, sorted(i for name, i in vectorizer.vocabulary_.items() if " " not in name)]
    matrices = {"words": words, "bigrams": counts}
    scores = {}
    for train, test in StratifiedKFold(5).split(counts, rows.labels):
        for name, matrix in matrices.items():
            known = np.flatnonzero(matrix[train].getnnz(0))
            sides = matrix[train][:, known], matrix[test][:, known]
            for binary in (False, True):
                fitted, held = (side.sign() for side in sides) if binary else sides
                for alpha in (1, 0.1):
                    predicted = (
                        MultinomialNB(alpha=alpha).fit(fitted, rows.labels[train]).predict(held)
                    )
                    score = f1_score(rows.labels[test], predicted, average="macro")
                    scores.setdefault((name, binary, alpha), []).append(score)
    name, binary, alpha = best = max(scores, key=lambda key: np.mean(scores[key]))
    MultinomialNB(alpha=alpha).fit(matrices[name].sign() if binary else matrices[name], rows.labels)
    return np.mean(scores[best])


def spaced(text):
    """fastText and Vowpal Wabbit split on spaces. Preparing their input is never timed."""
    return " ".join(re.findall(r"\w+|[^\w\s|:]", text.lower()))


def _write_lines(file, rows, template):
    classes, codes = np.unique(rows.labels, return_inverse=True)
    for row in np.random.default_rng(0).permutation(len(codes)):
        print(template.format(codes[row] + 1), spaced(rows.texts[row]), file=file)
    file.flush()
    return classes


def _fasttext(rows, epochs):
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        classes = _write_lines(file, rows, "__label__{}")
        return fasttext.train_supervised(file.name, epoch=epochs, **_FASTTEXT), classes


def _fasttext_predictor(model, classes):
    def predict(texts):
        labels, _ = model.predict([spaced(text) for text in texts])
        return classes[[int(label.removeprefix("__label__")) - 1 for (label,) in labels]]

    return predict


def fasttext_untuned(train):
    return _fasttext_predictor(*_fasttext(train, 25))


def fasttext_autotuned(train):
    """Its own search, validated on a fifth of the rows; then the best settings on all of them.

    From its own defaults a minute gets it nowhere on long texts, so it starts from the untuned
    settings. It keeps their table's size, and on long texts tries no character n-grams: either
    would spend the minute on one trial.
    """
    import fasttext

    are_long = np.mean([len(text) for text in train.texts]) > 500
    fixed = {"dim", "bucket", *(("minn", "maxn") if are_long else ())}
    build = fasttext.FastText._build_args  # its public call fixes every setting that it is given

    with (
        tempfile.NamedTemporaryFile("w+", encoding="utf-8") as whole,
        tempfile.NamedTemporaryFile("w", encoding="utf-8") as fitted,
        tempfile.NamedTemporaryFile("w", encoding="utf-8") as held,
        patch.object(fasttext.FastText, "_build_args", lambda given, _: build(given, fixed)),
    ):
        classes = _write_lines(whole, train, "__label__{}")
        whole.seek(0)
        for number, line in enumerate(whole):
            (fitted if number % 5 else held).write(line)
        fitted.flush()
        held.flush()
        search = {"autotuneValidationFile": held.name, "autotuneDuration": AUTOTUNE_SECONDS}
        best = fasttext.train_supervised(fitted.name, epoch=25, **_FASTTEXT, **search).f.getArgs()
        names = ("lr", "dim", "epoch", "minn", "maxn", "wordNgrams", "bucket")
        settings = {name: getattr(best, name) for name in names}
        return _fasttext_predictor(
            fasttext.train_supervised(whole.name, **settings, **_QUIETLY), classes
        )


def one_svm_fit(rows):
    return make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC()).fit(
        rows.texts, rows.labels
    )


def _tuned_svm(train, vectorizers, grid):
    """Vectorised once for each vectoriser, so only the idf sees the validation rows."""
    best = None
    for vectorizer in vectorizers:
        search = GridSearchCV(LinearSVC(random_state=0), grid, cv=FOLDS, scoring="f1_macro")
        search.fit(vectorizer.fit_transform(train.texts), train.labels)
        if best is None or search.best_score_ > best[1].best_score_:
            best = vectorizer, search
    return lambda texts: best[1].predict(best[0].transform(texts))


def tuned_word_svm(train):
    vectorizers = (TfidfVectorizer(sublinear_tf=True, ngram_range=(1, n)) for n in (1, 2))
    return _tuned_svm(train, vectorizers, {"C": [0.3, 1, 3], "class_weight": [None, "balanced"]})


def tuned_word_and_character_svm(train):
    both = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
        TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5)),
    )
    return _tuned_svm(train, [both], {"C": [0.1, 0.3, 1], "class_weight": ["balanced"]})


def fasttext_sizes(train, test):
    """(megabytes, predictions): whole, then quantised and retrained with about 2 MB to fill."""
    import fasttext

    def measured():
        with tempfile.NamedTemporaryFile() as saved:
            model.save_model(saved.name)
            size = os.path.getsize(saved.name) / 1e6
        return size, _fasttext_predictor(model, classes)(test.texts)

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        classes = _write_lines(file, train, "__label__{}")
        model = fasttext.train_supervised(file.name, epoch=25, **_FASTTEXT)
        whole = measured()
        model.quantize(file.name, qnorm=True, retrain=True, cutoff=50_000, **_QUIETLY)
        return whole, measured()


def fasttext_seconds(rows, singles, train=None):
    """To predict all the rows as a batch, and `singles` one at a time."""
    model, _ = _fasttext(train or rows, 1)
    batch, lines = [spaced(text) for text in rows.texts], [spaced(text) + "\n" for text in singles]
    # Its binding is called directly: the Python wrapper for one text fails under NumPy 2.
    one_by_one = seconds(lambda: [model.f.predict(line, 1, 0.0, "strict") for line in lines])
    return seconds(lambda: model.predict(batch)), one_by_one


def vowpal_wabbit_seconds(rows, bits):
    """One pass over a prepared file, through its own parser, into a table of 2 ** bits weights."""
    import vowpalwabbit

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        classes = _write_lines(file, rows, "{} |")
        flags = [
            "--data",
            file.name,
            "--oaa",
            str(len(classes)),
            "--ngram",
            "2",
            "-b",
            str(bits),
            "--quiet",
        ]

        def one_pass():
            workspace = vowpalwabbit.Workspace(arg_list=flags)
            assert workspace.get_weighted_examples() == len(rows.texts)
            workspace.finish()

        return seconds(one_pass)
