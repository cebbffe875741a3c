"""Vectors: what a method makes of some treebanks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.typology.patterns import Pattern


@dataclass(frozen=True)
class Options:
    subtypes: bool = False
    punctuation: bool = True
    min_count: int = 1
    """A pattern that a treebank shows fewer times than this counts as absent from it."""

    def __post_init__(self) -> None:
        if self.min_count < 1:
            raise InputError("the minimum count must be at least 1")


@dataclass(frozen=True, eq=False)
class Vectors:
    names: tuple[str, ...]
    values: sparse.csr_array
    feature: Callable[[int], Pattern | str]
    """Names a column. There can be a million, so they are spelled on demand."""
    counts: sparse.csr_array | None = None
    """The counts behind `values`, for methods that count."""
    observed: Array | None = None
    """The share of each vector that was observed and not guessed, for methods that guess."""
    words: Array | None = None
    """What each row's counts were divided by."""
    weights: Array | None = None
    """What each column was multiplied by, for methods that weight."""

    @property
    def rates(self) -> sparse.csr_array:
        """The values, without any weights."""
        return self.values if self.weights is None else self.weighted(1 / self.weights).values

    def weighted(self, weights: Array) -> "Vectors":
        values = self.values
        scaled = sparse.csr_array((values.data * weights[values.indices], values.indices, values.indptr), values.shape)
        return replace(self, values=scaled, weights=weights)

    def pooled(self, times: sparse.csr_array, names: tuple[str, ...], min_count: int) -> "Vectors":
        """The vectors of sums of these rows' texts, for patterns whose counts add up. `times` is [new row, row]."""
        plain = relative(names, times @ self.counts, times @ self.words, self.feature, min_count)
        return plain if self.weights is None else plain.weighted(self.weights)

    def take(self, rows: Sequence[int]) -> "Vectors":
        if list(rows) == list(range(len(self.names))):
            return self
        counts, observed, words = (None if p is None else p[rows] for p in (self.counts, self.observed, self.words))
        names = tuple(self.names[row] for row in rows)
        return Vectors(names, self.values[rows], self.feature, counts, observed, words, self.weights)

    def table(self) -> pl.DataFrame:
        """One row for each pattern that a treebank has."""
        values = self.values.tocoo()
        columns, position = np.unique(values.col, return_inverse=True)
        patterns = pl.Series([str(self.feature(column)) for column in columns.tolist()], dtype=pl.String)
        counts = pl.repeat(None, values.nnz, dtype=pl.Int64, eager=True) if self.counts is None else self.counts.data
        names = pl.Series(self.names).gather(values.row)
        table = pl.DataFrame(
            {"treebank": names, "pattern": patterns.gather(position), "count": counts, "value": values.data}
        )
        if self.observed is not None:
            table = table.with_columns(observed=self.observed[values.row])
        return table.sort(pl.Series(values.row), -pl.col("value"), "pattern")


def relative(
    names: tuple[str, ...],
    counts: sparse.csr_array,
    words: Array,
    feature: Callable[[int], Pattern | str],
    min_count: int,
) -> Vectors:
    """Counts per word."""
    if min_count > 1:
        counts = sparse.csr_array(counts.multiply(counts >= min_count))
    per_word = counts.data / np.repeat(words, np.diff(counts.indptr))
    values = sparse.csr_array((per_word, counts.indices, counts.indptr), counts.shape)
    return Vectors(names, values, feature, counts, words=words)
