"""Does distance predict gain? Correlations with intervals and permutation tests."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control, rankdata, zscore

from typocombine.arrays import Array, factorize
from typocombine.evaluation.intervals import Estimate, resampling_weights

POOLED = "pooled"
REPLICATES = 1000
PERMUTATIONS = 5000
_FEWEST_PAIRS = 4
_SCHEMA = {
    **dict.fromkeys(("group", "method", "metric", "gain", "coefficient"), pl.String),
    "pairs": pl.Int64,
    **dict.fromkeys(("r", "low", "high", "p"), pl.Float64),
}


def _weighted_r(x: Array, y: Array, weights: Array, coefficient: str) -> Array:
    """For each row of `weights` [replicate, pair], the correlation of the pairs repeated that often."""
    total = np.maximum(weights.sum(axis=1, keepdims=True), 1)

    def standardised(values: Array) -> Array:
        if coefficient == "spearman":  # mid-ranks: all that lie below, and half of the ties
            values = weights @ (np.sign(values - values[:, None]) + 1) / 2
        centred = values - (weights * values).sum(axis=1, keepdims=True) / total
        length = np.sqrt((weights * centred**2).sum(axis=1, keepdims=True))
        return np.asarray(centred / np.where(length > 1e-9, length, np.nan))

    return np.asarray((weights * standardised(x) * standardised(y)).sum(axis=1))


def _restricted(permutations: Array, members: Array) -> Array:
    """Each permutation of all auxiliaries as one of `members`, by following it until it returns among them."""
    position = np.full(permutations.shape[1], -1)
    position[members] = np.arange(len(members))
    images = permutations[:, members]
    while (outside := position[images] < 0).any():
        images[outside] = permutations[np.nonzero(outside)[0], images[outside]]
    return np.asarray(position[images])


@dataclass(frozen=True)
class Resampling:
    """Draws of auxiliaries that all targets share: one that is good for a target tends to be good for the next."""

    weights: Array
    """[replicate, auxiliary]"""
    permutations: Array
    """[permutation, auxiliary]"""

    @classmethod
    def of(cls, auxiliaries: int, rng: np.random.Generator) -> "Resampling":
        orders = np.tile(np.arange(auxiliaries), (PERMUTATIONS, 1))
        return cls(resampling_weights(auxiliaries, REPLICATES, rng), rng.permuted(orders, axis=1))

    def among(self, members: Array) -> "Resampling":
        return Resampling(self.weights[:, members], _restricted(self.permutations, members))


@dataclass(frozen=True)
class Correlation:
    pairs: int
    r: float
    resampled: Array
    permuted: Array

    @classmethod
    def of(cls, x: Array, y: Array, coefficient: str, draws: Resampling) -> "Correlation":
        u, v = (zscore(rankdata(values) if coefficient == "spearman" else values) for values in (x, y))
        resampled = _weighted_r(x, y, draws.weights, coefficient)
        return cls(len(x), float(u @ v / len(x)), resampled, v[draws.permutations] @ u / len(x))

    @classmethod
    def pooled(cls, parts: list["Correlation"], rng: np.random.Generator) -> "Correlation":
        """The correlation of values standardised within each group. Groups are resampled as well as auxiliaries."""
        pairs, drawn = np.array([part.pairs for part in parts]), np.column_stack([part.resampled for part in parts])
        weights = resampling_weights(len(parts), REPLICATES, rng) * pairs * np.isfinite(drawn)
        resampled = np.nansum(drawn * weights, axis=1) / np.where(weights.any(axis=1), weights.sum(axis=1), np.nan)
        permuted = np.average([part.permuted for part in parts], axis=0, weights=pairs)
        return cls(int(pairs.sum()), float(np.average([part.r for part in parts], weights=pairs)), resampled, permuted)

    @property
    def summary(self) -> tuple[int, float, float, float, float]:
        interval = Estimate.around(self.r, self.resampled)
        p = (1 + (np.abs(self.permuted) >= abs(self.r) - 1e-12).sum()) / (1 + len(self.permuted))
        return self.pairs, self.r, interval.low, interval.high, float(p)


def correlations(pairs: pl.DataFrame, distances: list[str], gains: list[str]) -> pl.DataFrame:
    """For each `group` and pooled. `q` is the two-sided p after Benjamini and Hochberg, over the whole table."""
    rng, rows = np.random.default_rng(0), []
    numbers, auxiliaries = factorize(pairs["auxiliary"])
    groups = pairs.with_columns(auxiliary=numbers).partition_by("group", as_dict=True)
    shared = Resampling.of(max(len(auxiliaries), 1), rng)
    draws_among = cache(lambda *members: shared.among(np.array(members)))
    for distance, gain, coefficient in ((d, g, c) for d in distances for g in gains for c in ("pearson", "spearman")):
        found = {}
        for (name,), group in groups.items():
            known = group.drop_nulls([distance, gain])
            x, y = known.select(distance, gain).to_numpy().T
            if len(x) >= _FEWEST_PAIRS and np.ptp(x) > 1e-9 and np.ptp(y) > 1e-9:
                found[name] = Correlation.of(x, y, coefficient, draws_among(*known["auxiliary"]))
        if len(found) > 1:
            found = {POOLED: Correlation.pooled(list(found.values()), rng), **found}
        rows += [
            (name, *distance.split("/"), gain.removeprefix("gain_"), coefficient, *c.summary)
            for name, c in found.items()
        ]
    table = pl.DataFrame(rows, schema=_SCHEMA, orient="row")
    return table.with_columns(q=pl.Series(false_discovery_control(table["p"]) if rows else [], dtype=pl.Float64))
