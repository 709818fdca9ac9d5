"""A model through its life: it keeps its rows beside it, and trains again when they change."""
