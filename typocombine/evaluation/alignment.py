"""Which system word is which gold word, by the rules of the CoNLL 2018 shared task."""

from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix

import numpy as np
import polars as pl

from typocombine.arrays import Array, owners
from typocombine.errors import InputError
from typocombine.ud.tokens import character_offsets, tokens
from typocombine.ud.treebank import Treebank


def _unspaced(forms: pl.Series) -> pl.Series:
    return forms.str.replace_all(r"\p{Zs}", "")


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a treebank's tokens, words and sentences lie in its text, with the spaces taken out."""

    treebank: Treebank

    @cached_property
    def tokens(self) -> pl.DataFrame:
        found = tokens(self.treebank)
        return found.with_columns(form=_unspaced(found["form"]))

    @cached_property
    def text(self) -> str:
        return str(self.tokens["form"].str.join("").item())

    @cached_property
    def token_bounds(self) -> Array:
        return character_offsets(self.tokens["form"])

    @cached_property
    def token_of(self) -> Array:
        return owners(self.tokens["words"].to_numpy())

    @cached_property
    def sentence_bounds(self) -> Array:
        return np.append(self.token_bounds[self.token_of[self.treebank.offsets[:-1]]], len(self.text))

    @cached_property
    def words(self) -> pl.DataFrame:
        """Each word has the `start` and `end` of its token, and a `key` to match it by inside one."""
        in_multiword = (self.tokens["words"] > 1).gather(self.token_of)
        key = self.treebank.words["form"].zip_with(in_multiword, self.tokens["form"].gather(self.token_of))
        start, end = self.token_bounds[self.token_of], self.token_bounds[self.token_of + 1]
        return pl.DataFrame({"start": start, "end": end, "multiword": in_multiword, "key": key})

    def around(self, character: int) -> str:
        token = int(np.searchsorted(self.token_bounds, character, side="right")) - 1
        if token >= self.tokens.height:
            return f"{self.treebank.name} has ended"
        shown = " ".join(self.tokens["form"][token : token + 4])
        return f"{self.treebank.place(self.tokens['first'][token])} has {shown[:60]!r}"


def _common_subsequence(gold: list[str], system: list[str]) -> list[tuple[int, int]]:
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]
    for g in reversed(range(len(gold))):
        for s in reversed(range(len(system))):
            matched = longest[g + 1][s + 1] + 1 if gold[g] == system[s] else 0
            longest[g][s] = max(matched, longest[g + 1][s], longest[g][s + 1])
    pairs, g, s = [], 0, 0
    while g < len(gold) and s < len(system):
        if gold[g] == system[s]:
            pairs.append((g, s))
            g, s = g + 1, s + 1
        elif longest[g][s] == longest[g + 1][s]:
            g += 1
        else:
            s += 1
    return pairs


class _Cursor:
    """One side's next word. Past the last word stands one that starts and ends beyond any text."""

    def __init__(self, words: pl.DataFrame) -> None:
        beyond = 2**62
        self.starts, self.ends = ([*words[name].to_list(), beyond] for name in ("start", "end"))
        self.multiword = [*words["multiword"].to_list(), False]
        self.keys = words["key"].str.to_lowercase().to_list()
        self.at, self.size = 0, words.height

    def within(self, end: int) -> bool:
        return bool(self.starts[self.at] < end if self.multiword[self.at] else self.ends[self.at] <= end)


def _match_multiword_span(gold: _Cursor, system: _Cursor) -> list[tuple[int, int]]:
    """Pass over the shortest stretch that holds whole multiword tokens of both sides, matching by form."""
    lead, other = (gold, system) if gold.multiword[gold.at] else (system, gold)
    end = lead.ends[lead.at]
    if not other.multiword[other.at] and other.starts[other.at] < lead.starts[lead.at]:
        other.at += 1
    gold_first, system_first = gold.at, system.at
    while gold.within(end) or system.within(end):
        earlier = gold if gold.starts[gold.at] <= system.starts[system.at] else system
        if earlier.multiword[earlier.at]:
            end = max(end, earlier.ends[earlier.at])
        earlier.at += 1
    pairs = _common_subsequence(gold.keys[gold_first : gold.at], system.keys[system_first : system.at])
    return [(gold_first + g, system_first + s) for g, s in pairs]


def align(gold_layout: Layout, system_layout: Layout) -> tuple[Array, Array]:
    """The rows of the matched gold words, and of their system words."""
    if gold_layout.text != system_layout.text:
        at = len(commonprefix([gold_layout.text, system_layout.text]))  # noqa: RUF071 (strings, not paths)
        raise InputError(
            f"the two files do not hold the same text: {gold_layout.around(at)} where {system_layout.around(at)}"
        )
    if gold_layout.words.equals(system_layout.words):
        rows = np.arange(gold_layout.treebank.size)
        return rows, rows
    gold, system, pairs = _Cursor(gold_layout.words), _Cursor(system_layout.words), []
    while (g := gold.at) < gold.size and (s := system.at) < system.size:
        if gold.multiword[g] or system.multiword[s]:
            pairs += _match_multiword_span(gold, system)
        elif gold.starts[g] == system.starts[s] and gold.ends[g] == system.ends[s]:
            pairs.append((g, s))
            gold.at, system.at = g + 1, s + 1
        else:
            (gold if gold.starts[g] <= system.starts[s] else system).at += 1
    matched = np.array(pairs, dtype=np.int64).reshape(-1, 2)
    return matched[:, 0], matched[:, 1]
