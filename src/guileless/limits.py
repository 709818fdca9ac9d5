"""Every limit on size, in one place. A "score" is one number for a row and a class."""

# Input past these is refused. Each lies well above real use.
MAX_TEXT_CHARACTERS = 50_000_000
MAX_LINE_CHARACTERS = 100_000_000
MAX_COLUMNS = 100_000
MAX_CLASSES = 5_000
MANY_LABELS = 1_000  # With more, and several a row, rows x labels may be at most TUNE_SCORES.
MAX_NGRAM_LENGTH = 8
MAX_CANDIDATES = 10_000
MAX_FOLDS = 10_000
MAX_JSON_DEPTH = 100
MAX_PICKS = 10_000
MAX_GROUPS = 1_000  # of a survey
MAX_WORKBOOK_BYTES = 2_000_000_000  # once unpacked
MAX_SKIPPED_RANGE = 100_000  # the rows in one range of --skip-rows
MAX_CROSSINGS = 20_000_000  # changes of prediction that Spark's exact search sends to the driver

# The labelling page holds its file in memory.
MAX_ROWS_TO_LABEL = 1_000_000
MAX_CHARACTERS_TO_LABEL = 500_000_000
MAX_CLASSES_TO_LABEL = 500
MAX_CLASS_NAME = 200
MAX_CLASS_DESCRIPTION = 10_000
MAX_LABELLING_BYTES = 1_000_000  # of a request
MAX_SHOWN_CHARACTERS = 200_000  # of a text. The rest is still learned.

LEAST_LABELS_TO_MEASURE = 10  # A model of descriptions and fewer labels has no forecast.

# The server refuses a request past these.
MAX_BODY_BYTES = 16_000_000
MAX_EXPLAIN_BYTES = 1_000_000
MAX_HEADER_BYTES = 64_000
MAX_ROW_CHARACTERS = 1_000_000  # Normalising a text can hold every thread up.
MAX_REQUEST_ROWS = 100_000
MAX_REQUEST_CONTAINERS = 3 * MAX_REQUEST_ROWS  # lists and objects
MAX_REQUEST_VALUES = 1_000_000
MAX_SUGGESTIONS = 1_000_000

# The texts of a larger input wait in a temporary file.
CHARACTERS_IN_MEMORY = 48_000_000
ROWS_IN_MEMORY = 500_000

# A larger file is tuned on a sample, and then counted whole.
TUNE_ROWS = 100_000
TUNE_CHARACTERS = 40_000_000
TUNE_SCORES = 16_000_000
MAX_TUNE_SCORES = 128_000_000  # to which the sample grows, so that each class has some rows
TUNE_PREDICTIONS = 100_000_000  # rows x candidates

# The linear members learn such a file in random blocks of about this size.
BLOCK_CHARACTERS = 16_000_000
BLOCK_ROWS = 100_000
BLOCK_FIT_BYTES = 300_000_000  # of dense sums. With more, the classes take turns.

# Past these, a part of the model is left out. They count numbers of 4 or 8 bytes.
MAX_BLEND_SCORES = 150_000_000  # of all the blend's candidates
MAX_HELD_OUT_SCORES = 100_000_000  # of all the linear members
MAX_LINEAR_CELLS = 50_000_000  # of one member's sums
MAX_DENSE_CELLS = 10_000_000  # words or values x classes, where each has a weight for all
MAX_CLASSES_WITH_OFFSETS = 300  # The offsets' cost grows with the square of the classes.
# In a large corpus, bigrams that one row has are most of the features and next to none of the
# evidence. Past this many, the linear members leave them out.
MAX_LONE_BIGRAMS = 100_000

# These stop growing.
MAX_STREAM_CELLS = 8_000_000  # of one linear member's sums, in out-of-core training
MAX_STREAM_FEATURES = 200_000, 1_000_000  # its words, and its words and bigrams together
MAX_ENCODER_ROWS = 100_000  # that the encoder's member is fitted to; more would gain it little
MAX_ENCODER_TARGETS = 16_000_000  # those rows x classes
POOL_ROWS = 10_000  # of the unlabelled rows, that a model learns from and keeps
POOL_CHARACTERS = 10_000_000
POOL_SCORES = 2_000_000  # With many classes, fewer of those rows are used.
MAX_PROTOTYPE_WORDS = 50_000
MAX_CACHE_BYTES = 1 << 30  # of the encoder's vectors
MAX_SHINGLES = 24_000_000  # that near-copies are found by. With more rows, each keeps fewer.
MAX_REMEMBERED_ROWS = 1_000_000  # whose hashes a model holds
MAX_KEPT_SCORES = 2_000_000  # A model with more keeps no held-out probabilities of its rows.
MAX_SURVEY_SCORES = 1 << 22  # of the labelled rows, and again of the others
