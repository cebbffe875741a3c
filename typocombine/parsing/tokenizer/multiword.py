"""Splitting a multiword token into its words: by memory, or else by its ending or its start."""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Self

import polars as pl

from typocombine.parsing.tokenizer.text import plain
from typocombine.ud.treebank import Treebank

_LONGEST_AFFIX = 8


def _commonest(votes: dict[str, Counter[tuple[str, ...]]]) -> dict[str, list[str]]:
    return {key: list(counts.most_common(1)[0][0]) for key, counts in sorted(votes.items())}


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
            known[plain(form).lower()][tuple(word.lower() for word in forms[first : first + count])] += 1
        for token, words in _commonest(known).items():
            for size in range(1, min(_LONGEST_AFFIX, len(token) - 1) + 1):
                if words[0].startswith(token[:-size]):
                    endings[token[-size:]][words[0].removeprefix(token[:-size]), *words[1:]] += 1
                if words[-1].endswith(token[size:]):
                    starts[token[:size]][*words[:-1], words[-1].removesuffix(token[size:])] += 1
        return cls(_commonest(known), _commonest(endings), _commonest(starts))

    def _guess(self, token: str, key: str) -> list[str]:
        for size in range(min(_LONGEST_AFFIX, len(key) - 1), 0, -1):
            if words := self.endings.get(key[-size:]):
                return [key[:-size] + words[0], *words[1:]]
            if words := self.starts.get(key[:size]):
                return [*words[:-1], words[-1] + key[size:]]
        return [token]

    def words(self, token: str) -> list[str]:
        key = plain(token).lower()
        words = self.known.get(key) or self._guess(token, key)
        if plain("".join(words)) == key and len(key) == len(token):  # cut the token itself, to keep its case
            ends = [len("".join(words[:n])) for n in range(len(words) + 1)]
            return [token[start:end] for start, end in itertools.pairwise(ends)]
        if token.isupper() and len(token) > 1:
            return [word.upper() for word in words]
        return [words[0][:1].upper() + words[0][1:], *words[1:]] if token[0].isupper() else words
