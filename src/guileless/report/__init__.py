"""Views of the report's numbers, for the terminal and the browser."""
