"""From the members' held-out scores to one model: weights, offsets and a decision rule."""
