"""The words of a multiword token: from memory, or by taking a known affix off its host."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from typocombine.arrays import Array, offsets
from typocombine.parsing.tokenizer.text import Text, plain
from typocombine.ud.treebank import Treebank

_LONGEST_AFFIX = 8


def _commonest(votes: dict[str, Counter[tuple[str, ...]]]) -> dict[str, list[str]]:
    return {key: list(counts.most_common(1)[0][0]) for key, counts in sorted(votes.items())}


def _shared_start(one: str, other: str) -> int:
    return sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, one, other)))


def affix_size_of(token: str, words: list[str]) -> int:
    """The length of the ending that is not the host's, or minus that of the start. 0 if there is no clear host."""
    as_first, as_last = _shared_start(token, words[0]), _shared_start(token[::-1], words[-1][::-1])
    affix = len(token) - max(as_first, as_last)
    return (affix if as_first >= as_last else -affix) if affix <= min(_LONGEST_AFFIX, len(token) - 2) else 0


@dataclass(frozen=True)
class Expander:
    known: dict[str, list[str]]
    endings: dict[str, list[str]]
    """An ending -> what the first word has in its place, then the other words."""
    starts: dict[str, list[str]]
    """A start -> the words before the last, then what the last has in its place."""

    @classmethod
    def train(cls, treebank: Treebank, tokens: pl.DataFrame) -> Self:
        known, endings, starts = (defaultdict[str, Counter[tuple[str, ...]]](Counter) for _ in range(3))
        forms = treebank.words["form"].to_list()
        for form, first, count in tokens.filter(pl.col("words") > 1).select("form", "first", "words").iter_rows():
            known[plain(form).lower()][tuple(plain(word).lower() for word in forms[first : first + count])] += 1
        for token, words in _commonest(known).items():
            if (size := affix_size_of(token, words)) > 0:
                endings[token[-size:]][words[0].removeprefix(token[:-size]), *words[1:]] += 1
            elif size < 0:
                starts[token[:-size]][*words[:-1], words[-1].removesuffix(token[-size:])] += 1
        # A word that ends one multiword token may end another, as `la` of `della` does in `farla`.
        for clitic in {words[-1] for votes in endings.values() for words in votes} - set(endings):
            if len(clitic) <= _LONGEST_AFFIX:
                endings[clitic]["", clitic] += 1
        return cls(_commonest(known), _commonest(endings), _commonest(starts))

    def _split(self, key: str, affix_size: int) -> list[str] | None:
        """At the affix of this size, signed as in `affix_size_of`. With 0, at the longest affix."""
        longest = range(min(_LONGEST_AFFIX, len(key) - 1), 0, -1)
        for size in [affix_size] if affix_size else (sign * size for size in longest for sign in (1, -1)):
            if size > 0 and (words := self.endings.get(key[-size:])):
                return [key[:-size] + words[0], *words[1:]]
            if size < 0 and (words := self.starts.get(key[:-size])):
                return [*words[:-1], words[-1] + key[-size:]]
        return None

    def words(self, token: str, affix_size: int = 0) -> list[str]:
        key = plain(token).lower()
        words = self.known.get(key) or self._split(key, affix_size) or [key]
        if plain("".join(words)) == key and len(key) == len(token):  # cut the token itself, to keep its case
            ends = [len("".join(words[:n])) for n in range(len(words) + 1)]
            return [token[start:end] for start, end in itertools.pairwise(ends)]
        if token.isupper() and len(token) > 1:
            return [word.upper() for word in words]
        return [words[0][:1].upper() + words[0][1:], *words[1:]] if token[0].isupper() else words

    @cached_property
    def affix_hashes(self) -> dict[int, Array]:
        """By signed size."""
        affixes = [*self.endings, *self.starts]
        lengths = np.array([len(affix) for affix in affixes], dtype=np.int64)
        hashes = Text("".join(affixes)).hashed(offsets(lengths)[:-1], offsets(lengths)[1:])
        sizes = np.where(np.arange(len(affixes)) < len(self.endings), lengths, -lengths)
        return {size: hashes[sizes == size] for size in np.unique(sizes).tolist()}
