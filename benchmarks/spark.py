"""On Spark beside MLlib, in one session and on cached partitions.

For Naive Bayes, both sides lowercase imdb and split on whitespace, which is MLlib's quickest
tokenizer, and share their folds. MLlib keeps its default cap on the vocabulary, which spares it
work; guileless has none.
"""

import os
import pickle
import sys
from collections import defaultdict
from contextlib import contextmanager
from statistics import median
from time import perf_counter
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from common import arguments, load, print_header, print_machine, print_row
from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression, NaiveBayes
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import (
    IDF,
    CountVectorizer,
    NGram,
    Normalizer,
    RegexTokenizer,
    SQLTransformer,
    StringIndexer,
    Tokenizer,
)
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import SparkSession, functions
from sklearn.metrics import f1_score

import guileless
from guileless.spark import TextClassifier, TextNBClassifier, passes
from guileless.tuning.grids import named_grid

TOKENS = {"tokenizer": ["whitespace"]}
EXECUTORS = 2


def start_cluster():
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.executor.memory": "2g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        # Spark's defaults suit a large cluster, and would cost MLlib's many jobs the most.
        "spark.locality.wait": "0",
        "spark.sql.shuffle.partitions": str(EXECUTORS),
    }
    builder = SparkSession.builder.master(f"local-cluster[{EXECUTORS},1,2048]")
    return builder.config(map=settings).getOrCreate()


def read_imdb(spark, corpora, partitions, folds):
    rows = spark.read.parquet(str(corpora.resolve() / "imdb" / "train.parquet"))
    rows = StringIndexer(inputCol="label", outputCol="number").fit(rows).transform(rows)
    fold = functions.pmod(functions.hash("text"), functions.lit(folds))
    rows = rows.select("text", functions.col("number").alias("label"), fold.alias("fold"))
    rows = rows.repartition(partitions).cache()
    rows.count()
    return rows


def mllib_fit():
    words = Tokenizer(inputCol="text", outputCol="words")
    counts = CountVectorizer(inputCol="words", outputCol="features")
    return Pipeline(stages=[words, counts, NaiveBayes()])


def mllib_grid(folds):
    """Spark's optimiser drops the bigrams from the candidates that don't use them."""
    words, counts, bayes = mllib_fit().getStages()
    pairs = NGram(n=2, inputCol="words", outputCol="pairs")
    both = SQLTransformer(statement="SELECT *, concat(words, pairs) AS both FROM __THIS__")
    grid = (
        ParamGridBuilder()
        .addGrid(counts.binary, [False, True])
        .addGrid(counts.inputCol, ["words", "both"])
        .addGrid(bayes.smoothing, [1.0, 0.1])
    )
    return CrossValidator(
        estimator=Pipeline(stages=[words, pairs, both, counts, bayes]),
        estimatorParamMaps=grid.build(),
        evaluator=MulticlassClassificationEvaluator(metricName="accuracy"),
        numFolds=folds,
        foldCol="fold",
        parallelism=EXECUTORS,
    )


def timed(estimator, rows):
    start = perf_counter()
    model = estimator.fit(rows)
    return perf_counter() - start, model


def warm_median(estimator, rows, repeats):
    estimator.fit(rows)
    runs = [timed(estimator, rows) for _ in range(repeats)]
    return median(seconds for seconds, _ in runs), runs[-1][1]


def print_times(job, theirs, ours):
    print_row(job, f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.1f}x")


def compare_grids(rows, options):
    search = TextNBClassifier(
        paramGrid=named_grid("classic")[0] | TOKENS,
        foldCol="fold",
        scoring="accuracy",
        calibrate=False,
    )
    ours, our_model = warm_median(search, rows, options.repeats)
    # One run is dozens of fits, so a single fit serves to warm it up.
    mllib_fit().fit(rows)
    theirs, their_model = timed(mllib_grid(options.folds), rows)
    print_times(f"Classic grid, {options.folds} folds", theirs, ours)
    print(
        f"\nBest accuracy over the folds: MLlib {max(their_model.avgMetrics):.3f}, "
        f"guileless {our_model.to_local().best_score_:.3f}"
    )


