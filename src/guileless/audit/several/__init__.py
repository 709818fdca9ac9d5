"""The report where a row has several labels."""
