import numpy as np
import polars as pl


def corrupted(gold, share, seed, columns=("head", "deprel", "upos")):
    """A copy with a share of its words changed at random, each in one of these columns, and which words those are.

    Every sentence stays a tree. A new label is any other that the treebank uses.
    """
    rng, cells = np.random.default_rng(seed), {column: gold.words[column].to_list() for column in columns}
    labels = {column: sorted(set(cells[column]) - {"root"}) for column in columns}
    changed = {}
    for row in rng.permutation(np.flatnonzero(gold.heads > 0)).tolist():
        if len(changed) >= share * gold.size:
            break
        column, first = columns[len(changed) % len(columns)], gold.offsets[gold.sentence_of[row]]
        options = labels[column]
        if column == "head":

            def is_below(word, row=row, first=first):
                while word and first + word - 1 != row:
                    word = cells["head"][first + word - 1]
                return bool(word)

            options = [word for word in range(1, gold.lengths[gold.sentence_of[row]] + 1) if not is_below(word)]
        if options := [option for option in options if option != cells[column][row]]:
            cells[column][row], changed[row] = options[rng.integers(len(options))], column
    return gold.with_columns(**{column: pl.Series(values) for column, values in cells.items()}), changed
