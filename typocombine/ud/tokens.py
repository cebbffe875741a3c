"""Surface tokens: what the text shows, where a multiword token stands for several words."""

import numpy as np
import polars as pl

from typocombine.arrays import Array, offsets
from typocombine.ud.treebank import Treebank


def tokens(treebank: Treebank) -> pl.DataFrame:
    """Each token's `form`, `misc` and `sentence`, the row of its `first` word, and its number of `words`."""
    spans = treebank.extras.filter(pl.col("id").str.contains("-"))
    after = spans["after"].to_numpy()
    firsts = treebank.offsets[spans["sentence"].to_numpy()] + after
    words = np.ones(treebank.size, dtype=np.int64)
    words[firsts] = spans["id"].str.extract(r"-(\d+)").cast(pl.Int64).to_numpy() - after
    rows = np.arange(treebank.size)
    begins = np.maximum.accumulate(np.concatenate([[0], rows + words]))[:-1] <= rows
    surface = {name: treebank.words[name].clone().scatter(firsts, spans[name]) for name in ("form", "misc")}
    return pl.DataFrame({**surface, "sentence": treebank.sentence_of, "first": rows, "words": words}).filter(begins)


def spelled_texts(treebank: Treebank) -> pl.Series:
    """Each sentence's text as its tokens and their `SpaceAfter=No` give it."""
    space = pl.when(pl.col("misc").str.contains(r"(^|\|)SpaceAfter=No(\||$)")).then(pl.lit("")).otherwise(pl.lit(" "))
    spelled = (pl.col("form") + space).str.join("").str.strip_chars_end(" ")
    return tokens(treebank).group_by("sentence", maintain_order=True).agg(text=spelled)["text"]


def squeezed(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"\s", "")


def texts(treebank: Treebank) -> pl.Series:
    """Each sentence's `# text`, or the spelled one where that is missing or holds other characters."""
    stated, spelled = treebank.metadata("text"), spelled_texts(treebank)
    return stated.zip_with(squeezed(stated).eq_missing(squeezed(spelled)), spelled)


def character_offsets(forms: pl.Series) -> Array:
    return offsets(forms.str.len_chars().to_numpy())
