"""The text that the tokenizer reads, and where each of its characters stands in the text that the user gave."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Self

import numpy as np
import regex

from typocombine.arrays import Array, ranges
from typocombine.parsing.tokenizer.text import Text


def _composed(text: str) -> tuple[str, Array]:
    """The text in NFC, which UD requires, and each character's position in `text`, followed by its length."""
    if unicodedata.is_normalized("NFC", text):
        return text, np.arange(len(text) + 1)
    # Characters compose only within a grapheme cluster.
    clusters = regex.findall(r"\X", text)
    composed = [unicodedata.normalize("NFC", cluster) for cluster in clusters]
    before, after = (np.fromiter(map(len, pieces), np.int64) for pieces in (clusters, composed))
    positions = np.minimum(ranges(np.cumsum(before) - before, after), np.repeat(np.cumsum(before) - 1, after))
    return "".join(composed), np.append(positions, len(text))


@dataclass(frozen=True, eq=False)
class Cleaned:
    text: Text
    starts: Array
    ends: Array
    """Where each character of `text` starts and ends in the original."""

    @classmethod
    def of(cls, original: str) -> Self:
        """In NFC, with every line end as one LF, so that how a file was saved cannot change a cut."""
        composed, positions = _composed(original)
        cleaned = cls(Text(re.sub(r"\r(?!\n)", "\n", composed)), positions[:-1], positions[1:])
        return cleaned.without(np.flatnonzero(cleaned.text.points == ord("\r")))

    def without(self, positions: Array) -> Self:
        if not len(positions):
            return self
        points, starts, ends = (np.delete(array, positions) for array in (self.text.points, self.starts, self.ends))
        return type(self)(Text(points.tobytes().decode("utf-32-le")), starts, ends)
