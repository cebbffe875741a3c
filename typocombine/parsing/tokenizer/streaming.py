"""Cutting a text of any size in bounded memory, and placing each token in it: its offsets, line and spacing.

The tables that come out have the columns that `cut` gives, with `start` and `end` counted from the start of the
text, and these: the spaces `before` (the text's first token only) and `after` a token, the token as it was `wrapped`
if a line ends within it, its `line`, whether it `opens_paragraph`, and its `sent_id`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from typocombine.arrays import offsets
from typocombine.errors import InputError
from typocombine.parsing.tokenizer.paragraphs import line_ends
from typocombine.parsing.tokenizer.text import Text, substrings
from typocombine.ud import limits

Cut = Callable[[str], pl.DataFrame | None]
TEXTS = "the texts"
_CHUNK_CHARACTERS = 300_000
_BLANK_LINE = r"\n\s*\n|\r\s*\r|\u2029"
_BETWEEN_TEXTS = "\n\n"


def _placed(found: pl.DataFrame, text: str, first_line: int, first_id: int) -> pl.DataFrame:
    starts, ends = found["start"].to_numpy(), found["end"].to_numpy()
    spaces = substrings(text, np.append(0, ends), np.append(starts, len(text)))
    breaks = line_ends(Text(text))
    lines = np.searchsorted(breaks, starts)
    wrapped = np.flatnonzero(np.searchsorted(breaks, ends) > lines)
    nothing, is_first = pl.repeat("", len(found), eager=True), (pl.int_range(pl.len()) == 0) & (first_id == 1)
    return found.with_columns(
        before=pl.when(is_first).then(spaces[:-1]).otherwise(nothing),
        after=spaces[1:],
        wrapped=nothing.clone().scatter(wrapped, substrings(text, starts[wrapped], ends[wrapped])),
        line=first_line + lines,
        opens_paragraph=is_first | spaces[:-1].str.contains(_BLANK_LINE),
        sent_id=first_id + pl.col("closes").shift(1, fill_value=False).cum_sum().cast(pl.Int64),
    )


def whole_sentences(blocks: Iterable[str], name: str, cut: Cut) -> Iterator[pl.DataFrame]:
    chunks = (block[at : at + _CHUNK_CHARACTERS] for block in blocks for at in range(0, len(block), _CHUNK_CHARACTERS))
    text, offset, first_line, first_id = "", 0, 1, 1
    following = next(chunks, None)
    while following is not None:
        text, following = text + following, next(chunks, None)
        if (found := cut(text)) is not None:
            found = _placed(found, text, first_line, first_id)
            bounds = np.append(0, np.flatnonzero(found["closes"].to_numpy()) + 1)
            for first in bounds[:-1][np.diff(bounds) > limits.SENTENCE_WORDS].tolist():
                raise InputError(
                    f"{name}, line {found['line'][first]}: no sentence ends within the limit of "
                    f"{limits.SENTENCE_WORDS:,} words; a blank line ends one"
                )
            # The last sentences are cut again with the text that follows them.
            sentences = len(bounds) - (1 if following is None else 3)
            if sentences > 0:
                done = found[: bounds[sentences]]
                yield done.with_columns(pl.col("start", "end") + offset)
                used = done["end"][-1]
                first_line += text.count("\n", 0, used)
                text, offset, first_id = text[used:], offset + used, first_id + sentences
        if len(text) > limits.LINE_BYTES:
            raise InputError(f"{name}, line {first_line}: a sentence is longer than {limits.LINE_BYTES:,} characters")


def separate_texts(texts: Sequence[str], cut: Cut) -> pl.DataFrame | None:
    """The tokens of many texts, each placed in its own `text`. Cutting them together is many times as fast."""
    joined = _BETWEEN_TEXTS.join(texts)
    if not (blocks := list(whole_sentences([joined], TEXTS, cut))):
        return None
    found, lengths = pl.concat(blocks), np.array([len(text) for text in texts])
    origins = offsets(lengths + len(_BETWEEN_TEXTS))
    starts, ends = found["start"].to_numpy(), found["end"].to_numpy()
    owner = np.searchsorted(origins, starts, side="right") - 1
    firsts, lasts = np.flatnonzero(np.diff(owner, prepend=-1)), np.flatnonzero(np.diff(owner, append=-1))
    origin = origins[owner]
    return found.with_columns(
        pl.col("start", "end") - pl.Series(origin),
        before=found["before"].scatter(firsts, substrings(joined, origin[firsts], starts[firsts])),
        after=found["after"].scatter(lasts, substrings(joined, ends[lasts], (origin + lengths[owner])[lasts])),
        text=owner,
    ).with_columns(sent_id=(pl.col("sent_id") - pl.col("sent_id").first() + 1).over("text"))
