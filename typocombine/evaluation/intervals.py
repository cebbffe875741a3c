"""Gains and their 95% intervals, from a paired bootstrap over sentences and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.evaluation.scores import Scores, f1

REPLICATES = 2000
LENGTH_BANDS = {"1-10": 10, "11-20": 20, "21-30": 30, "31-40": 40, "41-50": 50, "over 50": np.inf}


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, replicates: Array) -> "Estimate":
        low, high = np.nanpercentile(replicates, [2.5, 97.5])
        return cls(float(value), float(low), float(high))


def resampling_weights(items: int, replicates: int, rng: np.random.Generator) -> Array:
    """[replicate, item]: how often each item is drawn."""
    drawn = rng.integers(items, size=(replicates, items)) + items * np.arange(replicates)[:, None]
    return np.bincount(drawn.ravel(), minlength=replicates * items).reshape(replicates, items).astype(np.float64)


def _bootstrap(counts: Array, signs: list[int]) -> Estimate:
    """`counts` is [sentence, system, seed, 3]. All systems get the same sentences and the same seeds."""
    rng, (sentences, _, seeds, _) = np.random.default_rng(0), counts.shape
    flat, chunk = counts.reshape(sentences, -1).astype(np.float64), 100
    totals = np.concatenate([resampling_weights(sentences, chunk, rng) @ flat for _ in range(REPLICATES // chunk)])
    by_seed = np.einsum("rys,y->rs", f1(totals.reshape(-1, *counts.shape[1:])), signs)
    replicates = (by_seed * resampling_weights(seeds, REPLICATES, rng)).mean(axis=1)
    return Estimate.around(f1(counts.sum(axis=0)).mean(axis=1) @ signs, replicates)


def _stacked(metric: str, *systems: Sequence[Scores]) -> Array:
    return np.array([[scores.of(metric) for scores in seeds] for seeds in systems]).transpose(2, 0, 1, 3)


def mean_score(seeds: Sequence[Scores], metric: str) -> Estimate:
    return _bootstrap(_stacked(metric, seeds), [1])


def gain(baseline: Sequence[Scores], combined: Sequence[Scores], metric: str) -> Estimate:
    """The mean score with auxiliaries minus that without, over the same seeds."""
    return _bootstrap(_stacked(metric, baseline, combined), [-1, 1])


def length_bands(lengths: Array) -> Array:
    """Each sentence's position in LENGTH_BANDS."""
    return np.searchsorted(list(LENGTH_BANDS.values()), lengths)


def gain_by_length(baseline: Sequence[Scores], combined: Sequence[Scores], metric: str) -> pl.DataFrame:
    counts, bands = _stacked(metric, baseline, combined), length_bands(baseline[0].lengths)
    rows = []
    for band, label in enumerate(LENGTH_BANDS):
        if len(within := counts[bands == band]):
            found, (alone, mixed) = _bootstrap(within, [-1, 1]), f1(within.sum(axis=0)).mean(axis=1)
            rows.append((label, len(within), alone, mixed, found.value, found.low, found.high))
    return pl.DataFrame(rows, ["length", "sentences", "baseline", "combined", "gain", "low", "high"], orient="row")
