"""The HTTP front. It only reads its model, and writes no text that it is sent to any log."""
