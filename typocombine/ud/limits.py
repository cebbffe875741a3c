"""What the reader refuses. Every limit lies above anything in UD."""

SENTENCE_WORDS = 2_000
DEPENDENTS = 500
LINE_BYTES = 1_000_000
RAW_LINE_BYTES = 100_000_000  # a whole book may stand on one line
SENTENCE_LINES = 100_000  # with its comments and the blank lines around it
SENTENCE_BYTES = 10_000_000  # likewise
WORDS_IN_MEMORY = 10_000_000  # profiling and parsing stream their input, and have no such limit
BYTES_IN_MEMORY = 2**30
UNPACKED_BYTES = 8 * 2**30
ARCHIVE_FILES = 100_000
FOLDER_DEPTH = 8
