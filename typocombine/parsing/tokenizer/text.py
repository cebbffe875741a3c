"""Raw text as arrays: each character's kind, hashes of any stretch, and where a token might end."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import regex

from typocombine.arrays import Array, scramble

MARGIN = 4
_TYPOGRAPHY = str.maketrans("’‘ʼ`´“”„‑‐", "'''''\"\"\"--")  # fmt: skip
SPACE, LOWER, UPPER, DIGIT, IDEOGRAPH, MARK, OTHER_LETTER, SYMBOL = range(8)
_CATEGORIES = {"Ll": LOWER, "Lu": UPPER, "Lt": UPPER, "Nd": DIGIT, "Lo": OTHER_LETTER, "Lm": LOWER}
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
"""A character of a script that puts no spaces between words."""
BYTE_ORDER_MARK = "\ufeff"
NO_BREAK_SPACES = (0xA0, 0x202F)


def plain(text: str) -> str:
    """Curly quotation marks and apostrophes are the same to the tokenizer as straight ones."""
    return text.translate(_TYPOGRAPHY)


def _kind(character: str) -> int:
    if character.isspace() or character == BYTE_ORDER_MARK:
        return SPACE
    category = unicodedata.category(character)
    if category[0] == "M" or category == "Cf":
        return MARK
    if category == "Lo" and regex.match(UNSPACED, character):
        return IDEOGRAPH
    return _CATEGORIES.get(category, SYMBOL)


def shifted(values: Array, by: int) -> Array:
    """Each place gets the value `by` places on, and 0 beyond the ends."""
    margin = np.zeros(MARGIN, dtype=values.dtype)
    return np.concatenate([margin, values, margin])[MARGIN + by :][: len(values)]


def substrings(string: str, starts: Array, ends: Array) -> pl.Series:
    """Cut from the bytes, since polars would count characters from the start of the string for each piece."""
    encoded = string.encode()
    continues_character = np.frombuffer(encoded + b" ", np.uint8) >> 6 == 0b10
    byte_of = np.flatnonzero(~continues_character)
    firsts, sizes = pl.Series(byte_of[starts]), pl.Series(byte_of[ends] - byte_of[starts])
    return pl.select(pl.lit(encoded).bin.slice(firsts, sizes).cast(pl.String)).to_series()


def is_kind(kinds: Array, *wanted: int) -> Array:
    """As `np.isin`, but by a bit mask, which is many times as fast."""
    return np.asarray(sum(1 << kind for kind in wanted) >> kinds.astype(np.uint8) & 1, dtype=bool)


@dataclass(frozen=True, eq=False)
class Text:
    string: str

    @cached_property
    def points(self) -> Array:
        return np.frombuffer(self.string.encode("utf-32-le"), dtype="<u4")

    @cached_property
    def alphabet(self) -> str:
        """Each character of the text, once."""
        return "".join(map(chr, np.flatnonzero(np.bincount(self.points)).tolist()))

    @cached_property
    def _characters(self) -> tuple[Array, Array]:
        points, present, characters = self.points, list(map(ord, self.alphabet)), plain(self.alphabet)
        folded, kinds = np.zeros((2, points.max(initial=0) + 1), dtype=np.uint64)
        kinds[present] = [_kind(character) for character in characters]
        folded[present] = [ord("0" if c.isdecimal() else " " if c.isspace() else c.lower()[0]) for c in characters]
        return folded[points], kinds[points]

    @property
    def letters(self) -> Array:
        """Code points in lower case, with every digit as 0."""
        return self._characters[0]

    @property
    def kinds(self) -> Array:
        return self._characters[1]

    @cached_property
    def visible(self) -> Array:
        """The positions of the characters that are not white space."""
        return np.flatnonzero(self.kinds != SPACE)

    @cached_property
    def _running_hash(self) -> tuple[Array, Array]:
        odd = 0x9E3779B97F4A7C15
        powers, inverses = (
            np.cumprod(np.full(len(self.string) + 1, f, dtype=np.uint64)) for f in (odd, pow(odd, -1, 2**64))
        )
        return np.concatenate([np.zeros(1, np.uint64), np.cumsum(scramble(self.letters) * powers[:-1])]), inverses

    def hashed(self, starts: Array, ends: Array) -> Array:
        """A hash of each stretch of the text, whatever its case and wherever it stands."""
        sums, inverses = self._running_hash
        starts, ends = np.clip(starts, 0, len(self.string)), np.clip(ends, 0, len(self.string))
        return np.asarray((sums[ends] - sums[starts]) * inverses[starts])

    def token_starts(self, ends: Array) -> Array:
        return self.visible[np.searchsorted(self.visible, np.concatenate([[0], ends[:-1]]))]

    def candidate_boundaries(self, within_words: bool) -> Array:
        """Where a token might end: after a visible character that is not in the middle of a plain word."""
        kinds, following = self.kinds, shifted(self.kinds, 1)
        inside = is_kind(kinds, LOWER, UPPER, OTHER_LETTER, MARK) & is_kind(following, LOWER, UPPER, OTHER_LETTER)
        inside = (inside & (not within_words)) | (following == MARK) | ((kinds == DIGIT) & (following == DIGIT))
        return np.flatnonzero((kinds != SPACE) & ~inside) + 1
