"""The sigmoid head: Naive Bayes, the stack and the thresholds for several labels a row."""
