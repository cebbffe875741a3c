"""Gains and their 95% intervals: a paired bootstrap over sentences, plus the noise of training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.evaluation.scores import Scores, f1

REPLICATES = 2000
_SEED_NOISE = 0.009
"""Another seed moves a score by about this share of its errors: 0.2 at LAS 80, and 0.4 at 55."""
_PRIOR_DEGREES = 6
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


def _training_noise(scores: Array, signs: list[int], folds: int, rng: np.random.Generator) -> Array:
    """Draws of the error in a mean over seeds, from `scores` [system, seed].

    A few seeds say little of their own variance, and one says nothing. So it is moderated by a prior, as in Smyth
    (2004), which makes the error a Student's t.
    """
    seeds, prior = scores.shape[1], ((_SEED_NOISE * (100 - scores.mean(axis=1))) ** 2).sum() / folds
    degrees = _PRIOR_DEGREES + seeds - 1
    variance = (_PRIOR_DEGREES * prior + seeds * np.var(np.dot(signs, scores))) / degrees
    return np.asarray(rng.standard_t(degrees, REPLICATES) * np.sqrt(variance / seeds))


def _bootstrap(counts: Array, signs: list[int], folds: int | None) -> Estimate:
    """`counts` is [sentence, system, seed, 3], and all systems get the same sentences.

    Each seed's sentences were parsed by `folds` models. With None, these very systems are judged, not their training.
    """
    rng, sentences, scores = np.random.default_rng(0), len(counts), f1(counts.sum(axis=0))
    flat, chunk = counts.reshape(sentences, -1).astype(np.float64), 100
    totals = np.concatenate([resampling_weights(sentences, chunk, rng) @ flat for _ in range(REPLICATES // chunk)])
    replicates = f1(totals.reshape(-1, *counts.shape[1:])).mean(axis=2) @ signs
    noise = _training_noise(scores, signs, folds, rng) if folds else 0
    return Estimate.around(scores.mean(axis=1) @ signs, replicates + noise)


def _stacked(metric: str, *systems: Sequence[Scores]) -> Array:
    return np.array([[scores.of(metric) for scores in seeds] for seeds in systems]).transpose(2, 0, 1, 3)


def mean_score(seeds: Sequence[Scores], metric: str, folds: int = 1) -> Estimate:
    return _bootstrap(_stacked(metric, seeds), [1], folds)


def difference(before: Scores, after: Scores, metric: str) -> Estimate:
    """Between two given systems."""
    return _bootstrap(_stacked(metric, [before], [after]), [-1, 1], None)


def gain(baseline: Sequence[Scores], combined: Sequence[Scores], metric: str, folds: int = 1) -> Estimate:
    """Between two ways of training, each run with the same seeds."""
    return _bootstrap(_stacked(metric, baseline, combined), [-1, 1], folds)


def length_bands(lengths: Array) -> Array:
    """Each sentence's position in LENGTH_BANDS."""
    return np.searchsorted(list(LENGTH_BANDS.values()), lengths)


def gain_by_length(baseline: Sequence[Scores], combined: Sequence[Scores], metric: str, folds: int = 1) -> pl.DataFrame:
    counts, bands = _stacked(metric, baseline, combined), length_bands(baseline[0].lengths)
    rows = []
    for band, label in enumerate(LENGTH_BANDS):
        if len(within := counts[bands == band]):
            found, (alone, mixed) = _bootstrap(within, [-1, 1], folds), f1(within.sum(axis=0)).mean(axis=1)
            rows.append((label, len(within), alone, mixed, found.value, found.low, found.high))
    return pl.DataFrame(rows, ["length", "sentences", "baseline", "combined", "gain", "low", "high"], orient="row")
