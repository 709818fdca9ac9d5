"""The head for one label a row: the classes compete, and their probabilities add up to 1."""
