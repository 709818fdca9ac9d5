"""Rows, and their columns as features. Nothing here knows of learners."""
