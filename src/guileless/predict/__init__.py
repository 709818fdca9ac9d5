"""Texts to probabilities. It needs NumPy and the core, and nothing that trains."""
