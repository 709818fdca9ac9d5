"""One pipeline from rows to a model with its report, over memory, a stream or Spark."""
