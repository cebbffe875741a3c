"""From the cuts in a text to CoNLL-U sentences that keep its spacing."""

from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from typocombine.arrays import offsets, owners
from typocombine.parsing.tokenizer.multiword import Expander
from typocombine.parsing.tokenizer.text import Text
from typocombine.ud.treebank import COLUMNS, Treebank, from_forms

_SPACE_ESCAPES = str.maketrans({" ": r"\s", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def _misc(gap: str) -> str:
    """How MISC records the white space after a token."""
    if gap in ("", " "):
        return "_" if gap else "SpaceAfter=No"
    return "SpacesAfter=" + "".join(c.translate(_SPACE_ESCAPES) if c in " \t\n\r" else f"\\u{ord(c):04X}" for c in gap)


def assemble(text: Text, cuts: pl.DataFrame, end: int, expander: Expander, name: str, first_id: int) -> Treebank:
    """`cuts` has a row for each token of some whole sentences, and the space after the last one runs to `end`."""
    starts, ends, lines = (cuts[column].to_numpy() for column in ("start", "end", "line"))
    lengths = np.diff(np.flatnonzero(cuts["closes"].to_numpy()) + 1, prepend=0)
    forms, gaps = text.pieces(starts, ends), text.pieces(ends, np.append(starts[1:], end))
    spacing = {gap: _misc(gap) for gap in gaps.unique()}
    misc = gaps.replace_strict(spacing, return_dtype=pl.String)

    split = {row: expander.words(forms[row]) for row in cuts["multiword"].arg_true()}
    rows = np.array([row for row, words in split.items() if len(words) > 1], dtype=np.int64)
    sizes = np.ones(len(forms), dtype=np.int64)
    sizes[rows] = [len(split[row]) for row in rows.tolist()]
    token_of, sentence_of = owners(sizes), owners(lengths)
    inner = np.flatnonzero(sizes[token_of] > 1)
    word_forms = forms.gather(token_of).scatter(
        inner, pl.Series(chain(*(split[row] for row in rows.tolist())), dtype=pl.String)
    )
    treebank = from_forms(name, word_forms, np.bincount(sentence_of[token_of]), lines[token_of])
    treebank = treebank.with_columns(misc=misc.gather(token_of).scatter(inner, "_"))

    after = offsets(sizes)[rows] - treebank.offsets[sentence_of[rows]]
    spans = pl.DataFrame(
        {"form": forms.gather(rows), "misc": misc.gather(rows), "sentence": sentence_of[rows], "after": after}
    )
    spans = spans.with_columns(
        *(pl.lit("_").alias(column) for column in COLUMNS[2:-1]),
        id=pl.format("{}-{}", pl.col("after") + 1, pl.col("after") + pl.Series(sizes[rows])),
    )
    bounds = offsets(lengths)
    sentences = pl.DataFrame({"text": text.pieces(starts[bounds[:-1]], ends[bounds[1:] - 1])})
    comments = pl.concat_list(
        pl.format("# sent_id = {}", pl.int_range(pl.len()) + first_id),
        "# text = " + pl.col("text").str.replace_all(r"\s*[\n\r\t\v\f\x1c-\x1f\x85\u2028\u2029]\s*", " "),
    )
    return replace(treebank, extras=spans.select(treebank.extras.columns)).with_comments(
        sentences.select(comments).to_series()
    )
