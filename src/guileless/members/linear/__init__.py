"""The linear members: SVMs on words and on characters, NBSVM, and the odds of a field's values.

Each is a table of sums, to which every training row adds its features times a dual weight, and
a few counts. New rows can be added. Old ones can't be taken out, since the duals balance each
other: only training again forgets.
"""
