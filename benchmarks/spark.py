"""Speed on Spark beside MLlib: imdb, warm, on one session and the same cached partitions.

Both sides lowercase and split on whitespace, which is MLlib's quickest tokenizer, and share their
folds. MLlib keeps its default cap on the vocabulary, which spares it work; guileless has none.
"""

import os
import sys
from statistics import median
from time import perf_counter

from common import arguments, print_header, print_machine, print_row
from pyspark.ml import Pipeline
from pyspark.ml.classification import NaiveBayes
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import CountVectorizer, NGram, SQLTransformer, StringIndexer, Tokenizer
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import SparkSession, functions

from guileless.spark import TextNBClassifier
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


def main():
    options = arguments(
        __doc__,
        ("fit", "grid"),
        folds={"type": int, "default": 3},  # as in CrossValidator
        partitions={"type": int, "default": 2 * EXECUTORS},
        repeats={"type": int, "default": 3},
    )
    print_machine("pyspark")
    with start_cluster() as spark:
        rows = read_imdb(spark, options.corpora, options.partitions, options.folds)
        print_header("Job", "MLlib", "guileless", "Speed-up")
        if "fit" in options.only:
            fits = mllib_fit(), TextNBClassifier(paramGrid=TOKENS, numFolds=0)
            print_times("One fit", *(warm_median(fit, rows, options.repeats)[0] for fit in fits))
        if "grid" in options.only:
            compare_grids(rows, options)


if __name__ == "__main__":
    main()
