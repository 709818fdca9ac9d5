"""How good the model really is, and why: numbers, with no presentation."""
