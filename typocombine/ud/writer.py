"""Treebanks out: as CoNLL-U."""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from typocombine.storage import open_output
from typocombine.ud.lines import STANDARD_STREAM
from typocombine.ud.treebank import COLUMNS, Treebank


def to_text(treebank: Treebank) -> str:
    row = pl.concat_str(COLUMNS, separator="\t").alias("text")
    words = treebank.words.with_columns(pl.col("head").cast(pl.String).fill_null("_"), id=treebank.ids)
    # Lines sort by the word that they precede, then by their kind, which is the order of this list.
    starts = treebank.offsets[:-1] + np.arange(len(treebank))
    lines = [
        treebank.sentences.select(text="comments", slot=starts).explode("text", empty_as_null=False).drop_nulls(),
        treebank.extras.select(row, slot=pl.col("after") + starts[treebank.extras["sentence"].to_numpy()]),
        words.select(row, slot=np.arange(treebank.size) + treebank.sentence_of),
        pl.DataFrame({"slot": starts + treebank.lengths}).select(text=pl.lit(""), slot="slot"),
    ]
    text: str = pl.concat(lines).sort("slot", maintain_order=True)["text"].str.join("\n").item()
    return text + "\n" if len(treebank) else ""


def write(treebank: Treebank | Iterable[Treebank], path: str | Path) -> None:
    """Write a treebank, or its blocks as they come, to a file or to standard output (`-`)."""
    blocks = (to_text(block).encode() for block in ([treebank] if isinstance(treebank, Treebank) else treebank))
    if Path(path) == STANDARD_STREAM:
        sys.stdout.buffer.writelines(blocks)
        return
    with open_output(Path(path)) as file:
        file.writelines(blocks)
