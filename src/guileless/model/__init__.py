"""Texts to counts, and counts to predictions. Nothing here imports scikit-learn."""
