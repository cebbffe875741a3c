"""Ragged-array helpers: a treebank is flat columns, cut into sentences by their lengths."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets(lengths: Array) -> Array:
    """Where each group starts, and where the last one ends: [2, 3] -> [0, 2, 5]."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners(lengths: Array) -> Array:
    """Each item's group: [2, 3] -> [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(lengths)), lengths)


def ranges(starts: Array | int, lengths: Array) -> Array:
    """Concatenated ranges: ([10, 20], [2, 3]) -> [10, 11, 20, 21, 22]."""
    bounds = offsets(lengths)
    return np.asarray(np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths))


def padded(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Ranges side by side as [position, range], each padded with its last item, and which places are no padding."""
    positions = np.arange(lengths.max())[:, None]
    return starts + np.minimum(positions, lengths - 1), positions < lengths


def codes(values: pl.Series, labels: list[str]) -> Array:
    """Each value's position among `labels`, or -1."""
    if not labels:
        return np.full(len(values), -1)
    return values.cast(pl.Enum(labels), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def factorize(values: pl.Series) -> tuple[Array, list[str]]:
    """The distinct values in sorted order, and each value's position among them."""
    labels = values.unique().sort().to_list()
    return codes(values, labels), labels


def strings(labels: list[str], positions: Array) -> pl.Series:
    """The inverse of `codes`."""
    return pl.Series(labels, dtype=pl.String).gather(positions)


def scramble(values: Array) -> Array:
    """A 64-bit hash of each integer (the finaliser of SplitMix64), the same on every machine."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def grouped(values: pl.Series, lengths: Array) -> pl.Series:
    """Flat values as one list for each group: ([a, b, c], [2, 0, 1]) -> [[a, b], [], [c]]."""
    frame = pl.DataFrame([pl.Series("group", owners(lengths)).set_sorted(), values.alias("values")])
    lists = frame.group_by("group", maintain_order=True).agg("values")["values"]
    if lengths.all():
        return lists
    positions = np.where(lengths > 0, np.cumsum(lengths > 0), 0)
    return pl.concat([pl.Series([[]], dtype=lists.dtype), lists]).gather(positions)
