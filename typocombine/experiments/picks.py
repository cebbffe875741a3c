"""How good a ranking's first picks are."""

import numpy as np
import polars as pl
from scipy.stats import rankdata

from typocombine.arrays import Array

DEPTH = 3


def _expected_at_each_rank(values: Array, distances: Array) -> Array:
    """The values from the nearest to the farthest. Ties could fall either way, and so share their mean."""
    _, tie, counts = np.unique(distances, return_inverse=True, return_counts=True)
    return np.repeat(np.bincount(tie, values) / counts, counts)


def ndcg(gains: Array, distances: Array) -> float:
    """NDCG@3 in percent, as LangRank defines it: relevance is max(0, 11 - rank), and worth 2^relevance - 1."""
    worth = 2.0 ** np.maximum(0, 11 - rankdata(-gains, method="min")) - 1
    discounts = 1 / np.log2(np.arange(len(gains))[:DEPTH] + 2)
    ideal = np.sort(worth)[::-1][:DEPTH] @ discounts
    return float(100 * _expected_at_each_rank(worth, distances)[:DEPTH] @ discounts / ideal)


def picks(pairs: pl.DataFrame, distances: list[str], gain: str, everything: dict[str, float]) -> pl.DataFrame:
    """Means over the groups. `lost` is how far the first pick falls short of the best single auxiliary."""
    rows = []
    for (name,), group in pairs.drop_nulls(gain).partition_by("group", as_dict=True).items():
        gains = group[gain].to_numpy()
        if len(gains) < 2:
            continue
        orders = {"random": np.zeros(len(gains))}
        orders |= {d: group[d].fill_null(np.inf).to_numpy() for d in distances if group[d].is_not_null().any()}
        firsts = {
            ranker: (ndcg(gains, order), _expected_at_each_rank(gains, order)[0]) for ranker, order in orders.items()
        }
        merged = everything.get(str(name))
        for ranker, (quality, first) in (
            *firsts.items(),
            *([("merge everything", (None, merged))] if merged is not None else []),
        ):
            over_merged = None if merged is None else first - merged
            rows.append((ranker, quality, first, gains.max() - first, first - gains.mean(), over_merged))
    numbers = ["ndcg_at_3", "gain", "lost", "over_random", "over_everything"]
    table = pl.DataFrame(rows, schema={"ranker": pl.String, **dict.fromkeys(numbers, pl.Float64)}, orient="row")
    error = (pl.col("lost").std() / pl.len().sqrt()).alias("lost_se")
    return table.group_by("ranker").agg(pl.len().alias("groups"), pl.col(numbers).mean(), error).sort("lost", "ranker")
