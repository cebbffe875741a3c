"""Where the layout of a text, and not its words, ends a sentence: at blank lines and after titles."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.ud.tokens import character_offsets

_TITLE_WORDS = 12
_CHUNK_CHARACTERS = 300_000
_WRAPPED_WIDTH = 50


def forced_ends(text: str) -> Array:
    """The positions of the line ends that no sentence runs across.

    A title is a short line that starts a sentence, does not end in the middle of one, and is followed by
    a line that starts another. A line of wrapped prose is as long as its neighbours, and so is no title.
    """
    lines = pl.DataFrame({"line": text.split("\n")})
    line = pl.col("line").str.strip_chars()
    width, following = line.str.len_chars(), line.shift(-1, fill_value="")
    looks_like_title = (
        (line.str.count_matches(r"\S+") <= _TITLE_WORDS)
        & ~line.str.contains(r"[,;\-'’]$|^\p{Ll}")
        & ~following.str.contains(r"^\p{Ll}")
    )
    # In wrapped prose, the next line's first word would not have fitted on this one.
    first_word = following.str.extract(r"^(\S*)").str.len_chars()
    widest = pl.max_horizontal(width.shift(step, fill_value=0) for step in (-2, -1, 1, 2))
    is_full = (width + first_word >= widest) & (width >= _WRAPPED_WIDTH)
    is_title = looks_like_title & ~is_full
    after_a_stop = line.shift(1, fill_value="").str.contains(r"(^|\p{Sentence_Terminal}\W*|:)$")
    starts_afresh = after_a_stop | is_title.shift(1, fill_value=True)
    ends = lines.select((following == "") | (is_title & starts_afresh)).to_series().to_numpy()
    return np.asarray((character_offsets(lines["line"] + "\n")[1:] - 1)[ends])


def chunks(blocks_of_lines: Iterable[pl.Series]) -> Iterator[str]:
    """The text in pieces of a bounded size."""
    for lines in blocks_of_lines:
        text = lines.str.normalize("NFC").str.join("\n").item().replace("\r", "\n") + "\n"
        yield from (text[start : start + _CHUNK_CHARACTERS] for start in range(0, len(text), _CHUNK_CHARACTERS))
