"""Rules: a head's UPOS, and its dependents in surface order with `*` where the head stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from typocombine.arrays import Array, offsets, owners, ranges, scramble
from typocombine.ud.inventory import TAGS
from typocombine.ud.schemes import base_of
from typocombine.ud.treebank import Treebank

HEAD = "*"


@dataclass(frozen=True, eq=False)
class Rules:
    symbols: list[str]
    """`*` and each `UPOS-relation`, in code point order, which puts `*` first."""
    heads: Array
    """Each rule's UPOS, as a position in TAGS."""
    lengths: Array
    members: Array
    """The rules' members end to end, as positions in `symbols`."""

    def __len__(self) -> int:
        return len(self.heads)

    @cached_property
    def offsets(self) -> Array:
        return offsets(self.lengths)

    @cached_property
    def rule_of(self) -> Array:
        return owners(self.lengths)

    def take(self, rules: Array) -> "Rules":
        lengths = self.lengths[rules]
        return Rules(self.symbols, self.heads[rules], lengths, self.members[ranges(self.offsets[rules], lengths)])

    def distinct(self) -> tuple["Rules", Array]:
        """Each rule once, and where each of the present rules went."""
        if not len(self):
            return self, np.zeros(0, dtype=np.int64)
        placed = scramble(ranges(1, self.lengths) << 32 | self.members)
        hashes = np.add.reduceat(placed, self.offsets[:-1]) + scramble(self.heads)
        unique, position = np.unique(hashes, return_inverse=True)
        examples = np.empty(len(unique), dtype=np.int64)
        examples[position] = np.arange(len(self))
        return self.take(examples), position

    def respelled(self, spellings: Sequence[str], symbols: list[str] | None = None) -> "Rules":
        """The same rules with each symbol written anew. Symbols with one spelling merge."""
        symbols = symbols or sorted(set(spellings))
        position = {symbol: index for index, symbol in enumerate(symbols)}
        return Rules(symbols, self.heads, self.lengths, np.array([position[s] for s in spellings])[self.members])

    def without_subtypes(self) -> "Rules":
        return self.respelled([base_of(symbol) for symbol in self.symbols])

    def without_punctuation(self) -> "Rules":
        """A rule that is left with `*` alone holds no pattern, so it can keep its place."""
        is_punctuation = np.array([symbol.startswith("PUNCT-") for symbol in self.symbols])
        dropped = is_punctuation[self.members] | (self.heads == TAGS.index("PUNCT"))[self.rule_of]
        kept = ~dropped | (self.members == 0)
        return Rules(self.symbols, self.heads, np.bincount(self.rule_of[kept], minlength=len(self)), self.members[kept])


def concat_rules(many: Sequence[Rules]) -> Rules:
    symbols = sorted({symbol for rules in many for symbol in rules.symbols})
    return Rules(
        symbols,
        np.concatenate([rules.heads for rules in many]),
        np.concatenate([rules.lengths for rules in many]),
        np.concatenate([rules.respelled(rules.symbols, symbols).members for rules in many]),
    )


def rules_of(treebank: Treebank) -> tuple[Rules, Array]:
    """One rule for each word that has dependents, and the rows of those words."""
    relation, relations = treebank.relations
    dependents = np.flatnonzero(treebank.head_rows >= 0)
    above = treebank.head_rows[dependents]
    dependents_of = np.bincount(above)
    heads = np.flatnonzero(dependents_of)

    kinds = (relation * len(TAGS) + treebank.tags)[dependents]
    occurs = np.bincount(kinds) > 0
    spellings = [f"{TAGS[k % len(TAGS)]}-{relations[k // len(TAGS)]}" for k in np.flatnonzero(occurs).tolist()]
    symbol_of = np.zeros(treebank.size, dtype=np.int64)
    symbol_of[dependents] = np.cumsum(occurs)[kinds]
    # Each member as (its rule's head, its own row) in one integer, which sorts far faster than an index does.
    pairs = np.sort(np.concatenate([above << 32 | dependents, heads << 32 | heads]))
    rows = pairs & 0xFFFFFFFF
    members = symbol_of[rows] * (rows != pairs >> 32)
    rules = Rules([HEAD, *spellings], treebank.tags[heads], dependents_of[heads] + 1, members)
    return rules.respelled(rules.symbols), heads
