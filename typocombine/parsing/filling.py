"""Predictions beside the annotation that the input already has."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.ud.treebank import ANNOTATION, Treebank


def _is_blank(column: pl.Series) -> pl.Series:
    return column.is_null() if column.name == "head" else column == "_"


def filled(given: Treebank, predicted: Iterable[pl.Series], rows: Array | None = None) -> Treebank:
    """`given`, with its blank cells taken from columns that are predicted for all of its words, or for some `rows`."""
    columns = []
    for column in predicted:
        own = given.words[column.name]
        whole = column if rows is None else own.clone().scatter(rows, column)
        is_blank = _is_blank(own)
        columns.append(whole if is_blank.all() else whole.zip_with(is_blank, own))
    return given.with_columns(**{column.name: column for column in columns})


def lacks_arc(treebank: Treebank) -> Array:
    return np.asarray((treebank.heads < 0) | (treebank.words["deprel"] == "_").to_numpy())


def losses(given: Treebank, parsed: Treebank) -> Counter[tuple[str, str]]:
    """How many of the input's cells of each column a parse has `replaced` by another value, or `dropped`."""
    found = Counter({("dropped", "empty nodes"): len(given.extras) - len(parsed.extras)})
    for name in filter(given.has, ANNOTATION):
        before, after = given.words[name], parsed.words[name]
        action = "replaced" if parsed.has(name) else "dropped"
        found[action, name.upper()] = int((~_is_blank(before) & before.ne_missing(after)).sum())
    return +found


def require_one_root(treebank: Treebank) -> Treebank:
    """A file in progress may have several, but no tree could keep them all."""
    roots = np.flatnonzero((treebank.heads == 0) | (treebank.words["deprel"] == "root").to_numpy())
    for row in roots[1:][np.diff(treebank.sentence_of[roots]) == 0].tolist():
        raise InputError(f"{treebank.place(row)}: a second root in one sentence, so --fill cannot make it a tree")
    return treebank
