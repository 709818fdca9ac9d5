"""Files in, as batches of text, label, group and time; predictions out.

Classifying one message must start quickly, so PyArrow and the other heavy libraries are imported
only where a format needs them.
"""

from guileless.data.arrow_table import read
from guileless.data.dataset import Dataset, open_dataset
from guileless.data.options import Columns, ReadOptions
from guileless.data.output import open_writer, refuse_overwriting
from guileless.data.several_files import SeveralFiles
from guileless.data.times import as_times

__all__ = [
    "Columns",
    "Dataset",
    "ReadOptions",
    "SeveralFiles",
    "as_times",
    "open_dataset",
    "open_writer",
    "read",
    "refuse_overwriting",
]
