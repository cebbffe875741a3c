"""A word as a bag of features: its form, its shape, its character n-grams and its affixes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from typocombine.arrays import Array, offsets, ranges
from typocombine.ud.treebank import Treebank

MAX_FEATURES = 250_000
_SPELLING = 24  # characters that give n-grams; a longer word keeps its two ends


def shape(text: pl.Expr) -> pl.Expr:
    """`Ħal-2000` -> `Aa-00`."""
    for pattern, symbol in ((r"\p{Lu}", "A"), (r"[\p{Ll}\p{Lo}\p{Lm}\p{M}]+", "a"), (r"\d", "0")):
        text = text.str.replace_all(pattern, symbol)
    return text.str.replace_all("A{3,}", "AA").str.replace_all("0{5,}", "00000").str.head(8)


def _features(types: pl.Series, listed: pl.DataFrame | None) -> pl.DataFrame:
    """Rows of `type` (a position in `types`) and `feature`. A tab sets kinds apart: no form holds one."""
    lower = pl.col("form").str.to_lowercase().str.replace_all("[’ʼ]", "'")
    folded = lower.str.replace_all(r"\d", "0")
    ends = folded.str.head(_SPELLING // 2) + folded.str.tail(_SPELLING // 2)
    spelling = "<" + pl.when(folded.str.len_chars() > _SPELLING).then(ends).otherwise(folded) + ">"
    frame = pl.DataFrame({"form": types}).with_row_index("type").with_columns(text=spelling)
    frame = frame.with_columns(size=pl.col("text").str.len_chars())
    text, size = pl.col("text"), pl.col("size")
    starts = frame.select("type", "text", "size", start=pl.int_ranges(size - 1)).explode("start")
    parts = [frame.select("type", feature=value) for value in ("w\t" + lower, "s\t" + shape(pl.col("form")))]
    parts += [
        starts.filter(pl.col("start") + n <= size).select("type", feature=text.str.slice("start", n)) for n in (2, 3, 4)
    ]
    parts += [
        frame.filter(size > n).select("type", feature=affix)
        for n in (5, 6)
        for affix in (text.str.head(n), text.str.tail(n))
    ]
    if listed is not None:
        tags = frame.select("type", form=pl.col("form").str.to_lowercase()).join(listed, on="form")
        parts.append(tags.select("type", feature="l\t" + pl.col("tags").list.join("\t")))
        parts.append(tags.explode("tags").select("type", feature="t\t" + pl.col("tags")))
    return pl.concat(parts)


@dataclass(frozen=True)
class Bags:
    """The feature rows of each distinct word, and which distinct word each running word is."""

    type_of: Array
    sizes: Array
    starts: Array
    rows: Array

    def of(self, words: Array) -> tuple[Array, Array]:
        """These words' feature rows, end to end, and how many each has."""
        types = self.type_of[words]
        return self.rows[ranges(self.starts[types], self.sizes[types])], self.sizes[types]


def distinct(forms: pl.Series) -> tuple[pl.Series, Array]:
    types = forms.unique(maintain_order=True)
    return types, forms.replace_strict(types, pl.Series(np.arange(len(types)))).to_numpy()


def spellings(treebank: Treebank, reads: str) -> pl.Series:
    """To a delexicalised parser, every word is spelled alike."""
    return treebank.words["form"] if "words" in reads else pl.repeat("_", treebank.size, eager=True)


def learn_vocabulary(forms: pl.Series, listed: pl.DataFrame | None) -> pl.DataFrame:
    """Each `feature` that is seen at least twice, with its `count`, the commonest first."""
    types, type_of = distinct(forms)
    features = _features(types, listed)
    counts = features.with_columns(count=np.bincount(type_of)[features["type"].to_numpy()])
    counts = counts.group_by("feature").agg(pl.col("count").sum()).filter(pl.col("count") > 1)
    return counts.sort("count", "feature", descending=True).head(MAX_FEATURES)


def to_bags(forms: pl.Series, vocabulary: pl.Series, listed: pl.DataFrame | None) -> Bags:
    types, type_of = distinct(forms)
    rows = pl.DataFrame({"feature": vocabulary, "row": np.arange(len(vocabulary))})
    known = _features(types, listed).join(rows, on="feature").sort("type", "row")
    sizes = np.bincount(known["type"].to_numpy(), minlength=len(types))
    return Bags(type_of, sizes, offsets(sizes), known["row"].to_numpy())
