"""The learners: Naive Bayes from counts, and the others that a stack adds to it."""