def mllib_logistic():
    """On words, since bigrams would only slow it. Its penalty is about scikit-learn's C = 10."""
    return Pipeline(
        stages=[
            StringIndexer(inputCol="label", outputCol="number"),
            RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+"),
            CountVectorizer(inputCol="words", outputCol="counts", minDF=2),
            IDF(inputCol="counts", outputCol="weighted"),
            Normalizer(inputCol="weighted", outputCol="features"),
            LogisticRegression(labelCol="number", regParam=1e-5, standardization=False, tol=1e-4),
        ]
    )


@contextmanager
def broadcast_sizes():
    """The pickled size of each value that the driver sends, by its type's name."""
    sizes, usual = defaultdict(list), passes.shared

    def measured(frame, value):
        sizes[type(value).__name__].append(len(pickle.dumps(value, pickle.HIGHEST_PROTOCOL)))
        return usual(frame, value)

    with patch.object(passes, "shared", measured):
        yield sizes


def compare_stacks(spark, corpora, name):
    train, test = load(corpora, name, "train"), load(corpora, name, "test")
    rows = spark.read.parquet(str(corpora.resolve() / name / "train.parquet"))
    rows = rows.select("text", "label")
    print_header(name, "Test macro-F1", "Seconds")

    def show(title, seconds, predicted):
        print_row(title, f1_score(test.labels, predicted, average="macro"), seconds)

    def fit_ours(title, frame, **params):
        frame.cache().count()
        seconds, model = timed(TextClassifier(**params), frame)
        show(title, seconds, model.to_local().predict(test.texts))
        frame.unpersist()

    start, local = perf_counter(), guileless.TextClassifier().fit(*train[:2])
    show("One machine", perf_counter() - start, local.predict(test.texts))
    for count in (2, 16):
        fit_ours(f"{count} partitions, shuffled", rows.repartition(count))
        by_label = rows.repartitionByRange(count, "label").sortWithinPartitions("label")
        fit_ours(f"{count} partitions, sorted by label", by_label)
    # These corpora fit the sample, so a smaller one and smaller blocks put the executors to work.
    size = len(train.texts)
    with patch("guileless.features.shuffling.BLOCK_ROWS", size // 3), broadcast_sizes() as sizes:
        fit_ours("The last, with `tuneRows` a fifth", by_label, tuneRows=size // 5)

    frame = rows.repartition(EXECUTORS).cache()
    frame.count()
    seconds, model = timed(mllib_logistic(), frame)
    new = spark.createDataFrame(pa.table({"text": test.texts})).coalesce(1)
    codes = [int(row[0]) for row in model.transform(new).select("prediction").collect()]
    show("MLlib", seconds, np.array(model.stages[0].labels)[codes])
    frame.unpersist()
    lexicons, sums = (max(sizes[kind]) / 1e6 for kind in ("BlockDescent", "Fitted"))
    print(f"\nThe lexicons take {lexicons:.1f} MB once, and the sums {sums:.1f} MB each round.")


def main():
    options = arguments(
        __doc__,
        ("fit", "grid", "stack"),
        folds={"type": int, "default": 3},  # as in CrossValidator
        partitions={"type": int, "default": 2 * EXECUTORS},
        repeats={"type": int, "default": 3},
    )
    print_machine("pyspark")
    with start_cluster() as spark:
        for name in ("imdb", "20news", "banking77") if "stack" in options.only else ():
            compare_stacks(spark, options.corpora, name)
        if options.only == ["stack"]:
            return
        rows = read_imdb(spark, options.corpora, options.partitions, options.folds)
        print_header("Job", "MLlib", "guileless", "Speed-up")
        if "fit" in options.only:
            fits = mllib_fit(), TextNBClassifier(paramGrid=TOKENS, numFolds=0)
            print_times("One fit", *(warm_median(fit, rows, options.repeats)[0] for fit in fits))
        if "grid" in options.only:
            compare_grids(rows, options)


if __name__ == "__main__":
    main()
