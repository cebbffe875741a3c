"""Does distance predict gain? Correlations with intervals and permutation tests."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control, rankdata

from typocombine.arrays import Array
from typocombine.evaluation.intervals import Estimate

POOLED = "pooled"
REPLICATES = 1000
PERMUTATIONS = 5000
_FEWEST_PAIRS = 4
_SCHEMA = {
    **dict.fromkeys(("group", "method", "metric", "gain", "coefficient"), pl.String),
    "pairs": pl.Int64,
    **dict.fromkeys(("r", "low", "high", "p"), pl.Float64),
}


def _standard(values: Array) -> Array:
    """Along the last axis, with mean 0 and length 1, so that a correlation is a dot product."""
    centred = values - values.mean(axis=-1, keepdims=True)
    length = np.linalg.norm(centred, axis=-1, keepdims=True)
    return np.asarray(centred / np.where(length > 1e-12, length, np.nan))


@dataclass(frozen=True)
class Correlation:
    pairs: int
    r: float
    resampled: Array
    permuted: Array

    @classmethod
    def of(cls, x: Array, y: Array, coefficient: str, rng: np.random.Generator) -> "Correlation":
        def scores(values: Array) -> Array:
            return _standard(rankdata(values, axis=-1) if coefficient == "spearman" else values)

        drawn, (u, v) = rng.integers(len(x), size=(REPLICATES, len(x))), (scores(x), scores(y))
        permuted = rng.permuted(np.tile(v, (PERMUTATIONS, 1)), axis=1) @ u
        return cls(len(x), float(u @ v), (scores(x[drawn]) * scores(y[drawn])).sum(axis=1), permuted)

    @classmethod
    def pooled(cls, parts: list["Correlation"], rng: np.random.Generator) -> "Correlation":
        """The correlation of values standardised within each group. Resampling draws groups, then pairs."""
        pairs = np.array([part.pairs for part in parts])
        groups = rng.integers(len(parts), size=(REPLICATES, len(parts)))
        drawn = np.array([part.resampled for part in parts])[groups, rng.integers(REPLICATES, size=groups.shape)]
        weights = pairs[groups] * np.isfinite(drawn)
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
    groups = pairs.partition_by("group", as_dict=True)
    for distance, gain, coefficient in ((d, g, c) for d in distances for g in gains for c in ("pearson", "spearman")):
        found = {}
        for (name,), group in groups.items():
            x, y = group.select(distance, gain).drop_nulls().to_numpy().T
            if len(x) >= _FEWEST_PAIRS and np.ptp(x) > 1e-9 and np.ptp(y) > 1e-9:
                found[name] = Correlation.of(x, y, coefficient, rng)
        if len(found) > 1:
            found = {POOLED: Correlation.pooled(list(found.values()), rng), **found}
        rows += [
            (name, *distance.split("/"), gain.removeprefix("gain_"), coefficient, *c.summary)
            for name, c in found.items()
        ]
    table = pl.DataFrame(rows, schema=_SCHEMA, orient="row")
    return table.with_columns(q=pl.Series(false_discovery_control(table["p"]) if rows else [], dtype=pl.Float64))
