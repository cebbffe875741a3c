"""Error analysis: where a system is wrong, and what it says instead."""

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.evaluation.intervals import LENGTH_BANDS, length_bands
from typocombine.evaluation.scores import Comparison, Scores
from typocombine.ud.tokens import texts
from typocombine.ud.treebank import Treebank

_ARC_BANDS = {"root": 0, "1": 1, "2": 2, "3-6": 6, "7-15": 15, "over 15": np.inf}
_METRICS = ("UPOS", "UAS", "LAS")
_TOP = 10


def judged_words(comparison: Comparison) -> pl.DataFrame:
    """Each gold word, what the system made of it, and whether that was right. An unmatched word is wrong."""
    (gold_rows, system_rows), (gold, system) = comparison.matched, comparison.columns
    said = (
        system[system_rows]
        .select(said_upos="upos", said_deprel="deprel")
        .with_columns(row=gold_rows, **{metric: comparison.correct[metric] for metric in _METRICS})
    )
    words = gold.select("upos", "deprel").with_columns(row=np.arange(gold.height), form=comparison.gold.words["form"])
    return words.join(said, on="row", how="left", maintain_order="left").with_columns(pl.col(_METRICS).fill_null(False))


def breakdown(comparison: Comparison, known_forms: pl.Series | None = None) -> dict[str, pl.DataFrame]:
    """Accuracy in percent for groups of gold words, and the commonest confusions."""
    gold, words = comparison.gold, judged_words(comparison)
    arcs = np.searchsorted(list(_ARC_BANDS.values()), np.where(gold.heads > 0, np.abs(gold.heads - gold.ids), 0))

    def banded(labels: list[str], bands: Array | pl.Series) -> pl.Series:
        return pl.Series(labels, dtype=pl.Enum(labels)).gather(bands)

    groups = {
        "tag": words["upos"],
        "relation": words["deprel"],
        "arc length": banded(list(_ARC_BANDS), arcs),
        "sentence length": banded(list(LENGTH_BANDS), length_bands(gold.lengths)[gold.sentence_of]),
    }
    if known_forms is not None:
        unknown = ~words["form"].str.to_lowercase().is_in(known_forms.str.to_lowercase().unique().implode())
        groups["vocabulary"] = banded(["known", "unknown"], unknown.cast(pl.Int64))
    tables = {}
    for name, group in groups.items():
        table = words.group_by(group.alias(name)).agg(pl.len().alias("words"), pl.col(_METRICS).mean() * 100)
        by_size = table.sort(-pl.col("words").cast(pl.Int64), name)
        tables[f"by {name}"] = by_size if group.dtype == pl.String else table.sort(name).cast({name: pl.String})
    for name, column in (("tag", "upos"), ("relation", "deprel")):
        confused = words.select(gold=column, predicted=f"said_{column}").filter(pl.col("gold") != pl.col("predicted"))
        counted = confused.group_by("gold", "predicted").len("words")
        commonest = counted.sort("words", "gold", "predicted", descending=[True, False, False])
        tables[f"{name} confusions"] = commonest.head(_TOP)
    return tables


def fixed_and_broken(gold: Treebank, baseline: Scores, combined: Scores) -> dict[str, pl.DataFrame]:
    """The sentences with more right arcs than before, and those with fewer, the most changed first."""
    before, after = (scores.of("LAS")[:, 0] for scores in (baseline, combined))
    table = pl.DataFrame({"sentence": np.arange(len(gold)), "words": gold.lengths, "before": before, "after": after})
    change = (pl.col("after") - pl.col("before")) / (pl.col("words") + 10)  # short sentences swing by chance
    table = table.with_columns(text=texts(gold)).sort(change.abs(), descending=True, maintain_order=True)
    return {"fixed": table.filter(change > 0), "broken": table.filter(change < 0)}


def judged_system_words(comparison: Comparison) -> tuple[Array, Array]:
    """Whether each of the system's words has the right tag, and the right labelled arc."""
    tags, arcs = np.zeros((2, comparison.system.size), dtype=bool)
    rows = comparison.matched[1]
    tags[rows], arcs[rows] = comparison.correct["UPOS"], comparison.correct["LAS"]
    return tags, arcs
