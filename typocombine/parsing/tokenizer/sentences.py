"""From a table of tokens to CoNLL-U sentences that keep the text's spacing."""

import re
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from typocombine.arrays import Array, offsets, owners
from typocombine.ud.treebank import COLUMNS, Treebank, from_forms

_ESCAPES = str.maketrans({" ": r"\s", "\t": r"\t", "\n": r"\n", "\r": r"\r", "|": r"\p", "\\": "\\\\"})
_RARE_LINE_ENDS = r"\v\f\x1c-\x1f\x85\u2028\u2029"


@dataclass(frozen=True, eq=False)
class Tokenized:
    treebank: Treebank
    spans: Array
    """[word, 2]: where the word's token starts and ends in the text, in characters."""


def _escaped(texts: pl.Series) -> pl.Series:
    """With UD's escapes. It has none for rarer spaces, which stand for themselves where a cell allows that."""

    def escaped(text: str) -> str:
        return re.sub(r"(?<=\s)\s", r"\\s", re.sub(f"[{_RARE_LINE_ENDS}]", "\n", text).translate(_ESCAPES))

    return texts.replace_strict({text: escaped(text) for text in texts.unique()}, return_dtype=pl.String)


def _misc(tokens: pl.DataFrame, token_ranges: bool) -> pl.Series:
    """The attributes are those that UDPipe writes."""
    before, after, wrapped = (pl.col(column) for column in ("before", "after", "wrapped"))
    spacing = pl.concat_str(
        pl.when(after == "").then(pl.lit("SpaceAfter=No")).when(after != r"\s").then("SpacesAfter=" + after),
        pl.when(before != "").then("SpacesBefore=" + before),
        pl.when(wrapped != "").then("SpacesInToken=" + wrapped),
        separator="|",
        ignore_nulls=True,
    )
    tokens = tokens.with_columns(_escaped(tokens[column]) for column in ("before", "after", "wrapped"))
    # A cell may not end in a space, so a no-break space needs an attribute after it.
    has_range = pl.col("misc").str.contains(r"\s$") | token_ranges
    ranged = pl.when(has_range).then(pl.format("{}|TokenRange={}:{}", "misc", "start", "end").str.strip_prefix("|"))
    return tokens.with_columns(misc=spacing).select(ranged.otherwise("misc").replace("", "_")).to_series()


def _comments(tokens: pl.DataFrame, sentence_of: Array) -> pl.Series:
    space = pl.col("after").str.replace(rf"(?s)^.*[\n\r\t\ufeff{_RARE_LINE_ENDS}].*$", " ")
    sentences = (
        tokens.with_columns(text=pl.col("form") + pl.when("closes").then(pl.lit("")).otherwise(space))
        .group_by(pl.Series("sentence", sentence_of).set_sorted(), maintain_order=True)
        .agg(pl.col("text").str.join(""), pl.col("opens_paragraph", "sent_id").first())
    )
    lines = pl.concat_list(
        pl.when("opens_paragraph").then(pl.lit("# newpar")),
        pl.format("# sent_id = {}", "sent_id"),
        "# text = " + pl.col("text"),
    )
    return sentences.select(lines.list.drop_nulls()).to_series()


def assemble(tokens: pl.DataFrame, name: str, token_ranges: bool) -> Tokenized:
    """`tokens` has a row for each token of some whole sentences. `streaming` describes its columns."""
    lengths = np.diff(np.flatnonzero(tokens["closes"].to_numpy()) + 1, prepend=0)
    forms, misc = tokens["form"], _misc(tokens, token_ranges)
    sizes = tokens["words"].list.len().fill_null(1).cast(pl.Int64).to_numpy()
    token_of, sentence_of, rows = owners(sizes), owners(lengths), np.flatnonzero(sizes > 1)
    inner = np.flatnonzero(sizes[token_of] > 1)
    inner_forms = pl.Series(chain(*tokens["words"].gather(rows).to_list()), dtype=pl.String)
    word_forms, lines = forms.gather(token_of).scatter(inner, inner_forms), tokens["line"].to_numpy()[token_of]
    treebank = from_forms(name, word_forms, np.bincount(sentence_of[token_of]), lines)
    treebank = treebank.with_columns(misc=misc.gather(token_of).scatter(inner, "_"))

    after = offsets(sizes)[rows] - treebank.offsets[sentence_of[rows]]
    ranges = pl.DataFrame(
        {"form": forms.gather(rows), "misc": misc.gather(rows), "sentence": sentence_of[rows], "after": after}
    ).with_columns(
        *(pl.lit("_").alias(column) for column in COLUMNS[2:-1]),
        id=pl.format("{}-{}", pl.col("after") + 1, pl.col("after") + pl.Series(sizes[rows])),
    )
    treebank = replace(treebank, extras=ranges.select(treebank.extras.columns))
    return Tokenized(
        treebank.with_comments(_comments(tokens, sentence_of)), tokens["start", "end"].to_numpy()[token_of]
    )
