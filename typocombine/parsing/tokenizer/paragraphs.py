"""What the layout of a text says, whatever its words: which line ends close a sentence, and which only wrap."""

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.parsing.tokenizer.text import IDEOGRAPH, UNSPACED, Text, shifted

_TITLE_WORDS = 12
_WRAPPED_WIDTH = 50
_WRAPPED_WIDTH_WITHOUT_CASE = 24
_WIDE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\u3000-\u303f\uff01-\uff60]"


def line_ends(text: Text) -> Array:
    return np.flatnonzero(text.points == ord("\n"))


def closing_line_ends(text: Text) -> Array:
    """The positions of the line ends that no sentence runs across: those before a blank line or after a title.

    A title is a short line that starts a sentence, does not end in the middle of one, and is followed by
    a line that starts another. A line of wrapped prose is as long as its neighbours, and so is no title.
    """
    lines = pl.DataFrame({"line": text.string.split("\n")})
    line = pl.col("line").str.strip_chars(" \t\u3000\ufeff\xa0\f")
    following = line.shift(-1, fill_value="")
    width = line.str.len_chars() + line.str.count_matches(_WIDE)  # in columns
    words = line.str.count_matches(r"\S+") + line.str.count_matches(UNSPACED) // 3
    looks_like_title = (
        (words <= _TITLE_WORDS) & ~line.str.contains(r"[,;\-'’，、；،؛]$|^\p{Ll}") & ~following.str.contains(r"^\p{Ll}")
    )
    # In wrapped prose, the next line's first word would not have fitted on this one.
    first_word = following.str.extract(rf"^({UNSPACED}{{1,4}}|\S*)").str.len_chars()
    widest = pl.max_horizontal(width.shift(step, fill_value=0) for step in (-2, -1, 1, 2))
    # In a script without capitals, width is the only sign that a sentence goes on.
    narrowest = pl.when(following.str.contains(r"^\p{Lo}")).then(_WRAPPED_WIDTH_WITHOUT_CASE).otherwise(_WRAPPED_WIDTH)
    is_title = looks_like_title & ~((width + first_word >= widest) & (width >= narrowest))
    after_a_stop = line.shift(1, fill_value="").str.contains(r"(^|\p{Sentence_Terminal}\W*|:)$")
    starts_afresh = after_a_stop | is_title.shift(1, fill_value=True)
    closes = lines.select((following == "") | (is_title & starts_afresh)).to_series().to_numpy()
    return np.asarray(line_ends(text)[closes[:-1]])


def wraps_within_words(text: Text, closing: Array) -> Array:
    """The line ends that stand for no space: a script without spaces is wrapped anywhere, even within a word."""
    unspaced = text.kinds == IDEOGRAPH
    wraps = np.setdiff1d(line_ends(text), closing)
    return np.asarray(wraps[(shifted(unspaced, -1) & shifted(unspaced, 1))[wraps]])
