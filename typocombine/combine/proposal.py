"""From a ranking to a set of auxiliaries: how many, and in what shares."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.ud.sources import Source

SET_SIZE = 8
_PER_LANGUAGE = 2  # on dev, variety was worth more than a third treebank of the best language
_TEMPERATURE = 1.0  # a candidate that scores so many points of LAS higher gets e times the share
_LEAST_SHARE = 0.04
_LEAST_GAIN = 0.2  # another seed changes as much, and auxiliaries double the time of a training


@dataclass(frozen=True)
class Proposal:
    sources: list[Source]
    shares: list[float]
    forecast: dict[str, float]
    """The set's predicted gain and its interval. Empty for a ranking by distance."""

    @property
    def should_help(self) -> bool:
        return self.forecast.get("predicted_gain", np.inf) >= _LEAST_GAIN

    @property
    def expectation(self) -> str:
        """Follows "The ranker"."""
        gain, low, high = self.forecast.values()
        figures = f"{gain:+.1f} LAS (95% interval {low:+.1f} to {high:+.1f})"
        return f"expected {figures} of this set" if self.should_help else f"expected no gain of its best set: {figures}"


def varied(ranked: pl.DataFrame, size: int) -> Array:
    """The places of the best candidates, with few of any one foreign language."""
    nth_of_language = pl.int_range(pl.len()).over("language")
    eligible = (nth_of_language < _PER_LANGUAGE) | pl.col("same_language") | (pl.col("language") == "")
    return np.flatnonzero(ranked.select(eligible).to_series())[:size]


def shares_for(scores: Array) -> Array:
    """A softmax, in whole percent, over as many of the descending `scores` as get a share that is worth having.

    So a close relative takes most of the mix, and a language without one learns from several alike.
    """
    weights = np.exp((scores - scores[0]) / _TEMPERATURE)
    weights = weights[weights >= _LEAST_SHARE * np.cumsum(weights)]
    percent = np.round(100 * weights / weights.sum())
    percent[0] += 100 - percent.sum()
    return np.asarray(np.sort(percent)[::-1] / 100)
