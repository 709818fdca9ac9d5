"""The head for any number of labels a row: each has a probability and a threshold of its own."""
