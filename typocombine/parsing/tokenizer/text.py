"""Raw text as arrays, and the features by which its tokens and sentences are cut."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from typocombine.arrays import Array, scramble
from typocombine.parsing.tokenizer.linear import slots

_MARGIN = 4
_TYPOGRAPHY = str.maketrans("’‘ʼ`´“”„‑‐", "'''''\"\"\"--")  # fmt: skip
SPACE, LOWER, UPPER, DIGIT, IDEOGRAPH, MARK, OTHER_LETTER, SYMBOL = range(8)
_CATEGORIES = {"Ll": LOWER, "Lu": UPPER, "Lt": UPPER, "Nd": DIGIT, "Lo": OTHER_LETTER, "Lm": LOWER}
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def plain(text: str) -> str:
    """Curly quotation marks and apostrophes are the same to the tokenizer as straight ones."""
    return text.translate(_TYPOGRAPHY)


def _kind(character: str) -> int:
    if character.isspace():
        return SPACE
    category = unicodedata.category(character)
    if category[0] == "M" or category == "Cf":
        return MARK
    if category == "Lo" and unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return IDEOGRAPH
    return _CATEGORIES.get(category, SYMBOL)


def _shifted(values: Array, by: int) -> Array:
    """Each place gets the value `by` places on, and 0 beyond the ends."""
    return np.pad(values, _MARGIN)[_MARGIN + by :][: len(values)]


@dataclass(frozen=True, eq=False)
class Text:
    string: str

    @cached_property
    def _characters(self) -> tuple[Array, Array]:
        points = np.frombuffer(self.string.encode("utf-32-le"), dtype="<u4")
        present = np.flatnonzero(np.bincount(points))
        folded, kinds = np.zeros((2, points.max(initial=0) + 1), dtype=np.uint64)
        characters = [plain(chr(point)) for point in present.tolist()]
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

    def pieces(self, starts: Array, ends: Array) -> pl.Series:
        return pl.Series(
            [self.string[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)], dtype=pl.String
        )

    def joints(self, within_words: bool) -> Array:
        """Where a token might end: after a visible character that is not in the middle of a plain word."""
        kinds, following = self.kinds, _shifted(self.kinds, 1)
        inside = np.isin(kinds, (LOWER, UPPER, OTHER_LETTER, MARK)) & np.isin(following, (LOWER, UPPER, OTHER_LETTER))
        inside = (inside & (not within_words)) | (following == MARK) | ((kinds == DIGIT) & (following == DIGIT))
        return np.flatnonzero((kinds != SPACE) & ~inside) + 1

    def joint_features(self, joints: Array) -> Array:
        """For the decision whether a token ends at each joint."""
        letters, kinds = np.pad(self.letters, _MARGIN), np.pad(self.kinds, _MARGIN)
        classes = np.where(kinds == SYMBOL, letters, kinds)
        l3, l2, l1, r1, r2, r3 = (classes[joints + _MARGIN + step] for step in range(-3, 3))
        k2, k1, n1, n2 = (kinds[joints + _MARGIN + step] for step in range(-2, 2))

        # Chunks lie between spaces, and runs between changes from letters to anything else.
        spaces = np.concatenate([[-1], np.flatnonzero(self.kinds == SPACE), [len(self.string)] * 2])
        after = np.searchsorted(spaces, joints)
        chunk_start, chunk_end = spaces[after - 1] + 1, spaces[after + (n1 == SPACE)]
        runs = np.concatenate([[0, 0], self.joints(within_words=False), [len(self.string)] * 3])
        run = np.searchsorted(runs, joints)
        run_start, earlier_run = np.maximum(runs[run - 1], chunk_start), np.maximum(runs[run - 2], chunk_start)
        run_end = runs[run + (runs[run] == joints)]
        left, right = self.hashed(run_start, joints), self.hashed(joints, run_end)
        left_two, left_length = self.hashed(earlier_run, joints), np.minimum(joints - earlier_run, 6)
        windows = [(1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (4, 1), (1, 0), (0, 1), (2, 0), (0, 2), (3, 0), (0, 3)]
        earlier_class = classes[earlier_run + _MARGIN]
        templates = [
            (k1, n1), (k2, k1, n1, n2), (l1, r1), (l1, n1), (k1, r1), (l2, l1, r1), (l1, r1, r2),
            (l2, l1, r1, r2), (l3, l2, l1, r1), (l1, r1, r2, r3), (l3, l2, l1, r1, r2, r3),
            (left, r1), (left, r1, r2), (l1, right), (left, right), (left_two, r1), (left_two, right),
            (left_length, l1, r1), (left_length, l2, l1, r1, r2), (left_length, earlier_class, l1, r1),
            (self.hashed(chunk_start, joints), r1), (l1, self.hashed(joints, chunk_end)),
            *((self.hashed(joints - before, joints + beyond), n1 == SPACE) for before, beyond in windows),
        ]  # fmt: skip
        return slots(templates)

    def token_features(self, starts: Array, ends: Array, lower_case: Array) -> Array:
        """For the decisions whether a sentence ends after each token, and whether the token is several words.

        `lower_case` holds the sorted hashes of the words that training saw begin in lower case.
        """
        word, first, last = self.hashed(starts, ends), self.kinds[starts], self.kinds[ends - 1]
        spaced = _shifted(starts, 1) != ends
        usually_lower = np.isin(word, lower_case) & (first == UPPER)
        word_shape = first * 64 + last * 8 + (ends - starts == 1) + usually_lower * np.uint64(2)
        # Its spacing tells an opening quotation mark from a closing one.
        shape = np.where(first == SYMBOL, word + spaced + _shifted(spaced, -1) * np.uint64(2), word_shape)
        endings = [self.hashed(np.maximum(ends - n, starts), ends) for n in (1, 2, 3, 4)]
        beginnings = [self.hashed(starts, np.minimum(starts + n, ends)) for n in (1, 2, 3)]
        w_1, w0, w1, w2 = (_shifted(word, step) for step in range(-1, 3))
        s_2, s_1, s0, s1, s2 = (_shifted(shape, step) for step in range(-2, 3))
        k0, k1, length = first, _shifted(first, 1), _shifted(np.minimum(ends - starts, 5), -1)
        templates = [
            (spaced,), (s0,), (w0,), (w1,), (w0, w1), (w0, s1), (s0, w1), (s0, s1), (s0, k1), (k0, s1), (k0, w1),
            (w_1, w0), (w_1, s0, k1), (s_1, s0, s1), (s_1, s0), (s0, s1, s2), (s0, w1, s2), (k0, w1, w2),
            (s_2, s_1, s0, k1), (length, s_1, s0), (w0, w2), (w0, w1, s2), (w0, spaced),
            (w0, _shifted(endings[0], 1)), (w0, _shifted(endings[1], 1)), (w0, _shifted(endings[1], -1)),
            *((affix,) for affix in endings[1:] + beginnings),
        ]  # fmt: skip
        return slots(templates)
