"""What training leaves, and how it learns and forgets."""
