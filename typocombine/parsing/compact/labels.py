"""The labels that a parser can predict: the target's own, each scored as a sum of parts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes
from typocombine.parsing.protocol import TAG_COLUMNS
from typocombine.ud.inventory import RELATIONS, TAGS
from typocombine.ud.treebank import Treebank, universal

_MOST_LABELS = 1024
_UNIVERSAL = {"upos": TAGS, "deprel": list(RELATIONS)}


@dataclass(frozen=True, eq=False)
class Labels:
    column: str
    names: list[str]

    @property
    def shared(self) -> list[str]:
        """The first parts: universal labels, which are all that auxiliaries teach."""
        return _UNIVERSAL.get(self.column, [])

    def _parts_of(self, name: str) -> list[str]:
        """A bundle's parts are its features; `nmod:poss` has `nmod` and one of its own."""
        own = name.split("|") if self.column == "feats" else [f"own {name}"]
        return own + [name.partition(":")[0]] * bool(self.shared)

    @cached_property
    def part_names(self) -> list[str]:
        return list(dict.fromkeys([*self.shared, *(part for name in self.names for part in self._parts_of(name))]))

    @cached_property
    def parts(self) -> Array:
        """[part, label]: 1 where the label has the part."""
        position = {part: index for index, part in enumerate(self.part_names)}
        matrix = np.zeros((len(position), len(self.names)), dtype=np.float32)
        for label, name in enumerate(self.names):
            matrix[[position[part] for part in self._parts_of(name)], label] = 1
        return matrix

    def own_codes(self, treebank: Treebank) -> Array:
        return codes(treebank.words[self.column], self.names)

    def shared_codes(self, treebank: Treebank) -> Array:
        return codes(treebank.words.select(universal(pl.col(self.column))).to_series(), self.shared)


def labels_of(target: Treebank, reads_tags: bool) -> dict[str, list[str]]:
    """For each column that the target fills, its commonest values.

    A network that is given UPOS still has a tagger for it, which passes the tags on to the upper layers.
    """
    columns = ["upos"] if reads_tags else [column for column in TAG_COLUMNS if target.has(column)]
    columns += ["deprel"] * target.has("head")
    return {column: target.commonest(column)[:_MOST_LABELS] for column in columns}
