"""`guileless label`: a page on which a person labels a file, while a model learns beside them.

    Sheet + Log -> Ledger -> Labelled -> Lookahead and Figures

The `Sheet` is the user's file, and the `Log` everything that was done to it. Replayed, those make
the `Ledger`. Two threads take snapshots of that: one chooses the next texts, and the other
measures. A `Session` holds them together, and `app.py` is its HTTP face.
"""
