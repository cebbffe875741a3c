"""How good a ranking's first picks are, and the learned ranker judged on languages that it has not seen."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.stats import rankdata

from typocombine.arrays import Array
from typocombine.combine.learned import Ranker
from typocombine.errors import InputError

_DEPTH = 3


def _expected_at_each_rank(values: Array, distances: Array) -> Array:
    """The values from the nearest to the farthest. Ties could fall either way, and so share their mean."""
    _, tie, counts = np.unique(distances, return_inverse=True, return_counts=True)
    return np.repeat(np.bincount(tie, values) / counts, counts)


def ndcg(gains: Array, distances: Array) -> float:
    """NDCG@3 in percent, as LangRank defines it: relevance is max(0, 11 - rank), and worth 2^relevance - 1."""
    worth = 2.0 ** np.maximum(0, 11 - rankdata(-gains, method="min")) - 1
    discounts = 1 / np.log2(np.arange(len(gains))[:_DEPTH] + 2)
    ideal = np.sort(worth)[::-1][:_DEPTH] @ discounts
    return float(100 * _expected_at_each_rank(worth, distances)[:_DEPTH] @ discounts / ideal)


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


def fit_ranker(pairs: pl.DataFrame) -> tuple[Ranker, pl.DataFrame]:
    """A ranker fitted on dev gains, and the pairs with a `learned` distance from fits without their language.

    A group with too few candidates for a top three teaches the ranker, but does not judge it.
    """
    if pairs["language"].n_unique() < 3:
        raise InputError("fitting a ranker takes results for at least three target languages")

    def fitted(rows: pl.DataFrame) -> Ranker:
        return Ranker.fit(rows, rows["dev_gain_LAS"].to_numpy())

    judged = []
    for (language,), left_out in pairs.partition_by("language", as_dict=True).items():
        ranker = fitted(pairs.filter(pl.col("language") != language))
        predicted = ranker.predict(left_out)["predicted_gain"]
        error = (left_out["dev_gain_LAS"] - predicted) / ranker.scale(left_out)
        judged.append(left_out.with_columns(learned=-predicted, error=error))
    table = pl.concat(judged)
    low, high = np.percentile(table["error"], [2.5, 97.5]).tolist()
    return replace(fitted(pairs), errors=(low, high)), table.filter(pl.len().over("group") > _DEPTH).drop("error")
